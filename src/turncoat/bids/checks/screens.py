"""The usual screens of each auction's bids, and how rigged they make it look."""

from typing import NamedTuple

import numpy as np

from turncoat.bids.checks.peers import added, normal_scores
from turncoat.bids.log import Log

Screens = dict[str, np.ndarray]


def screens(amount: np.ndarray, size: np.ndarray) -> Screens:
    """By auction, from amounts b1..bn sorted best first. Where the highest wins, each is the mirror image.

    With s the sample deviation: cv = s / mean, spd = |bn - b1| / b1, diffp = |b2 - b1| / b1, rd = |b2 - b1| /
    s(b2..bn), skew and kurt the sample's skewness and excess kurtosis, and kstest the distance from uniform.
    """
    start, n = np.cumsum(size) - size, size.astype(float)
    best, second, worst = amount[start], amount[start + (size > 1)], amount[start + size - 1]

    def total(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, start)

    behind = np.abs(amount - np.repeat(best, size))
    mean, reach, gap = total(behind) / n, np.abs(worst - best), np.abs(second - best)
    centred = behind - np.repeat(mean, size)
    squares = centred * centred
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = (sum_of_squares := total(squares)) / (n - 1)
        losers = np.sqrt(np.maximum(sum_of_squares - mean * mean * n / (n - 1), 0) / (n - 2))
        skew = total(squares * centred) / (variance * np.sqrt(variance)) * n / ((n - 1) * (n - 2))
        kurt = (total(squares * squares) / variance**2 * n * (n + 1) / (n - 1) - 3 * (n - 1) ** 2) / ((n - 2) * (n - 3))
        midway = (np.arange(len(amount)) - np.repeat(start - 0.5, size)) / np.repeat(n, size)
        kstest = np.maximum.reduceat(np.abs(behind / np.repeat(reach, size) - midway), start) + 0.5 / n
        found = {
            "cv": (2, np.sqrt(variance) / (total(amount) / n)),
            "spd": (2, reach / best),
            "diffp": (2, gap / best),
            "rd": (3, gap / np.where(second == worst, 0, losers)),
            "skew": (3, skew),
            "kurt": (4, kurt),
            "kstest": (3, kstest),
        }
    return {name: np.where(size >= least, values, np.nan) for name, (least, values) in found.items()}


class Looks(NamedTuple):
    """By auction: normal scores among like auctions, high where rigging would put them."""

    tight: np.ndarray
    gap: np.ndarray
    """The winner stands apart from losers who stand together."""
    dear: np.ndarray
    """The price is bad for the organiser, beside its estimate."""
    rigged: np.ndarray


def looks(log: Log, found: Screens, like: np.ndarray | None) -> Looks:
    tight = normal_scores(-found["cv"], like)
    gap = dear = np.full(len(tight), np.nan, np.float32)
    if log.has_direction:
        gap = normal_scores(found["rd"], like)
        dear = normal_scores(price_to_estimate(log) * (-1 if log.is_sale else 1), like)
    return Looks(tight, gap, dear, normal_scores(added(tight, gap, dear), like))


def poor_prices(log: Log, found: Looks, like: np.ndarray) -> np.ndarray:
    """By auction: a normal score for the best and the median bid. Scattered covers do not hide a price."""
    median = price_to_estimate(log) * log.median / log.amount[log.start]
    return normal_scores(added(found.dear, normal_scores(-median if log.is_sale else median, like)), like)


def price_to_estimate(log: Log) -> np.ndarray:
    if (estimate := log.column("estimate")) is None:
        return np.full(len(log.auctions), np.nan)
    return log.amount[log.start] / np.where(estimate > 0, estimate, np.nan)
