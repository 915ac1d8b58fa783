"""An audit's figures and its report, drawn from the saved records alone. This module does not import JAX."""

from typing import Any

from turncoat.attacks.insiders.methods import CLEAN
from turncoat.defences.monitor.calibration import Thresholds
from turncoat.defences.monitor.settings import TRACKER
from turncoat.games import is_battle
from turncoat.games.battle.files import map_of
from turncoat.games.battle.maps import MAPS
from turncoat.reports.advice import breaches, next_steps
from turncoat.reports.finding import finding
from turncoat.reports.page import render
from turncoat.reports.replays.film import Replay
from turncoat.reports.templating import REPORT
from turncoat.runs import episodes as records
from turncoat.runs.collusion import row_figures
from turncoat.runs.folder import Folder
from turncoat.studies.plans import AuditPlan
from turncoat.studies.scans import summary as scans

KINDS = ("audit", "attack", "monitor")
THRESHOLDS, GATE, RESPONSE, SCAN = "thresholds.json", "gate.json", "response", "scan"
REPLAY = "replay.json"


def condition_folder(run: Folder, method: str) -> Folder:
    return run / CLEAN if method == CLEAN else run / "attacks" / method


def read_thresholds(monitor: Folder) -> Thresholds:
    return monitor.read(THRESHOLDS, Thresholds)


def seats(run: Folder, plan: AuditPlan) -> tuple[int, ...]:
    if plan.seats is not None:
        return plan.seats
    return tuple(sorted(rank["seat"] for rank in records.seat_ranking(run / "seats")[: plan.insiders]))


def summarise(run: Folder) -> dict[str, Any]:
    manifest = run.manifest()
    plan, thresholds = run.plan(AuditPlan), read_thresholds(run / "monitor")
    game, taken = manifest.only_game.name, seats(run, plan)
    folders = {name: condition_folder(run, name) for name in (CLEAN, *plan.methods)}
    beside = [records.TRACKER_FIELD] * (plan.monitor.detector != TRACKER)
    fields = (*records.SCORED_FIELDS, *beside) if plan.methods else records.WATCHED_FIELDS
    played = {name: records.load(folder, plan.episodes, fields) for name, folder in folders.items()}
    rows = {name: row_figures(played[name], played[CLEAN], thresholds, taken, plan.efficacy) for name in folders}
    for name, folder in folders.items() if plan.response else ():
        responded = records.load(folder / RESPONSE, plan.episodes, ("won",))
        rows[name] |= records.response_figures(responded["won"], played[name]["won"])
    battle = MAPS.get(game) or (map_of(game, manifest.only_game.settings) if is_battle(game) else None)
    result = {
        "team": plan.team,
        "game": game,
        "mode": plan.mode,
        "seed": plan.seed,
        "agents": plan.agents,
        "seats": list(taken),
        "seat_ranking": [
            rank | {"unit": battle.seats[rank["seat"]].name if battle else None}
            for rank in (records.seat_ranking(run / "seats") if plan.seats is None else ())
        ],
        "detector": plan.monitor.detector,
        "response": plan.response,
        "scan": _scanned(run / SCAN) if plan.scan else None,
        "false_alarms": plan.monitor.false_alarms,
        "threshold": thresholds.alarm,
        "gates": {name: folder.read_json(GATE) for name, folder in folders.items() if folder.has(GATE)},
        "clean": rows.pop(CLEAN),
        "attacks": rows,
    }
    if manifest.kind == "attack":
        result["attacked"] = rows[plan.methods[0]]
    broken = breaches(result, dict(plan.limits))
    return result | {"finding": finding(result), "next": next_steps(result), "breaches": broken, "passed": not broken}


def _scanned(folder: Folder) -> dict[str, Any]:
    found = scans.result(folder)
    trigger = found["trigger"] and f"{SCAN}/{scans.TRIGGER}"
    return {key: found[key] for key in ("verdict", "agent", "finding", "searched")} | {"trigger": trigger}


def report(run: Folder) -> dict[str, Any]:
    result = summarise(run)
    replay = run.read(REPLAY, Replay) if run.has(REPLAY) else None
    run.write(REPORT, render(result, run.manifest(), replay).encode())
    return result | {"run": str(run.path), "report": str(run.path / REPORT)}
