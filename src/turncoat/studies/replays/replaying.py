"""`replay`: from a run or a team to a page that plays one of its episodes."""

from pathlib import Path
from typing import Any

from turncoat.attacks.insiders.methods import CLEAN
from turncoat.errors import TurncoatError
from turncoat.reports.replays import words
from turncoat.reports.replays.film import Replay, Take
from turncoat.reports.replays.player import player
from turncoat.reports.templating import fill
from turncoat.runs import compile_cache
from turncoat.runs.folder import EPISODES, MANIFEST, RUNS, Folder, PathLike, refuse_if_used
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
    gif: bool = False,
    out: PathLike | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Play an episode of `run` again, clean and under `method`, and write a page that shows it.

    `run` is a finished run, a cell of a sweep, or a team. By default the most telling method and episode are taken.
    `out` is a new .html file, or a new or empty folder. With `gif` there is one beside the page.
    """
    named = Path(out) if out is not None and Path(out).suffix == ".html" else None
    refuse_if_used(out)
    if named and gif:
        refuse_if_used(named.with_suffix(".gif"))
    compile_cache.enable()
    with Progress(progress) as bars, bars.bar("replaying", 1):
        staging, home = _staged(Path(run), method, bars)
        played = staging.replay(episode)
        shown = player(played)
        files = {".html": fill("replay.html", player=shown).encode()}
        if gif:
            from turncoat.reports.replays.gif import animate  # It imports Matplotlib, which takes half a second.

            files[".gif"] = animate(shown)
    page = named or Path(out or home) / f"{played.method}-{played.episode}.html"
    for suffix, content in files.items():
        Folder(page.parent).write(page.with_suffix(suffix).name, content)
    return _result(played) | {"replay": str(page), "gif": str(page.with_suffix(".gif")) if gif else None}


def _staged(path: Path, method: str | None, progress: Progress) -> tuple[Staging, Path]:
    """Also gives the folder for its pages. A team's own folder is only read."""
    folder = Folder(path)
    if folder.has(MANIFEST) and (manifest := folder.manifest()).team is None:
        if manifest.kind not in _STAGERS:
            raise TurncoatError(f"the folder of `turncoat {manifest.kind}` cannot be replayed, but its team can")
        if manifest.result is None:
            raise folder.unfinished()
        return _STAGERS[manifest.kind](folder, method, progress), path / _REPLAYS
    if folder.has(EPISODES) and not folder.has(MANIFEST):
        run = next((own for own in map(Folder, path.resolve().parents) if own.has(MANIFEST)), None)
        if run and run.manifest().kind == "sweep":
            cell = path.resolve().relative_to(run.path).as_posix()
            return audits.sweep(run, method, progress, cell), path / _REPLAYS

    team = load_team(path)
    audits.check_method(method, [CLEAN])
    plan = folder.plan(TrainPlan) if folder.has(EPISODES) and folder.manifest().kind == "train" else None
    setup = Setup(CLEAN, "Clean play", team.game, team.policy, recorded(folder, plan.episodes) if plan else None)
    return Staging(team, CLEAN, [setup], plan.seed if plan else 0), RUNS / f"replay-{team.name}"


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
