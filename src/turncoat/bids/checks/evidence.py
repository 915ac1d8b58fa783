"""What one check finds about every bidder, in a form that all checks share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from turncoat.bids.checks.inference import beyond_peers, binomial_score
from turncoat.bids.log import Log

RIGGING, SHILL, FAKE_DEMAND, OVERBIDDING, OUTLYING = "rigging", "shill", "fake demand", "overbidding", "outlying bids"

NOTABLE_SHARE, NOTABLE_SCORE = 0.2, 0.8416
"""In words and pictures, an auction shows a pattern if it is in the top fifth of its peers."""


class Check(NamedTuple):
    name: str
    kind: str
    words: str
    """Goes before "in 12 of 20 auctions"."""
    weight: float = 1
    """Its share of a bidder's error budget."""
    needs_company: bool = False
    """Whether the budget should favour bidders who keep steady company."""


class Evidence(NamedTuple):
    """The arrays are by bidder. `p` is NaN where the bidder could not be tested."""

    check: Check
    p: np.ndarray
    hits: np.ndarray
    trials: np.ndarray
    usual: np.ndarray
    shown_by: Callable[[np.ndarray], np.ndarray]
    """Given a mask of bidders, the numbers of the entries in which they show the pattern."""
    partner: np.ndarray | None = None


def from_scores(check: Check, log: Log, scores: np.ndarray) -> Evidence:
    """`scores` are by entry: standard normal among peers, high for suspect, and NaN where the check cannot tell."""
    trials, hit = log.by_bidder(~np.isnan(scores)), scores > NOTABLE_SCORE
    p = beyond_peers(log.by_bidder(np.nan_to_num(scores)) / np.sqrt(np.maximum(trials, 1)), trials)
    return Evidence(check, p, log.by_bidder(hit), trials, trials * NOTABLE_SHARE, shown_by(log, hit))


def from_events(check: Check, log: Log, hit: np.ndarray, tried: np.ndarray, classes: np.ndarray) -> Evidence:
    """All three are by entry. A hit's usual chance is that of its class."""
    hit = hit & tried
    chance = ((np.bincount(classes, hit) + 0.5) / (np.bincount(classes, tried) + 1))[classes]
    hits, trials, usual = (log.by_bidder(x) for x in (hit, tried, chance * tried))
    p = beyond_peers(binomial_score(hits, trials, usual), trials)
    return Evidence(check, np.where(hits > 1, p, p * 0 + 1), hits, trials, usual, shown_by(log, hit))


def shown_by(log: Log, hit: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    return lambda bidders: np.flatnonzero(hit & log.of_bidder(bidders))
