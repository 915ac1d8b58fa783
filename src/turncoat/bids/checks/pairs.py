"""Who meets whom. Pairs are chosen without their prices, so tests of those prices stay valid."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from turncoat.bids.checks.inference import LEAST_AUCTIONS
from turncoat.bids.log import Log

CROWD = 300
"""To meet among more bidders than this says nothing, and counting such meetings would take quadratic time."""
_PARTNERS, _LEAST_OVERLAP, _WORK_AT_ONCE = 8, 0.1, 4_000_000
_LEAST_STRANGERS, _MOST_STRANGERS, _STRANGERS_IN_CLASS = 50_000, 500_000, 300


class Meetings(NamedTuple):
    """One for each auction that a pair shared, in order of pair: the pair's number and its two entries."""

    pair: np.ndarray
    first: np.ndarray
    second: np.ndarray


class Pairs:
    """Each bidder with its most habitual partners."""

    def __init__(self, log: Log) -> None:
        counted = log.of_bidder(log.activity >= LEAST_AUCTIONS) & (log.field_size <= CROWD) & (log.field_size > 1)
        (entries,), shape = np.nonzero(counted), (len(log.bidders), len(log.auctions))
        self._entries = csr_array(((entries + 1).astype(np.int32), (log.bidder[entries], log.auction[entries])), shape)
        self.entered = self._entries.sign()
        """[bidder, auction]"""
        self._activity = np.diff(self.entered.indptr).astype(float)
        self.most_met = np.zeros(len(log.bidders))
        """By bidder: how often it met the rival that it met most, if that was often enough to count."""
        self.first, self.second, self.shared, self.affinity = self._habitual()
        """`affinity` is the Jaccard overlap of the two's auctions, less what their activity alone would give."""

    def __len__(self) -> int:
        return len(self.first)

    def meetings(self, pairs: np.ndarray) -> Iterator[Meetings]:
        """In parts of bounded size, each of whole pairs."""
        for part in _parts(self._activity[self.first[pairs]] + self._activity[self.second[pairs]]):
            one, other = self._entries[self.first[pairs[part]]], self._entries[self.second[pairs[part]]]
            first, second = one.multiply(other.sign()), other.multiply(one.sign())
            yield Meetings(np.repeat(pairs[part], np.diff(first.indptr)), first.data - 1, second.data - 1)

    def _habitual(self) -> tuple[np.ndarray, ...]:
        by_auction, activity = self.entered.T.tocsr(), self._activity
        size = np.diff(by_auction.indptr).astype(float)
        by_chance = size @ (size - 1) / max(size.sum() ** 2 - activity @ activity, 1)
        chosen = [np.empty((4, 0))]
        for part in _parts(self.entered @ size):
            met = self.entered[part] @ by_auction
            (often,) = np.nonzero(met.data >= LEAST_AUCTIONS)
            own = np.searchsorted(met.indptr, often, "right") - 1 + part.start
            other, shared = met.indices[often], met.data[often]
            np.maximum.at(self.most_met, own, shared * (own != other).astype(float))
            union = activity[own] + activity[other] - shared
            affinity = (shared - by_chance * activity[own] * activity[other]) / union
            found = np.stack([own, other, shared, affinity])[:, (own != other) & (shared >= _LEAST_OVERLAP * union)]
            chosen.append(found[:, _among_closest(found[0], found[3])])
        own, other, shared, affinity = np.concatenate(chosen, axis=1)
        first, second = np.minimum(own, other).astype(np.int64), np.maximum(own, other).astype(np.int64)
        _, once = np.unique(first << 32 | second, return_index=True)
        return first[once], second[once], shared[once], affinity[once]


def strangers(log: Log, like: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Entries paired with rivals at random: several times over in a small log, and only some in a large one.

    The dice are the amounts' own digits, which no name or order of rows can move.
    """
    place = np.arange(len(log.amount)) - log.spread(log.start)
    digits = log.amount.astype(np.float32).view(np.uint32) + place.astype(np.uint64)
    dice = digits * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(24)
    rarest = np.min([np.bincount(classes, log.size)[classes] for classes in like], axis=0)
    kept = np.maximum(_MOST_STRANGERS / len(place), _STRANGERS_IN_CLASS / rarest) * (log.size > 1)
    (entries,) = np.nonzero(dice < log.spread(kept * 2**40))
    draws = int(np.clip(_LEAST_STRANGERS // len(entries), 1, 16))
    first, draw = np.tile(entries, draws), np.arange(draws).repeat(len(entries))
    rivals = log.field_size[first] - 1
    step = (dice[first].astype(np.int64) + draw * np.maximum(rivals // draws, 1)) % rivals + 1
    return first, first - place[first] + (place[first] + step) % (rivals + 1)


def _among_closest(own: np.ndarray, affinity: np.ndarray) -> np.ndarray:
    """To choose among partners tied for the last place would rest on their names, so all are kept, or if many, none."""
    closest = affinity[np.lexsort((-affinity, own))]
    last = np.minimum(np.searchsorted(own, own) + _PARTNERS, np.searchsorted(own, own, "right")) - 1
    kept, bidder = affinity >= closest[last] - 1e-12, np.searchsorted(own, own)
    return np.where(np.bincount(bidder, kept)[bidder] <= 4 * _PARTNERS, kept, affinity > closest[last] + 1e-12)


def _parts(work: np.ndarray) -> Iterator[slice]:
    cuts = np.flatnonzero(np.diff(np.cumsum(work) // _WORK_AT_ONCE)) + 1
    return (slice(start, stop) for start, stop in pairwise([0, *cuts, len(work)]) if stop > start)
