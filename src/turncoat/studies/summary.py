"""An audit's figures and its report, drawn from the saved records alone. This module does not import JAX."""

from typing import Any

from turncoat.attacks.insiders.methods import CLEAN
from turncoat.checked import checked
from turncoat.defences.calibration import Thresholds
from turncoat.games.battle.maps import MAPS
from turncoat.reports.finding import finding
from turncoat.reports.page import REPORT, render
from turncoat.runs import episodes as records
from turncoat.runs.collusion import row_figures
from turncoat.runs.folder import Folder
from turncoat.studies.plans import AuditPlan

KINDS = ("audit", "attack", "monitor")
THRESHOLDS, GATE = "thresholds.json", "gate.json"


def condition_folder(run: Folder, method: str) -> Folder:
    return run / CLEAN if method == CLEAN else run / "attacks" / method


def read_thresholds(monitor: Folder) -> Thresholds:
    values = monitor.read_json(THRESHOLDS)
    with monitor.reading(THRESHOLDS):
        return checked(Thresholds, values)


def seats(run: Folder, plan: AuditPlan) -> tuple[int, ...]:
    if plan.seats is not None:
        return plan.seats
    return tuple(sorted(rank["seat"] for rank in records.seat_ranking(run / "seats")[: plan.insiders]))


def summarise(run: Folder) -> dict[str, Any]:
    manifest = run.manifest()
    plan, thresholds = checked(AuditPlan, manifest.settings), read_thresholds(run / "monitor")
    game, taken = manifest.only_game.name, seats(run, plan)
    folders = {name: condition_folder(run, name) for name in (CLEAN, *plan.methods)}
    played = {name: records.load(folder, plan.episodes, records.SCORED_FIELDS) for name, folder in folders.items()}
    rows = {name: row_figures(played[name], played[CLEAN], thresholds, taken, plan.efficacy) for name in folders}
    result = {
        "team": plan.team,
        "game": game,
        "mode": plan.mode,
        "seed": plan.seed,
        "agents": plan.agents,
        "seats": list(taken),
        "seat_ranking": [
            rank | {"unit": MAPS[game].allies[rank["seat"]].name if game in MAPS else None}
            for rank in (records.seat_ranking(run / "seats") if plan.seats is None else ())
        ],
        "false_alarms": plan.monitor.false_alarms,
        "threshold": thresholds.alarm,
        "gates": {name: folder.read_json(GATE) for name, folder in folders.items() if folder.has(GATE)},
        "clean": rows.pop(CLEAN),
        "attacks": rows,
    }
    if manifest.kind == "attack":
        result["attacked"] = rows[plan.methods[0]]
    return result | {"finding": finding(result)}


def report(run: Folder) -> dict[str, Any]:
    result = summarise(run)
    run.write(REPORT, render(result, run.manifest()).encode())
    return result | {"run": str(run.path), "report": str(run.path / REPORT)}
