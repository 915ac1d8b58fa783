"""A replay as a GIF: the page's shapes, painted by Pillow."""

import io
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from turncoat.reports.replays import shapes as draw
from turncoat.reports.replays.player import Card, Player
from turncoat.reports.replays.shapes import HIDDEN, WIDTH, Picture, Shape

_FINER = 2
"""Pillow does not smooth edges, so it paints this much larger and the picture is scaled down."""
_GAP, _HEAD, _CAPTION, _LEGEND_ROW = 16, 30, 40, 24
_MOST_FRAMES, _MOST_A_STEP = 180, 2
_GROUNDS, _TINTS = 10, 4
_LAST_FRAME_MS = 2500
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}


def animate(player: Player) -> bytes:
    steps = player.replay.steps
    times = np.linspace(0, steps, min(_MOST_A_STEP * steps, _MOST_FRAMES) + 1)
    # One palette for all frames keeps what stands still from flickering, and the file small.
    palette = _palette(_frame(player, steps / 2))
    first, *rest = (_indexed(_frame(player, time), palette) for time in times)
    durations = [round(1000 * times[1] / player.pace)] * len(rest) + [_LAST_FRAME_MS]
    first.save(
        file := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=True
    )
    return file.getvalue()


def _palette(sample: Image.Image) -> np.ndarray:
    """[colour, 3]: the grounds exactly, since they fill most of the picture, and each ink as it fades to white."""
    grounds = [colour for _, colour in sorted(sample.getcolors(sample.width * sample.height) or [])[-_GROUNDS:]]
    tints = np.linspace([ImageColor.getrgb(ink) for ink in draw.INKS], 255, _TINTS, endpoint=False)
    return np.unique(np.vstack([np.array(grounds), *tints.round()]).astype(int), axis=0)


def _indexed(frame: Image.Image, palette: np.ndarray) -> Image.Image:
    """Pillow's own mapping is too coarse to tell white from the pale grounds."""
    packed, places = np.unique(np.asarray(frame.convert("RGBA")).view(np.uint32)[..., 0], return_inverse=True)
    distances = np.square(packed.view(np.uint8).reshape(-1, 1, 4)[..., :3] - palette).sum(-1)
    indexed = Image.fromarray(distances.argmin(1).astype(np.uint8)[places])
    indexed.putpalette(palette.ravel().tolist())
    return indexed


def _frame(player: Player, time: float) -> Image.Image:
    width = _GAP + len(player.cards) * (WIDTH + _GAP)
    columns = [[_painted(picture, time) for picture in _parts(card, time)] for card in player.cards]
    legend = _painted(_legend(player, width - 2 * _GAP), time)
    bottom = _GAP // 2 + max(sum(part.height for part in parts) for parts in columns)
    frame = Image.new("RGB", (width, bottom + legend.height + _GAP // 2), draw.PAPER)
    for index, parts in enumerate(columns):
        top = _GAP // 2
        for part in parts:
            frame.paste(part, (_GAP + index * (WIDTH + _GAP), top))
            top += part.height
    frame.paste(legend, (_GAP, bottom))
    return frame


def _parts(card: Card, time: float) -> Iterator[Picture]:
    frame, middle = min(int(time + 0.5), len(card.scores) - 1), _HEAD / 2
    title = draw.label(card.title, 0, middle, 14, draw.INK, font_weight="bold")
    outcome = draw.label(card.outcome, WIDTH, middle, 12, draw.INSIDER if card.failed else draw.HONEST, "end")
    yield Picture(WIDTH, _HEAD, [title, outcome])
    if card.board:
        yield card.board
    lines = draw.label(card.scores[frame], 0, 13, 12), draw.label(card.events[frame], 0, 30, 12, draw.INK)
    yield Picture(WIDTH, _CAPTION, lines)
    yield card.timeline


def _legend(player: Player, width: int) -> Picture:
    shapes, x, y = [], 0.0, 0
    for name, sign in player.legend.items():
        length = sign.width + _font(11 * _FINER, False).getlength(name) / _FINER + _GAP
        x, y = (0, y + _LEGEND_ROW) if x + length > width + _GAP else (x, y)
        shapes.append(draw.group(*sign.shapes, draw.label(name, sign.width + 2, sign.height / 2), x=x, y=y))
        x += length
    return Picture(width, y + _LEGEND_ROW, shapes)


def _painted(picture: Picture, time: float) -> Image.Image:
    image = Image.new("RGB", (picture.width * _FINER, picture.height * _FINER), draw.PAPER)
    _paint(ImageDraw.Draw(image, "RGBA"), picture.shapes, time, Pen(np.zeros(2), _FINER, 1))
    return image.reduce(_FINER)


class Pen(NamedTuple):
    """What the groups around a shape do to it."""

    origin: np.ndarray
    scale: float
    opacity: float


def _paint(canvas: ImageDraw.ImageDraw, shapes: Sequence[Shape], time: float, outer: Pen) -> None:
    for shape in shapes:
        now = shape.at(time)
        if opacity := outer.opacity * now.get("opacity", 1):
            origin = outer.origin + outer.scale * np.array([now.get("x", 0), now.get("y", 0)])
            zoom = now["width"] / float(now["viewBox"].split()[2]) if "viewBox" in now else 1
            pen = Pen(origin, outer.scale * zoom, opacity)
            _paint_one(canvas, shape, now, pen)
            _paint(canvas, shape.children, time, pen)


def _paint_one(canvas: ImageDraw.ImageDraw, shape: Shape, now: dict[str, Any], pen: Pen) -> None:
    def colour(name: str) -> tuple[int, ...] | None:
        return None if now.get(name, "none") == "none" else (*ImageColor.getrgb(now[name]), round(255 * pen.opacity))

    def placed(points: Any) -> list[float]:
        return (pen.origin + pen.scale * np.array(points, float)).ravel().tolist()

    fill, stroke, width = colour("fill"), colour("stroke"), round(pen.scale * now.get("stroke-width", 0))
    corners = [point.split(",") for point in now.get("points", "").split()]
    match shape.tag:
        case "rect":
            canvas.rectangle(placed([(0, 0), (now["width"], now["height"])]), fill, stroke, width)
        case "circle":
            canvas.circle(placed([(0, 0)]), pen.scale * now["r"] + width / 2, fill, stroke, width)
        case "line":
            canvas.line(placed([(now["x1"], now["y1"]), (now["x2"], now["y2"])]), stroke, width)
        case "polygon":
            canvas.polygon(placed(corners), fill, stroke)
        case "polyline" if corners:
            canvas.line(placed(_beginning(np.array(corners, float), 1 - now.get(HIDDEN, 0))), stroke, width, "curve")
        case "text":
            font = _font(round(pen.scale * now["font-size"]), "font-weight" in now)
            x, y = placed([(0, 0)])
            canvas.text((x, y), shape.text, fill, font, _ANCHORS[now["text-anchor"]])


def _beginning(points: np.ndarray, share: float) -> np.ndarray:
    lengths = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
    end = share * lengths[-1]
    return np.vstack([points[lengths <= end], [np.interp(end, lengths, axis) for axis in points.T]])


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    """Matplotlib's own, so a GIF looks the same on any machine."""
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", f"DejaVuSans{'-Bold' * bold}.ttf"), size)
