"""The report: one HTML page that needs nothing else."""

from typing import Any

from turncoat.bids.checks.red_flags import MEANINGS
from turncoat.bids.findings import Findings
from turncoat.bids.report import pictures, words
from turncoat.bids.report.leads import Lead
from turncoat.reports.templating import fill

_ROWS = 15


def render(findings: Findings, leads: list[Lead], result: dict[str, Any], title: str) -> str:
    marks = (
        []
        if findings.red_flags is None
        else findings.red_flags.group_by("flag", "group").len().sort("flag", "group").rows()
    )
    return fill(
        "bids.html",
        "turncoat.bids.report",
        title=title,
        result=result,
        leads=[(lead, pictures.plot(findings, lead), pictures.network(findings, lead)) for lead in leads],
        bidders=findings.bidders.head(_ROWS).to_dicts(),
        auctions=findings.auctions.head(_ROWS).to_dicts(),
        red_flags=marks,
        meanings=MEANINGS,
        words=words,
    )
