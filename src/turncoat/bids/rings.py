"""Suspect pairs joined into rings, and how unusual it is that their members meet."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from turncoat.bids.checks.collusion import LINK
from turncoat.bids.checks.inference import surprise
from turncoat.bids.verdicts import Verdicts

_DRAWS, _LOOKALIKES = 999, 15


class Ring(NamedTuple):
    members: np.ndarray
    links: np.ndarray
    """The numbers of its pairs."""
    score: float
    flagged: bool


def rings(verdicts: Verdicts) -> list[Ring]:
    """Flagged rings hold flagged bidders only. The others are groups whose evidence falls short, best first."""
    if not (collusion := verdicts.checks.collusion):
        return []
    pairs, flagged = collusion.pairs, verdicts.flagged
    linked = np.any([tally.p <= LINK for tally in collusion.tallies.values()], axis=0)
    firm = linked & flagged[pairs.first] & flagged[pairs.second]
    taken = np.isin(np.arange(len(flagged)), np.r_[pairs.first[firm], pairs.second[firm]])
    loose, score, found = linked & ~taken[pairs.first] & ~taken[pairs.second], surprise(verdicts.p), []
    for links, is_flagged in ((np.flatnonzero(firm), True), (np.flatnonzero(loose), False)):
        for own in _connected(links, pairs.first[links], pairs.second[links], len(flagged)):
            members = np.union1d(pairs.first[own], pairs.second[own])
            # It takes two to collude, so a ring is as suspect as its second member.
            found.append(Ring(members, own, float(np.sort(score[members])[-2]), is_flagged))
    return sorted(found, key=lambda ring: (not ring.flagged, -round(ring.score, 6), ring.members[0]))


def _connected(links: np.ndarray, first: np.ndarray, second: np.ndarray, bidders: int) -> Iterator[np.ndarray]:
    if len(links):
        graph = coo_array((np.ones(len(links)), (first, second)), (bidders, bidders))
        part = connected_components(graph, directed=False)[1][first]
        yield from np.split(links[np.argsort(part, kind="stable")], np.flatnonzero(np.diff(np.sort(part))) + 1)


class Participation:
    """Conley and Decarolis's test: each member is replaced by a random firm of like activity and main market."""

    def __init__(self, verdicts: Verdicts, seed: int) -> None:
        assert verdicts.checks.collusion
        self._entered, self._seed = verdicts.checks.collusion.pairs.entered, seed
        like, auctions = verdicts.checks.like, np.arange(self._entered.shape[1])
        market = like[1] if len(like) > 1 else np.zeros_like(auctions)
        self._market = (self._entered @ csr_array((np.ones(len(market)), (auctions, market)))).argmax(axis=1)
        activity = np.diff(self._entered.indptr)
        # Ties go by what a firm entered, so that its name plays no part.
        self._order = np.lexsort((self._entered @ np.sqrt(auctions + 2), activity, self._market, activity == 0))
        self._place, self._order = np.argsort(self._order), self._order[: np.count_nonzero(activity)]

    def test(self, members: np.ndarray) -> dict[str, float]:
        """In how many auctions two or more members met, the same for lookalike groups, and the p-value."""
        places, markets = np.sort(self._place[members]), self._market[self._order]
        low, high = (np.searchsorted(markets, markets[places], side) for side in ("left", "right"))
        low, high = np.maximum(low, places - _LOOKALIKES), np.minimum(high, places + _LOOKALIKES + 1)
        groups = np.vstack(
            [members, self._order[np.random.default_rng(self._seed).integers(low, high, (_DRAWS, len(low)))]]
        )
        rows = np.repeat(np.arange(len(groups)), len(members))
        chosen = csr_array((np.ones(groups.size), (rows, groups.ravel())), (len(groups), len(self._place))).sign()
        met = (chosen @ self._entered > 1).sum(axis=1)
        return {"met": int(met[0]), "usual": float(met[1:].mean()), "p": float(np.mean(met >= met[0]))}
