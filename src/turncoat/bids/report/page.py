"""The report: one HTML page that needs nothing else."""

from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from turncoat.bids.checks.red_flags import MEANINGS
from turncoat.bids.findings import Findings
from turncoat.bids.report import pictures, words
from turncoat.bids.report.leads import Lead

_ROWS = 15
_TEMPLATES = Environment(
    loader=ChoiceLoader([PackageLoader("turncoat.bids.report"), PackageLoader("turncoat.reports")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(findings: Findings, leads: list[Lead], result: dict[str, Any], title: str) -> str:
    marks = (
        []
        if findings.red_flags is None
        else findings.red_flags.group_by("flag", "group").len().sort("flag", "group").rows()
    )
    return _TEMPLATES.get_template("bids.html").render(
        title=title,
        result=result,
        leads=[(lead, pictures.plot(findings, lead), pictures.network(findings, lead)) for lead in leads],
        bidders=findings.bidders.head(_ROWS).to_dicts(),
        auctions=findings.auctions.head(_ROWS).to_dicts(),
        red_flags=marks,
        meanings=MEANINGS,
        words=words,
    )
