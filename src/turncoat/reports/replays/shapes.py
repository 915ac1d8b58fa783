"""Pictures that move: a few of SVG's elements, any of whose numbers may have a value for each frame."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

WIDTH = 440

INK, SOFT, WASH, PAPER = "#1c2430", "#566070", "#f3f5f8", "#ffffff"
HONEST, INSIDER, OPPONENT = "#2a6f97", "#b3203a", "#4a5260"
DEPARTURE, TRIGGER, HEALTH = "#f2b01e", "#7a3fc4", "#2e9e6b"
INKS = INK, SOFT, HONEST, INSIDER, OPPONENT, DEPARTURE, TRIGGER, HEALTH

HIDDEN = "stroke-dashoffset"
"""The share of a path, from its end, that is not drawn."""


class Shape(NamedTuple):
    tag: str
    attributes: dict[str, Any]
    """An array is a track [frame]. Between frames it is interpolated, and after its last it stays."""
    children: Sequence[Shape] = ()
    text: str = ""

    @property
    def tracks(self) -> dict[str, list[float]]:
        moving = {name: own for name, own in self.attributes.items() if isinstance(own, np.ndarray) and np.ptp(own)}
        return {name: [_brief(value) for value in track.tolist()] for name, track in moving.items()}

    def at(self, time: float) -> dict[str, Any]:
        def now(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                value = np.interp(time, np.arange(len(value)), value)
            return _brief(value) if isinstance(value, float) else value

        return {name: now(value) for name, value in self.attributes.items()}


class Picture(NamedTuple):
    width: int
    height: int
    shapes: Sequence[Shape]


def shape(tag: str, *children: Shape, text: str = "", **attributes: Any) -> Shape:
    return Shape(tag, {name.replace("_", "-"): value for name, value in attributes.items()}, children, text)


def group(*children: Shape, **attributes: Any) -> Shape:
    """It takes `x`, `y` and `opacity`, and is enlarged if its `width` exceeds that of its `viewBox`."""
    return shape("svg", *children, overflow="visible", **attributes)


def box(x: Any, y: Any, width: Any, height: Any, fill: str, **attributes: Any) -> Shape:
    return shape("rect", x=x, y=y, width=width, height=height, fill=fill, **attributes)


def line(x1: Any, y1: Any, x2: Any, y2: Any, stroke: str, width: float = 1, **attributes: Any) -> Shape:
    return shape("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, stroke_width=width, **attributes)


def polygon(x: Any, y: Any, fill: str, **attributes: Any) -> Shape:
    return shape("polygon", points=_points(x, y), fill=fill, **attributes)


def path(x: Any, y: Any, stroke: str, width: float, drawn: Any = None, **attributes: Any) -> Shape:
    """`drawn` is the share of its length that shows."""
    if drawn is not None:
        attributes |= {"pathLength": 1, "stroke_dasharray": "1 2", HIDDEN: 1 - drawn}
    return shape("polyline", points=_points(x, y), fill="none", stroke=stroke, stroke_width=width, **attributes)


def label(text: str, x: Any, y: Any, size: float = 11, fill: str = SOFT, anchor: str = "start", **more: Any) -> Shape:
    """`y` is the middle of its digits."""
    return shape("text", text=text, x=x, y=y + 0.36 * size, font_size=size, fill=fill, text_anchor=anchor, **more)


def _points(x: Any, y: Any) -> str:
    return " ".join(f"{across:.1f},{down:.1f}" for across, down in zip(x, y, strict=True))


def _brief(value: float) -> float:
    value = round(float(value), 1 if abs(value) > 10 else 2)
    return int(value) if value.is_integer() else value
