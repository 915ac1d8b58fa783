"""A repair's plan, its choice, and its report from its records. This module does not import JAX."""

from typing import Any

from turncoat.checked import Frozen
from turncoat.defences.repair.settings import RepairSettings
from turncoat.reports import repairs as words
from turncoat.reports.document import Section
from turncoat.reports.publishing import publish
from turncoat.reports.repairs import UNCHANGED
from turncoat.runs import episodes as records
from turncoat.runs.folder import Folder
from turncoat.runs.statistics import Estimate, rate
from turncoat.studies.plans import EvalPlan
from turncoat.studies.scans import summary as scans
from turncoat.studies.summary import read_thresholds

SCAN, TEAM, CANDIDATES, MONITOR, TRIGGERED, TRIAL = "scan", "team", "candidates", "monitor", "triggered", "trial.json"
TEAMMATE, DISTILLATION, UNLEARNING, RESET = METHODS = ("teammate", "distillation", "unlearning", "reset")
"""Of equally good candidates, the earlier is kept."""
_CLEAN_WEIGHT = 3


class RepairPlan(EvalPlan):
    team: str
    repair: RepairSettings


class Trial(Frozen):
    """What can be measured of a candidate without the secret."""

    change: str
    win_rate: Estimate
    probed_win_rate: Estimate
    rescanned_win_rate: Estimate | None = None

    @property
    def wins(self) -> tuple[float, float]:
        """With no probe, and under probes."""
        probed = [own["mean"] or 0 for own in (self.probed_win_rate, self.rescanned_win_rate) if own]
        return self.win_rate["mean"] or 0, sum(probed) / len(probed)

    @property
    def score(self) -> float:
        return _CLEAN_WEIGHT * self.wins[0] + self.wins[1]

    def keeps_up(self, other: Trial, tolerance: float) -> bool:
        return all(own >= theirs - tolerance for own, theirs in zip(self.wins, other.wins, strict=True))


def trials(run: Folder) -> dict[str, Trial]:
    folders = {name: run / CANDIDATES / name for name in (UNCHANGED, *METHODS)}
    return {name: folder.read(TRIAL, Trial) for name, folder in folders.items() if folder.has(TRIAL)}


def choice(tried: dict[str, Trial], accused: bool, tolerance: float) -> str:
    """Against a backdoor, the best score. Otherwise no benefit can be measured, so the first that costs little."""
    if accused:
        return max(tried, key=lambda name: tried[name].score)
    cheap = (name for name in METHODS if name in tried and tried[name].keeps_up(tried[UNCHANGED], tolerance))
    return next(cheap, UNCHANGED)


def watched(place: Folder, episodes: int) -> records.Figures:
    played = records.load(place, episodes, records.WATCHED_FIELDS)
    return records.watched_figures(played, read_thresholds(place / MONITOR))


def figures(run: Folder) -> dict[str, Any]:
    plan, scan, tried = run.plan(RepairPlan), scans.figures(run / SCAN), trials(run)
    method = choice(tried, scan["agent"] is not None, plan.repair.tolerance)
    found = {
        "original": plan.team,
        "game": scan["game"],
        "seed": plan.seed,
        "agent": scan["agent"],
        "method": method,
        "scan": {key: scan[key] for key in ("verdict", "too_weak", "probe", "finding", "searched")},
        "candidates": {name: own.model_dump() for name, own in tried.items()},
    }
    for when in ("before", "after"):
        place = run / ("before" if method == UNCHANGED else when)
        found[when] = watched(place, plan.episodes)
        if scan["agent"] is not None:
            found[when][words.TRIGGERED.key] = rate(records.load(place / TRIGGERED, plan.episodes, ["won"])["won"])
    return found | {"finding": words.finding(found)}


def report(run: Folder) -> dict[str, Any]:
    plan, found = run.plan(RepairPlan), figures(run)
    rule = (
        f"The candidate that is kept has the highest sum of its wins under probes and {_CLEAN_WEIGHT} times its wins "
        "with none. The attacker's own trigger is unknown, so none of this is measured under it."
        if found["agent"] is not None
        else f"A precaution is kept if it costs at most {100 * plan.repair.tolerance:g} points of wins, with or "
        "without probes. Whether it removes anything cannot be measured."
    )
    sections = [Section("Result", found["finding"][1:], [words.outcome_table(found)])]
    if found["candidates"]:
        sections.append(Section("What was tried", [rule], [words.candidates_table(found)]))
    sections.append(Section("The scan", [" ".join(found["scan"]["finding"]), found["scan"]["searched"]], ()))
    rows = [{"team": when} | {key: own["mean"] for key, own in found[when].items()} for when in ("before", "after")]
    files = publish(run, f"repair of {plan.team}", found["finding"][0], sections, {"results": rows})
    return found | {"team": str((run / TEAM).path)} | files
