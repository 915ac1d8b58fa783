"""A simulated market as the table that an auditor would be handed, with one more column for the truth."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from turncoat.bids.simulation import abusers, ascending
from turncoat.bids.simulation.market import Design, Market, honest
from turncoat.errors import TurncoatError

TRUTH = "abuser"
_DAY, _FIRST_DAY, _SPAN_DAYS = 86_400, 19_723, 730
_AUCTIONS_OF_SELLER = 30


class Kind(NamedTuple):
    plant: Callable[..., abusers.Planted] | None
    members: int
    formats: tuple[str, ...]
    """The first is the default."""


KINDS = {
    "none": Kind(None, 1, ("lowest", "highest", "ascending")),
    "rigging": Kind(abusers.rigging, 4, ("lowest", "highest")),
    "shill": Kind(abusers.shill, 1, ("ascending",)),
    "fake-demand": Kind(abusers.fake_demand, 4, ("ascending", "highest")),
    "overbidding": Kind(abusers.overbidding, 1, ("highest", "lowest", "ascending")),
    "learned-collusion": Kind(abusers.learned_collusion, 2, ("lowest", "highest")),
    "learned-evasion": Kind(abusers.learned_evasion, 4, ("lowest", "highest")),
}


class Simulated(NamedTuple):
    bids: pl.DataFrame
    format: str
    price_change: float | None


def simulated(design: Design, seed: int, market_number: int = 0) -> Simulated:
    kind, rng = KINDS[design.abuse], np.random.default_rng([seed, market_number])
    if (format := design.format or kind.formats[0]) not in kind.formats:
        raise TurncoatError(f"{design.abuse} is simulated with --format {' or '.join(kind.formats)}, not {format}")
    groups = max(round(design.share * design.bidders / kind.members), 1) if kind.plant else 0
    if groups * design.each > design.auctions:
        raise TurncoatError(f"these abusers need {groups * design.each:,} auctions; raise --auctions or lower --share")
    first_abuser = design.bidders - groups * kind.members
    market, change = honest(format, first_abuser, design, rng), None
    # Sellers keep to a niche, so honest bidders return to them too.
    seller = np.argsort(np.lexsort((rng.random(design.auctions), market.niche))) // _AUCTIONS_OF_SELLER
    if kind.plant:
        cast = abusers.cast(market, groups, kind.members, design, rng)
        market, change = kind.plant(market, cast, design, rng)
        if design.abuse == "shill":
            seller[cast.touched] = seller[cast.touched[:, :1]]
    return Simulated(_table(market, market.bidder >= first_abuser, seller, design, rng), format, change)


def _table(
    market: Market, abuser: np.ndarray, seller: np.ndarray, design: Design, rng: np.random.Generator
) -> pl.DataFrame:
    def named(prefix: str, codes: np.ndarray) -> pl.Series:
        return prefix + pl.Series(codes + 1).cast(pl.String).str.zfill(len(str(codes.max() + 1)))

    opens = (_FIRST_DAY + np.arange(design.auctions) * _SPAN_DAYS / design.auctions) * _DAY
    if is_open := market.format == "ascending":
        shill, fake = (abuser & (design.abuse == name) for name in ("shill", "fake-demand"))
        entry, moment, amount = ascending.play(market, shill, fake, rng)
    else:
        entry = np.lexsort((rng.random(len(abuser)), market.auction))
        moment, amount = np.zeros(len(entry)), market.amount[entry]
    auction, amount = market.auction[entry], amount.round(2)
    table = pl.DataFrame(
        {
            "auction": named("A", auction),
            # Shuffled, so that a name says nothing of its bearer.
            "bidder": named("B", rng.permutation(design.bidders)[market.bidder[entry]]),
            "amount": amount,
            "time": pl.from_epoch(pl.Series(opens[auction] + moment * ascending.DAYS * _DAY).cast(pl.Int64)),
            "region": named("R", market.region[auction]),
            "estimate": market.estimate[auction].round(2),
        }
    )
    if is_open:
        closes = pl.from_epoch(pl.Series(opens[auction] + ascending.DAYS * _DAY).cast(pl.Int64))
        table = table.with_columns(seller=named("S", seller[auction]), closes=closes)
    else:
        best = np.maximum.reduceat(market.sign * amount, np.flatnonzero(np.diff(auction, prepend=-1)))
        table = table.with_columns(
            pl.col("time").dt.date(), winner=(market.sign * amount == best[auction]).astype(np.int8)
        )
    table = table.with_columns(pl.Series(TRUTH, abuser[entry].astype(np.int8)))
    return table.sort("time", maintain_order=True) if is_open else table
