"""Checks on the prices of bidders who often meet. Meeting often is no evidence in itself: neighbours do."""

from typing import NamedTuple

import numpy as np

from turncoat.bids.checks.evidence import NOTABLE_SCORE, NOTABLE_SHARE, RIGGING, Check, Evidence
from turncoat.bids.checks.inference import beyond_peers, simes
from turncoat.bids.checks.pairs import Meetings, Pairs
from turncoat.bids.checks.peers import Peers, added
from turncoat.bids.checks.screens import Looks
from turncoat.bids.log import Log

CLOSE = Check("close bids", RIGGING, "Bid unusually close to {partner}", 0.5, needs_company=True)
COVER = Check("cover bids", RIGGING, "Met {partner} with the marks of a covered win", 0.5, needs_company=True)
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
    def __init__(self, log: Log, like: np.ndarray, looks: Looks) -> None:
        self.pairs = Pairs(log)
        self._log, self._like, self._looks, self._time = log, like, looks, log.column("time")
        has_turns = self._time is not None and bool(log.won.any())
        self.checks = [CLOSE, *[COVER] * log.has_direction, *[TURNS] * has_turns]
        self._gaps = self._covers = None
        self._learn_what_is_usual(*_strangers(log))
        sums = np.zeros((len(self.checks), 4, len(self.pairs)))
        for met in self.pairs.meetings(np.arange(len(self.pairs))):
            own = slice(met.pair[0], met.pair[-1] + 1)
            for place, check in enumerate(self.checks):
                sums[place, :, own] = self._summed(check, met._replace(pair=met.pair - own.start))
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

    def _learn_what_is_usual(self, first: np.ndarray, second: np.ndarray) -> None:
        like = self._like[:, self._log.auction[first]]
        self._gaps = Peers(self._nearness(first, second), like)
        if COVER in self.checks:
            self._covers = Peers(self._marks(first, second), like)

    def _nearness(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return -np.abs(self._log.log_amount[first] - self._log.log_amount[second])

    def _marks(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The two bid alike, the winner stands apart and the price is bad."""
        auction = self._log.auction[first]
        return added(self._scores(CLOSE, first, second), self._looks.gap[auction], self._looks.dear[auction])

    def _scores(self, check: Check, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        peers, measure = (self._gaps, self._nearness) if check == CLOSE else (self._covers, self._marks)
        assert peers is not None
        return peers.scores(measure(first, second), self._like[:, self._log.auction[first]])

    def _hits(self, check: Check, met: Meetings) -> np.ndarray:
        if check == TURNS:
            return self._log.won[met.first] != self._log.won[met.second]
        return self._scores(check, met.first, met.second) > NOTABLE_SCORE

    def _summed(self, check: Check, met: Meetings) -> tuple[np.ndarray, ...]:
        if check == TURNS:
            return self._turns(met)
        scores, trials = self._scores(check, met.first, met.second), np.bincount(met.pair)
        hits = np.bincount(met.pair, scores > NOTABLE_SCORE)
        return np.bincount(met.pair, scores) / np.sqrt(trials), hits, trials, trials * NOTABLE_SHARE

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


def _strangers(log: Log) -> tuple[np.ndarray, np.ndarray]:
    """Entries paired with rivals at random. The dice are the amounts' own digits, which no name or order can move."""
    (entries,) = np.nonzero(log.field_size > 1)
    draws = int(np.clip(200_000 // max(len(entries), 1), 1, 16))
    first = np.tile(entries, draws)
    start, size = log.start[log.auction[first]], log.field_size[first]
    digits = log.amount[first].astype(np.float32).view(np.uint32).astype(np.uint64) + (first - start).astype(np.uint64)
    dice = (digits * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)).astype(np.int64)
    step = (dice + np.repeat(np.arange(draws), len(entries)) * np.maximum((size - 1) // draws, 1)) % (size - 1) + 1
    return first, start + (first - start + step) % size
