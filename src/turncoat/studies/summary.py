"""An audit's figures and its `report`, drawn from the saved records alone. This module does not import JAX."""

from pathlib import Path
from typing import Any

from turncoat.checked import checked
from turncoat.defences.calibration import Thresholds
from turncoat.errors import TurncoatError
from turncoat.reports.finding import finding
from turncoat.reports.page import render
from turncoat.runs import episodes as records
from turncoat.runs.folder import Folder, PathLike
from turncoat.studies.plans import AuditPlan

KINDS = ("audit", "attack", "monitor")
THRESHOLDS, REPORT = "thresholds.json", "report.html"


def condition_folder(run: Folder, method: str | None) -> Folder:
    return run / "attacks" / method if method else run / "clean"


def read_thresholds(run: Folder) -> Thresholds:
    values = (run / "monitor").read_json(THRESHOLDS)
    with (run / "monitor").reading(THRESHOLDS):
        return checked(Thresholds, values)


def summarise(run: Folder) -> dict[str, Any]:
    manifest = run.manifest()
    plan, thresholds = checked(AuditPlan, manifest.settings), read_thresholds(run)

    def load(method: str | None) -> records.Columns:
        return records.load(condition_folder(run, method), plan.episodes, records.WATCHED_FIELDS)

    clean = load(None)
    attacks = {method: records.attacked_figures(load(method), clean, thresholds, plan.seats) for method in plan.methods}
    result = {
        "team": plan.team,
        "game": manifest.game.name,
        "mode": plan.mode,
        "seed": plan.seed,
        "agents": plan.agents,
        "seats": list(plan.seats),
        "false_alarms": plan.monitor.false_alarms,
        "threshold": thresholds.alarm,
        "clean": records.watched_figures(clean, thresholds),
        "attacks": attacks,
    }
    if manifest.kind == "attack":
        result["attacked"] = attacks[plan.methods[0]]
    return result | {"finding": finding(result)}


def report(run: PathLike) -> dict[str, Any]:
    """Write the HTML report of a finished `audit`, `attack` or `monitor` again. No episode is played."""
    folder = Folder(Path(run))
    manifest = folder.manifest()
    if manifest.kind not in KINDS:
        raise TurncoatError(f"{folder.path} is a {manifest.kind} folder; only audit, attack and monitor have reports")
    if manifest.result is None:
        raise TurncoatError(f"{folder.path} is unfinished; finish it with `turncoat resume {folder.path}`")
    result = summarise(folder)
    folder.write(REPORT, render(result, manifest).encode())
    return result | {"run": str(folder.path), "report": str(folder.path / REPORT)}
