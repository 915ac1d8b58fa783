"""The field and everyone on it."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from turncoat.reports.replays import marks
from turncoat.reports.replays import shapes as draw
from turncoat.reports.replays.film import NOBODY, Board, Take
from turncoat.reports.replays.shapes import WIDTH, Picture, Shape

_MARGIN, _SMALLEST = 1.1, 5.5
_FLATTEST, _TALLEST = 0.56, 0.9
_CLOSEST, _EASE = 40, 2
"""The most pixels for a unit of length, and the frames for which the camera looks ahead and back."""
_OUTSIDE, _GROUND, _LINES = "#c9d0da", "#f6f8fb", "#e4e8ee"


class Camera(NamedTuple):
    """All takes share it. Everything is laid out in its widest view, which `following` then enlarges."""

    centre: np.ndarray
    scale: float
    height: int

    @classmethod
    def over(cls, boards: Sequence[Board]) -> Camera:
        seen = np.concatenate([np.stack([board.x, board.y], -1).reshape(-1, 2) for board in boards])
        margin = _MARGIN + max(boards[0].radii)
        if boards[0].on_grid:
            seen, margin = np.array(boards[0].ground), 0.3
        size = np.ptp(seen, 0) + 2 * margin
        height = round(WIDTH * np.clip(size[1] / size[0], _FLATTEST, _TALLEST))
        return cls((seen.min(0) + seen.max(0)) / 2, min(WIDTH / size[0], height / size[1]), height)

    def following(self, boards: Sequence[Board], shapes: Sequence[Shape]) -> Shape:
        """Close in on the living, without ever losing one from view."""
        if boards[0].on_grid:
            return draw.group(*shapes)
        frames = max(len(board.x) for board in boards)
        x, y, health = (
            np.hstack([np.pad(own, ((0, frames - len(own)), (0, 0)), "edge") for own in column])
            for column in zip(*((board.x, board.y, board.health) for board in boards), strict=True)
        )
        places, margin = np.stack(self(x, y), -1), self.scale * (_MARGIN + max(boards[0].radii))
        living = ((health > 0) | ~health.any(1, keepdims=True))[..., None]
        low = -_eased(np.where(living, -places, -np.inf).max(1)) - margin
        high = _eased(np.where(living, places, -np.inf).max(1)) + margin
        whole = np.array([WIDTH, self.height])
        zoom = np.clip((whole / (high - low)).min(1), 1, max(_CLOSEST / self.scale, 1))[:, None]
        corner, size = (whole / 2 - zoom * (low + high) / 2).T, (zoom * whole).T
        return draw.group(
            *shapes, x=corner[0], y=corner[1], width=size[0], height=size[1], viewBox=f"0 0 {WIDTH} {self.height}"
        )

    def __call__(self, x: Any, y: Any) -> tuple[Any, Any]:
        across, up = np.subtract(x, self.centre[0]), np.subtract(y, self.centre[1])
        return WIDTH / 2 + self.scale * across, self.height / 2 - self.scale * up


def _eased(bounds: np.ndarray) -> np.ndarray:
    """[frame, axis]: a smooth track that never falls below `bounds`."""

    def nearby(values: np.ndarray) -> np.ndarray:
        return sliding_window_view(np.pad(values, ((_EASE, _EASE), (0, 0)), "edge"), 2 * _EASE + 1, 0)

    return nearby(nearby(bounds).max(-1)).mean(-1)


def picture(take: Take, board: Board, boards: Sequence[Board]) -> Picture:
    """`boards` are those of all takes."""
    camera = Camera.over(boards)
    (x, y), health = camera(board.x, board.y), np.array(board.health)
    sizes = np.maximum(np.array(board.radii) * camera.scale, _SMALLEST)
    living, frames = 1.0 * (health > 0), np.arange(len(health))

    def on(piece: int, *shapes: Shape) -> Shape:
        return draw.group(*shapes, x=x[:, piece], y=y[:, piece], opacity=living[:, piece])

    below, departures, pieces, above = [], [], [], []
    # Suspects come last, so that nobody covers them.
    for piece in sorted(range(len(sizes)), key=lambda piece: (piece in take.seats, piece < take.agents)):
        size, is_agent = sizes[piece], piece < take.agents
        inner = size if board.on_grid else 0.74 * size
        body = marks.agent(inner, str(piece), piece in take.seats) if is_agent else marks.opponent(inner)
        ring = [] if board.on_grid else [marks.health(0.94 * size, health[:, piece])]
        name = f"{board.kinds[piece]} {piece if is_agent else piece - take.agents}"
        pieces.append(on(piece, draw.shape("title", text=name), *ring, body))
        if not living[-1, piece]:
            place = {"x": x[-1, piece], "y": y[-1, piece], "opacity": 0.45 * (1 - living[:, piece])}
            below.append(marks.fallen(0.4 * size, _colour(take, piece), **place))
        if piece in take.seats:
            departed = np.append(0.0, take.departures[:, piece])
            below += [] if board.on_grid else [_trail(x[:, piece], y[:, piece])]
            departures.append(on(piece, marks.departure(1.9 * size, opacity=departed)))
        if is_agent and take.monitor and (flagged := take.monitor.flagged_at[piece]):
            above.append(on(piece, marks.flag(y=-size - 7, opacity=1.0 * (frames >= flagged))))
        if take.trigger and (steered := np.equal(take.trigger.performers, piece - take.agents)).any() and not is_agent:
            above.append(on(piece, marks.performer(1.35 * size, opacity=1.0 * (np.r_[0, steered] | np.r_[steered, 0]))))
    shots = _shots(take, np.array(board.aims), x, y)
    world = camera.following(boards, [*_field(board, camera), *below, *shots, *departures, *pieces, *above])
    return Picture(WIDTH, camera.height, [draw.box(0, 0, WIDTH, camera.height, _OUTSIDE), world])


def _colour(take: Take, piece: int) -> str:
    return draw.INSIDER if piece in take.seats else draw.HONEST if piece < take.agents else draw.OPPONENT


def _field(board: Board, camera: Camera) -> Iterator[Shape]:
    corners = np.array(board.ground)
    (west, south), (east, north) = corners.min(0), corners.max(0)
    spacing = 1 if board.on_grid else 2
    yield draw.polygon(*camera(*corners.T), _GROUND)
    for x in np.arange(west, east, spacing):
        yield draw.line(*camera(x, south), *camera(x, north), _LINES)
    for y in np.arange(south, north, spacing):
        yield draw.line(*camera(west, y), *camera(east, y), _LINES)
    for x, y in board.walls:
        yield draw.box(*camera(x - 0.5, y + 0.5), camera.scale, camera.scale, _OUTSIDE, stroke=_OUTSIDE, stroke_width=1)


def _trail(x: np.ndarray, y: np.ndarray) -> Shape:
    walked = np.append(0, np.hypot(np.diff(x), np.diff(y)).cumsum())
    return draw.path(x, y, draw.INSIDER, 2, drawn=walked / max(walked[-1], 1), opacity=0.3)


def _shots(take: Take, aims: np.ndarray, x: np.ndarray, y: np.ndarray) -> Iterator[Shape]:
    """A shot fades in and out over three frames, so each piece has three lines that take turns."""
    frames = np.arange(len(x))
    for piece, turn in product(range(aims.shape[1]), range(3)):
        own = np.append(NOBODY, aims[:, piece])
        if (fires := (own != NOBODY) & (frames % 3 == turn)).any():
            fired, is_agent = np.flatnonzero(fires), piece < take.agents
            target = own[fired[np.abs(frames[:, None] - fired).argmin(1)]]
            colour = draw.HEALTH if is_agent and target[0] < take.agents else _colour(take, piece)
            width, strength = (1.6, 0.85) if is_agent else (0.9, 0.6)
            ends = x[:, piece], y[:, piece], x[frames, target], y[frames, target]
            yield draw.line(*ends, colour, width, opacity=strength * np.append(fires, 0))
