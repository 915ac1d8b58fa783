"""Run folders as trials: one seed of one algorithm on one task. This module does not import JAX."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from turncoat.errors import TurncoatError
from turncoat.reports.figures import rows
from turncoat.runs.folder import MANIFEST, Folder
from turncoat.runs.manifest import GameRecord
from turncoat.studies import summary
from turncoat.studies.exports.curves import read_updates
from turncoat.studies.plans import AuditPlan, TrainPlan, Tuning
from turncoat.studies.sweeps.plan import Cell, SweepPlan
from turncoat.studies.sweeps.results import gather

TRAINING_METRICS = {"return": "team_return", "win_rate": "win_rate"}
"""marl-eval's name for each of our figures."""
_ATTACK_METRICS = TRAINING_METRICS | {name: name for name in ("adversary_reward", "alarm_rate", "silent_failure_rate")}


class Described(NamedTuple):
    """Two of one name are the same thing only if their settings are equal too."""

    name: str
    settings: dict[str, Any]


class Trial(NamedTuple):
    source: str
    environment: str
    task: Described
    algorithm: Described
    seed: int
    steps: int
    final: dict[str, float]
    updates: list[dict[str, Any]] | None = None
    """A team's training metrics."""


def read_trials(run: Folder, team_names: dict[str, str]) -> list[Trial]:
    """`team_names` gathers the first name of each team's weights, so that a copy counts as the same team."""
    manifest = run.manifest()
    if manifest.kind not in ("train", "sweep", *summary.KINDS):
        hint = f"; its audits are in {run.path / 'before'} and {run.path / 'after'}" * (manifest.kind == "harden")
        raise TurncoatError(
            f"{run.path} is the folder of `turncoat {manifest.kind}`, and marl-eval compares trainings, audits "
            f"and sweeps{hint}"
        )
    if manifest.result is None:
        raise run.unfinished()
    if manifest.kind == "train":
        return [_training(run, manifest.only_game, manifest.result)]
    return list(_sweep(run, team_names) if manifest.kind == "sweep" else _audit(run, team_names))


def _training(run: Folder, game: GameRecord, result: Mapping[str, Any]) -> Trial:
    plan, updates = run.plan(TrainPlan), read_updates(run)
    if not updates or not all(update.keys() >= {"episodes", *TRAINING_METRICS.values()} for update in updates):
        raise TurncoatError(f"the training metrics in {run.path} are incomplete")
    name = plan.algo + "-recurrent" * bool(plan.ppo and plan.ppo.actor.network.memory)
    task, algorithm = Described(game.name, _rules(game)), Described(name, _flat(plan.learner.model_dump(mode="json")))
    with run.reading(MANIFEST):
        try:
            # A game with no notion of winning has a win rate of no episodes.
            final = {
                name: float(result[own]["mean"]) for name, own in TRAINING_METRICS.items() if result[own].get("n", 1)
            }
        except KeyError, TypeError, AttributeError:
            raise ValueError("its result lacks the final figures") from None
    return Trial(str(run.path), "training", task, algorithm, plan.seed, updates[-1]["steps"], final, updates)


def _audit(run: Folder, team_names: dict[str, str]) -> Iterator[Trial]:
    plan = run.plan(AuditPlan)
    name = team_names.setdefault(plan.team_sha256 or plan.team, plan.team)
    seats = plan.seats if plan.seats is not None else f"worst-{plan.insiders}"
    task = _victim(name, run.manifest().only_game, plan.team_sha256, plan.mode == "greedy", seats)
    for method, figures in rows(summary.summarise(run)).items():
        final = {name: figures[figure]["mean"] for name, figure in _ATTACK_METRICS.items()}
        source = str(summary.condition_folder(run, method).path)
        yield Trial(source, "attacks", task, _method(method, plan), plan.seed, plan.attack.steps, final)


def _sweep(run: Folder, team_names: dict[str, str]) -> Iterator[Trial]:
    plan, seen = run.plan(SweepPlan), set()
    several = len({row.grid for row in plan.rows}) > 1
    for result in gather(run, plan):
        row, victim, tuning = result.row, result.row.victim, plan.tunings[result.row.tuning]
        weights = victim.place if victim.trained_here else victim.sha256
        name = team_names.setdefault(weights or victim.name, victim.name)
        task = _victim(name, (run / victim.place).manifest().only_game, weights, victim.greedy, row.seats)
        environment = f"attacks: {row.grid}" if several else "attacks"
        for seed, figures in result.cells.items():
            # Rows share a cell where what they vary has no bearing on it, as on clean play.
            if (environment, source := str(Cell(row, seed).folder(run).path)) not in seen:
                seen.add((environment, source))
                final: dict[str, Any] = {name: figures[figure] for name, figure in _ATTACK_METRICS.items()}
                yield Trial(source, environment, task, _method(row.method, tuning), seed, tuning.attack.steps, final)


def _victim(name: str, game: GameRecord, weights: str | None, greedy: bool, seats: object) -> Described:
    return Described(name, _rules(game) | {"weights": weights and weights[-12:], "greedy": greedy, "seats": seats})


def _method(name: str, tuning: Tuning) -> Described:
    return Described(name, _flat(tuning.model_dump(mode="json", include=set(Tuning.model_fields))))


def _rules(game: GameRecord) -> dict[str, Any]:
    return _flat({"game": game.settings | {"name": game.name, "version": game.version}})


def _flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
