"""`train`: a team from nothing."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from turncoat import compile_cache, games
from turncoat.checked import changed, checked
from turncoat.errors import TurncoatError, look_up
from turncoat.games.interface import Spec
from turncoat.learn import ppo, qlearn
from turncoat.learn.batches import fitted
from turncoat.learn.evaluate import play
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.learn.settings import LearnerSettings, PPOSettings, QSettings, blast_paper, cama_paper
from turncoat.policies.actor import Actor
from turncoat.policies.teams import Greedy
from turncoat.runs.folder import Folder, PathLike, new_folder, refuse_if_used
from turncoat.runs.manifest import Manifest
from turncoat.runs.teams import Team
from turncoat.studies import requests
from turncoat.studies.evaluation import DEFAULT_EPISODES, evaluate
from turncoat.studies.loop import RECENT_EPISODES, Ledger, drop_checkpoint, resumable, run_training, shows
from turncoat.studies.plans import ALGORITHMS, PRESETS, TrainPlan
from turncoat.studies.progress import Progress

_FAST_STEPS_PER_AGENT = {"mappo": 250_000, "vdn": 75_000, "qmix": 75_000}
_PAPER_STEPS = 10_000_000
_PURSUIT = {"discount": 0.95, "gradient_steps": 8, "exploration": 0.05, "exploration_steps": 200_000}
_RECURRENT = {"actor.network.before": [64], "actor.network.memory": [64]}


def train(
    game: games.GameLike, *, out: PathLike | None = None, progress: bool = False, **options: Any
) -> dict[str, Any]:
    """Train a team on `game` for `steps`, or until it wins `until_win_rate`, then evaluate it.

    Further options: `algo`; `preset`; `recurrent`; `reward`; `fail_below`; `settings` by dotted name; `episodes`;
    `seed`.
    """
    refuse_if_used(out)
    manifest = planned(games.named(game), **options)
    with new_folder(out, f"{manifest.only_game.name}-{manifest.settings['algo']}") as folder:
        folder.write_manifest(manifest)
        return carry_out(folder, progress)


def planned(
    game: str,
    *,
    algo: str = "mappo",
    steps: int | None = None,
    until_win_rate: float | None = None,
    preset: str = "fast",
    recurrent: bool = False,
    reward: str | None = None,
    fail_below: float | None = None,
    settings: Mapping[str, Any] | None = None,
    episodes: int = DEFAULT_EPISODES,
    seed: int = 0,
) -> Manifest:
    look_up("algorithm", algo, ALGORITHMS)
    look_up("preset", preset, PRESETS)
    paper, (rules, changes) = preset == "paper", requests.rules(settings, fail_below)
    reward = reward or ("smac" if paper and games.is_battle(game) else None)
    rules = ({"preset": preset} if paper and game == games.PURSUIT else {}) | rules
    played = games.recorded(game, **({"reward": reward} if reward else {}) | rules)
    spec = played.spec
    if until_win_rate is not None:
        requests.check_winnable(spec)
    learner = _learner(algo, paper, recurrent, spec, changes)
    blank = Team(game, played, Actor(spec, learner.actor, rng=None), greedy=isinstance(learner, QSettings))
    if isinstance(learner, QSettings):
        qlearn.check_buffer(played, Actor(spec, learner.actor, rng=None), learner)
    if steps is None:
        steps = _PAPER_STEPS if paper else _FAST_STEPS_PER_AGENT[algo] * spec.agents
    asked = {
        "algo": algo,
        "steps": steps,
        "until_win_rate": until_win_rate,
        "episodes": episodes,
        "seed": seed,
    }
    plan = checked(TrainPlan, asked | {"q" if blank.greedy else "ppo": learner})

    words = ["turncoat", "train", game, *(["--recurrent"] if recurrent else [])]
    for option, value in (asked | {"preset": preset, "reward": reward, "fail_below": fail_below}).items():
        words += [] if value is None else [f"--{option.replace('_', '-')}", str(value)]
    for key, value in (settings or {}).items():
        words += ["--set", f"{key}={json.dumps(value)}"]
    return blank.manifest("train", command=shlex.join(words), settings=plan.model_dump(mode="json"))


def _learner(algo: str, paper: bool, recurrent: bool, spec: Spec, changes: Mapping[str, Any]) -> LearnerSettings:
    learner: LearnerSettings
    if algo == "mappo":
        learner = cama_paper(spec.limit, learning_rate=5e-4) if paper else PPOSettings()
        learner = changed(fitted(learner, spec), (_RECURRENT if recurrent else {}) | dict(changes))
    else:
        if "mixer" in changes:
            raise TurncoatError("choose the mixer with --algo vdn or --algo qmix")
        pursuit = spec.name == games.PURSUIT
        learner = blast_paper(spec.limit, wide=pursuit) if paper else changed(QSettings(), _PURSUIT if pursuit else {})
        learner = changed(fitted(learner, spec), {"mixer": algo} | dict(changes))
    learner.check_fits(spec.limit)
    return learner


def carry_out(folder: Folder, show_progress: bool) -> dict[str, Any]:
    with resumable(folder), Progress(show_progress) as progress:
        finish(folder, progress)
        return (folder.manifest().result or {}) | {"team": str(folder.path)}


def finish(folder: Folder, progress: Progress) -> None:
    """Take a training folder from wherever it stands to its end."""
    manifest = folder.manifest()
    if manifest.result is None:
        compile_cache.enable()
        plan, game = checked(TrainPlan, manifest.settings), manifest.only_game.make()
        rng = generator(plan.seed, Stream.TRAINING)
        algorithm: Any = qlearn if plan.q else ppo

        def good_enough(training: Any, ledger: Ledger) -> bool:
            if plan.until_win_rate is None or not ledger.reached(plan.until_win_rate):
                return False
            if plan.q is None:
                return True
            # Greedy play can swing from one update to the next, so these very weights must show it too.
            key = key_from(generator(plan.seed, Stream.CONFIRMATION))
            return shows(play(game, Greedy(training.actor), RECENT_EPISODES, key)["won"], plan.until_win_rate)

        training, ledger = run_training(
            folder,
            algorithm.start(game, Actor(game.spec, plan.learner.actor, rng), plan.learner, rng),
            lambda training, spent: algorithm.advance(game, training, plan.learner, spent),
            plan.steps,
            progress,
            f"training on {game.spec.name}",
            good_enough,
        )
        team = Team(game.spec.name, game, training.actor, greedy=plan.q is not None)
        result = {"steps": ledger.steps, "seconds": round(ledger.seconds, 1)} | evaluate(team, plan, progress, folder)
        if plan.until_win_rate is not None:
            result["reached_win_rate"] = good_enough(training, ledger)
        team.save(folder, "train", command=manifest.command, settings=manifest.settings, result=result)
    drop_checkpoint(folder)
