"""Normal scores: where a value stands among those of like auctions, whatever its distribution."""

import numpy as np
from scipy.special import ndtri

from turncoat.bids.log import Log

_LEAST_PEERS = 40


def likeness(log: Log) -> np.ndarray:
    """[way, auction]: classes of like auctions, by number of bids and, where the log has several, by market."""
    counts = np.bincount(log.size, minlength=2)
    by_size, current, filled, left = np.zeros(len(counts), np.int32), 1, 0, counts[2:].sum()
    for size in np.flatnonzero(counts[2:]) + 2:
        if filled >= _LEAST_PEERS and left >= _LEAST_PEERS:
            current, filled = current + 1, 0
        by_size[size], filled, left = current, filled + int(counts[size]), left - counts[size]
    ways = [by_size[log.size]]
    if (market := log.column("market")) is not None:
        ways.append(np.where(np.bincount(market + 1)[market + 1] >= _LEAST_PEERS, market + 1, 0))
    return np.stack(ways)


def normal_scores(values: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
    """Standard normal within each class, for each way of being alike in turn. Crossed classes would be too small.

    Tied values get the same score. NaN is no value, and has no score.
    """
    for classes in np.zeros((1, len(values)), np.int8) if like is None else like:
        (known,) = np.nonzero(~np.isnan(values))
        keys = _keys(values[known], classes[known])
        known, count = known[np.argsort(keys)], np.bincount(classes[known])
        keys.sort()
        edges = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1], True][: len(keys) + 1])
        own = classes[known[edges[:-1]]]
        middle = (edges[:-1] + edges[1:] + 1) / 2 - (np.cumsum(count) - count)[own]
        values = np.full(len(values), np.nan, np.float32)
        values[known] = np.repeat(ndtri(middle / (count + 1)[own]).astype(np.float32), np.diff(edges))
    return values


class Ranks:
    """Values to rank others among, within classes."""

    def __init__(self, values: np.ndarray, classes: np.ndarray) -> None:
        known = ~np.isnan(values)
        self._keys = np.r_[np.sort(_keys(values[known], classes[known])), np.iinfo(np.int64).max]
        self._count = np.bincount(classes[known], minlength=classes.max(initial=0) + 1)
        self._first = np.cumsum(self._count) - self._count

    def shares(self, values: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The share of its class below each value, and that at or below it. Neither is ever 0 or 1."""
        keys = _keys(values, classes)
        below = np.searchsorted(self._keys, keys)
        reached, (tied,) = below.copy(), np.nonzero(self._keys[below] == keys)
        reached[tied] = np.searchsorted(self._keys, keys[tied], "right")
        first, count = self._first[classes] - 0.5, self._count[classes] + 1
        return (below - first) / count, (reached - first) / count

    def scores(self, values: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), np.nan, ndtri(sum(self.shares(values, classes)) / 2)).astype(np.float32)


class Peers:
    """Normal scores, as among these values, for others."""

    def __init__(self, values: np.ndarray, like: np.ndarray) -> None:
        self._ranks = []
        for way, classes in enumerate(like):
            self._ranks.append(Ranks(values, classes))
            values = normal_scores(values, like[way : way + 1])
        self.own_scores = values

    def scores(self, values: np.ndarray, like: np.ndarray) -> np.ndarray:
        for ranks, classes in zip(self._ranks, like, strict=True):
            values = ranks.scores(values, classes)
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
