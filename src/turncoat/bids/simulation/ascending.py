"""Bidders' limits, played out as timed proxy bids."""

import numpy as np

from turncoat.bids.simulation.market import Market

DAYS, _STEP = 7, 1.01
_EARLY, _STEADY, _SNIPER = range(3)
_HABIT = 0.7
"""How often a bidder keeps to its own style."""


def play(
    market: Market, shill: np.ndarray, fake: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each bid's entry, its time as a share of the auction, and its amount. The masks are by entry.

    Honest bidders come early, at any time or in the last minutes, and some creep up to their limits.
    """
    count, bidders = len(market.amount), len(market.edge)
    style = np.where(
        rng.random(count) < _HABIT, rng.integers(3, size=bidders)[market.bidder], rng.integers(3, size=count)
    )
    arrival = np.choose(style, [rng.beta(1, 4, count), rng.random(count), 1 - rng.beta(1, 300, count)])
    arrival = np.where(shill, rng.beta(1, 6, count), arrival)
    arrival = np.where(fake, rng.beta(1, 6, len(market.worth))[market.auction] + rng.uniform(0, 0.003, count), arrival)
    creeping = rng.gamma(1, 1, bidders)[market.bidder] * (style != _SNIPER)
    bids = 1 + rng.poisson(np.where(shill, 3, creeping * ~fake))

    entry = np.repeat(np.arange(count), bids)
    still_to_come = np.repeat(np.cumsum(bids), bids) - 1 - np.arange(len(entry))
    progress = 1 - still_to_come / np.maximum(bids[entry] - 1, 1)
    lingering = (1 - arrival) * rng.random(count)
    time = np.minimum(arrival[entry] + lingering[entry] * progress * (bids[entry] > 1), 1)
    amount = market.amount[entry] * rng.uniform(0.8, 0.97, count)[entry] ** still_to_come
    order = np.lexsort((time, market.auction[entry]))
    entry, time, amount = entry[order], time[order], amount[order]
    price = _standing_prices(market.auction[entry], entry, amount, fake[entry])
    amount = np.where(fake[entry], np.maximum(amount, price * _STEP), amount)
    return entry[amount > price], time[amount > price], amount[amount > price]


def _standing_prices(auction: np.ndarray, entry: np.ndarray, amount: np.ndarray, fake: np.ndarray) -> np.ndarray:
    """What each bid must beat: the best earlier bid of anyone but the leader. A fake bid rises just enough."""
    size = np.bincount(auction)
    start, faced = np.cumsum(size) - size, np.zeros(len(auction))
    top, price, leader = np.zeros(len(size)), np.zeros(len(size)), np.full(len(size), -1)
    for turn in range(size.max()):
        (live,) = np.nonzero(size > turn)
        bid = start[live] + turn
        faced[bid], offer = price[live], np.maximum(amount[bid], price[live] * _STEP * fake[bid])
        rival = entry[bid] != leader[live]
        price[live] = np.maximum(price[live], np.minimum(top[live], offer) * rival)
        leader[live] = np.where(offer > top[live], entry[bid], leader[live])
        top[live] = np.maximum(top[live], offer)
    return faced
