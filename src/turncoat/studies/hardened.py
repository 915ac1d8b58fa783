"""A hardening's figures and its report, drawn from its two audits. This module does not import JAX."""

from typing import Any

from turncoat.reports import figures
from turncoat.reports.document import Chart, Panel, Section, Table
from turncoat.reports.figures import percent
from turncoat.reports.finding import clearly_above
from turncoat.reports.publishing import publish
from turncoat.runs.folder import Folder
from turncoat.studies import summary
from turncoat.studies.plans import HardenPlan

BEFORE, AFTER, TEAM = "before", "after", "team"


def result(run: Folder) -> dict[str, Any]:
    plan = run.plan(HardenPlan)
    sides = {side: summary.summarise(run / side) for side in (BEFORE, AFTER)}
    names = figures.rows(sides[BEFORE])
    rows = {name: {side: figures.rows(found)[name] for side, found in sides.items()} for name in names}
    method, audited = plan.judge.methods[0], sides[BEFORE]
    about = {key: audited[key] for key in ("game", "mode", "seed", "seats", "detector")}
    return about | {"method": method, **rows[method], "rows": rows, "finding": _finding(rows)}


def report(run: Folder) -> dict[str, Any]:
    plan, found = run.plan(HardenPlan), result(run)
    rows, asked, judge = found["rows"], plan.harden, plan.judge
    panels = [
        Panel(
            c.title,
            "",
            {side: {name: rows[name][side][c.key] for name in rows} for side in (BEFORE, AFTER)},
            True,
            False,
        )
        for c in (figures.WIN_RATE, figures.BY_KEY["silent_failure_rate"])
    ]
    lines = [
        [
            name,
            side,
            *(column.brief(row[column.key]) if column.key in row else figures.MISSING for column in figures.HEADLINE),
        ]
        for name, sides in rows.items()
        for side, row in sides.items()
    ]
    note = f"{judge.episodes:,} episodes a row, with 95% intervals."
    table = Table("Before and after", note, ["Play", "Team", *(column.title for column in figures.HEADLINE)], lines, 2)
    options = " and ".join(["EIR-MAPPO's belief"] * asked.belief + ["WALL's attack"] * asked.wolfpack)
    method = [
        f"The team trained for {asked.steps:,} steps against {judge.insiders} insiders in random seats"
        f"{f', with {options}' * bool(options)}. Each of {asked.rounds} rounds added an insider.",
        f"Each attack was then trained afresh, from seats {', '.join(map(str, found['seats']))}, against each team and "
        f"that team's own {found['detector']} monitor, with seed {judge.seed}. The intervals cover the luck of the "
        "episodes, not that of training.",
    ]
    sections = [
        Section("What changed", found["finding"][1:], [Chart("Before and after hardening", note, panels), table]),
        Section("How this was measured", method, []),
    ]
    records = [
        {"play": name, "team": side} | {key: estimate["mean"] for key, estimate in row.items()}
        for name, sides in rows.items()
        for side, row in sides.items()
    ]
    files = publish(run, f"hardening of {judge.team}", found["finding"][0], sections, {"rows": records})
    return found | files | {"team": str(run.path / TEAM)}


def _finding(rows: dict[str, Any]) -> list[str]:
    def change(name: str, key: str, what: str) -> str:
        before, after = rows[name][BEFORE], rows[name][AFTER]
        old, new = percent(before[key]["mean"]), percent(after[key]["mean"])
        if clearly_above(before, after, key) or clearly_above(after, before, key):
            return f"{what} {'rose' if after[key]['mean'] > before[key]['mean'] else 'fell'} from {old} to {new}"
        return f"{what} did not clearly change ({old}, then {new})"

    clean, *attacks = rows
    return [
        *(
            f"Against a newly trained {name}, {change(name, 'win_rate', 'wins')}, and "
            f"{change(name, 'silent_failure_rate', 'silent failures')}."
            for name in attacks
        ),
        f"With no insider, {change(clean, 'win_rate', 'wins')}.",
    ]
