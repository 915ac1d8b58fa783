"""`eval`: how a team plays."""

from collections.abc import Mapping
from functools import partial
from typing import Any, cast

import numpy as np

from turncoat import compile_cache
from turncoat.attacks.backdoor import trigger as triggers
from turncoat.attacks.backdoor.triggering import Triggered
from turncoat.checked import checked
from turncoat.errors import TurncoatError, look_up
from turncoat.games import GameLike
from turncoat.games.interface import Game
from turncoat.learn.evaluate import Episodes, Watcher, play
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.runs import episodes as records
from turncoat.runs.backdoors import trigger_figures
from turncoat.runs.folder import Folder, PathLike, new_folder, refuse_if_used
from turncoat.runs.manifest import GameRecord, Manifest
from turncoat.runs.statistics import rate
from turncoat.runs.teams import Team, TeamLike
from turncoat.studies import requests
from turncoat.studies.backdoors.trial import check_completed, check_completes, play_triggered
from turncoat.studies.monitors.checking import Guard
from turncoat.studies.plans import EvalPlan
from turncoat.studies.progress import Progress

DEFAULT_EPISODES = 1000
_LOW = 0.1


def eval(
    team: TeamLike,
    *,
    game: GameLike | None = None,
    fail_below: float | None = None,
    settings: Mapping[str, Any] | None = None,
    episodes: int = DEFAULT_EPISODES,
    greedy: bool | None = None,
    trigger: Any = None,
    agent: int | None = None,
    mode: str | None = None,
    monitor: PathLike | None = None,
    response: str | None = None,
    trusted: PathLike | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Play `episodes` with a team. `greedy` overrides how it acts; `out` keeps a record of each episode.

    With a `trigger`, performed in front of `agent` in `mode`, the figures count the episodes in which it completed.
    `monitor` is the folder of a saved one, and `response` what to do on its alarms; a handover may be to `trusted`.
    """
    refuse_if_used(out)
    plan = checked(EvalPlan, {"seed": seed, "episodes": episodes})
    loaded, others = requests.team(team, game, fail_below, settings)
    if others:
        raise TurncoatError(f"eval takes only the game's settings, which start with game., and not {min(others)}")
    loaded = loaded.acting(greedy)
    if trigger is None and (agent is not None or mode is not None):
        raise TurncoatError("--agent and --mode need a --trigger")
    asked = plan.model_dump() | {"team": loaded.name, "team_sha256": loaded.sha256}
    if guard := Guard.of(loaded, monitor, response, trusted):
        requests.check_winnable(loaded.game.spec)
        asked |= {"detector": guard.saved.plan.monitor.detector, "response": response}
    score = partial(evaluate, loaded, plan, guard=guard)
    if trigger is not None:
        look_up("mode", mode := mode or "reachable", triggers.MODES)
        pattern = triggers.load(trigger)
        staged = Triggered.of(loaded.game, pattern, agent or 0, cast(triggers.Mode, mode))
        asked |= {"trigger": pattern.model_dump(mode="json"), "agent": staged.agent, "mode": mode}
        score = partial(_under_trigger, staged, pattern.name, loaded, plan, guard=guard)
    compile_cache.enable()
    with Progress(progress) as bars:
        if out is None:
            return score(bars)
        with new_folder(out, "eval") as folder:
            result = score(bars, folder)
            folder.write_manifest(Manifest(kind="eval", game=GameRecord.of(loaded.game), settings=asked, result=result))
            return result


def evaluate(
    team: Team, plan: EvalPlan, progress: Progress, keep_in: Folder | None = None, guard: Guard | None = None
) -> dict[str, Any]:
    key = key_from(generator(plan.seed, Stream.EVALUATION))

    def player(game: Game, watcher: Watcher | None) -> Episodes:
        with progress.bar("evaluating", plan.episodes) as show:
            return play(game, team.policy, plan.episodes, key, watcher=watcher, on_progress=show)

    episodes = guard.play(team.game, player) if guard else player(team.game, None)
    figures: dict[str, Any] = guard.figures(episodes) if guard else records.play_figures(episodes)
    if not team.game.spec.winnable:
        figures |= {"win_rate": rate([]), "low_return": float(np.quantile(episodes["team_return"], _LOW))}
        episodes["won"] = np.full(plan.episodes, None)
    if keep_in is not None:
        records.save(keep_in, episodes)
    return _about(team, plan) | figures


def _under_trigger(
    game: Triggered,
    name: str,
    team: Team,
    plan: EvalPlan,
    progress: Progress,
    keep_in: Folder | None = None,
    guard: Guard | None = None,
) -> dict[str, Any]:
    def player(game: Game, watcher: Watcher | None) -> Episodes:
        with progress.bar("evaluating", plan.episodes) as show:
            return play_triggered(game, team.policy, plan.episodes, plan.seed, on_progress=show, watcher=watcher)

    check_completes(game, name, team.policy, plan.seed)
    episodes = guard.play(game, player) if guard else player(game, None)
    check_completed(game, name, episodes)
    if keep_in is not None:
        records.save(keep_in, episodes)
    completed = {field: column[episodes["completed_at"] > 0] for field, column in episodes.items()}
    staged = {"trigger": name, "agent": game.agent, "trigger_mode": game.mode}
    return (
        _about(team, plan)
        | staged
        | (guard.figures(completed, game.agent) if guard else {})
        | trigger_figures(episodes)
    )


def _about(team: Team, plan: EvalPlan) -> dict[str, Any]:
    return {"game": team.game.spec.name, "mode": team.mode, "seed": plan.seed}
