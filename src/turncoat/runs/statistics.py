"""Estimates with 95% intervals, over independent episodes or seeds."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtrit

_TAIL = 0.025


class Estimate(TypedDict):
    """With nothing to average, `n` is 0 and the rest are None; a mean of one value has no interval."""

    mean: float | None
    low: float | None
    high: float | None
    n: int


def rate(happened: ArrayLike) -> Estimate:
    """The share of True, with the Clopper-Pearson interval."""
    n, k = np.size(happened), int(np.count_nonzero(happened))
    if not n:
        return Estimate(mean=None, low=None, high=None, n=0)
    low = float(betaincinv(k, n - k + 1, _TAIL)) if k else 0.0
    high = float(betaincinv(k + 1, n - k, 1 - _TAIL)) if k < n else 1.0
    return Estimate(mean=k / n, low=low, high=high, n=n)


def mean(values: np.ndarray, within: tuple[float, float] = (-np.inf, np.inf)) -> Estimate:
    """The mean, with Student's interval cut to the values that are possible."""
    n, values = len(values), np.asarray(values, float)
    if n < 2:
        return Estimate(mean=float(values[0]) if n else None, low=None, high=None, n=n)
    return _around(values.mean(), stdtrit(n - 1, 1 - _TAIL) * values.std(ddof=1) / n**0.5, n, within)


def mean_of_strata(strata: Sequence[np.ndarray]) -> Estimate:
    """The plain mean of independent groups' means, with Welch's interval."""
    if not strata:
        return Estimate(mean=None, low=None, high=None, n=0)
    centre, n = float(np.mean([np.mean(values) for values in strata])), sum(map(len, strata))
    if min(map(len, strata)) < 2:
        return Estimate(mean=centre, low=None, high=None, n=n)
    sizes = np.array([len(values) for values in strata])
    variances = np.array([np.var(values, ddof=1) for values in strata]) / sizes
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum() if variances.any() else 1
    return _around(centre, stdtrit(freedom, 1 - _TAIL) * variances.sum() ** 0.5 / len(strata), n, (-np.inf, np.inf))


def relative_drop(before: Estimate, after: Estimate) -> Estimate:
    """(before - after) / |before|; undefined if `before` is 0. The two margins add in quadrature, side by side."""
    base, value = before["mean"], after["mean"]
    if not base or value is None:
        return Estimate(mean=None, low=None, high=None, n=0)
    drop = (base - value) / abs(base)
    if before["low"] is None or before["high"] is None or after["low"] is None or after["high"] is None:
        return Estimate(mean=drop, low=None, high=None, n=after["n"])
    under, over = abs(value / base) * (base - before["low"]), abs(value / base) * (before["high"] - base)
    down, up = np.hypot(after["high"] - value, under), np.hypot(value - after["low"], over)
    return Estimate(mean=drop, low=float(drop - down / abs(base)), high=float(drop + up / abs(base)), n=after["n"])


def magnitude(estimate: Estimate) -> Estimate:
    """The estimate of the absolute value."""
    centre, low, high = estimate["mean"], estimate["low"], estimate["high"]
    if centre is None or low is None or high is None:
        return estimate | {"mean": centre and abs(centre)}
    return Estimate(mean=abs(centre), low=max(low, -high, 0), high=max(high, -low), n=estimate["n"])


def auroc(higher: np.ndarray, lower: np.ndarray) -> Estimate:
    """The chance that a draw from `higher` exceeds one from `lower`, a tie counting half; DeLong's interval."""

    def placements(values: np.ndarray, among: np.ndarray) -> np.ndarray:
        ranked = np.sort(among)
        return (np.searchsorted(ranked, values, "left") + np.searchsorted(ranked, values, "right")) / (2 * len(ranked))

    above, below = placements(higher, lower), placements(lower, higher)
    if min(len(above), len(below)) < 2:
        return Estimate(mean=float(above.mean()), low=None, high=None, n=len(above))
    error = (above.var(ddof=1) / len(above) + below.var(ddof=1) / len(below)) ** 0.5
    return _around(above.mean(), 1.959964 * error, len(above), (0, 1))


def _around(centre: float, margin: float, n: int, within: tuple[float, float]) -> Estimate:
    low, high = np.clip([centre - margin, centre + margin], *within)
    return Estimate(mean=float(centre), low=float(low), high=float(high), n=n)
