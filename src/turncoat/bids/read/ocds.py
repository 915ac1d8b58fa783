"""Compiled releases of the Open Contracting Data Standard, as flat tables."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from turncoat.bids.read import files
from turncoat.errors import TurncoatError

_TEXT = pl.String
_PARTY, _VALUE = pl.Struct({"id": _TEXT}), pl.Struct({"amount": _TEXT, "currency": _TEXT})
_BID = pl.Struct({"status": _TEXT, "date": _TEXT, "value": _VALUE, "tenderers": pl.List(_PARTY), "relatedLots": _TEXT})
_ITEMS = pl.List(pl.Struct({"classification": _PARTY}))
_TENDER = dict.fromkeys(("status", "procurementMethod", "procurementMethodDetails", "numberOfTenderers"), _TEXT)
_PERIOD = pl.Struct({"startDate": _TEXT, "endDate": _TEXT})
_RELEASE: dict[str, Any] = {
    "ocid": _TEXT,
    "buyer": _PARTY,
    "tender": pl.Struct(_TENDER | {"tenderPeriod": _PERIOD, "procuringEntity": _PARTY, "value": _VALUE}),
    "bids": pl.Struct({"details": pl.List(_BID)}),
    "awards": pl.List(pl.Struct({"status": _TEXT, "suppliers": pl.List(_PARTY), "items": _ITEMS})),
}
_FALLEN = ("invited", "withdrawn", "disqualified")


class Releases(NamedTuple):
    """`process` numbers the releases, and links the three tables."""

    processes: pl.DataFrame
    bids: pl.DataFrame
    awards: pl.DataFrame


def recognised(lines: Path | bytes) -> bool:
    start = files.beginning(lines)
    return bool(re.search(rb'"(tender|bids)"\s*:\s*\{|"awards"\s*:\s*\[', start))


def read(lines: Path | bytes) -> Releases:
    try:
        parsed = _parsed(lines)
    except pl.exceptions.PolarsError:
        parsed = _parsed(_mended(lines))
    releases = parsed.with_row_index("process").filter(pl.col("ocid").is_not_null()).lazy()
    tender, item = pl.col("tender").struct, pl.element().struct
    processes = releases.select(
        "process",
        "ocid",
        buyer=pl.col("buyer").struct["id"],
        entity=tender["procuringEntity"].struct["id"],
        status=tender["status"],
        method=tender["procurementMethod"],
        details=tender["procurementMethodDetails"],
        tenderers=tender["numberOfTenderers"].cast(pl.Float64, strict=False),
        opens=_moment(tender["tenderPeriod"].struct["startDate"]),
        closes=_moment(tender["tenderPeriod"].struct["endDate"]),
        estimate=tender["value"].struct["amount"].cast(pl.Float64, strict=False),
    )
    bids = releases.select("process", pl.col("bids").struct["details"]).explode("details", keep_nulls=False)
    bids = bids.unnest("details").select(
        "process",
        pl.col("status").str.to_lowercase(),
        date=_moment(pl.col("date")),
        amount=pl.col("value").struct["amount"].cast(pl.Float64, strict=False),
        currency=pl.col("value").struct["currency"],
        firms=pl.col("tenderers").list.eval(item["id"]),
        lots="relatedLots",
    )
    awards = releases.select("process", "awards").explode("awards", keep_nulls=False).unnest("awards")
    awards = awards.select(
        "process",
        pl.col("status").str.to_lowercase(),
        firms=pl.col("suppliers").list.eval(item["id"]),
        classes=pl.col("items").list.eval(item["classification"].struct["id"]),
    )
    return Releases(*pl.collect_all([processes, bids, awards]))


def as_table(releases: Releases) -> tuple[files.Table, int]:
    """The bids that stood, and how many did not. A joint bid is that of one bidder, named after all its firms."""
    stood = releases.bids.filter(~pl.col("status").is_in(_FALLEN).fill_null(False))
    winners = releases.awards.filter(status="active").select("process", firm="firms").explode("firm").unique()
    lot = pl.col("lots").str.replace_all(r'[\[\]"]', "").replace("", None)
    table = (
        stood.lazy()
        .with_columns(firm=pl.col("firms").list.first())
        .join(winners.lazy().with_columns(winner=True), on=["process", "firm"], how="left", maintain_order="left")
        .join(releases.processes.lazy(), on="process", maintain_order="left")
        .select(
            "amount",
            "currency",
            auction=pl.concat_str("ocid", lot, separator=" / ", ignore_nulls=True),
            bidder=pl.col("firms").list.sort().list.join(" + "),
            time="closes",
            winner=pl.col("winner").fill_null(False),
            estimate=pl.when(lot.is_null()).then("estimate"),
        )
    )
    return files.Table(table), len(releases.bids) - len(stood)


def _parsed(lines: Path | bytes) -> pl.DataFrame:
    if isinstance(lines, bytes):
        return pl.read_ndjson(lines, schema=_RELEASE)
    with lines.open("rb") as file:
        return pl.read_ndjson(file, schema=_RELEASE)


def _mended(lines: Path | bytes) -> bytes:
    """Publishers write one party where the standard has a list of them. Any other fault is left to be reported."""

    def listed(values: dict[str, Any]) -> dict[str, Any]:
        return values | {key: [values[key]] for key in ("tenderers", "suppliers") if isinstance(values.get(key), dict)}

    mended = []
    for number, line in enumerate(files.whole(lines).splitlines(), 1):
        try:
            mended += [json.dumps(json.loads(line, object_hook=listed))] if line.strip() else []
        except json.JSONDecodeError as error:
            raise TurncoatError(f"line {number} is not valid JSON: {error.msg}") from None
    return "\n".join(mended).encode()


def _moment(text: pl.Expr) -> pl.Expr:
    """The standard asks for an offset. A date or time without one is taken as UTC."""
    spellings = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d")
    return pl.coalesce(text.str.to_datetime(s, time_unit="us", time_zone="UTC", strict=False) for s in spellings)
