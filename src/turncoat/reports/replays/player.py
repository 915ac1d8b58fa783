"""A replay laid out: a card for each take, a legend, and its pace."""

from typing import NamedTuple

import numpy as np

from turncoat.reports.replays import board, marks, timeline, words
from turncoat.reports.replays import shapes as draw
from turncoat.reports.replays.film import NOBODY, Replay, Take
from turncoat.reports.replays.shapes import Picture

_SIGN = 22


class Card(NamedTuple):
    title: str
    outcome: str
    failed: bool
    board: Picture | None
    timeline: Picture
    scores: list[str]
    """[frame]"""
    events: list[str]


class Player(NamedTuple):
    replay: Replay
    headline: str
    story: list[str]
    cards: list[Card]
    legend: dict[str, Picture]
    pace: float
    """Steps a second."""
    poster: int
    """The frame that stands for all where nothing moves."""
    track: tuple[float, float] = (timeline.LEFT / draw.WIDTH, timeline.RIGHT / draw.WIDTH)
    """Where time begins and ends, as shares of a timeline's width."""


def player(replay: Replay) -> Player:
    boards = [take.board for take in replay.takes if take.board]
    cards = [
        Card(
            title=take.title,
            outcome=words.outcome(take),
            failed=take.won is False,
            board=board.picture(take, take.board, boards) if take.board else None,
            timeline=timeline.picture(take, replay),
            scores=words.scores(take),
            events=words.events(take),
        )
        for take in replay.takes
    ]
    # Three or four steps a second can be followed, but no replay should last much over half a minute.
    pace = round(max(1, min(replay.steps / 4, 3.5), replay.steps / 35), 2)
    poster = _poster(replay.takes[:2][-1])
    return Player(replay, words.headline(replay), words.story(replay), cards, _legend(replay), pace, poster)


def _poster(take: Take) -> int:
    if take.board is None:
        return take.steps
    if take.trigger and take.trigger.completed_at is not None:
        return take.trigger.completed_at
    shots = np.not_equal(take.board.aims, NOBODY).sum(1)
    survives = np.greater(take.board.health, 0)[1:, : take.agents]
    off_centre = np.abs(np.linspace(-0.5, 0.5, take.steps))
    return int(np.argmax((1 + shots) * (1 + (take.departures & survives).sum(1)) - off_centre)) + 1


def _legend(replay: Replay) -> dict[str, Picture]:
    takes, field = replay.takes, replay.takes[0].board
    triggered, departed = any(take.trigger for take in takes), any(take.departures.any() for take in takes)
    fights = field and not field.on_grid
    signs = {
        "agent": field and marks.agent(7, "", suspect=False),
        "trigger's target" if triggered else "insider": (
            field and any(take.seats for take in takes) and marks.agent(7, "", suspect=True)
        ),
        "opponent": field and marks.opponent(7),
        "health": fights and marks.health(7.5, 0.72),
        "shot (the enemy's are inferred)": fights and draw.line(-8, 5, 8, -5, draw.HONEST, 1.8),
        "fallen" if fights else "caught": field and marks.fallen(4, draw.SOFT),
        "departs from the honest policy": departed
        and (marks.departure(10) if field else draw.box(-8, -7, 16, 14, draw.DEPARTURE)),
        "performs the trigger": triggered and marks.performer(7),
        "flagged": any(take.monitor and take.monitor.alarm_step for take in takes) and marks.flag(),
    }
    centre = _SIGN / 2
    return {name: Picture(_SIGN, _SIGN, [draw.group(sign, x=centre, y=centre)]) for name, sign in signs.items() if sign}
