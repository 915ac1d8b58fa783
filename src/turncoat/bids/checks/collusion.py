"""Checks on the prices of bidders who often meet. Meeting often is no evidence in itself: neighbours do."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from turncoat.bids.checks.evidence import NOTABLE_SCORE, NOTABLE_SHARE, RIGGING, Check, Evidence
from turncoat.bids.checks.inference import beyond_peers, simes
from turncoat.bids.checks.pairs import Meetings, Pairs, strangers
from turncoat.bids.checks.peers import Peers, added
from turncoat.bids.checks.screens import Looks
from turncoat.bids.log import Log

CLOSE = Check("close bids", RIGGING, "Bid unusually close to {partner}", 0.5, needs_company=True)
_SIGNS = "like bids, a winner well ahead, or a poor price"
COVER = Check(
    "cover bids", RIGGING, f"Showed signs of cover bidding with {{partner}} ({_SIGNS})", 0.5, needs_company=True
)
TURNS = Check("taking turns", RIGGING, "Handed the win to or from {partner}", 0.1, needs_company=True)
LINK = 0.01
"""Two suspects are in one ring if their pair's p-value is at most this."""


class Tally(NamedTuple):
    """By pair."""

    p: np.ndarray
    hits: np.ndarray
    trials: np.ndarray
    usual: np.ndarray


class Collusion:
    def __init__(self, log: Log, pairs: Pairs, like: np.ndarray, looks: Looks) -> None:
        self.pairs = pairs
        self._log, self._like, self._looks, self._time = log, like, looks, log.column("time")
        has_turns = self._time is not None and bool(log.won.any())
        self.checks = [CLOSE, *[COVER] * log.has_direction, *[TURNS] * has_turns]
        first, second = strangers(log, like)
        self._gaps = Peers(self._nearness(first, second), like[:, log.auction[first]])
        self._covers = Peers(self._signs(self._gaps.own_scores, log.auction[first]), like[:, log.auction[first]])
        sums = np.zeros((len(self.checks), 4, len(self.pairs)))
        for met in self.pairs.meetings(np.arange(len(self.pairs))):
            own = slice(met.pair[0], met.pair[-1] + 1)
            sums[..., own] = list(self._sums(met._replace(pair=met.pair - own.start)))
        self.tallies = {
            check: Tally(beyond_peers(z, trials), hits, trials, usual)
            for check, (z, hits, trials, usual) in zip(self.checks, sums, strict=True)
        }

    def evidence(self, check: Check) -> Evidence:
        """A bidder's error budget goes mostly to its closest partners."""
        pairs, tally, count = self.pairs, self.tallies[check], len(self._log.bidders)
        own, other = np.r_[pairs.first, pairs.second], np.r_[pairs.second, pairs.first]
        p, weight = np.tile(tally.p, 2), np.tile(np.maximum(pairs.affinity, 0.05) ** 2, 2)
        order = np.lexsort((np.nan_to_num(p / weight, nan=np.inf), own))
        worst = order[np.diff(own[order], prepend=-1) > 0]
        pair = np.full(count, -1)
        pair[own[worst]] = worst % max(len(pairs), 1)
        partner = np.full(count, -1)
        partner[own[worst]] = other[worst]

        def shown_by(bidders: np.ndarray) -> np.ndarray:
            linked = bidders[pairs.first] & bidders[pairs.second] & (tally.p <= LINK)
            found = [np.empty(0, np.intp)]
            for met in pairs.meetings(np.union1d(np.flatnonzero(linked), pair[bidders & (pair >= 0)])):
                hit = self._hits(check, met)
                found += [met.first[hit], met.second[hit]]
            return np.unique(np.concatenate(found))

        hits, trials, usual = (np.r_[values, 0][pair] for values in tally[1:])
        return Evidence(check, simes(p, weight, own, count), hits, trials, usual, shown_by, partner)

    def _nearness(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return -np.abs(self._log.log_amount[first] - self._log.log_amount[second])

    def _signs(self, close: np.ndarray, auction: np.ndarray) -> np.ndarray:
        return added(close, self._looks.gap[auction], self._looks.dear[auction])

    def _scores(self, met: Meetings) -> dict[Check, np.ndarray]:
        auction = self._log.auction[met.first]
        scores = {CLOSE: self._gaps.scores(self._nearness(met.first, met.second), self._like[:, auction])}
        if COVER in self.checks:
            scores[COVER] = self._covers.scores(self._signs(scores[CLOSE], auction), self._like[:, auction])
        return scores

    def _hits(self, check: Check, met: Meetings) -> np.ndarray:
        if check == TURNS:
            return self._log.won[met.first] != self._log.won[met.second]
        return self._scores(met)[check] > NOTABLE_SCORE

    def _sums(self, met: Meetings) -> Iterator[tuple[np.ndarray, ...]]:
        """For each check, by pair: the standard score, hits, trials and usual hits."""
        trials = np.bincount(met.pair)
        for scores in self._scores(met).values():
            hits = np.bincount(met.pair, scores > NOTABLE_SCORE)
            yield np.bincount(met.pair, scores) / np.sqrt(trials), hits, trials, trials * NOTABLE_SHARE
        if TURNS in self.checks:
            yield self._turns(met)

    def _turns(self, met: Meetings) -> tuple[np.ndarray, ...]:
        """Wald and Wolfowitz's runs test on who of the two won. Wins at the same time are left out."""
        assert self._time is not None
        count, time = met.pair[-1] + 1, self._time[self._log.auction[met.first]]
        (wins,) = np.nonzero(self._hits(TURNS, met) & ~np.isnan(time))
        wins = wins[np.lexsort((time[wins], met.pair[wins]))]
        together = (np.diff(time[wins]) == 0) & (np.diff(met.pair[wins]) == 0)
        wins = wins[~(np.r_[together, False] | np.r_[False, together])[: len(wins)]]
        pair, first_won = met.pair[wins], self._log.won[met.first[wins]]
        changes = np.bincount(pair[1:], (np.diff(pair) == 0) & np.diff(first_won), count)
        n, ones = np.bincount(pair, minlength=count), np.bincount(pair, first_won, count)
        with np.errstate(divide="ignore", invalid="ignore"):
            usual = 2 * ones * (n - ones) / n
            z = (changes - usual) / np.sqrt(usual * (usual - 1) / (n - 1))
        return np.where(usual > 1, z, np.nan), changes, np.maximum(n - 1, 0), np.nan_to_num(usual)
