"""`bids audit`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from turncoat.bids.findings import Findings
from turncoat.bids.read.loading import SAMPLE, load
from turncoat.bids.report import page, tables
from turncoat.bids.report.leads import leads
from turncoat.bids.report.summary import summary
from turncoat.bids.settings import Reading, checked_seed, judging
from turncoat.checked import checked
from turncoat.errors import about
from turncoat.reports.templating import REPORT
from turncoat.runs.folder import PathLike, new_folder, refuse_if_used


def audit(
    file: PathLike | pl.DataFrame,
    *,
    fdr: float | None = None,
    settings: Mapping[str, Any] | None = None,
    probability: bool = False,
    excel: bool = False,
    top: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    **reading: str | None,
) -> dict[str, Any]:
    """Rank a log's auctions, bidders and rings, flag some at the false discovery rate `fdr`, and write a report.

    `file` is a path, a Polars frame, or "sample" for the log that ships with Turncoat. Further keywords are the fields
    of `turncoat.bids.settings.Reading`, such as `amount="Bid"` or `labels="cartel"`. `top` shortens the returned
    rankings, never the written ones.
    """
    how, judged, seed = checked(Reading, reading), judging(fdr, settings), checked_seed(seed)
    refuse_if_used(out)
    if isinstance(file, pl.DataFrame):
        source, name = file, "a table"
    else:
        source = SAMPLE if str(file) == "sample" and not Path(file).is_file() else Path(file)  # type: ignore[assignment]
        name = Path(file).name
    with about(name):
        findings = Findings.of(load(source, how), judged, seed, probability)
    found = leads(findings)
    result = summary(findings, found, top)
    with new_folder(out, f"bids-{Path(name).stem.replace(' ', '-')[:100]}") as folder:
        written = []
        for file_name, content in (tables.as_workbook if excel else tables.as_csv)(tables.tables(findings)):
            folder.write(file_name, content)
            written.append(str(folder.path / file_name))
        folder.write(REPORT, page.render(findings, found, result, name).encode(errors="replace"))
    return result | {"tables": written, "report": str(folder.path / REPORT)}
