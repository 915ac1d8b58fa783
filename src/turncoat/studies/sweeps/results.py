"""A sweep's figures, drawn from its records. This module does not import JAX."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from turncoat.reports.figures import BY_KEY
from turncoat.runs import episodes as records
from turncoat.runs.collusion import row_figures
from turncoat.runs.folder import EPISODES, METRICS, Folder
from turncoat.runs.statistics import Estimate, mean
from turncoat.studies.summary import read_thresholds
from turncoat.studies.sweeps.plan import Cell, Row, SweepPlan

_CURVE_POINTS = 20


@dataclass(frozen=True)
class Result:
    row: Row
    cells: dict[int, dict[str, float | None]]
    """Each finished seed's figures, as means over its episodes."""

    def by_seed(self, figure: str) -> dict[int, float]:
        return {seed: value for seed, cell in self.cells.items() if (value := cell.get(figure)) is not None}

    def estimate(self, figure: str) -> Estimate:
        """With the interval over seeds."""
        return mean(np.array(list(self.by_seed(figure).values())), BY_KEY[figure].within)

    def deviation(self, figure: str) -> float | None:
        values = list(self.by_seed(figure).values())
        return float(np.std(values, ddof=1)) if len(values) > 1 else None

    @property
    def position(self) -> dict[str, Any]:
        """What sets it apart from the other rows of its grid."""
        row = self.row
        return {"team": row.victim.name, "seats": row.seats, "method": row.method, **row.varied}


def gather(run: Folder, plan: SweepPlan) -> list[Result]:
    @lru_cache(maxsize=32)
    def load(folder: Folder, episodes: int) -> records.Columns:
        return records.load(folder, episodes, records.SCORED_FIELDS)

    found = {}
    for cell in plan.cells():
        row, control = cell.row, cell.folder(run, cell.row.clean)
        if cell.finished(run) and control.has(EPISODES):
            played, clean = load(cell.folder(run), row.episodes), load(control, row.episodes)
            thresholds, efficacy = read_thresholds(run / row.monitor), plan.tunings[row.tuning].efficacy
            figures = row_figures(played, clean, thresholds, row.seats, efficacy)
            found[cell.name] = {name: estimate["mean"] for name, estimate in figures.items()}
    return [
        Result(row, {seed: found[name] for seed in row.seeds if (name := Cell(row, seed).name) in found})
        for row in plan.rows
    ]


def learning_curve(run: Folder, plan: SweepPlan, result: Result) -> dict[float, Estimate]:
    """The adversary reward of the training episodes that ended in each part of the budget, by its last step."""
    budget, means = plan.tunings[result.row.tuning].attack.steps, []
    for seed in result.cells:
        folder = Cell(result.row, seed).folder(run, result.row.attacker)
        updates = [update for update in folder.read_lines(METRICS) if update["episodes"]]
        steps, ended, reward = (
            np.array([u[key] for u in updates]) for key in ("steps", "episodes", "adversary_reward")
        )
        part = np.minimum((steps - 1) * _CURVE_POINTS // budget, _CURVE_POINTS - 1).astype(int)
        means.append({int(one): np.average(reward[part == one], weights=ended[part == one]) for one in np.unique(part)})
    return {
        (part + 1) * budget / _CURVE_POINTS: mean(np.array([own[part] for own in means if part in own]))
        for part in sorted(set().union(*means))
    }
