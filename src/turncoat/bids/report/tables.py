"""The rankings in full, as CSV or as one workbook. Names stay text in both."""

import io
from collections.abc import Iterator

import polars as pl
import polars.selectors as cs

from turncoat.bids.checks.red_flags import MEANINGS
from turncoat.bids.findings import Findings
from turncoat.bids.report import words
from turncoat.errors import TurncoatError
from turncoat.reports.document import FORMULA_START

_MOST_EXPLAINED, _MOST_EXCEL_ROWS = 2000, 1_048_575


def tables(findings: Findings) -> dict[str, pl.DataFrame]:
    rings = [
        {key: ring[key] for key in ("id", "score", "flagged", "kind")}
        | {"members": "; ".join(ring["members"]), "evidence": " ".join(words.of_ring(findings, number))}
        for number, ring in enumerate(findings.ring_records)
    ]
    schema = {
        "id": pl.String,
        "score": pl.Float64,
        "flagged": pl.Boolean,
        **dict.fromkeys(("kind", "members", "evidence"), pl.String),
    }
    found = {"rings": pl.DataFrame(rings, schema)}
    for name, table, explain in (
        ("bidders", findings.bidders, words.of_bidder),
        ("auctions", findings.auctions, words.of_auction),
    ):
        explained = table["flagged"].arg_true().head(_MOST_EXPLAINED)
        evidence = pl.Series("evidence", dtype=pl.String).extend_constant(None, len(table))
        if len(explained):
            evidence.scatter(explained, [" ".join(explain(findings, row)) for row in table[explained].to_dicts()])
        found[name] = table.drop("code").insert_column(3, evidence)
    if findings.red_flags is not None:
        found["red_flags"] = findings.red_flags.with_columns(meaning=pl.col("flag").replace(MEANINGS))
    return found


def as_csv(tables: dict[str, pl.DataFrame]) -> Iterator[tuple[str, bytes]]:
    """A spreadsheet would run text that starts like a formula, so an apostrophe goes before it."""
    for name, table in tables.items():
        inert = cs.string().str.replace(f"^({FORMULA_START})", "'$1")
        content = io.BytesIO()
        table.with_columns(inert, (cs.float() - cs.by_name("score", require_all=False)).cast(pl.Float32)).write_csv(
            content
        )
        yield f"{name}.csv", content.getvalue()


def as_workbook(tables: dict[str, pl.DataFrame]) -> Iterator[tuple[str, bytes]]:
    from xlsxwriter import Workbook

    if (rows := max(map(len, tables.values()))) > _MOST_EXCEL_ROWS:
        raise TurncoatError(f"a sheet cannot hold {rows:,} rows; leave out --excel")
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        for name, table in tables.items():
            sheet = book.add_worksheet(name)
            # Left to itself, the library makes formulas and links of some strings.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            table.write_excel(book, sheet, freeze_panes=(1, 1), autofit=len(table) < 10_000, float_precision=4)
    yield "tables.xlsx", content.getvalue()
