"""Alerts from a growing log. They depend on its rows alone, not on when those were read, so a restart changes none."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import numpy as np
import polars as pl

from turncoat.bids.findings import Findings
from turncoat.bids.read.bids import Bids
from turncoat.bids.read.cleaning import clean
from turncoat.bids.read.loading import Loaded
from turncoat.bids.report import leads, words
from turncoat.bids.settings import Format, Settings

Record = dict[str, Any]

_FIRST_REVIEW, _GROWTH, _LONGEST_WAIT = 30, 1.05, 1000
HISTORY = 20_000
"""How many of the latest auctions a review reads."""
_STRICTNESS = 4
"""Every review is one more chance for a false flag, so each uses this fraction of the stated rate."""


def reviews() -> Iterator[int]:
    """The numbers of closed auctions at which bidders are judged anew. The cost stays in step with the log's size."""
    closed = _FIRST_REVIEW
    while True:
        yield closed
        closed = min(int(closed * _GROWTH) + 1, closed + _LONGEST_WAIT)


class Closings:
    """A log's auctions in the order in which they closed.

    Where rows give their own time and the auction's closing time, it closes when a row's time passes that. Otherwise
    it closes when another auction begins. `ended` closes what is left.
    """

    def __init__(self, bids: Bids, format: Format | None, settings: Settings, ended: bool) -> None:
        self._format, self._settings = format, settings.model_copy(update={"fdr": settings.fdr / _STRICTNESS})
        rows = bids.rows.with_row_index("row")
        auctions = rows.group_by("auction").agg(pl.col("^(row|closes)$").min()).sort("row")
        first, total = auctions["row"].to_numpy(), len(bids.rows)
        if "closes" in rows and "time" in rows:
            clock = np.maximum.accumulate(np.nan_to_num(bids.rows["time"].to_numpy(), nan=-np.inf))
            closing = np.maximum(np.searchsorted(clock, auctions["closes"].to_numpy(), "right"), first + 1)
        else:
            closing = np.r_[first[1:], total]
        order = np.argsort(closing, kind="stable")
        order = order if ended else order[closing[order] < total]
        self._codes, self._closing = auctions["auction"].to_numpy()[order], closing[order]
        turn = np.full(len(bids.auctions), len(order))
        turn[self._codes] = np.arange(len(order))
        self._bids, self._rows = bids, rows.with_columns(turn=turn[rows["auction"].to_numpy()]).sort("turn", "row")

    def __len__(self) -> int:
        return len(self._codes)

    def steps(self, done: int) -> Iterator[tuple[int, int, bool]]:
        """From `done` closed auctions to all: where each step starts and stops, and whether it ends in a review."""
        for review in takewhile(lambda closed: closed <= len(self), reviews()):
            if review > done:
                yield done, review, True
                done = review
        if done < len(self):
            yield done, len(self), False

    def names(self, start: int, stop: int) -> list[str]:
        return self._bids.auctions[self._codes[start:stop]].to_list()

    def bidders(self, start: int, stop: int) -> dict[str, set[str]]:
        """Who had bid in each of these auctions when it closed."""
        rows = self._between(start, stop).filter(pl.col("bidder") >= 0)
        rows = rows.filter(rows["row"].to_numpy() < self._closing[rows["turn"].to_numpy()])
        found: dict[str, set[str]] = {name: set() for name in self.names(start, stop)}
        for auction, bidder in zip(
            self._bids.auctions[rows["auction"]], self._bids.bidders[rows["bidder"]], strict=True
        ):
            found[auction].add(bidder)
        return found

    def findings(self, closed: int) -> Findings:
        """An audit of the log as it stood when that many auctions had closed."""
        rows = self._between(max(closed - HISTORY, 0), closed).filter(pl.col("row") < self._closing[closed - 1])
        log = clean(self._bids._replace(rows=rows.drop("row", "turn")), self._format)
        return Findings.of(Loaded(log, self._bids.roles, len(rows), None), self._settings)

    def _between(self, start: int, stop: int) -> pl.DataFrame:
        first, last = self._rows["turn"].search_sorted(pl.Series([start, stop]))
        return self._rows[first:last]


def returns(bidders: dict[str, set[str]], raised: list[Record]) -> Iterator[Record]:
    """For auctions that close with a bidder whom an earlier alert named."""
    suspects = {alert["id"] for alert in raised if alert["type"] == "bidder"}
    for auction, present in bidders.items():
        if known := sorted(present & suspects):
            evidence = [f"An earlier alert named {words.listed(known)}, who bid here."]
            yield {"type": "auction", "id": auction, "kind": None, "evidence": evidence}


def newly_flagged(findings: Findings, raised: list[Record]) -> Iterator[Record]:
    """Each bidder and auction is announced once, and a ring again only when it gains a member."""
    known = {(alert["type"], alert["id"]) for alert in raised}
    in_rings = {member for alert in raised for member in alert.get("members", ())}
    found = [
        leads.of_ring(findings, number).record() | {"members": members}
        for number, ring in enumerate(findings.rings)
        if ring.flagged and not in_rings.issuperset(members := findings.loaded.log.bidders[ring.members].to_list())
    ]
    for type, table, describe in (
        ("bidder", findings.bidders, leads.of_bidder),
        ("auction", findings.auctions, leads.of_auction),
    ):
        found += [
            describe(findings, row).record()
            for row in table.filter("flagged").to_dicts()
            if (type, row["id"]) not in known
        ]
    return ({key: value for key, value in alert.items() if key != "flagged"} for alert in found)
