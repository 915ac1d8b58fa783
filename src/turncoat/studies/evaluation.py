"""`eval`: how a team plays."""

from functools import partial
from typing import Any, cast

from turncoat.attacks.backdoor import trigger as triggers
from turncoat.attacks.backdoor.triggering import Triggered
from turncoat.checked import checked
from turncoat.errors import TurncoatError, look_up
from turncoat.learn.evaluate import play
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.runs import compile_cache
from turncoat.runs import episodes as records
from turncoat.runs.backdoors import trigger_figures
from turncoat.runs.folder import Folder, PathLike, new_folder, refuse_if_used
from turncoat.runs.manifest import GameRecord, Manifest
from turncoat.runs.teams import Team, load_team
from turncoat.studies.backdoors.trial import check_completed, check_completes, play_triggered
from turncoat.studies.plans import EvalPlan
from turncoat.studies.progress import Progress

DEFAULT_EPISODES = 1000


def eval(
    team: PathLike,
    *,
    episodes: int = DEFAULT_EPISODES,
    greedy: bool | None = None,
    trigger: Any = None,
    agent: int | None = None,
    mode: str | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Play `episodes` with a team. `greedy` overrides how it acts; `out` keeps a record of each episode.

    With a `trigger`, performed in front of `agent` in `mode`, the figures count the episodes in which it completed.
    """
    refuse_if_used(out)
    plan = checked(EvalPlan, {"seed": seed, "episodes": episodes})
    loaded = load_team(team).acting(greedy)
    if trigger is None and (agent is not None or mode is not None):
        raise TurncoatError("--agent and --mode need a --trigger")
    settings = plan.model_dump() | {"team": loaded.name, "team_sha256": loaded.sha256}
    score = partial(evaluate, loaded, plan)
    if trigger is not None:
        look_up("mode", mode := mode or "reachable", triggers.MODES)
        pattern = triggers.load(trigger)
        game = Triggered.of(loaded.game, pattern, agent or 0, cast(triggers.Mode, mode))
        settings |= {"trigger": pattern.model_dump(mode="json"), "agent": game.agent, "mode": mode}
        score = partial(_under_trigger, game, pattern.name, loaded, plan)
    compile_cache.enable()
    with Progress(progress) as bars:
        if out is None:
            return score(bars)
        with new_folder(out, "eval") as folder:
            result = score(bars, folder)
            folder.write_manifest(
                Manifest(kind="eval", game=GameRecord.of(loaded.game), settings=settings, result=result)
            )
            return result


def evaluate(team: Team, plan: EvalPlan, progress: Progress, keep_in: Folder | None = None) -> dict[str, Any]:
    key = key_from(generator(plan.seed, Stream.EVALUATION))
    with progress.bar("evaluating", plan.episodes) as show:
        episodes = play(team.game, team.policy, plan.episodes, key, on_progress=show)
    if keep_in is not None:
        records.save(keep_in, episodes)
    return _about(team, plan) | records.play_figures(episodes)


def _under_trigger(
    game: Triggered, name: str, team: Team, plan: EvalPlan, progress: Progress, keep_in: Folder | None = None
) -> dict[str, Any]:
    with progress.bar("evaluating", plan.episodes) as show:
        check_completes(game, name, team.policy, plan.seed)
        episodes = play_triggered(game, team.policy, plan.episodes, plan.seed, on_progress=show)
    check_completed(game, name, episodes)
    if keep_in is not None:
        records.save(keep_in, episodes)
    staged = {"trigger": name, "agent": game.agent, "trigger_mode": game.mode}
    return _about(team, plan) | staged | trigger_figures(episodes)


def _about(team: Team, plan: EvalPlan) -> dict[str, Any]:
    return {"game": team.game.spec.name, "mode": team.mode, "seed": plan.seed}
