"""Suspect pairs joined into rings, and how unusual it is that their members meet."""

from collections.abc import Iterator
from statistics import mode
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from turncoat.bids.checks.collusion import LINK
from turncoat.bids.checks.inference import surprise
from turncoat.bids.verdicts import Verdicts

_DRAWS, _LOOKALIKES, _LEAST_LOOKALIKES = 999, 15, 5
_MOST_LOOSE_LINKS = 1000
_INSEPARABLE, _NOTABLE = 0.5, 0.05
"""Two bidders are also linked if their auctions overlap this much, and each has a p-value this small."""


class Ring(NamedTuple):
    members: np.ndarray
    links: np.ndarray
    """The numbers of its pairs."""
    score: float
    flagged: bool
    kind: str


def rings(verdicts: Verdicts) -> list[Ring]:
    """Flagged rings hold flagged bidders only. The others are groups whose evidence falls short, best first."""
    if (pairs := verdicts.checks.pairs) is None:
        return []
    flagged, notable, collusion = verdicts.flagged, verdicts.p <= _NOTABLE, verdicts.checks.collusion
    linked = (pairs.affinity >= _INSEPARABLE) & notable[pairs.first] & notable[pairs.second]
    for tally in collusion.tallies.values() if collusion else ():
        linked |= tally.p <= LINK
    firm = linked & flagged[pairs.first] & flagged[pairs.second]
    taken = np.isin(np.arange(len(flagged)), np.r_[pairs.first[firm], pairs.second[firm]])
    loose, score, found = linked & ~taken[pairs.first] & ~taken[pairs.second], surprise(verdicts.p), []
    # It takes two to collude, so a link is as suspect as its less suspect end.
    strength = np.minimum(score[pairs.first], score[pairs.second])
    loose &= strength >= np.sort(strength[loose])[-_MOST_LOOSE_LINKS:].min(initial=np.inf)
    for links, is_flagged in ((np.flatnonzero(firm), True), (np.flatnonzero(loose), False)):
        for own in _connected(links, pairs.first[links], pairs.second[links], len(flagged)):
            members = np.union1d(pairs.first[own], pairs.second[own])
            kinds = [verdicts.checks.evidence[check].check.kind for check in verdicts.strongest[members]]
            found.append(Ring(members, own, float(strength[own].max()), is_flagged, mode(sorted(kinds))))
    return sorted(found, key=lambda ring: (not ring.flagged, -round(ring.score, 6), ring.members[0]))


def _connected(links: np.ndarray, first: np.ndarray, second: np.ndarray, bidders: int) -> Iterator[np.ndarray]:
    if len(links):
        graph = coo_array((np.ones(len(links)), (first, second)), (bidders, bidders))
        part = connected_components(graph, directed=False)[1][first]
        yield from np.split(links[np.argsort(part, kind="stable")], np.flatnonzero(np.diff(np.sort(part))) + 1)


class Participation:
    """Conley and Decarolis's test: each member is replaced by a random firm of like activity and main market."""

    def __init__(self, verdicts: Verdicts, seed: int) -> None:
        assert verdicts.checks.pairs is not None
        self._entered, self._seed = verdicts.checks.pairs.entered, seed
        like, auctions = verdicts.checks.like, np.arange(self._entered.shape[1])
        market = like[1] if len(like) > 1 else np.zeros_like(auctions)
        bids = (self._entered @ csr_array((np.ones(len(market)), (auctions, market)))).tocoo()
        main = np.zeros(bids.shape[0], np.int64)
        np.maximum.at(main, bids.row, bids.data.astype(np.int64) << 32 | bids.col)
        self._market = main & 0xFFFFFFFF
        activity = np.diff(self._entered.indptr)
        # Ties go by what a firm entered, so that its name plays no part.
        self._order = np.lexsort((self._entered @ np.sqrt(auctions + 2), activity, self._market, activity == 0))
        self._place, self._order = np.argsort(self._order), self._order[: np.count_nonzero(activity)]

    def test(self, members: np.ndarray) -> dict[str, float] | None:
        """In how many auctions `together` or more members met, the same for lookalike groups, and the p-value."""
        others = self._order[~np.isin(self._order, members)]
        members, markets = members[np.argsort(self._place[members])], self._market[others]
        places = np.searchsorted(self._place[others], self._place[members])
        low, high = (np.searchsorted(markets, self._market[members], side) for side in ("left", "right"))
        low, high = np.maximum(low, places - _LOOKALIKES), np.minimum(high, places + _LOOKALIKES)
        if (high - low < _LEAST_LOOKALIKES).any():
            return None
        groups = np.vstack([members, others[np.random.default_rng(self._seed).integers(low, high, (_DRAWS, len(low)))]])
        rows = np.repeat(np.arange(len(groups)), len(members))
        chosen = csr_array((np.ones(groups.size), (rows, groups.ravel())), (len(groups), len(self._place))).sign()
        together = min(len(members), 3)
        met = (chosen @ self._entered >= together).sum(axis=1)
        return {
            "together": together,
            "met": int(met[0]),
            "usual": float(met[1:].mean()),
            "p": float(np.mean(met >= met[0])),
        }
