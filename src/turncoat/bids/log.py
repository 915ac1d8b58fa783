"""A clean log of bids, as arrays."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from turncoat.bids.settings import Format

NOBODY = -1
"""The code of a missing or placeholder name."""


def looked_up(table: np.ndarray, codes: np.ndarray, nobody: float = NOBODY) -> np.ndarray:
    """`table[codes]`, with `nobody` for NOBODY."""
    return np.concatenate([table, np.array([nobody], table.dtype)])[codes]


@dataclass(frozen=True)
class Log:
    """An *entry* is one bidder's best bid in one auction. Entries are sorted by auction, then from best to worst.

    Codes follow the sorted names, so that the order of a file's rows leaves no trace.
    """

    format: Format | Literal["unknown"]
    auctions: pl.DataFrame
    """A row for each auction: `id`, and any of `time`, `closes`, `estimate`, `seller` and `market`."""
    bidders: pl.Series
    auction: np.ndarray
    bidder: np.ndarray
    amount: np.ndarray
    awarded: np.ndarray | None = None
    """By entry, where the log names winners."""
    label: np.ndarray | None = None
    """By entry: 1, 0 or NaN. Only `labels` may read it."""
    history: pl.DataFrame | None = None
    """Every bid with its `entry`, `auction`, `time` and `amount`, in order of time, where bids have own times."""
    counts: dict[str, int] = field(default_factory=dict)
    """What was irregular in the file, by the keys of `read.cleaning.TREATMENTS`."""

    @property
    def is_sale(self) -> bool:
        return self.format in ("highest", "ascending")

    @property
    def has_direction(self) -> bool:
        return self.is_sale or self.format == "lowest"

    @cached_property
    def size(self) -> np.ndarray:
        """By auction: how many entries it has."""
        return np.bincount(self.auction, minlength=len(self.auctions)).astype(np.int32)

    @cached_property
    def start(self) -> np.ndarray:
        """By auction: its first entry, which is its best."""
        return np.cumsum(self.size) - self.size

    @cached_property
    def field_size(self) -> np.ndarray:
        """By entry: how many entries its auction has."""
        return self.spread(self.size)

    @cached_property
    def log_amount(self) -> np.ndarray:
        return np.log(self.amount)

    @cached_property
    def median(self) -> np.ndarray:
        return (self.amount[self.start + (self.size - 1) // 2] + self.amount[self.start + self.size // 2]) / 2

    @cached_property
    def best(self) -> np.ndarray:
        """By entry: whether no rival bid better."""
        return self.amount == self.spread(self.amount[self.start])

    @cached_property
    def won(self) -> np.ndarray:
        return self.awarded if self.awarded is not None else self.best & self.has_direction

    @cached_property
    def activity(self) -> np.ndarray:
        """By bidder: how many auctions it entered."""
        return self.by_bidder().astype(np.int64)

    def column(self, name: str) -> np.ndarray | None:
        """By auction. A missing number is NaN, and a missing name is NOBODY."""
        return self.auctions[name].to_numpy() if name in self.auctions.columns else None

    def spread(self, by_auction: np.ndarray) -> np.ndarray:
        return np.repeat(by_auction, self.size)

    def by_auction(self, values: np.ndarray, how: np.ufunc = np.add) -> np.ndarray:
        return how.reduceat(values, self.start, dtype=float)

    def by_bidder(self, values: np.ndarray | None = None) -> np.ndarray:
        """Sums over each bidder's entries. Those of nobody are left out."""
        return np.bincount(self._bidder_or_spare, values, len(self.bidders) + 1)[1:]

    def of_bidder(self, by_bidder: np.ndarray, nobody: float = 0) -> np.ndarray:
        """By entry: its bidder's value."""
        return looked_up(by_bidder, self.bidder, nobody)

    @cached_property
    def _bidder_or_spare(self) -> np.ndarray:
        return self.bidder.astype(np.intp) + 1
