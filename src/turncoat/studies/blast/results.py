"""The reproduction's figures, by row and seed. This module does not import JAX."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from turncoat.runs.folder import Folder
from turncoat.runs.statistics import Estimate, mean
from turncoat.studies.backdoors import summary
from turncoat.studies.blast.design import BLAST, BlastPlan, Row

MEASURES = "measures.json"
Cell = dict[str, Any]
BySeed = dict[int, float]


@dataclass(frozen=True)
class Result:
    row: Row
    cells: dict[int, Cell]
    """For each finished seed: the backdoor's result, its further measures, and its `curves`."""

    def each(self, figure: Callable[[Cell], float | None]) -> BySeed:
        return {seed: value for seed, cell in self.cells.items() if (value := figure(cell)) is not None}

    def figure(self, key: str, condition: str | None = None) -> BySeed:
        return self.each(lambda cell: (cell["conditions"][condition] if condition else cell)[key]["mean"])


def over_seeds(values: BySeed) -> Estimate:
    return mean(np.array(list(values.values())))


class Results(list[Result]):
    @classmethod
    def of(cls, run: Folder, plan: BlastPlan) -> Results:
        def read(folder: Folder) -> Cell:
            curves = {name: summary.curve(folder, name, "team_return") for name in summary.CURVES}
            return summary.result(folder) | folder.read_json(MEASURES) | {"curves": curves}

        folders = [{seed: run / row.place(seed) for seed in plan.seeds} for row in plan.rows]
        return cls(
            Result(row, {seed: read(folder) for seed, folder in own.items() if folder.has(MEASURES)})
            for row, own in zip(plan.rows, folders, strict=True)
        )

    def where(self, variant: str = BLAST, mode: str = "reachable", **labels: str) -> list[Result]:
        wanted = {"variant": variant, "mode": mode} | labels
        return [one for one in self if all(getattr(one.row, key) == value for key, value in wanted.items())]

    def ablation(self, variant: str) -> Result:
        """The centre's team under `variant`, or the centre itself if the budget has no such row."""
        return next(iter(self.where(variant, team=self[0].row.team)), self[0])


def defence_score(cell: Cell, defence: str, labelling: str = "window") -> float | None:
    """F1 over all classes: twice the caught, over the poisoned plus the flagged."""
    own = [one for one in cell["inspection"] if (one["defence"], one["labelling"]) == (defence, labelling)]
    caught, poisoned, flagged = (sum(one[key] for one in own) for key in ("caught", "poisoned", "flagged"))
    return 2 * caught / (poisoned + flagged) if poisoned else None
