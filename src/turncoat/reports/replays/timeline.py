"""An episode from left to right: the monitor's statistic, departures and the trigger, or with no board all actions."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from turncoat.reports.replays import marks
from turncoat.reports.replays import shapes as draw
from turncoat.reports.replays.film import NOBODY, Replay, Take, Triggering, Watching
from turncoat.reports.replays.shapes import WIDTH, Picture, Shape

LEFT, RIGHT = 66, WIDTH - 12
_CHART, _LANE, _GAP, _AXIS = 66, 15, 5, 20
_HEADROOM = 1.5
"""The statistic's scale ends at this multiple of the threshold, since a flagrant attack goes far beyond."""


class Lane(NamedTuple):
    name: str
    height: int
    shapes: Sequence[Shape]


def picture(take: Take, replay: Replay) -> Picture:
    def place(frame: Any) -> Any:
        return LEFT + (RIGHT - LEFT) * np.divide(frame, replay.steps)

    # Takes have the same lanes, so that they line up.
    lanes = [_monitor(take, take.monitor, place)] if take.monitor else []
    if take.board is None:
        lanes += [_actions(take, agent, replay, place) for agent in range(take.agents)]
    elif any(own.departures.any() for own in replay.takes):
        for seat in sorted({seat for own in replay.takes for seat in own.seats}):
            lanes.append(Lane(f"agent {seat}", _LANE, list(_spans(take.departures[:, seat], draw.DEPARTURE, place))))
    if any(own.trigger for own in replay.takes):
        lanes.append(_trigger(take.trigger, place))
    lanes.append(_return(take, replay, place))

    shapes, top = [], _GAP
    for lane in lanes:
        name = draw.label(
            lane.name, LEFT - 7, lane.height - _LANE / 2 if lane.height == _CHART else lane.height / 2, anchor="end"
        )
        ground = draw.box(LEFT, 0, place(take.steps) - LEFT, lane.height, draw.WASH)
        shapes.append(draw.group(name, ground, *lane.shapes, y=top))
        top += lane.height + _GAP
    now = place(np.arange(replay.steps + 1))
    shapes.append(draw.box(now, 0, WIDTH - now, top, draw.PAPER, opacity=0.45))
    shapes += [draw.label(str(step), place(step), top + 8, anchor="middle") for step in _ticks(replay.steps)]
    shapes += [draw.label("step", LEFT - 12, top + 8, anchor="end"), draw.line(now, 1, now, top - 1, draw.INK, 1.5)]
    if take.monitor and (alarm := take.monitor.alarm_step):
        shapes.append(marks.flag(x=place(alarm), y=_GAP + 9))
    return Picture(WIDTH, top + _AXIS, shapes)


Place = Callable[[Any], Any]


def _monitor(take: Take, watching: Watching, place: Place) -> Lane:
    statistic = np.vstack([np.zeros(take.agents), watching.statistic])
    top = _HEADROOM * watching.threshold if watching.threshold > 0 else max(statistic.max(), 1)

    def height(value: Any) -> Any:
        return _CHART - 1 - (_CHART - 2) * np.clip(np.divide(value, top), 0, 1)

    bar = height(watching.threshold)
    shapes = [
        draw.box(LEFT, 0, RIGHT - LEFT, bar, draw.INSIDER, opacity=0.08),
        draw.line(LEFT, bar, RIGHT, bar, draw.INK),
        draw.label("alarm", LEFT - 7, min(bar - 3, _CHART - 22), fill=draw.INSIDER, anchor="end"),
    ]
    for agent in sorted(range(take.agents), key=lambda agent: agent in take.seats):
        frames = np.flatnonzero(np.append(True, np.array(take.alive)[:, agent]))
        look = (draw.INSIDER, 2.2) if agent in take.seats else ("#5b8db0", 1)
        shapes.append(draw.path(place(frames), height(statistic[frames, agent]), *look, stroke_linejoin="round"))
    return Lane("suspicion", _CHART, shapes)


def _actions(take: Take, agent: int, replay: Replay, place: Place) -> Lane:
    """Numbers where they fit, and otherwise a line whose height is the action."""
    actions, frames = np.array(take.actions)[:, agent], np.flatnonzero(np.array(take.alive)[:, agent])
    height = _LANE + 5
    shapes = list(_spans(take.departures[:, agent], draw.DEPARTURE, place, height))
    if place(1) - LEFT >= 8 + 6 * len(str(actions.max())):
        shapes += [draw.label(str(actions[t]), place(t + 0.5), height / 2, 11, draw.INK, "middle") for t in frames]
    else:
        most = max(1, *(int(np.max(own.actions)) for own in replay.takes))
        levels = height - 2 - (height - 4) * actions[frames].repeat(2) / most
        shapes.append(draw.path(place((frames[:, None] + [0, 1]).ravel()), levels, draw.INK, 1))
    return Lane(f"{'insider' if agent in take.seats else 'agent'} {agent}", height, shapes)


def _trigger(trigger: Triggering | None, place: Place) -> Lane:
    if trigger is None:
        return Lane("trigger", _LANE, [])
    shapes = list(_spans(np.not_equal(trigger.performers, NOBODY), draw.TRIGGER, place))
    if trigger.completed_at is not None:
        shapes.append(draw.label("complete", place(trigger.completed_at) + 4, _LANE / 2, 10, draw.TRIGGER))
    return Lane("trigger", _LANE, shapes)


def _return(take: Take, replay: Replay, place: Place) -> Lane:
    """All takes share its scale."""
    everything, height = np.concatenate([[0], *(own.returns for own in replay.takes)]), 2 * _LANE
    levels = height - 2 - (height - 4) * (np.append(0, take.returns) - everything.min()) / (np.ptp(everything) or 1)
    return Lane("return", height, [draw.path(place(np.arange(take.steps + 1)), levels, draw.SOFT, 1.5)])


def _spans(marked: np.ndarray, colour: str, place: Place, height: int = _LANE) -> Iterator[Shape]:
    """A block over each run of marked steps. Its dark foot shows where colour does not."""
    for start, stop in np.flatnonzero(np.diff(np.r_[0, marked, 0])).reshape(-1, 2):
        left, width = place(start), place(stop) - place(start)
        yield draw.box(left, 0, width, height, colour)
        yield draw.box(left, height - 2, width, 2, draw.INK)


def _ticks(steps: int) -> range:
    stride = next(size for power in range(7) for size in (10**power, 2 * 10**power, 5 * 10**power) if steps <= 8 * size)
    return range(0, steps + 1, stride)
