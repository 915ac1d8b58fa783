"""An audit as plain data: what `--json` prints."""

from typing import Any

from turncoat.bids.findings import Findings
from turncoat.bids.read.cleaning import TREATMENTS
from turncoat.bids.report import words
from turncoat.bids.report.leads import Lead


def summary(findings: Findings, leads: list[Lead], most: int | None) -> dict[str, Any]:
    """`most` cuts the rankings short."""
    log, checks = findings.loaded.log, findings.verdicts.checks
    result = {
        "headline": words.headline(findings),
        "fdr": findings.settings.fdr,
        "format": log.format,
        "columns": {role: " + ".join(names) for role, names in findings.loaded.roles.items() if names},
        "size": {"rows": findings.loaded.rows, "auctions": len(findings.auctions), "bidders": len(findings.bidders)},
        "irregular": {what: {"count": count, "treatment": TREATMENTS[what]} for what, count in log.counts.items()},
        "checks": list(
            dict.fromkeys(["screens"] * bool(checks.looks) + [found.check.name for found in checks.evidence])
        ),
        "skipped": checks.skipped,
        "market": checks.market,
        "leads": [lead.record() for lead in leads],
        "rings": findings.ring_records[:most],
    }
    for level, table in (("auctions", findings.auctions), ("bidders", findings.bidders)):
        columns = (table[name][:most].to_list() for name in ("id", "score", "flagged"))
        result[level] = [{"id": id, "score": score, "flagged": flag} for id, score, flag in zip(*columns, strict=True)]
    if findings.learned:
        result["labels"] = {level: learned.quality for level, learned in findings.learned.items()}
    if findings.red_flags is not None:
        marks: dict[str, dict[str, dict[str, float]]] = {}
        for group, id, flag, value in findings.red_flags[:most].iter_rows():
            marks.setdefault(group, {}).setdefault(id, {})[flag] = value
        result["red_flags"] = marks
    return result
