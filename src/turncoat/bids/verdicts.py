"""From every check's evidence to scores and flags for bidders and auctions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from turncoat.bids.checks import battery
from turncoat.bids.checks.inference import LEAST_AUCTIONS, q_values, simes, surprise
from turncoat.bids.checks.peers import added, normal_scores
from turncoat.bids.checks.screens import looks
from turncoat.bids.log import Log
from turncoat.bids.settings import Settings

_EVEN_SHARE = 0.25
"""Of the error budget for rigging, this much is shared evenly, whatever company a bidder keeps."""


@dataclass(frozen=True)
class Verdicts:
    log: Log
    settings: Settings
    checks: battery.Battery

    @classmethod
    def on(cls, log: Log, settings: Settings) -> Verdicts:
        return cls(log, settings, battery.run(log, settings))

    @cached_property
    def company(self) -> np.ndarray:
        """By bidder: its overlap with its most habitual partner."""
        closest = np.zeros(len(self.log.bidders))
        if self.checks.collusion:
            pairs = self.checks.collusion.pairs
            np.maximum.at(closest, np.r_[pairs.first, pairs.second], np.tile(pairs.affinity, 2))
        return closest

    @cached_property
    def p_by_check(self) -> np.ndarray:
        """[check, bidder]. Company reweights the tests as Genovese, Roeder and Wasserman allow: it reads no price."""
        p = np.array([found.p for found in self.checks.evidence]).reshape(len(self.checks.evidence), len(self.company))
        for row, found in zip(p, self.checks.evidence, strict=True):
            if found.check.needs_company and (squares := self.company[~np.isnan(row)] ** 2).any():
                row /= _EVEN_SHARE + (1 - _EVEN_SHARE) * self.company**2 / squares.mean()
        return p

    @cached_property
    def p(self) -> np.ndarray:
        """By bidder, over all checks. NaN for one in too few auctions."""
        checks, bidders = self.p_by_check.shape
        weights = np.repeat([found.check.weight for found in self.checks.evidence], bidders)
        return simes(self.p_by_check.ravel(), weights, np.tile(np.arange(bidders), checks), bidders)

    @cached_property
    def q(self) -> np.ndarray:
        return q_values(self.p)

    @cached_property
    def flagged(self) -> np.ndarray:
        return self.q <= self.settings.fdr

    @cached_property
    def strongest(self) -> np.ndarray:
        """By bidder: the number of the check that says most against it."""
        if not self.checks.evidence:
            return np.zeros(len(self.log.bidders), int)
        weights = np.array([[found.check.weight] for found in self.checks.evidence])
        return np.nan_to_num(self.p_by_check / weights, nan=np.inf).argmin(axis=0)

    def entries_showing(self, bidders: np.ndarray) -> np.ndarray:
        """The entries in which these bidders, given as a mask, show their strongest pattern."""
        showing = [
            self.checks.evidence[check].shown_by(bidders & (self.strongest == check))
            for check in np.unique(self.strongest[bidders & ~np.isnan(self.p)])
        ]
        return np.unique(np.concatenate([np.empty(0, np.intp), *showing]))

    @cached_property
    def suspect_entries(self) -> np.ndarray:
        entries = self.entries_showing(self.flagged)
        return entries[self.flagged[self.log.bidder[entries]]]

    @cached_property
    def burst_q(self) -> np.ndarray:
        return q_values(self.checks.bursts.p) if self.checks.bursts else np.ones(len(self.log.auctions))

    @cached_property
    def auction_q(self) -> np.ndarray:
        """An auction is flagged for a burst, or because a flagged bidder shows its pattern there.

        A wrong flag on a busy bidder would bring many auctions with it, so it needs stronger evidence in proportion.
        """
        q, bidder = self.burst_q.copy(), self.log.bidder[self.suspect_entries]
        if len(bidder):
            auction = self.log.auction[self.suspect_entries]
            brings = np.bincount(bidder, 1 / np.bincount(auction)[auction])
            stake = np.maximum(brings[bidder] / np.median(brings[brings > 0]), 1)
            np.minimum.at(q, auction, self.q[bidder] * stake)
        # With two ways to be flagged, each gets half of the rate.
        return np.minimum(2 * q, 1) if self.checks.bursts else q

    @cached_property
    def auction_flagged(self) -> np.ndarray:
        return self.auction_q <= self.settings.fdr

    @cached_property
    def auction_parts(self) -> dict[str, np.ndarray]:
        """Normal scores for what an auction's own bids show, for its bidders' record, and for their familiarity."""
        log, checks, parts = self.log, self.checks, {}

        def of_its_bidders(by_bidder: np.ndarray) -> np.ndarray:
            return normal_scores(np.round(log.by_auction(log.of_bidder(by_bidder)) / log.size, 9))

        if checks.looks:
            # Among all auctions: a test must discount a small field or an odd market, but a cartel can cause either.
            parts["bids"] = looks(log, checks.screens, None).rigged
        if checks.shills:
            parts["conduct"] = normal_scores(log.by_auction(checks.shills.conduct, np.fmax), checks.like)
        if checks.bursts:
            parts["burst"] = normal_scores(-checks.bursts.p, checks.like)
        if checks.looks and checks.collusion:
            record = log.by_bidder(log.spread(np.nan_to_num(checks.looks.rigged)))
            parts["record"] = of_its_bidders(record / (log.activity + LEAST_AUCTIONS))
            # A cartel needs bidders who meet again and again. So do neighbours, which is why this raises no flag.
            parts["familiarity"] = of_its_bidders(np.log1p(checks.collusion.pairs.most_met))
        elif not np.isnan(self.p).all():
            parts["record"] = of_its_bidders(surprise(self.p))
        return parts

    @cached_property
    def auction_score(self) -> np.ndarray:
        """-log10 of the normal tail at the parts' sum, and more for a flagged burst or a share of flagged bids."""
        log, total = self.log, np.nan_to_num(added(*self.auction_parts.values())) if self.auction_parts else np.zeros(1)
        suspects, bursting = self.suspect_entries, self.burst_q <= self.settings.fdr
        strength = np.bincount(log.auction[suspects], surprise(self.q)[log.bidder[suspects]], len(log.auctions))
        return surprise(ndtr(-total.astype(float))) + strength / log.size + surprise(self.burst_q) * bursting
