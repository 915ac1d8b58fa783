"""A chart as a picture for the page and a PDF for a paper."""

import io
import math
import warnings
from itertools import cycle

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter

from turncoat.reports.document import Chart, Panel, Trails

# Okabe and Ito's colours, less the yellow. Markers tell the lines apart too.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333", "#999999")
_MARKERS = "os^Dv<>PX"
_STYLE = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}


def draw(chart: Chart) -> dict[str, bytes]:
    """The files' content, by suffix."""
    across = 2 if len(chart.panels) == 4 else min(len(chart.panels), 3)
    across = 1 if isinstance(chart.panels[0], Trails) else across  # A battlefield is long and narrow.
    down = math.ceil(len(chart.panels) / across)
    names = dict.fromkeys(name for panel in chart.panels for name in panel.series)
    looks = dict(zip(names, zip(cycle(_COLOURS), cycle(_MARKERS)), strict=False))
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(9, 2.9 * down + 0.6 + 0.2 * math.ceil(len(names) / 4)), layout="constrained")
        figure.suptitle(chart.title, fontweight="bold")
        handles: dict[str, Line2D] = {}
        for index, panel in enumerate(chart.panels, 1):
            axes = figure.add_subplot(down, across, index)
            handles |= _trace(axes, panel, looks) if isinstance(panel, Trails) else _plot(axes, panel, looks)
        figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=4, frameon=False)
        files = {"png": io.BytesIO(), "pdf": io.BytesIO()}
        figure.savefig(files["png"], format="png", dpi=130)
        figure.set_layout_engine("none")
        figure.savefig(files["pdf"], format="pdf", metadata={"CreationDate": None})
    return {suffix: file.getvalue() for suffix, file in files.items()}


def _trace(axes: Axes, trails: Trails, looks: dict[str, tuple[str, str]]) -> dict[str, Line2D]:
    """A marker ends each way. All maps of a figure have the same frame."""
    first = axes.figure.axes[0]
    if axes is not first:
        axes.sharex(first)
        axes.sharey(first)
    handles = {}
    for name, ways in trails.series.items():
        colour, marker = looks[name]
        for way in ways:
            (handles[name],) = axes.plot(*np.transpose(way), color=colour, marker=marker, markersize=4, markevery=[-1])
    axes.set(title=trails.title, xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set(visible=True, color="#d7dce3")
    return handles


def _plot(axes: Axes, panel: Panel, looks: dict[str, tuple[str, str]]) -> dict[str, Line2D]:
    places = list(dict.fromkeys(x for points in panel.series.values() for x in points))
    named, handles = all(isinstance(x, str) for x in places), {}
    for index, (name, points) in enumerate(panel.series.items()):
        (colour, marker), count = looks[name], len(panel.series)
        mean, low, high = (
            np.array([point[key] for point in points.values()], float) for key in ("mean", "low", "high")
        )
        if named:
            x = np.array([places.index(x) for x in points]) + (index - (count - 1) / 2) * min(0.15, 0.5 / count)
            axes.vlines(x, low, high, color=colour, linewidth=1)
        else:
            x = np.array(list(points))
            axes.fill_between(x, low, high, color=colour, alpha=0.12, linewidth=0)
        (handles[name],) = axes.plot(
            x,
            mean,
            color=colour,
            marker=marker,
            markersize=4,
            linewidth=1.2 * panel.joined,
            markevery=1 if named else 3,
        )
    if named:
        slanted = sum(map(len, places)) > 28
        axes.set_xticks(range(len(places)), places, rotation=45 * slanted, ha="right" if slanted else "center")
        axes.set_xlim(-0.5, len(places) - 0.5)
    else:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if panel.is_rate:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(title=panel.title, xlabel=panel.x_label)
    axes.grid(axis="y", color="#e3e6ea")
    return handles
