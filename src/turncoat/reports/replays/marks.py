"""The signs on a board, each around (0, 0). They differ in shape, so none needs its colour."""

from typing import Any

import numpy as np

from turncoat.reports.replays import shapes as draw
from turncoat.reports.replays.shapes import PAPER, Shape


def agent(size: float, number: str, suspect: bool) -> Shape:
    rim: dict[str, Any] = {"stroke": PAPER, "stroke_width": 0.8}
    body = (
        draw.box(-0.88 * size, -0.88 * size, 1.76 * size, 1.76 * size, draw.INSIDER, **rim)
        if suspect
        else draw.shape("circle", r=size, fill=draw.HONEST, **rim)
    )
    digits = min(size * (1.35 if len(number) < 2 else 1.1), 15)
    return draw.group(body, draw.label(number, 0, 0, digits, PAPER, "middle", font_weight="bold"))


def opponent(size: float) -> Shape:
    return draw.polygon(*_around(4, 1.1 * size), draw.OPPONENT, stroke=PAPER, stroke_width=0.8)


def health(size: float, left: Any) -> Shape:
    """A ring that runs out."""
    return draw.path(*_around(20, size, closed=True), draw.HEALTH, min(0.18 * size + 0.3, 2.6), drawn=left)


def departure(size: float, **attributes: Any) -> Shape:
    spikes = _around(20, size * np.tile([1, 0.62], 10))
    return draw.polygon(*spikes, draw.DEPARTURE, stroke="#b97d00", stroke_width=0.6, **attributes)


def flag(**attributes: Any) -> Shape:
    sign = draw.polygon([0, 8, -8], [-8, 6, 6], draw.INK, stroke=PAPER, stroke_width=1)
    return draw.group(sign, draw.label("!", 0, 0.8, 10, PAPER, "middle", font_weight="bold"), **attributes)


def performer(size: float, **attributes: Any) -> Shape:
    """Cross-hairs."""
    ticks = zip(*_around(4, 0.8 * size), *_around(4, 1.35 * size), strict=True)
    ring = draw.shape("circle", r=size, fill="none", stroke=draw.TRIGGER, stroke_width=2)
    return draw.group(ring, *(draw.line(*tick, draw.TRIGGER, 2) for tick in ticks), **attributes)


def fallen(size: float, colour: str, **attributes: Any) -> Shape:
    strokes = (draw.line(-size, -size * way, size, size * way, colour, 1.6) for way in (1, -1))
    return draw.group(*strokes, **attributes)


def _around(corners: int, radius: Any, closed: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Clockwise from the top."""
    angles = 2 * np.pi * np.arange(corners + closed) / corners
    return radius * np.sin(angles), -radius * np.cos(angles)
