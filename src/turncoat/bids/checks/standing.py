"""Checks on where a bidder stands among its rivals, auction after auction."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from turncoat.bids.checks import evidence
from turncoat.bids.checks.evidence import FAKE_DEMAND, OUTLYING, OVERBIDDING, RIGGING, SHILL, Check, Evidence
from turncoat.bids.checks.peers import normal_scores
from turncoat.bids.log import Log

_STAGES = 5
_ABOVE, _BELOW = "Bid far above its rivals", "Bid far below its rivals"
_TENDERS = Check("hopeless bids", RIGGING, _ABOVE, weight=0.5), Check("underbidding", OVERBIDDING, _BELOW)
_SALES = Check("overbidding", OVERBIDDING, _ABOVE), Check("hopeless bids", FAKE_DEMAND, _BELOW)
_EITHER = Check("high bids", OUTLYING, _ABOVE), Check("low bids", OUTLYING, _BELOW)


def above_rivals(log: Log) -> np.ndarray:
    """By entry: the logarithm of its amount over the median of its rivals'."""
    first, rivals = log.spread(log.start), log.field_size - 1
    place, own = np.arange(len(first)) - first, log.log_amount
    middle = np.zeros(len(first))
    for rank in (np.maximum(rivals - 1, 0) // 2, rivals // 2):
        middle += own[first + np.minimum(rank + (rank >= place), rivals)]
    return np.where(rivals > 0, own - middle / 2, np.nan)


def levels(log: Log, like: np.ndarray) -> Iterator[Evidence]:
    if log.format == "ascending" and log.history is not None:
        # A latecomer must beat the standing price to appear at all, so it is compared with other latecomers.
        arrivals = log.history.filter(pl.col("entry").is_first_distinct())
        place = arrivals.select(pl.col("time").rank("min").over("auction") - 1).to_series().to_numpy()
        turn = np.zeros(len(log.amount), like.dtype)
        turn[arrivals["entry"]] = place * _STAGES // log.field_size[arrivals["entry"]]
        like = np.vstack([like, turn])
    scores = normal_scores(above_rivals(log), like)
    high, low = _SALES if log.is_sale else _TENDERS if log.has_direction else _EITHER
    yield evidence.from_scores(high, log, scores)
    yield evidence.from_scores(low, log, -scores)


def is_runner_up(log: Log) -> np.ndarray:
    return (log.amount == log.spread(log.amount[log.start + (log.size > 1)])) & ~log.won & (log.field_size > 1)


def runner_up(log: Log) -> Evidence:
    """A shill sets the price from second place, and a cover bid makes a rigged win look contested."""
    check = Check("runner-up", SHILL if log.is_sale else RIGGING, "Came second", weight=1 if log.is_sale else 0.5)
    return evidence.from_events(check, log, is_runner_up(log), log.field_size > 2, log.field_size)


def malicious(log: Log, theta0: float) -> np.ndarray:
    """By entry: whether theta = (bid - median) / median exceeds theta0. A bidder's share is its coefficient."""
    return log.amount / log.spread(log.median) - 1 > theta0


def coefficient(log: Log, theta0: float, classes: np.ndarray) -> Evidence:
    kind = OVERBIDDING if log.is_sale else OUTLYING
    check = Check("malicious coefficient", kind, f"Bid over {theta0:.0%} above the median", weight=0.1)
    return evidence.from_events(check, log, malicious(log, theta0), log.field_size > 1, classes)
