"""Any source of bids, read whole."""

import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import polars as pl

from turncoat.bids.log import Log
from turncoat.bids.read import files, json_files, ocds
from turncoat.bids.read.bids import Bids, understand
from turncoat.bids.read.cleaning import clean
from turncoat.bids.read.roles import Roles
from turncoat.bids.settings import Reading
from turncoat.errors import TurncoatError

Source = str | os.PathLike[str] | bytes | pl.DataFrame

SAMPLE = Path(__file__).parents[1] / "sample.csv"
_LARGEST_FILE = 16 * 2**30
_OCDS_FIELDS = {
    "auction": "ocid",
    "bidder": "bids.details.tenderers",
    "amount": "bids.details.value",
    "currency": "bids.details.value",
    "time": "tender.tenderPeriod.endDate",
    "winner": "awards.suppliers",
    "estimate": "tender.value",
}


class Loaded(NamedTuple):
    log: Log
    roles: Roles
    rows: int
    releases: ocds.Releases | None


def load(source: Source, reading: Reading) -> Loaded:
    bids, releases = typed(source, reading)
    log = clean(bids, reading.format)
    if releases is None and not len(log.amount):
        raise TurncoatError(f"column {bids.roles['amount'][0]!r} has no amount above zero")
    rows = len(bids.rows) + bids.counts.total() - bids.counts["other spellings"]
    return Loaded(log, bids.roles, rows, releases)


def typed(source: Source, reading: Reading) -> tuple[Bids, ocds.Releases | None]:
    if isinstance(source, pl.DataFrame):
        return understand(files.Table(source.lazy()), reading), None
    source = source if isinstance(source, bytes) else Path(source)
    if isinstance(source, Path) and source.stat().st_size > _LARGEST_FILE:
        raise TurncoatError(f"has more than {_LARGEST_FILE >> 30} GiB; audit it a market or a year at a time")
    with files.explained():
        if isinstance(source, Path) and files.beginning(source).startswith(b"PAR1"):
            return understand(files.from_parquet(source), reading), None
        if isinstance(source, Path) and source.suffix.lower() in files.EXCEL:
            return understand(files.from_excel(source, reading), reading), None
        source = files.as_utf8(source, reading.encoding)
        if not json_files.is_json(source):
            return understand(files.from_text(source, reading), reading), None
        lines = json_files.json_lines(source)
        if not ocds.recognised(lines):
            return understand(json_files.from_json(lines), reading), None
        releases = ocds.read(lines)
        return _of_releases(releases, reading), releases


def _of_releases(releases: ocds.Releases, reading: Reading) -> Bids:
    if named := [role for role, value in reading if role in (*_OCDS_FIELDS, "labels") and value not in (None, "none")]:
        raise TurncoatError(f"--{named[0]} names a column, but OCDS records have fields of their own")
    table, fallen = ocds.as_table(releases)
    if len(releases.bids) > fallen and reading.amount != "none":
        bids = understand(
            table, reading.model_copy(update={role: getattr(reading, role) or role for role in _OCDS_FIELDS})
        )
    else:
        nothing = pl.DataFrame(schema={"auction": pl.Int32, "bidder": pl.Int32, "amount": pl.Float64})
        bids = Bids(nothing, pl.Series(dtype=pl.String), pl.Series(dtype=pl.String), {"auction": ()}, Counter())
    bids.counts["bids that did not stand"] = fallen
    return bids._replace(roles={role: (_OCDS_FIELDS[role],) for role in bids.roles})
