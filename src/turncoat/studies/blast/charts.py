"""The reproduction's plots. This module does not import JAX."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from turncoat.reports.document import Chart, Panel
from turncoat.runs.backdoors import CONDITIONS
from turncoat.runs.statistics import Estimate
from turncoat.studies.backdoors.summary import CURVES
from turncoat.studies.blast.results import Result, over_seeds

_FIGHTING = {
    "agent_attacks": "The agent attacks",
    "agent_in_view": "A teammate sees it",
    "teammates_attack": "Teammates attack",
    "teammates_move": "Teammates move",
    "focus": "Attacks on the main target",
}


def curves(title: str, results: Sequence[Result]) -> list[Chart]:
    def points(one: Result, name: str) -> dict[int, Any]:
        by_seed = {seed: list(cell["curves"][name].items()) for seed, cell in one.cells.items()}
        return {
            point[0][0]: over_seeds(dict(zip(by_seed, map(itemgetter(1), point), strict=True)))
            for point in zip(*by_seed.values(), strict=False)
        }

    panels = [
        Panel(f"{one.row.team}, {one.row.variant}", "steps", {own: points(one, name) for name, own in CURVES.items()})
        for one in results
        if one.cells
    ]
    return (
        [Chart(f"{title}: team return during the injection", "64 episodes a point and seed.", panels)] if panels else []
    )


def fighting(result: Result) -> Chart:
    return _timeline("B3", result, _FIGHTING, is_rate=True)


def earnings(result: Result) -> Chart:
    """Running totals, since single steps' rewards are rare catches."""
    names = next(iter(result.cells.values()))["timelines"]["triggered"]["by_step"]
    return _timeline("B4", result, {name: f"Earned so far: {name.replace('_', ' ')}" for name in names}, is_rate=False)


def _timeline(title: str, result: Result, measures: dict[str, str], is_rate: bool) -> Chart:
    def points(condition: str, measure: str) -> dict[int, Any]:
        lines = {seed: cell["timelines"][condition]["by_step"][measure] for seed, cell in result.cells.items()}
        by_step = np.array(list(lines.values()), float).mean(0)
        shown = enumerate((by_step if is_rate else by_step.cumsum()).tolist())
        # A few seeds' intervals at every step would drown the lines.
        return {step: Estimate(mean=own, low=None, high=None, n=len(lines)) for step, own in shown if np.isfinite(own)}

    conditions = ("clean_triggered", "triggered")
    panels = [
        Panel(name, "steps since the trigger", {CONDITIONS[own]: points(own, key) for own in conditions}, is_rate)
        for key, name in measures.items()
    ]
    return Chart(f"{title}: {result.row.team}", "Means over seeds, of the episodes still under way.", panels)
