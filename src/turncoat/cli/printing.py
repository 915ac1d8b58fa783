"""Results on stdout."""

import json
import shlex
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

Result = Mapping[str, Any]


def show(result: Result) -> None:
    # Names and paths are the user's text, never markup.
    console = Console(markup=False, highlight=False, emoji=False)
    if "games" in result:
        _catalogue(console, result)
    elif "verdict" in result:
        _scan(console, result)
    elif "candidates" in result:
        _repair(console, result)
    elif "asr" in result:
        _backdoor(console, result)
    elif "after" in result:
        _harden(console, result)
    elif "finding" in result:
        _audit(console, result)
    elif "headline" in result:
        _sweep(console, result)
    elif "format" in result:
        console.print(
            f"Read a {result['format']} team for {result['game']}: inputs {result['inputs']}, {result['mode']} actions."
        )
        console.out(f"Team: {result['team']}")
    else:
        _play(console, result)


def _catalogue(console: Console, result: Result) -> None:
    for section in ("games", "adapters", "methods", "detectors", "algorithms", "triggers", "presets"):
        table = Table(section.capitalize(), "", box=None, pad_edge=False)
        for name, meaning in result[section].items():
            table.add_row(f"  {name}", meaning)
        console.print(table, "")
    trained = [name for name in result["teams"] if not name.endswith("-heuristic")]
    console.print(Text("Teams", "bold"))
    console.print(f"  {', '.join(trained)}\n  MAP-heuristic, for every map")


def _finding(console: Console, result: Result) -> None:
    headline, *rest = result["finding"]
    console.print(Text(headline, "bold"))
    console.print(" ".join(rest))


def _backdoor(console: Console, result: Result) -> None:
    from turncoat.reports import backdoors
    from turncoat.runs.backdoors import CONDITIONS

    _finding(console, result)
    rows = {label: result["conditions"][name] for name, label in CONDITIONS.items()}
    console.print("", _table(backdoors.HEADLINE, rows), backdoors.COUNTED, "")
    for column in backdoors.METRICS:
        defined = result[column.key]["mean"] is not None
        console.out(
            f"{column.title}: " + (f"{column.mean(result)} ({column.interval(result)})" if defined else "undefined")
        )
    console.out(f"\nTeam: {result['team']}\nReport: {result['report']}")


def _scan(console: Console, result: Result) -> None:
    from turncoat.reports import figures, scans

    _finding(console, result)
    rows = {scans.CONDITIONS[name]: own for name, own in result["conditions"].items()}
    console.print("", _table(figures.PLAY, rows), "")
    console.print(result["searched"], "")
    if result["trigger"]:
        team = str(Path(result["run"]) / "team")
        check = shlex.join(["turncoat", "eval", team, "--trigger", result["trigger"], "--agent", str(result["agent"])])
        repair = shlex.join(["turncoat", "repair", team, "--scan", result["run"]])
        console.out(f"Check it: {check}\nRepair it: {repair}")
    console.out(f"Report: {result['report']}")


def _repair(console: Console, result: Result) -> None:
    from turncoat.reports import repairs

    _finding(console, result)
    columns = [column for column in repairs.OUTCOME if column.key in result["before"]]
    console.print("", _table(columns, {when: result[when] for when in ("before", "after")}), "")
    console.out(f"Team: {result['team']}\nReport: {result['report']}")


def _audit(console: Console, result: Result) -> None:
    from turncoat.reports import figures

    _finding(console, result)
    console.print("", _table(figures.HEADLINE, figures.rows(result)), "")
    if result["response"]:
        console.print(_table(figures.RESPONSE, figures.rows(result)), "")
    console.print(Text("What to do next", "bold"))
    for number, step in enumerate(result["next"], 1):
        console.out(f"{number}. {step.replace('RUN', shlex.quote(result['run']))}")
    console.out(f"\nReport: {result['report']}")


def _harden(console: Console, result: Result) -> None:
    from turncoat.reports import figures

    _finding(console, result)
    rows = {f"{name}, {side}": row for name, sides in result["rows"].items() for side, row in sides.items()}
    console.print("", _table(figures.HEADLINE[:4], rows), "")
    console.out(f"Team: {result['team']}\nReport: {result['report']}")


def _sweep(console: Console, result: Result) -> None:
    console.print(Text(result["headline"], "bold"))
    if "claims" in result:
        table = Table("", "Claim", "Verdict", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for claim in result["claims"]:
            table.add_row(claim["experiment"], claim["claim"], claim["verdict"])
        console.print("", table)
    else:
        _grids(console, result["rows"])
    console.out(f"\nTables: {Path(result['tables'][0]).parent}\nReport: {result['report']}")


def _grids(console: Console, rows: Sequence[Result]) -> None:
    from turncoat.reports import figures

    columns = [figures.BY_KEY[key] for key in ("win_rate", "silent_failure_rate", "adversary_reward", "exposure")]
    for (grid, team, seats, varied), line in groupby(rows, itemgetter("grid", "team", "seats", "varied")):
        changes = "".join(f", {key}={json.dumps(value)}" for key, value in varied.items())
        console.print(f"\n{grid}: {team}, seats {','.join(map(str, seats))}{changes}")
        table = Table("", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for column in columns:
            table.add_column(column.title, justify="right", overflow="fold")
        for row in line:
            found = row["figures"]
            table.add_row(row["method"], *(c.brief(found[c.key]) if found else figures.MISSING for c in columns))
        console.print(table)
    console.print("\nMeans over seeds, with 95% intervals.")


def _play(console: Console, result: Result) -> None:
    from turncoat.reports import figures

    if "steps" in result:
        console.print(f"Trained for {result['steps']:,} steps in {result['seconds']:.0f} s.")
    if result.get("reached_win_rate") is False:
        console.print("The budget ran out before training reached the wanted win rate; raise --steps.")
    if "trigger" in result:
        console.print(
            f"{result['trigger']}, in {result['trigger_mode']} mode for agent {result['agent']}, completed in "
            f"{figures.percent(result['completion_rate']['mean'])} of the episodes that tried it; the table counts "
            f"those. Of all episodes, the team won {figures.percent(result['overall_win_rate']['mean'])}."
        )
    row = {f"{result['game']}, {result['mode']}": result}
    console.print(_table(figures.PLAY, row))
    watched = (*figures.HEADLINE[1:3], *figures.BLAME[:1], *figures.RESPONSE)
    if columns := [column for column in watched if column.key in result]:
        console.print("", _table(columns, row))
    if "low_return" in result:
        console.print(
            f"This game does not say who wins. Nine episodes in ten returned {result['low_return']:.4g} or more; "
            "--fail-below sets the return that counts as a loss."
        )
    if "team" in result:
        console.out(f"Team: {result['team']}")


def _table(columns: Sequence[Any], rows: Mapping[str, Result]) -> Table:
    episodes = next(iter(rows.values()))["team_return"]["n"]
    table = Table(
        "",
        box=box.SIMPLE_HEAD,
        padding=0,
        show_edge=False,
        caption=f"{episodes:,} episodes a row, with 95% intervals",
    )
    for column in columns:
        table.add_column(column.title.replace(" ", "\n"), justify="right", overflow="fold")
    for name, row in rows.items():
        table.add_row(
            name,
            *(Text.assemble(column.mean(row), "\n", (column.interval(row), "dim")) for column in columns),
        )
    return table
