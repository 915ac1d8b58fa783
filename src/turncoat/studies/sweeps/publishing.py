"""A sweep's report, tables and plots, written from its records. This module does not import JAX."""

from collections.abc import Sequence
from typing import Any

from turncoat.reports.document import Section, Table
from turncoat.reports.figures import BY_KEY
from turncoat.reports.publishing import publish
from turncoat.runs.folder import Folder
from turncoat.runs.manifest import Manifest
from turncoat.studies.cama import report as cama
from turncoat.studies.sweeps import views
from turncoat.studies.sweeps.plan import Row, SweepPlan
from turncoat.studies.sweeps.results import Result, gather


def report(run: Folder) -> dict[str, Any]:
    manifest, plan = run.manifest(), run.plan(SweepPlan)
    results, failed = gather(run, plan), _failed(manifest, plan, run)
    cells = sum(1 for _ in plan.cells())
    summary: dict[str, Any] = {"headline": f"{cells - len(failed):,} of {cells:,} cells finished."}
    if plan.paper:
        judged, sections = cama.report(results, run, plan)
        summary |= judged
    else:
        sections = views.sections(results, run, plan)
    sections = [*_failures(failed), *sections, _method(manifest, plan)]
    files = publish(run, plan.title, summary["headline"], sections, _records(results))
    rows = [_labels(result.row) | {"seeds": list(result.cells), "figures": _figures(result)} for result in results]
    return summary | {"rows": rows, "failed": failed} | files


def _labels(row: Row) -> dict[str, Any]:
    team = {"grid": row.grid, "game": row.victim.game, "team": row.victim.name}
    return team | {"insiders": len(row.seats), "seats": list(row.seats), "method": row.method, "varied": row.varied}


def _figures(result: Result) -> dict[str, dict[str, Any]]:
    found = [figure for figure in BY_KEY if result.by_seed(figure)]
    return {figure: {**result.estimate(figure), "deviation": result.deviation(figure)} for figure in found}


def _failed(manifest: Manifest, plan: SweepPlan, run: Folder) -> list[dict[str, Any]]:
    causes = (manifest.result or {}).get("failures", {})
    return [
        _labels(cell.row) | {"seed": cell.seed, "error": causes.get(cell.name, "its records are missing")}
        for cell in plan.cells()
        if not cell.finished(run)
    ]


def _failures(failed: Sequence[dict[str, Any]]) -> list[Section]:
    keys = ("team", "seats", "method", "varied", "seed", "error")
    rows = [[views.value_text(cell[key] or "" if key == "varied" else cell[key]) for key in keys] for cell in failed]
    note = "They are left out of every figure. Running the study again tries them again."
    table = Table("Failed cells", note, [key.capitalize() for key in keys], rows, len(keys))
    return [Section("Failures", (), [table])] if failed else []


def _method(manifest: Manifest, plan: SweepPlan) -> Section:
    def listed(values: Any) -> str:
        return ", ".join(f"{value:,}" for value in sorted(set(values)))

    seeds, episodes = listed(s for row in plan.rows for s in row.seeds), listed(row.episodes for row in plan.rows)
    steps = listed(tuning.attack.steps for tuning in plan.tunings.values())
    text = [
        f"Seeds: {seeds}. Episodes for each cell: {episodes}. Training steps for each learned attack: {steps}.",
        "A seed decides an attacker's training and the episodes that score it. All seeds share one team and one "
        f"monitor (seed {plan.seed}), so the intervals leave out their luck. The clean row scores the insiders' seats "
        "playing honestly. Every figure, and every cell, is in tables/results.csv and tables/cells.csv.",
        f"Software: {', '.join(f'{name} {version}' for name, version in manifest.packages.items())}.",
    ]
    return Section("How this was measured", text, ())


def _records(results: Sequence[Result]) -> dict[str, list[dict[str, Any]]]:
    rows, cells = [], []
    for result in results:
        row = result.row
        labels = _labels(row) | {"seats": " ".join(map(str, row.seats)), "varied": views.varied_text(row.varied)}
        figures = {
            figure if part == "mean" else f"{figure}_{part}": estimate[part]
            for figure, estimate in _figures(result).items()
            for part in ("mean", "low", "high", "deviation")
        }
        rows.append(labels | {"seeds": len(result.cells)} | figures)
        cells += [labels | {"seed": seed} | own for seed, own in result.cells.items()]
    return {"results": rows, "cells": cells}
