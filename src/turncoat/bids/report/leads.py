"""The few rings, bidders and auctions to read about first."""

from typing import Any, NamedTuple

import polars as pl

from turncoat.bids.findings import Findings
from turncoat.bids.report import words

_MOST_FLAGGED, _NEXT_IN_LINE = 25, 3


class Lead(NamedTuple):
    type: str
    id: str
    flagged: bool
    kind: str | None
    evidence: list[str]
    code: int | None
    """A ring's number, or the bidder's or auction's place in the log."""

    def record(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if key != "code"}


def of_ring(findings: Findings, number: int) -> Lead:
    members = words.listed(findings.ring_records[number]["members"])
    return Lead(
        "ring",
        members,
        findings.rings[number].flagged,
        findings.rings[number].kind,
        words.of_ring(findings, number),
        number,
    )


def of_bidder(findings: Findings, row: dict[str, Any]) -> Lead:
    return Lead("bidder", row["id"], row["flagged"], row["kind"], words.of_bidder(findings, row), row["code"])


def of_auction(findings: Findings, row: dict[str, Any]) -> Lead:
    return Lead("auction", row["id"], row["flagged"], None, words.of_auction(findings, row), row["code"])


def leads(findings: Findings) -> list[Lead]:
    """Flagged ones first. A ring speaks for its members, and a flagged bidder for its auctions."""
    flagged_rings = [number for number, ring in enumerate(findings.rings) if ring.flagged]
    members = [int(member) for number in flagged_rings for member in findings.rings[number].members]
    next_rings = range(len(flagged_rings), len(findings.rings))[:1]
    members += [
        int(m) for number in next_rings for m in findings.rings[number].members if not findings.verdicts.flagged[m]
    ]
    spoken_for = findings.loaded.log.auction[findings.verdicts.suspect_entries]
    bidders, auctions = (
        table.filter(~pl.col("code").is_in(pl.Series(codes, dtype=pl.UInt32).implode()).fill_null(False))
        for table, codes in ((findings.bidders, members), (findings.auctions, spoken_for))
    )
    found = [of_ring(findings, number) for number in flagged_rings[:_MOST_FLAGGED]]
    found += [of_bidder(findings, row) for row in bidders.filter("flagged").head(_MOST_FLAGGED).to_dicts()]
    found += [of_auction(findings, row) for row in auctions.filter("flagged").head(_MOST_FLAGGED).to_dicts()]
    found += [of_ring(findings, n) for n in next_rings]
    for describe, table in ((of_bidder, bidders), (of_auction, auctions)):
        found += [describe(findings, row) for row in table.filter(~pl.col("flagged")).head(_NEXT_IN_LINE).to_dicts()]
    return found
