"""Trials as the JSON that marl-eval reads (Gorsane et al., 2022). This module does not import JAX.

Within an environment, its pipeline needs the same algorithms on every task, the same runs of each, and the same
steps in every run.
"""

import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from turncoat.errors import TurncoatError, about
from turncoat.runs.folder import Folder
from turncoat.studies.exports.trials import TRAINING_METRICS, Described, Trial, read_trials

FILE = "marl-eval.json"
_MOST_POINTS = 20

Grid = dict[tuple[str, str], list[Trial]]
"""By task and algorithm, in the order of the seeds."""
LeftOut = list[dict[str, str]]


def write(runs: Sequence[Folder], out: Folder) -> dict[str, Any]:
    team_names: dict[str, str] = {}
    environments: dict[str, list[Trial]] = defaultdict(list)
    for trial in (trial for run in runs for trial in read_trials(run, team_names)):
        environments[trial.environment.lower()].append(trial)
    if not environments:
        raise TurncoatError(f"{runs[0].path} has no finished cell")

    data: dict[str, Any] = {}
    left_out: LeftOut = []
    contents = {}
    for name, trials in environments.items():
        with about(name):
            grid = _squared(_grid(trials, left_out), left_out)
            kept = [trial for own in grid.values() for trial in own]
            ends = _interval_ends(kept) if kept[0].updates else None
        tasks = data[name] = defaultdict(dict)
        seeds: dict[str, dict[str, list[int]]] = defaultdict(dict)
        for (task, algorithm), own in grid.items():
            tasks[task][algorithm] = {f"run_{number}": _run(trial, ends) for number, trial in enumerate(own, 1)}
            seeds[task][algorithm] = [trial.seed for trial in own]
        cut = ends[-1] if ends and any(trial.steps > ends[-1] for trial in kept) else None
        contents[name] = {"seeds": dict(seeds), "metrics": list(kept[0].final), "curves_cut_at": cut}
    out.write_json(FILE, data)
    return {"environments": contents, "left_out": left_out, "file": str(out.path / FILE)}


def _grid(trials: Sequence[Trial], left_out: LeftOut) -> Grid:
    tasks = _labels([trial.task for trial in trials], within=[None] * len(trials))
    # A setting may follow from the task, as the paper's horizon does from the map.
    algorithms = _labels([trial.algorithm for trial in trials], within=tasks)
    by_seed: dict[tuple[str, str], dict[int, Trial]] = defaultdict(dict)
    for trial, task, algorithm in zip(trials, tasks, algorithms, strict=True):
        if (first := by_seed[task, algorithm].setdefault(trial.seed, trial)) is not trial:
            left_out.append({"source": trial.source, "reason": f"it has the settings and seed of {first.source}"})
    return {place: [own[seed] for seed in sorted(own)] for place, own in by_seed.items()}


def _labels(things: Sequence[Described], within: Sequence[Hashable]) -> list[str]:
    """Each name, with the settings that tell it from its namesakes in any one group of `within`."""
    firsts: dict[Hashable, dict[str, Any]] = {}
    telling: dict[str, set[str]] = defaultdict(set)
    for (name, settings), group in zip(things, within, strict=True):
        first = firsts.setdefault((name.lower(), group), settings)
        telling[name.lower()] |= {key for key in first | settings if first.get(key) != settings.get(key)}

    def label(name: str, settings: dict[str, Any]) -> str:
        values = (f"{key}={json.dumps(settings.get(key)).strip('"')}" for key in sorted(telling[name]))
        # marl-eval lowers the case of every name, and refuses commas.
        return re.sub(", ?", "+", " ".join([name, *values])).lower()

    return [label(name.lower(), settings) for name, settings in things]


def _squared(grid: Grid, left_out: LeftOut) -> Grid:
    """What is left out depends on names and seeds, never on results."""
    tasks = dict.fromkeys(task for task, _ in grid)
    lacking = {algorithm: task for task in tasks for _, algorithm in grid if (task, algorithm) not in grid}
    if not (common := {place: own for place, own in grid.items() if place[1] not in lacking}):
        raise TurncoatError(f"no algorithm was run on every task ({', '.join(tasks)}); export the tasks one by one")
    (scarce_task, scarce), fewest = min(common.items(), key=lambda entry: len(entry[1]))
    for (_, algorithm), own in grid.items():
        if algorithm in lacking:
            dropped, reason = own, f"{algorithm} was not run on {lacking[algorithm]}"
        else:
            dropped, reason = own[len(fewest) :], f"{scarce} on {scarce_task} has fewer seeds"
        left_out += [{"source": trial.source, "reason": reason} for trial in dropped]
    return {place: own[: len(fewest)] for place, own in common.items()}


def _interval_ends(trials: Sequence[Trial]) -> list[int]:
    """Equal intervals up to the end of the shortest training, as many as leave an episode of every run in each."""
    shortest = min(trial.steps for trial in trials)
    for points in range(_MOST_POINTS, 0, -1):
        ends = [shortest * point // points for point in range(1, points + 1)]
        if all(all(_by_interval(trial, ends)) for trial in trials):
            return ends
    raise TurncoatError(f"the shortest training has {shortest:,} steps, too few for every run to end an episode")


def _by_interval(trial: Trial, ends: Sequence[int]) -> list[list[dict[str, Any]]]:
    intervals: list[list[dict[str, Any]]] = [[] for _ in ends]
    for update in trial.updates or ():
        if update["episodes"] and update["steps"] <= ends[-1]:
            intervals[bisect_left(ends, update["steps"])].append(update)
    return intervals


def _run(trial: Trial, ends: Sequence[int] | None) -> dict[str, Any]:
    final = {name: [value] for name, value in trial.final.items()}
    if ends is None:
        # The pipeline needs one step at least, and an attack is scored only once.
        return {"step_1": {"step_count": trial.steps} | final, "absolute_metrics": final}
    steps: dict[str, Any] = {}
    for number, (end, updates) in enumerate(zip(ends, _by_interval(trial, ends), strict=True), 1):
        weights = [update["episodes"] for update in updates]
        steps[f"step_{number}"] = {"step_count": end} | {
            name: [float(np.average([update[figure] for update in updates], weights=weights))]
            for name, figure in TRAINING_METRICS.items()
            if name in trial.final
        }
    return steps | {"absolute_metrics": final}
