"""Bidders who arrive together, at a moment when arrivals are not usually crowded."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import betainc, ndtri

from turncoat.bids.checks.evidence import FAKE_DEMAND, RIGGING, Check, Evidence, from_scores
from turncoat.bids.checks.peers import Ranks
from turncoat.bids.log import Log

_GROUPS, _MOST_SCORE = (3, 5, 10, 30), 4
_LONGEST = 0.02
"""As a share of the auction. A slower rush is what a low opening price brings about."""
_WORDS = "First bid within moments of two other bidders"


class Bursts(NamedTuple):
    """The arrays are by auction, and describe its most surprising burst."""

    p: np.ndarray
    bidders: np.ndarray
    span: np.ndarray
    """As a share of the time from the auction's first bid to its last."""
    evidence: Evidence


def bursts(log: Log, history: pl.DataFrame) -> Bursts:
    """The time left is warped so that arrivals in auctions of like length are uniform: a rush at the close is usual.

    m of n uniform arrivals then fall within a width w with a chance of at most (n - m + 1) Beta(w; m - 1, n - m + 2).
    """
    entry, auction, time = (history[name].to_numpy() for name in ("entry", "auction", "time"))
    count = len(log.auctions)
    opens, ends = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(opens, auction, time)
    np.maximum.at(ends, auction, time)
    steps = np.diff(time)
    tick = steps[steps > 0].min(initial=np.inf)
    arrives = history["entry"].is_first_distinct().to_numpy() & (ends > opens)[auction]
    entry, auction, time = entry[arrives], auction[arrives], time[arrives]
    length, moment = (ends - opens)[auction], time - ends[auction]
    as_long = np.log2(length / length.min(initial=np.inf)).astype(int)
    clock = Ranks(moment, as_long)
    # A coarse clock makes arrivals look simultaneous, so each is taken to last one tick.
    early, late = clock.shares(moment, as_long)[0], clock.shares(moment + tick, as_long)[1]
    n = np.bincount(auction, minlength=count)
    p, bidders, span = np.full(count, np.nan), np.zeros(count, int), np.zeros(count)
    crowding = np.full(len(log.amount), np.nan)
    for m in _GROUPS:
        (first,) = np.nonzero(auction[m - 1 :] == auction[: max(len(auction) - m + 1, 0)])
        width, own = late[first + m - 1] - early[first], auction[first]
        lasts = (time[first + m - 1] - time[first]) / length[first]
        narrowest = np.where(n >= m, 1.0, np.nan)
        np.fmin.at(narrowest, own[lasts <= _LONGEST], width[lasts <= _LONGEST])
        chance = (
            (n - m + 1) * betainc(m - 1, np.maximum(n - m + 2, 1), narrowest) * np.searchsorted(_GROUPS, n, "right")
        )
        better = (width == narrowest[own]) & ~(chance[own] >= p[own])
        bidders[own[better]], span[own[better]] = m, lasts[better]
        p = np.fmin(p, np.minimum(chance, 1))
        if m == _GROUPS[0]:
            odds = np.minimum(m, n[own] - m + 1) * betainc(m - 1, n[own] - m + 2, width)
            for member in range(m):
                crowding[entry[first + member]] = np.fmin(crowding[entry[first + member]], odds)
    check = Check("bursts", FAKE_DEMAND if log.is_sale else RIGGING, _WORDS)
    return Bursts(p, bidders, span, from_scores(check, log, np.minimum(ndtri(np.exp(-crowding)), _MOST_SCORE)))
