"""Trevathan and Read's ratings of conduct in ascending auctions, and the checks that rest on them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from turncoat.bids.checks import evidence
from turncoat.bids.checks.evidence import SHILL, Check, Evidence
from turncoat.bids.checks.inference import LEAST_AUCTIONS
from turncoat.bids.checks.peers import normal_scores
from turncoat.bids.checks.standing import is_runner_up
from turncoat.bids.log import NOBODY, Log

_CONDUCT = Check("shill conduct", SHILL, "Bid early, often, quickly and by little, and then lost,", weight=0.5)
_LOYAL = Check("seller's runner-up", SHILL, "Came second with a seller that it keeps returning to", weight=0.5)
_WEIGHTS = {"alpha": 9, "gamma": 5, "conduct": 8}
"""Conduct is the mean of beta, delta, epsilon and zeta, whose usual weights are 2 each."""


class Shills(NamedTuple):
    score: np.ndarray
    """By bidder: the shill score from 0 to 10, with the seller for whom it is highest."""
    conduct: np.ndarray
    """By entry: normal scores."""
    evidence: list[Evidence]


def shills(log: Log, history: pl.DataFrame, like: np.ndarray) -> Shills:
    conduct, seller = _conduct(log, history), log.column("seller")
    entries = pl.DataFrame({"bidder": log.bidder, "won": log.won, "conduct": conduct}, nan_to_null=True)
    entries = entries.with_columns(seller=0 if seller is None else log.spread(seller))
    entries = entries.with_columns(entered=pl.len().over("bidder", "seller"))
    regular = ((entries["entered"] >= LEAST_AUCTIONS) & (entries["seller"] != NOBODY)).to_numpy()
    scores = normal_scores(np.where(log.won, 0, conduct), like)
    found = [evidence.from_scores(_CONDUCT, log, np.where(regular, scores, np.nan))]
    if seller is not None:
        tried = regular & (log.field_size > 2)
        found.append(evidence.from_events(_LOYAL, log, is_runner_up(log), tried, log.field_size))
    return Shills(_score(log, entries, seller), scores, found)


def _conduct(log: Log, history: pl.DataFrame) -> np.ndarray:
    """By entry, from 0 to 1: many bids, quick replies, small raises and an early start."""
    entry, auction, time, amount = (history[name].to_numpy() for name in ("entry", "auction", "time", "amount"))
    count, follows = len(log.amount), np.r_[False, auction[1:] == auction[:-1]]
    replies = follows & np.r_[False, entry[1:] != entry[:-1]]

    def mean(values: np.ndarray, among: np.ndarray) -> np.ndarray:
        return np.bincount(entry[among], values[among], count) / np.bincount(entry[among], minlength=count)

    def smallness(values: np.ndarray) -> np.ndarray:
        least, most = (log.spread(log.by_auction(values, how)) for how in (np.fmin, np.fmax))
        return np.nan_to_num((most - values) / (most - least), nan=0.5)

    bids, arrival = np.bincount(entry, minlength=count), np.full(count, np.nan)
    np.fmin.at(arrival, entry, time)
    with np.errstate(divide="ignore", invalid="ignore"):
        beta = np.minimum(bids / log.spread(np.maximum(log.by_auction(bids) // 2, 1)), 1)
        delta = smallness(mean(np.diff(time, prepend=0), replies))
        epsilon = smallness(mean(np.abs(np.diff(amount, prepend=0)), follows))
        return np.where((log.field_size > 1) & (bids > 0), (beta + delta + epsilon + smallness(arrival)) / 4, np.nan)


def _score(log: Log, entries: pl.DataFrame, seller: np.ndarray | None) -> np.ndarray:
    """Without sellers there is no alpha, and the other ratings share its weight."""
    won, entered = pl.col("won").sum(), pl.len()
    ratings = entries.filter(pl.col("bidder") != NOBODY, pl.col("seller") != NOBODY).group_by("bidder", "seller")
    rated = ratings.agg(
        lost=entered - won,
        gamma=(1 - 5 * (won + 0.2) / entered).clip(0),
        conduct=pl.col("conduct").filter(~pl.col("won")).mean().fill_null(0),
    )
    if seller is not None:
        rated = rated.with_columns(alpha=rated["lost"] / np.bincount(seller + 1)[rated["seller"].to_numpy() + 1])
    weights = {name: weight for name, weight in _WEIGHTS.items() if name in rated}
    total = sum(rated[name].to_numpy() * weight for name, weight in weights.items())
    score = np.zeros(len(log.bidders))
    np.maximum.at(score, rated["bidder"].to_numpy(), 10 * total / sum(weights.values()))
    return score
