"""`eval`: how a team plays."""

from typing import Any

from turncoat.checked import checked
from turncoat.learn.evaluate import play
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.runs import compile_cache
from turncoat.runs import episodes as records
from turncoat.runs.folder import Folder, PathLike, new_folder, refuse_if_used
from turncoat.runs.manifest import GameRecord, Manifest
from turncoat.runs.teams import Team, load_team
from turncoat.studies.plans import EvalPlan
from turncoat.studies.progress import Progress

DEFAULT_EPISODES = 1000


def eval(
    team: PathLike,
    *,
    episodes: int = DEFAULT_EPISODES,
    greedy: bool | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Play `episodes` with a team. `greedy` overrides how it acts; `out` keeps a record of each episode."""
    refuse_if_used(out)
    plan = checked(EvalPlan, {"seed": seed, "episodes": episodes})
    loaded = load_team(team).acting(greedy)
    compile_cache.enable()
    with Progress(progress) as bars:
        if out is None:
            return evaluate(loaded, plan, bars)
        with new_folder(out, "eval") as folder:
            result = evaluate(loaded, plan, bars, folder)
            settings = plan.model_dump() | {"team": loaded.name, "team_sha256": loaded.sha256}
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
    return {
        "game": team.game.spec.name,
        "mode": team.mode,
        "seed": plan.seed,
        **records.play_figures(episodes),
    }
