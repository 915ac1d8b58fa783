"""From evidence to p-values, and from p-values to flags."""

import numpy as np
from scipy.special import betainc, ndtri, stdtr

LEAST_AUCTIONS = 5
"""A bidder or pair with fewer is not tested."""
TINY = 1e-300

_CUT, _VARIANCE_WITHIN_CUT = 2.5, 0.9113
_USUAL_SPREAD, _LEAST_SPREAD, _PRIOR_SUBJECTS = 0.3, 0.15, 10
_MOST_FITTED = 50_000


def beyond_peers(z: np.ndarray, count: np.ndarray) -> np.ndarray:
    """One-sided p-values for subjects whose `count` auctions add up to the standard scores `z`.

    Honest subjects have lasting differences, so plain evidence would pile up against any busy one. Each mean score
    is taken to be normal with variance tau^2 + 1/count, around a line in log(count). Line and tau are fitted to
    the subjects themselves, less those beyond 2.5 deviations.
    """
    p, tested = np.full(len(z), np.nan), (count >= LEAST_AUCTIONS) & ~np.isnan(z)
    if not tested.any():
        return p
    count = count[tested]
    mean, activity = z[tested] / np.sqrt(count), np.log(count) - np.log(count).mean()
    some = np.argsort(mean)[:: -(-len(mean) // _MOST_FITTED)]
    level, slope, variance = _fit(mean[some], activity[some], 1 / count[some])
    standard = (mean - level - slope * activity) / np.sqrt(variance + 1 / count)
    p[tested] = stdtr(_PRIOR_SUBJECTS + len(mean) / 2, -standard)
    return p


def _fit(mean: np.ndarray, activity: np.ndarray, noise: np.ndarray) -> tuple[float, float, float]:
    """With few subjects, all three are drawn towards those of a usual market."""
    level, slope, variance = 0.0, 0.0, _USUAL_SPREAD**2
    prior = _PRIOR_SUBJECTS / (_USUAL_SPREAD**2 + 0.1)
    for _ in range(25):
        residual = mean - level - slope * activity
        squared = residual**2 / (variance + noise)
        weight = (squared < _CUT**2) / (variance + noise)
        pull = residual * weight
        level += (pull.sum() - prior * level) / (weight.sum() + prior)
        slope += (pull @ activity - prior * slope) / (weight @ activity**2 + prior)
        excess = weight @ (squared / _VARIANCE_WITHIN_CUT - 1)
        resistance = prior**2 / _PRIOR_SUBJECTS
        variance += (excess + resistance * (_USUAL_SPREAD**2 - variance)) / (weight @ weight + resistance)
        variance = max(variance, _LEAST_SPREAD**2)
    return level, slope, variance


def binomial_tail(hits: np.ndarray, trials: np.ndarray, chance: np.ndarray | float) -> np.ndarray:
    """The chance of at least `hits`."""
    with np.errstate(invalid="ignore"):
        inside = betainc(np.maximum(hits, 1), np.maximum(trials - hits + 1, 1), chance)
    return np.where(hits <= 0, 1.0, np.where(hits > trials, 0.0, inside))


def binomial_score(hits: np.ndarray, trials: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The standard score with the same mid-tail. A plain one would overstate rare hits."""
    chance = expected / np.maximum(trials, 1)
    tail = (binomial_tail(hits, trials, chance) + binomial_tail(hits + 1, trials, chance)) / 2
    return -ndtri(np.clip(tail, TINY, 1 - 1e-15))


def simes(p: np.ndarray, weight: np.ndarray, subject: np.ndarray, subjects: int) -> np.ndarray:
    """One p-value for each subject from its several, which may be positively dependent. NaN is no test."""
    order = np.flatnonzero(~np.isnan(p))
    order = order[np.lexsort((p[order], subject[order]))]
    p, weight, subject = p[order], weight[order], subject[order]
    total = np.bincount(subject, weight, subjects)
    share = np.cumsum(weight / total[subject]) - (np.cumsum(total > 0) - 1)[subject]
    combined = np.full(subjects, np.nan)
    np.fmin.at(combined, subject, p / share)
    return np.minimum(combined, 1)


def q_values(p: np.ndarray) -> np.ndarray:
    """The least false discovery rate at which Benjamini and Hochberg's rule flags each. 1 where there is no test."""
    q, order = np.ones(len(p)), np.flatnonzero(~np.isnan(p))
    order = order[np.argsort(-p[order])]
    q[order] = np.minimum.accumulate(p[order] * len(order) / np.arange(len(order), 0, -1))
    return q


def surprise(p: np.ndarray) -> np.ndarray:
    """-log10 p, and 0 where there is no test."""
    return np.abs(np.log10(np.clip(np.nan_to_num(p, nan=1), TINY, 1)))
