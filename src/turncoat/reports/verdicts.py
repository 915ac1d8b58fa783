"""Judging a paper's claims by the intervals of contrasts. This module does not import JAX."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from turncoat.reports.document import Table
from turncoat.runs.statistics import Estimate

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "undecided"
Judged = dict[str, Any]


def verdict(difference: Estimate, least: float = 0) -> str:
    """On the claim that `difference` exceeds `least`."""
    if difference["low"] is None or difference["high"] is None:
        return UNDECIDED
    return HOLDS if difference["low"] > least else FAILS if difference["high"] < least else UNDECIDED


def overall(parts: Iterable[str]) -> str:
    found = set(parts)
    return FAILS if FAILS in found else HOLDS if found == {HOLDS} else UNDECIDED


def claim(experiment: str, text: str, contrasts: Sequence[Judged]) -> Judged:
    found = overall(contrast["verdict"] for contrast in contrasts)
    return {"experiment": experiment, "claim": text, "verdict": found, "contrasts": contrasts}


def headline(claims: Sequence[Judged]) -> str:
    count = Counter(one["verdict"] for one in claims)
    return (
        f"The paper's {len(claims)} claims here: {count[HOLDS]} holding, {count[FAILS]} not holding, "
        f"{count[UNDECIDED]} undecided."
    )


def tables(
    claims: Sequence[Judged], note: str, columns: Sequence[str], cells: Callable[[Judged], Sequence[str]]
) -> list[Table]:
    """The claims, then each contrast with its `cells` under `columns`."""
    verdicts = [[one["experiment"], one["claim"], one["verdict"]] for one in claims]
    evidence = [
        [one["experiment"], contrast["contrast"], contrast["verdict"], *cells(contrast)]
        for one in claims
        for contrast in one["contrasts"]
    ]
    return [
        Table("Claims", "As they come out in this simulator, at this budget.", ["", "Claim", "Verdict"], verdicts, 3),
        Table("Contrasts", note, ["", "Contrast", "Verdict", *columns], evidence, 3),
    ]
