"""Abusers, planted in an honest market. Each tries just hard enough to move the price by the design's effect."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from turncoat.bids.simulation import learners
from turncoat.bids.simulation.market import Design, Market

_OUTSIDERS = 1
"""How many honest bidders, on average, still enter an auction that a group controls."""
_MISHAPS = 0.1
"""How often a shill overshoots and wins."""


class Cast(NamedTuple):
    """Who enters what, both as [group, auction, member]."""

    auction: np.ndarray
    bidder: np.ndarray

    @property
    def touched(self) -> np.ndarray:
        return self.auction[..., 0]


class Planted(NamedTuple):
    market: Market
    price_change: float
    """The mean over the abusers' auctions, against the same auctions without the abuse."""


def cast(market: Market, groups: int, members: int, design: Design, rng: np.random.Generator) -> Cast:
    """Each group works neighbouring niches, and no two share an auction."""
    room = design.auctions // groups
    blocks = np.lexsort((rng.random(design.auctions), market.niche))[: room * groups].reshape(groups, room)
    chosen = np.sort(rng.permuted(blocks[:, : 2 * design.each], axis=1)[:, : design.each], axis=1)
    bidders = np.arange(design.bidders - groups * members, design.bidders).reshape(groups, 1, members)
    return Cast(*np.broadcast_arrays(chosen[..., None], bidders))


def rigging(market: Market, cast: Cast, design: Design, rng: np.random.Generator) -> Planted:
    """Half of the rings let their strongest member win, and the others take turns."""
    market, own = _controlled(market, cast, rng), _own_bids(market, cast, rng)
    groups, auctions, members = own.shape
    by_turn = (np.arange(groups) % 2)[:, None] == 1
    leader = np.where(by_turn, np.arange(auctions) % members, np.argmax(market.sign * own, axis=2))
    behind = rng.uniform(0.01, design.cover, own.shape) * (np.arange(members) != leader[..., None])
    quiet = _strongest(market, own) * (1 + behind) ** -market.sign
    return _tuned(
        market.adding(*cast, own), lambda x: market.adding(*cast, quiet * (1 + x) ** -market.sign), cast, design
    )


def overbidding(market: Market, cast: Cast, design: Design, rng: np.random.Generator) -> Planted:
    """In tenders, this is bidding ruinously low."""
    own = _own_bids(market, cast, rng)
    return _tuned(market.adding(*cast, own), lambda x: market.adding(*cast, own * (1 + x) ** market.sign), cast, design)


def shill(market: Market, cast: Cast, design: Design, rng: np.random.Generator) -> Planted:
    """It feels for the leader's limit with small raises, and mostly stops in time."""
    top, second = (amounts[cast.auction] for amounts in market.top_two())
    nerve, mishap = rng.uniform(0.5, 1.5, top.shape), rng.random(top.shape) < _MISHAPS

    def pushed(effort: float) -> Market:
        limit = second + np.minimum(effort * nerve, 0.98) * (top - second)
        return market.adding(*cast, np.where(mishap | (top == second), top * np.where(mishap, 1.01, 0.9), limit))

    return _tuned(market, pushed, cast, design)


def fake_demand(market: Market, cast: Cast, design: Design, rng: np.random.Generator) -> Planted:
    """The accounts bid too low to win. That the crowd makes honest bidders pay more is assumed, not derived."""
    token = market.worth[cast.auction] * np.exp(-market.scatter[cast.auction] * rng.uniform(1.5, 4, cast.auction.shape))
    excited = np.isin(market.auction, cast.touched)

    def crowded(effort: float) -> Market:
        return replace(market, amount=market.amount * (1 + effort * excited)).adding(*cast, token)

    return _tuned(market, crowded, cast, design)


def learned_collusion(market: Market, cast: Cast, design: Design, rng: np.random.Generator) -> Planted:
    """Nobody agrees on anything: each adds the markup that it has learned, over the same cost."""
    market, own = _controlled(market, cast, rng), _own_bids(market, cast, rng)
    markup = learners.tacit_markups(len(own), design.each, design.effect, rng)
    colluding = market.adding(*cast, own * (1 + markup) ** -market.sign)
    return Planted(colluding, _change(market.adding(*cast, own), colluding, cast))


def learned_evasion(market: Market, cast: Cast, design: Design, rng: np.random.Generator) -> Planted:
    """A ring that has learned how far to raise the price, and how widely to scatter its cover bids."""
    exposure = learners.screens_of(market)
    market, own = _controlled(market, cast, rng), _own_bids(market, cast, rng)
    behind = learners.evasive_bids(own.shape, exposure, design.effect, rng)
    evading = market.adding(*cast, _strongest(market, own) * (1 + behind) ** -market.sign)
    return Planted(evading, _change(market.adding(*cast, own), evading, cast))


def _own_bids(market: Market, cast: Cast, rng: np.random.Generator) -> np.ndarray:
    return market.bids(cast.auction.ravel(), cast.bidder.ravel(), rng).reshape(cast.auction.shape)


def _strongest(market: Market, own: np.ndarray) -> np.ndarray:
    return market.sign * np.max(market.sign * own, axis=2, keepdims=True)


def _controlled(market: Market, cast: Cast, rng: np.random.Generator) -> Market:
    """No group can move a price far where many outsiders bid."""
    chance = _OUTSIDERS / np.bincount(market.auction).mean()
    return market.keeping(~np.isin(market.auction, cast.touched) | (rng.random(len(market.auction)) < chance))


def _change(fair: Market, abused: Market, cast: Cast) -> float:
    return float(np.mean(abused.price()[cast.touched] / fair.price()[cast.touched]) - 1)


def _tuned(fair: Market, abuse: Callable[[float], Market], cast: Cast, design: Design) -> Planted:
    """By bisection. Where no effort is enough, the change that is reported falls short of the design's."""
    before, low, high = fair.price()[cast.touched], 0.0, 2.0
    for _ in range(12):
        effort = (low + high) / 2
        change = float(np.mean((abused := abuse(effort)).price()[cast.touched] / before) - 1)
        low, high = (effort, high) if abs(change) < design.effect else (low, effort)
    return Planted(abused, change)
