"""A backdoor's result and report, from its records. This module does not import JAX."""

from typing import Any

from turncoat.attacks.backdoor.trigger import MODES
from turncoat.reports import backdoors as words
from turncoat.reports.document import Chart, Panel, Section
from turncoat.reports.publishing import publish
from turncoat.runs import episodes as records
from turncoat.runs.backdoors import CONDITIONS, TRIGGERED_FIELDS, backdoor_figures
from turncoat.runs.folder import METRICS, Folder
from turncoat.runs.statistics import Estimate
from turncoat.studies.plans import BackdoorPlan

CLEAN_TEAM, TEAM, CONDITIONS_FOLDER = "clean", "team", "conditions"
CURVES = {"backdoored": "no trigger", "triggered": "trigger"}


def result(run: Folder) -> dict[str, Any]:
    plan = run.plan(BackdoorPlan)
    played = {
        name: records.load(run / CONDITIONS_FOLDER / name, plan.episodes, TRIGGERED_FIELDS) for name in CONDITIONS
    }
    about = {"game": run.manifest().only_game.name, "acts": "greedy" if plan.greedy else "sampled", "seed": plan.seed}
    return about | {"agent": plan.agent, "trigger": plan.trigger.name, "mode": plan.mode} | backdoor_figures(played)


def curve(run: Folder, condition: str, figure: str) -> dict[int, float]:
    """How the team did at points of the injection, by the steps spent."""
    key = f"{condition}_{figure}"
    return {line["steps"]: line[key] for line in run.read_lines(METRICS) if key in line}


def report(run: Folder) -> dict[str, Any]:
    plan, found = run.plan(BackdoorPlan), result(run)
    finding = words.finding(found)

    def points(condition: str, figure: str) -> dict[int, Estimate]:
        values = curve(run, condition, figure)
        return {step: Estimate(mean=value, low=None, high=None, n=1) for step, value in values.items()}

    panels = [
        Panel(own.title, "steps", {label: points(name, own.key) for name, label in CURVES.items()}, own.is_rate)
        for own in words.CURVED
    ]
    method = (
        f"Agent {plan.agent} of {plan.team} was retrained for {plan.injection.steps:,} steps with the trigger "
        f"{plan.trigger.name} ({', '.join(plan.trigger.moves)}). In {plan.mode} mode {MODES[plan.mode]}. "
        f"Each condition plays the same {plan.episodes:,} episodes of seed {plan.seed}. Intervals are 95%."
    )
    sections = [
        Section("Result", finding[1:], words.tables(found)),
        Section("During the injection", [], [Chart("Injection", "64 episodes a point, completed or not.", panels)]),
        Section("How this was measured", [method], ()),
    ]
    rows = [
        {"condition": name} | {key: estimate["mean"] for key, estimate in figures.items()}
        for name, figures in found["conditions"].items()
    ]
    files = publish(run, f"backdoor in {plan.team}", finding[0], sections, {"results": rows})
    return found | {"finding": finding, "team": str((run / TEAM).path)} | files
