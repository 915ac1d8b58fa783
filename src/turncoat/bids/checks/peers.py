"""Normal scores: where a value stands among those of like auctions, whatever its distribution."""

from itertools import pairwise
from typing import Literal

import numpy as np
from scipy.special import ndtri

from turncoat.bids.log import Log

_LEAST_PEERS, _AT_ONCE = 40, 1 << 20


def likeness(log: Log) -> np.ndarray:
    """[way, auction]: classes of like auctions, by number of bids and, where the log has several, by market."""
    counts = np.bincount(log.size, minlength=2)
    by_size, current, filled, left = np.zeros(len(counts), np.int32), 1, 0, counts[2:].sum()
    for size in np.flatnonzero(counts[2:]) + 2:
        if filled >= _LEAST_PEERS and left >= _LEAST_PEERS:
            current, filled = current + 1, 0
        by_size[size], filled, left = current, filled + counts[size], left - counts[size]
    ways = [by_size[log.size]]
    if (market := log.column("market")) is not None:
        ways.append(np.where(np.bincount(market + 1)[market + 1] >= _LEAST_PEERS, market + 1, 0))
    return np.stack(ways)


class Ranks:
    """Values to rank others among, within classes. NaN is no value."""

    def __init__(self, values: np.ndarray, classes: np.ndarray) -> None:
        known = ~np.isnan(values)
        self._keys = _keys(values[known], classes[known])
        self._keys.sort()
        self._count = np.bincount(classes[known], minlength=classes.max(initial=0) + 1)
        self._first = np.cumsum(self._count) - self._count

    def share(self, values: np.ndarray, classes: np.ndarray, side: Literal["left", "right"]) -> np.ndarray:
        """The share of its class below each value, or from the right at or below it. Never 0 or 1."""
        below = np.searchsorted(self._keys, _keys(values, classes), side) - self._first[classes]
        return (below + 0.5) / (self._count[classes] + 1)

    def scores(self, values: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Standard normal within each class. Tied values get the same score."""
        scores = np.empty(len(values), np.float32)
        for start in range(0, len(values), _AT_ONCE):
            part = values[start : start + _AT_ONCE], classes[start : start + _AT_ONCE]
            scores[start : start + _AT_ONCE] = ndtri((self.share(*part, "left") + self.share(*part, "right")) / 2)
        scores[np.isnan(values)] = np.nan
        return scores


class Peers:
    """Ranks in each way of being alike, one after another. To cross the ways would leave too few in a class."""

    def __init__(self, values: np.ndarray, like: np.ndarray) -> None:
        self._ranks = [Ranks(values, like[0])]
        for before, classes in pairwise(like):
            values = self._ranks[-1].scores(values, before)
            self._ranks.append(Ranks(values, classes))

    def scores(self, values: np.ndarray, like: np.ndarray) -> np.ndarray:
        for ranks, classes in zip(self._ranks, like, strict=True):
            values = ranks.scores(values, classes)
        return values


def normal_scores(values: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
    for classes in np.zeros((1, len(values)), np.int8) if like is None else like:
        values = Ranks(values, classes).scores(values, classes)
    return values


def added(*scores: np.ndarray) -> np.ndarray:
    """Stouffer's sum of the scores that are known."""
    known = sum(~np.isnan(score) for score in scores)
    with np.errstate(invalid="ignore"):
        return sum(np.nan_to_num(score) for score in scores) / np.sqrt(known, dtype=np.float32)


def _keys(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Integers that sort by class, then by value. Single precision ties what differs by rounding alone."""
    bits = (values.astype(np.float32) + np.float32(0)).view(np.int32)
    return (classes.astype(np.int64) << 32) + (bits ^ (bits >> 31 & 0x7FFFFFFF))
