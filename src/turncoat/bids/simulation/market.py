"""Honest bidders who differ in ways that a careless check would take for abuse.

They have lasting cost advantages, a home region, a place in it and a trade, and their activity is skewed. Some trades
are so small that the same few firms always meet. Trades differ in how far bids scatter and in how good the estimates
are, and the log does not name them.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import Field

from turncoat.checked import Frozen

Abuse = Literal["none", "rigging", "shill", "fake-demand", "overbidding", "learned-collusion", "learned-evasion"]

_FIRMS_IN_REGION, _TRADES = 60, 4
_SCATTER = {"lowest": 0.09, "highest": 0.09, "ascending": 0.22}
"""The deviation of a bid's logarithm. 0.09 gives a median CV near that of real tenders."""


class Design(Frozen):
    abuse: Abuse = "rigging"
    format: Literal["lowest", "highest", "ascending"] | None = None
    """By default, where that abuse is most at home."""
    bidders: int = Field(default=400, ge=20, le=2_000_000)
    auctions: int = Field(default=1500, ge=20, le=5_000_000)
    share: float = Field(default=0.05, gt=0, le=0.3)
    """Of the bidders, who are abusers."""
    each: int = Field(default=20, ge=1, le=1000)
    """How many auctions each abuser enters."""
    effect: float = Field(default=0.1, gt=0, le=1.5)
    """How far the abusers move the price in those auctions."""
    cover: float = Field(default=0.08, ge=0.01, le=1)
    """A ring's cover bids lie evenly from 1% behind its chosen winner to this far."""


@dataclass(frozen=True)
class Market:
    format: str
    worth: np.ndarray
    """By auction, as are the next four."""
    estimate: np.ndarray
    region: np.ndarray
    niche: np.ndarray
    scatter: np.ndarray
    edge: np.ndarray
    """By bidder: its lasting advantage, in units of scatter."""
    auction: np.ndarray
    """By entry, as are the next two."""
    bidder: np.ndarray
    amount: np.ndarray

    @property
    def sign(self) -> int:
        """Which way a bid gets stronger."""
        return -1 if self.format == "lowest" else 1

    def bids(self, auction: np.ndarray, bidder: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        strength = self.edge[bidder] + rng.standard_t(8, len(bidder)) * 0.8
        return self.worth[auction] * np.exp(self.sign * self.scatter[auction] * strength)

    def keeping(self, entries: np.ndarray) -> Market:
        return replace(self, auction=self.auction[entries], bidder=self.bidder[entries], amount=self.amount[entries])

    def adding(self, auction: np.ndarray, bidder: np.ndarray, amount: np.ndarray) -> Market:
        auction, bidder = np.r_[self.auction, auction.ravel()], np.r_[self.bidder, bidder.ravel()]
        return replace(self, auction=auction, bidder=bidder, amount=np.r_[self.amount, amount.ravel()])

    def top_two(self) -> tuple[np.ndarray, np.ndarray]:
        """By auction: the best bid, and the next best or else the best again."""
        order = np.lexsort((-self.sign * self.amount, self.auction))
        size = np.bincount(self.auction, minlength=len(self.worth))
        start = np.cumsum(size) - size
        return self.amount[order[start]], self.amount[order[start + (size > 1)]]

    def price(self) -> np.ndarray:
        """An ascending auction closes at the second-highest limit."""
        return self.top_two()[self.format == "ascending"]


def honest(format: str, honest_bidders: int, design: Design, rng: np.random.Generator) -> Market:
    """Bidders from `honest_bidders` on have costs like any other, but have entered nothing yet."""
    regions = max(honest_bidders // _FIRMS_IN_REGION, 1)
    niches = regions * _TRADES
    niche_size = rng.lognormal(0, 0.7, niches)
    home = np.sort(rng.choice(niches, honest_bidders, p=niche_size / niche_size.sum()))
    activity, place = rng.lognormal(0, 0.9, honest_bidders), rng.random(design.bidders)
    reach = np.r_[0, np.cumsum(activity)]
    niche = home[np.searchsorted(reach, rng.random(design.auctions) * reach[-1], "right") - 1]

    auction = np.repeat(np.arange(design.auctions), 2 + rng.negative_binomial(5, 0.53, design.auctions))
    scope = rng.choice([1, _TRADES, niches], len(auction), p=[0.75, 0.2, 0.05])
    low, high = (reach[np.searchsorted(home, (niche[auction] // scope + end) * scope)] for end in (0, 1))
    bidder = np.searchsorted(reach, low + rng.random(len(auction)) * (high - low), "right") - 1
    auction, bidder = np.divmod(np.unique(auction * honest_bidders + bidder), honest_bidders)

    worth = rng.lognormal(5 if format == "ascending" else 13, 0.8, design.auctions)
    market = Market(
        format=format,
        worth=worth,
        estimate=worth * rng.lognormal(0, 0.03, niches)[niche] * rng.lognormal(0, 0.08, design.auctions),
        region=niche // _TRADES,
        niche=niche,
        scatter=_SCATTER[format] * rng.lognormal(0, 0.15, niches)[niche] * rng.lognormal(0, 0.3, design.auctions),
        edge=rng.normal(0, 0.35, design.bidders),
        auction=auction,
        bidder=bidder,
        amount=np.empty(0),
    )
    distance = np.abs(place[bidder] - rng.random(design.auctions)[auction]) - 1 / 3
    haulage = np.exp(-market.sign * market.scatter[auction] * distance)
    return replace(market, amount=market.bids(auction, bidder, rng) * haulage)
