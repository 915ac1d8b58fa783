"""Compiled releases of the Open Contracting Data Standard, as flat tables."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from turncoat.bids.read import files, json_files
from turncoat.bids.read.releases import Named, Parties, Period, Release, Tender, Value
from turncoat.errors import TurncoatError

_FALLEN = ("invited", "withdrawn", "disqualified")
_BETWEEN, _BYTES_AT_ONCE = "\x1f", 1 << 20
_NO_TENDER, _NO_PERIOD, _NO_VALUE, _NO_NAME = Tender(), Period(), Value(), Named()
_NUMBERS = ("tenderers", "estimate", "amount")


class Releases(NamedTuple):
    """`process` numbers the releases, and links the three tables."""

    processes: pl.DataFrame
    bids: pl.DataFrame
    awards: pl.DataFrame


def recognised(lines: Path | bytes) -> bool:
    return bool(re.search(rb'"(tender|bids)"\s*:\s*\{|"awards"\s*:\s*\[', files.beginning(lines)))


def read(lines: Path | bytes) -> Releases:
    parts, count = [], 0
    for releases in _decoded(lines):
        parts.append(_flattened(releases, count))
        count += len(releases)
    if not count:
        raise TurncoatError("looks like OCDS, but no release has an ocid")
    processes, bids, awards = (pl.concat(tables, rechunk=True) for tables in zip(*parts, strict=True))
    tidied = pl.col("status").str.to_lowercase(), pl.col("^(firms|classes|lots)$").str.split(_BETWEEN)
    processes = processes.with_columns(moment("opens"), moment("closes"))
    return Releases(processes, bids.with_columns(tidied), awards.with_columns(tidied))


def as_table(releases: Releases) -> tuple[files.Table, int]:
    """The bids that stood, and how many did not. A joint bid is that of one bidder, named after all its firms."""
    stood = releases.bids.filter(~pl.col("status").is_in(_FALLEN).fill_null(False))
    lot, firm = pl.col("lots").list.join(" + ").alias("lot"), pl.col("firms").list.first().alias("firm")
    winners = releases.awards.lazy().filter(status="active").select("process", "lots", firm="firms")
    winners = winners.explode("firm").explode("lots").rename({"lots": "lot"}).unique()
    table = stood.lazy().with_columns(lot, firm)
    table = table.join(
        winners.with_columns(winner=True), ["process", "firm", "lot"], "left", nulls_equal=True, maintain_order="left"
    )
    table = table.join(releases.processes.lazy(), on="process", maintain_order="left").select(
        "amount",
        "currency",
        auction=pl.concat_str("ocid", "lot", separator=" / ", ignore_nulls=True),
        bidder=pl.col("firms").list.sort().list.join(" + "),
        time="closes",
        winner=pl.col("winner").fill_null(False),
        estimate=pl.when(pl.col("lot").is_null()).then("estimate"),
    )
    return files.Table(table), len(releases.bids) - len(stood)


def moment(column: str) -> pl.Expr:
    """The standard asks for an offset. A date or time without one is taken as UTC."""
    text = (
        pl.col(column).str.replace(r"^(\d{4}-\d\d-\d\d)$", "${1}T00:00:00").str.replace(r"^(.{19}(\.\d+)?)$", "${1}Z")
    )
    return text.str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False)


def _decoded(lines: Path | bytes) -> Iterator[list[Release]]:
    """A little at a time, so that the objects stay in the processor's cache."""
    decoder = msgspec.json.Decoder(Release, strict=False)
    with files.opened(lines) as file:
        while chunk := file.read(_BYTES_AT_ONCE) + file.readline():
            try:
                yield [release for release in decoder.decode_lines(chunk) if release.ocid is not None]
            except msgspec.DecodeError:
                json_files.name_bad_line(files.whole(lines), decoder)
                raise


def _flattened(releases: list[Release], first: int) -> Releases:
    tenders = [release.tender or _NO_TENDER for release in releases]
    periods = [tender.tender_period or _NO_PERIOD for tender in tenders]
    bids_of = [(release.bids and release.bids.details) or () for release in releases]
    awards_of = [release.awards or () for release in releases]
    bids, awards = [bid for own in bids_of for bid in own], [award for own in awards_of for award in own]
    values, numbers = [bid.value or _NO_VALUE for bid in bids], np.arange(first, first + len(releases))
    return Releases(
        _frame(
            numbers,
            ocid=[str(release.ocid) for release in releases],
            buyer=[_ids(release.buyer) for release in releases],
            entity=[_ids(tender.procuring_entity) for tender in tenders],
            status=[tender.status for tender in tenders],
            method=[tender.procurement_method for tender in tenders],
            details=[tender.procurement_method_details for tender in tenders],
            tenderers=[tender.number_of_tenderers for tender in tenders],
            estimate=[(tender.value or _NO_VALUE).amount for tender in tenders],
            opens=[period.start_date for period in periods],
            closes=[period.end_date for period in periods],
        ),
        _frame(
            numbers.repeat(list(map(len, bids_of))),
            status=[bid.status for bid in bids],
            date=[bid.date for bid in bids],
            amount=[value.amount for value in values],
            currency=[value.currency for value in values],
            firms=[_ids(bid.tenderers) for bid in bids],
            lots=[_BETWEEN.join(map(str, bid.lots)) if bid.lots else None for bid in bids],
        ),
        _frame(
            numbers.repeat(list(map(len, awards_of))),
            status=[award.status for award in awards],
            firms=[_ids(award.suppliers) for award in awards],
            classes=[_ids(tuple(item.classification or _NO_NAME for item in award.items or ())) for award in awards],
            lots=[_BETWEEN.join(map(str, award.lots)) if award.lots else None for award in awards],
        ),
    )


def _frame(process: np.ndarray, **columns: Sequence[Any]) -> pl.DataFrame:
    typed = (pl.Series(name, cells, pl.Float64 if name in _NUMBERS else pl.String) for name, cells in columns.items())
    return pl.DataFrame([pl.Series("process", process), *typed])


def _ids(parties: Parties) -> str | None:
    """As one text, since Polars splits texts far faster than it takes in lists."""
    if type(parties) is not tuple:
        return None if parties is None else _ids((parties,))  # type: ignore[arg-type]
    if len(parties) == 1 and type(only := parties[0].id) is str:
        return only
    return _BETWEEN.join([str(party.id) for party in parties if party.id is not None]) or None
