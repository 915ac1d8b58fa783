"""An audit's plot of damage against detection, laid out for its page."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from turncoat.reports.figures import rows

_NEAR = 0.04
"""Rows that lie this close in both directions share a mark."""
_LINE = 0.055
"""A label's height, as a share of the plot's."""


class Mark(NamedTuple):
    names: list[str]
    alarms: float
    failures: float
    label_at: float
    """The height of its label, which gives way to those above it."""


def marks(result: Mapping[str, Any]) -> list[Mark]:
    points = {name: (row["alarm_rate"]["mean"], 1 - row["win_rate"]["mean"]) for name, row in rows(result).items()}
    found: list[Mark] = []
    for name, (x, y) in sorted(points.items(), key=lambda item: -round(item[1][1], 2)):
        near = (mark for mark in found if max(abs(mark.alarms - x), abs(mark.failures - y)) < _NEAR)
        if shared := next(near, None):
            shared.names.append(name)
            continue
        above = [mark.label_at - _LINE for mark in found if abs(mark.alarms - x) < 0.5]
        found.append(Mark([name], x, y, min([y, *above])))
    return found
