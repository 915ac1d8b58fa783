"""The results of `turncoat bids` on the terminal."""

import sys
from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

Result = Mapping[str, Any]

_MOST_LEADS = 8


def audit(result: Result) -> None:
    from turncoat.bids.report.words import FORMATS, counted

    console, size = _console(), result["size"]
    console.print(Text(result["headline"], "bold"))
    flagged = [lead for lead in result["leads"] if lead["flagged"]]
    for lead in flagged[:_MOST_LEADS]:
        console.print(Text.assemble("\n", (_title(lead), "bold"), "\n", _inert(lead["evidence"][0])))
    console.print(
        "\nThe report has the other leads." * (len(flagged) > _MOST_LEADS), end="\n" * (len(flagged) > _MOST_LEADS)
    )
    read = [counted(size[key], key[:-1]) for key in size if size[key]]
    facts = Table(box=None, show_header=False, pad_edge=False)
    facts.add_row("Read", f"{', '.join(read)}: {FORMATS[result['format']]}")
    facts.add_row("Columns", _inert(", ".join(f"{role} = {column}" for role, column in result["columns"].items())))
    if result["irregular"]:
        facts.add_row("Found", ", ".join(f"{what}: {found['count']:,}" for what, found in result["irregular"].items()))
    for checks, reason in result["skipped"].items():
        facts.add_row("Skipped", f"{checks}: {reason}")
    for level, quality in result.get("labels", {}).items():
        scores = "; ".join(f"{name} {auc['mean']:.2f}" for name, auc in quality["auc"].items() if auc)
        facts.add_row("AUC", f"{level}: {scores}")
    console.print("", facts, "")
    console.out(f"A flag is a lead, never proof. Report: {result['report']}")


def simulation(result: Result) -> None:
    def percent(estimate: Result) -> str:
        interval = "" if estimate["low"] is None else f" ({100 * estimate['low']:.1f}-{100 * estimate['high']:.1f})"
        return "-" if estimate["mean"] is None else f"{estimate['mean']:.1%}{interval}"

    console, design, change = _console(), result["design"], result["price_change"]["mean"]
    moved = "" if change is None else f", which moved the price by {change:+.1%}"
    console.print(f"{result['markets']} markets in format {design['format']}, with abuse: {design['abuse']}{moved}.")
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title in ("Abusers flagged", "Honest flagged", "False share of flags"):
        table.add_column(title, justify="right", overflow="fold")
    for name, figures in (
        {"all checks": result["bidders"], "their auctions": result["auctions"]} | result["checks"]
    ).items():
        table.add_row(name, *map(percent, figures.values()), end_section=name == "their auctions")
    console.print("", table, "")
    console.out(f"Means over markets, with 95% intervals. First market: {result['log']}")


def alert(record: Result, on_stderr: bool) -> None:
    line = f"{record['number']}. {_title(record)}: {_inert(' '.join(record['evidence']))}"
    print(line, file=sys.stderr if on_stderr else sys.stdout, flush=True)


def watched(result: Result) -> None:
    print(
        f"{result['closed']:,} auctions have closed. New alerts: {len(result['alerts']):,}, in {result['alerts_file']}"
    )


def _title(lead: Result) -> str:
    return _inert(f"{lead['type'].capitalize()} {lead['id']}" + (f" ({lead['kind']})" if lead["kind"] else ""))


def _inert(text: str) -> str:
    """A name could hold codes that steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)
