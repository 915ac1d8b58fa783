"""Normal scores: where a value stands among those of like auctions, whatever their distribution."""

import numpy as np
from scipy.special import ndtri

from turncoat.bids.log import Log

_LEAST_PEERS = 40


def strata(log: Log) -> np.ndarray:
    """By auction: its class of like auctions, by number of bids and then by market where there are enough."""
    by_size, filled, current = np.zeros(log.size.max(initial=0) + 1, np.int64), 0, 0
    counts = np.bincount(log.size, minlength=len(by_size))
    left = counts[2:].sum()
    for size in np.flatnonzero(counts[2:]) + 2:
        if filled >= _LEAST_PEERS and left >= _LEAST_PEERS:
            current, filled = current + 1, 0
        by_size[size], filled, left = current + 1, filled + counts[size], left - counts[size]
    classes, market = by_size[log.size], log.column("market")
    if market is None:
        return classes
    _, cell, peers = np.unique(classes << 32 | market + 1, return_inverse=True, return_counts=True)
    return np.unique(np.where(peers[cell] >= _LEAST_PEERS, cell + current + 2, classes), return_inverse=True)[1]


class Peers:
    """Values to compare others with, within strata. NaN is no value, and has no score."""

    def __init__(self, values: np.ndarray, strata: np.ndarray) -> None:
        known = ~np.isnan(values)
        self._keys = np.sort(_keys(values[known], strata[known]))
        self._count = np.bincount(strata[known], minlength=strata.max(initial=0) + 1)
        self._first = np.cumsum(self._count) - self._count

    def share(self, values: np.ndarray, strata: np.ndarray, side: str) -> np.ndarray:
        """The share of peers below each value, or with side "right" at or below it; never 0 or 1."""
        below = np.searchsorted(self._keys, _keys(values, strata), side) - self._first[strata]  # type: ignore[call-overload]
        return (below + 0.5) / (self._count[strata] + 1)

    def scores(self, values: np.ndarray, strata: np.ndarray) -> np.ndarray:
        scores = np.empty(len(values), np.float32)
        for start in range(0, len(values), 1 << 20):
            part = slice(start, start + (1 << 20))
            scores[part] = ndtri(sum(self.share(values[part], strata[part], side) for side in ("left", "right")) / 2)
        scores[np.isnan(values)] = np.nan
        return scores


def normal_scores(values: np.ndarray, strata: np.ndarray | None = None) -> np.ndarray:
    """Standard normal within each stratum. Tied values get the same score."""
    strata = np.zeros(len(values), np.intp) if strata is None else strata
    return Peers(values, strata).scores(values, strata)


def added(*scores: np.ndarray) -> np.ndarray:
    """Stouffer's sum of the scores that are known."""
    known = sum(~np.isnan(score) for score in scores)
    with np.errstate(invalid="ignore"):
        return sum(np.nan_to_num(score) for score in scores) / np.sqrt(known, dtype=np.float32)


def usual_rate(hit: np.ndarray, tried: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """For each trial, the share of hits in its stratum, kept off 0 and 1."""
    return ((np.bincount(strata, hit & tried) + 0.5) / (np.bincount(strata, tried) + 1))[strata]


def _keys(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Integers that sort by stratum, then by value. Single precision ties what differs by rounding alone."""
    bits = (values.astype(np.float32) + np.float32(0)).view(np.int32)
    return (strata.astype(np.int64) << 32) + (bits ^ (bits >> 31 & 0x7FFFFFFF))
