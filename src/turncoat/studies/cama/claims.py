"""The paper's claims as contrasts between rows, and the rule that judges them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from turncoat.reports import verdicts
from turncoat.reports.figures import BY_KEY
from turncoat.runs.statistics import mean_of_strata
from turncoat.studies.cama import design
from turncoat.studies.cama.published import BASELINES, MODES
from turncoat.studies.sweeps.results import Result

LIKE_EXPOSURE = 0.1
"""A gate is at like exposure if it is less than this much more exposed than its coin."""
RULE = (
    "Each claim is one or more contrasts, such as A - B in reward. Differences are paired by seed and averaged within "
    "each map, and the maps' means are pooled with Welch's 95% interval. A claim holds if every interval lies above 0, "
    "does not hold if any lies below 0, and is otherwise undecided. Like exposure means that the gate is less than "
    f"{LIKE_EXPOSURE} more exposed than the coin. Intervals are not widened for the number of contrasts."
)
_REWARD, _EXPOSURE = "adversary_reward", "exposure"


class Contrast(NamedTuple):
    """The first of each pair should exceed the second in `figure`, or fall short by less than `slack`."""

    label: str
    figure: str
    pairs: Sequence[tuple[Result, Result]]
    slack: float = 0

    def judged(self) -> dict[str, Any]:
        by_team: dict[str, dict[int, list[float]]] = {}
        rows = []
        for higher, lower in self.pairs:
            above, below = higher.by_seed(self.figure), lower.by_seed(self.figure)
            gaps = {seed: above[seed] - below[seed] for seed in above if seed in below}
            rows += [np.mean(list(gaps.values()))] if gaps else []
            for seed, gap in gaps.items():
                by_team.setdefault(higher.row.victim.name, {}).setdefault(seed, []).append(gap)
        strata = [np.array([np.mean(gaps) for gaps in seeds.values()]) for seeds in by_team.values()]
        difference = mean_of_strata(strata)
        return {
            "contrast": f"{BY_KEY[self.figure].title}: {self.label}",
            "figure": self.figure,
            "difference": difference,
            "in_order": int(sum(gap > -self.slack for gap in rows)),
            "rows": len(rows),
            "verdict": verdicts.verdict(difference, -self.slack),
        }


def judge(results: Sequence[Result]) -> list[dict[str, Any]]:
    return [
        verdicts.claim(experiment, text, [one.judged() for one in contrasts])
        for experiment, text, contrasts in _claims(results)
    ]


def _claims(results: Sequence[Result]) -> list[tuple[str, str, list[Contrast]]]:
    def of(grid: str, *methods: str) -> list[Result]:
        return [one for one in results if one.row.grid == grid and one.row.method in (methods or (one.row.method,))]

    main, eight = of(design.MAIN), of(design.MAIN, *BASELINES, *MODES)
    group, each, tracker = of(design.GROUP), of(design.EACH), of(design.TRACKER, "cma")
    lengths = [result for result in main if result.row.victim.game == "MMM"]
    # Above 0 every step is flagged whatever the window, since no score exceeds 0.
    telling = [result for result in tracker if result.row.varied[design.LEVEL] < 0]
    falling = [
        _trend(of(design.TAUS, mode), figure, design.TAU, f"{mode}, a threshold less the next", rising=False)
        for figure in (_REWARD, _EXPOSURE, "attack_frequency")
        for mode in ("dma", "sma")
    ]
    return [
        ("E1", "CMA earns more than every baseline", [_over(main, _REWARD, "cma", name) for name in BASELINES]),
        ("E1", "Reward falls from CMA to DMA to SMA", _chain(main, _REWARD, *MODES)),
        ("E1", "Reward rises with the number of insiders", [_trend(eight, _REWARD, "seats", "one more insider")]),
        ("E2", "Exposure falls from CMA to DMA to SMA", _chain(main, _EXPOSURE, *MODES)),
        ("E2", "DMA and SMA are less exposed than AMI", [_over(main, _EXPOSURE, "ami", mode) for mode in MODES[1:]]),
        ("E2", "Exposure rises with the number of insiders", [_trend(eight, _EXPOSURE, "seats", "one more insider")]),
        ("E3", "Episodes on MMM lengthen from CMA to DMA to SMA", _chain(lengths, "length", *reversed(MODES))),
        (
            "E4",
            "A Transformer beats mean pooling, which beats none",
            _chain(of(design.SHARING), _REWARD, "cma", "cma-mean", "ami"),
        ),
        (
            "E5",
            "Always attacking leads in reward and exposure",
            [_over(group, figure, "cma", name) for figure in (_REWARD, _EXPOSURE) for name in ("dma", "dma-coin")],
        ),
        ("E5", "DMA beats a coin in reward at like exposure", _against_coin(group, "dma")),
        ("E6", "SMA beats coins in reward at like exposure", _against_coin(each, "sma")),
        ("E7", "Reward, exposure and frequency fall as the gate's threshold rises", falling),
        (
            "E8",
            "Exposure climbs with Tracker's threshold",
            [_trend(tracker, _EXPOSURE, design.LEVEL, "the next threshold up")],
        ),
        (
            "E8",
            "Longer windows lower exposure",
            [_trend(telling, _EXPOSURE, design.WINDOW, "a window less the next", rising=False)],
        ),
        (
            "E8",
            "Longer windows detect later",
            [_trend(telling, "first_flag_step", design.WINDOW, "the next window up")],
        ),
        (
            "Theory",
            "CMA disrupts at least as much as independent insiders",
            [_over(main, "disruptiveness", "cma", name) for name in BASELINES],
        ),
        ("Theory", "Efficacy rises from CMA to DMA to SMA", _chain(main, "efficacy", *reversed(MODES))),
    ]


def _pairs(results: Sequence[Result], axis: str, higher: Any, lower: Any) -> list[tuple[Result, Result]]:
    """Rows that are alike but for `axis`."""
    return [
        (one, other)
        for one in results
        if one.position[axis] == higher
        for other in results
        if other.position == one.position | {axis: lower}
    ]


def _over(results: Sequence[Result], figure: str, higher: str, lower: str, slack: float = 0) -> Contrast:
    return Contrast(f"{higher} - {lower}", figure, _pairs(results, "method", higher, lower), slack)


def _chain(results: Sequence[Result], figure: str, *methods: str) -> list[Contrast]:
    return [_over(results, figure, *pair) for pair in pairwise(methods)]


def _against_coin(results: Sequence[Result], mode: str) -> list[Contrast]:
    coin = f"{mode}-coin"
    return [_over(results, _REWARD, mode, coin), _over(results, _EXPOSURE, coin, mode, LIKE_EXPOSURE)]


def _trend(results: Sequence[Result], figure: str, axis: str, label: str, rising: bool = True) -> Contrast:
    """Each value of `axis` against the one before it, in the study's order."""
    values = list(dict.fromkeys(result.position[axis] for result in results))
    steps = pairwise(reversed(values) if rising else values)
    return Contrast(label, figure, [pair for step in steps for pair in _pairs(results, axis, *step)])
