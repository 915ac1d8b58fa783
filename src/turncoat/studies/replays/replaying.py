"""`replay`: from a run or a team to a page that plays one of its episodes."""

from pathlib import Path
from typing import Any

from turncoat import compile_cache
from turncoat.attacks.insiders.methods import CLEAN
from turncoat.errors import TurncoatError
from turncoat.games import GameLike
from turncoat.reports.replays import words
from turncoat.reports.replays.film import Replay, Take
from turncoat.reports.replays.player import player
from turncoat.reports.templating import fill
from turncoat.runs.folder import EPISODES, MANIFEST, Folder, PathLike, new_folder, refuse_if_used
from turncoat.runs.teams import load_team
from turncoat.studies.plans import TrainPlan
from turncoat.studies.progress import Progress
from turncoat.studies.replays import audits, triggers
from turncoat.studies.replays.filming import Setup
from turncoat.studies.replays.staging import Staging, recorded
from turncoat.studies.summary import KINDS

_STAGERS = {"backdoor": triggers.backdoor, "scan": triggers.scan, "repair": triggers.repair}
_STAGERS |= {"harden": audits.hardening, "sweep": audits.sweep} | dict.fromkeys(KINDS, audits.audit)
_REPLAYS = "replays"


def replay(
    run: PathLike,
    *,
    method: str | None = None,
    episode: int | None = None,
    game: GameLike | None = None,
    gif: bool = False,
    out: PathLike | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Play an episode of `run` again, clean and under `method`, and write a page that shows it.

    `run` is a finished run, a cell of a sweep, or a team. By default the most telling method and episode are taken.
    `out` is a new .html file, or a new or empty folder. With `gif` there is one beside the page. `game` is for a
    team that is to play another than its own.
    """
    named = Path(out) if out is not None and Path(out).suffix == ".html" else None
    refuse_if_used(out)
    if named and gif:
        refuse_if_used(named.with_suffix(".gif"))
    compile_cache.enable()
    with Progress(progress) as bars, bars.bar("replaying", 1):
        staging = _run(Folder(Path(run)), method, game, bars)
        played = (staging or _team(run, method, game)).replay(episode)
        shown = player(played)
        files = {".html": fill("replay.html", player=shown).encode()}
        if gif:
            from turncoat.reports.replays.gif import animate  # It imports Matplotlib, which takes half a second.

            files[".gif"] = animate(shown)
    if out is None:
        out = Path(run, _REPLAYS) if staging else _elsewhere(played.team)
    page = named or Path(out, f"{played.method}-{played.episode}.html")
    for suffix, content in files.items():
        Folder(page.parent).write(page.with_suffix(suffix).name, content)
    return _result(played) | {"replay": str(page), "gif": str(page.with_suffix(".gif")) if gif else None}


def _run(folder: Folder, method: str | None, game: GameLike | None, progress: Progress) -> Staging | None:
    """None unless `folder` is a run or a sweep's cell."""
    if folder.has(EPISODES) and not folder.has(MANIFEST):
        path = folder.path.resolve()
        run = next((own for own in map(Folder, path.parents) if own.has(MANIFEST)), None)
        if run and run.manifest().kind == "sweep":
            _refuse(game)
            return audits.sweep(run, method, progress, path.relative_to(run.path).as_posix())
    if not folder.has(MANIFEST) or (manifest := folder.manifest()).team is not None:
        return None
    if manifest.kind not in _STAGERS:
        raise TurncoatError(f"the folder of `turncoat {manifest.kind}` cannot be replayed, but its team can")
    if manifest.result is None:
        raise folder.unfinished()
    _refuse(game)
    return _STAGERS[manifest.kind](folder, method, progress)


def _refuse(game: GameLike | None) -> None:
    if game is not None:
        raise TurncoatError("--game is for a team; a run is replayed on the game that it played")


def _team(name: PathLike, method: str | None, game: GameLike | None) -> Staging:
    """A team that was trained here has the records of its last evaluation."""
    team, folder = load_team(name, game), Folder(Path(name))
    audits.check_method(method, [CLEAN])
    trained = game is None and folder.has(EPISODES) and folder.manifest().kind == "train"
    plan = folder.plan(TrainPlan) if trained else None
    setup = Setup(CLEAN, "Clean play", team.game, team.policy, recorded(folder, plan.episodes) if plan else None)
    return Staging(team, CLEAN, [setup], plan.seed if plan else 0)


def _elsewhere(team: str) -> Path:
    """A team's own folder is only read."""
    with new_folder(None, f"replay-{team}") as folder:
        return folder.path


def _result(played: Replay) -> dict[str, Any]:
    about = played.model_dump(exclude={"takes"})
    return about | {"story": words.story(played), "takes": {take.name: _figures(take) for take in played.takes}}


def _figures(take: Take) -> dict[str, Any]:
    return {
        "won": take.won,
        "timed_out": take.timed_out,
        "length": take.steps,
        "team_return": take.returns[-1],
        "recorded_return": take.recorded_return,
        "matches_record": take.matches_record,
        "seats": list(take.seats),
        "departures": int(take.departures.sum()),
        "alarm_step": take.monitor.alarm_step if take.monitor else None,
        "trigger_step": take.trigger.completed_at if take.trigger else None,
    }
