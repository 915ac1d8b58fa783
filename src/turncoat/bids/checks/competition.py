"""Two things that competition implies of a whole market of tenders, whatever its costs."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from turncoat.bids.checks import evidence
from turncoat.bids.checks.evidence import RIGGING, Check, Evidence
from turncoat.bids.checks.inference import binomial_tail
from turncoat.bids.checks.standing import is_runner_up
from turncoat.bids.log import Log

RISE = 0.02
_SAFE_AT_MOST = 1 / (1 + RISE)
_LEAST_WINS, _LEAST_CLOSE_CALLS = 150, 30
_MISSING = Check("missing bids", RIGGING, f"Won with over {RISE:.0%} to spare", weight=0.1)


def missing_bids(log: Log, margin: np.ndarray) -> tuple[dict[str, Any], Evidence]:
    """Chassang, Kawai, Nakabayashi and Ortner: to raise every bid by a share r must lose r / (1 + r) of the wins.

    Otherwise bidders would gain by it at any cost, so something else holds them back. Ties are set aside.
    """
    contested, safe = margin > 0, margin > RISE
    tenders, close = int(contested.sum()), int((contested & ~safe).sum())
    p = float(binomial_tail(np.array(tenders - close), np.array(tenders), _SAFE_AT_MOST))
    words = (
        f"{close:,} of {tenders:,} contested tenders were decided by {RISE:.0%} or less. "
        f"Competition implies about {tenders * (1 - _SAFE_AT_MOST):,.0f} or more."
    )
    hit = log.best & log.spread(safe)
    hits, wins = log.by_bidder(hit), log.by_bidder(log.best & log.spread(contested))
    each = np.where(wins >= _LEAST_WINS, binomial_tail(hits, wins, _SAFE_AT_MOST), np.nan)
    found = Evidence(_MISSING, each, hits, wins, wins * _SAFE_AT_MOST, evidence.shown_by(log, hit))
    return {"check": _MISSING.name, "p": p, "evidence": words}, found


def rotation(log: Log, margin: np.ndarray, time: np.ndarray) -> dict[str, Any] | None:
    """Kawai, Nakabayashi, Ortner and Chassang: narrow winners and narrow losers should have like backlogs.

    Each tender's difference between the two is fitted by a line in the margin, and read at a margin of 0.
    """
    backlog, (tenders,) = _backlog(log, time), np.nonzero((margin > 0) & (log.by_auction(is_runner_up(log)) == 1))
    difference, margin = backlog[log.start[tenders] + 1] - backlog[log.start[tenders]], margin[tenders]
    if (known := ~np.isnan(difference)).sum() < 2 * _LEAST_CLOSE_CALLS:
        return None
    difference, margin = difference[known], margin[known] / np.median(margin[known])
    weight, design = np.maximum(1 - margin, 0), np.stack([np.ones(len(margin)), margin])
    influence = np.linalg.pinv(design * weight @ design.T) @ (design * weight)
    fit = influence @ difference
    if (error := np.linalg.norm(influence[0] * (difference - fit @ design))) == 0:
        return None
    words = (
        f"In the {int((weight > 0).sum()):,} closest tenders, the loser's recent winnings exceeded the winner's by "
        f"{fit[0]:.2f} standard deviations (95% interval {fit[0] - 1.96 * error:.2f} to {fit[0] + 1.96 * error:.2f}). "
        "Competition implies 0, and rotation more."
    )
    return {"check": "rotation", "p": float(ndtr(-fit[0] / error)), "evidence": words}


def _backlog(log: Log, time: np.ndarray) -> np.ndarray:
    """By entry: what its bidder won in the preceding twentieth of the log, standardised for that bidder."""
    moment = np.searchsorted(np.sort(time), time)
    window = max(len(time) // 20, 1)
    keys = log.bidder.astype(np.int64) * 2 * len(time) + log.spread(moment)
    wins = np.flatnonzero(log.won)
    wins = wins[np.argsort(keys[wins])]
    running, won_at = np.r_[0, np.cumsum(np.log1p(log.amount[wins] / np.median(log.median)))], keys[wins]
    recent = np.round(running[np.searchsorted(won_at, keys)] - running[np.searchsorted(won_at, keys - window)], 6)
    recent -= log.of_bidder(log.by_bidder(recent) / log.activity)
    spread = np.sqrt(log.by_bidder(recent**2) / log.activity)
    recent /= log.of_bidder(np.where(spread > 1e-9, spread, np.nan), np.nan)
    return np.where(log.spread(np.isnan(time)), np.nan, recent)
