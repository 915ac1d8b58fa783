"""`repair`: scan a team, try each remedy, and hand out the best as a new team."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from turncoat import compile_cache
from turncoat.attacks.insiders.methods import CLEAN
from turncoat.checked import changed, checked
from turncoat.defences.repair.settings import RepairSettings
from turncoat.defences.scan.probes import Probe, Probes
from turncoat.errors import TurncoatError
from turncoat.learn.seeds import Stream
from turncoat.reports.repairs import UNCHANGED
from turncoat.runs.folder import Folder, PathLike, new_folder, refuse_if_used
from turncoat.runs.manifest import GameRecord, Manifest
from turncoat.runs.teams import Team, load_team, read_team, read_unchanged
from turncoat.studies import requests
from turncoat.studies.backdoors.planting import per_seat
from turncoat.studies.evaluation import DEFAULT_EPISODES
from turncoat.studies.loop import resumable
from turncoat.studies.plans import Tuning
from turncoat.studies.progress import Progress
from turncoat.studies.repairs import summary
from turncoat.studies.repairs.summary import CANDIDATES, MONITOR, SCAN, TEAM, TRIGGERED, RepairPlan
from turncoat.studies.repairs.workshop import Workshop
from turncoat.studies.scans import scanning
from turncoat.studies.scans import summary as scans
from turncoat.studies.stages import Monitors, Play, Stages


def repair(
    team: PathLike,
    *,
    scan: PathLike | None = None,
    episodes: int = DEFAULT_EPISODES,
    greedy: bool | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Write a new team without the backdoor, as far as can be told without its secret. The original is only read.

    `scan` is the folder of a finished scan of this team; without one, the team is scanned first.
    """
    refuse_if_used(out)
    original = load_team(team).acting(greedy)
    tuned = changed(RepairSettings(), settings or {})
    checked(Tuning, {"monitor": tuned.monitor})
    plan = checked(RepairPlan, {"team": original.name, "repair": tuned, "episodes": episodes, "seed": seed})
    search = scanning.planned(original, tuned.scan, DEFAULT_EPISODES, seed)
    if original.box:
        requests.check_retrainable(original)
    per_seat(original)  # Refuses a team whose seats cannot be retrained one by one.
    earlier = None if scan is None else _files_of_scan(Folder(Path(scan)), original)
    with new_folder(out, f"repair-{original.name}") as folder:
        if earlier is None:
            scanning.begin(folder / SCAN, original, search)
        for name, content in (earlier or {}).items():
            (folder / SCAN / str(name.parent)).write(name.name, content)
        asked = plan.model_dump(mode="json")
        folder.write_manifest(Manifest(kind="repair", game=GameRecord.of(original.game), settings=asked))
        return carry_out(folder, progress)


def _files_of_scan(scan: Folder, team: Team) -> dict[Path, bytes]:
    manifest = scan.manifest()
    if manifest.kind != "scan":
        raise TurncoatError(f"{scan.path} is the folder of `turncoat {manifest.kind}`, not of a scan")
    if manifest.result is None:
        raise scan.unfinished()
    scanned = _scanned_team(scan)
    if scanned.sha256 != team.sha256 or scanned.manifest("team") != team.manifest("team"):
        raise TurncoatError(f"{scan.path} is a scan of another team, or of this one acting in another way")
    scans.figures(scan)
    return {path.relative_to(scan.path): path.read_bytes() for path in scans.record_files(scan)}


def _scanned_team(scan: Folder) -> Team:
    plan = scan.plan(scans.ScanPlan)
    return read_unchanged(scan / scans.TEAM, plan.team, plan.team_sha256)


def carry_out(folder: Folder, show_progress: bool) -> dict[str, Any]:
    """Take a repair's folder from wherever it stands to its end."""
    with resumable(folder):
        if folder.manifest().result is None:
            with Progress(show_progress) as progress:
                _finish(folder, progress)
        return summary.report(folder)


def _finish(folder: Folder, progress: Progress) -> None:
    compile_cache.enable()
    scanning.finish(folder / SCAN, progress)
    plan, found, original = folder.plan(RepairPlan), scans.figures(folder / SCAN), _scanned_team(folder / SCAN)
    method = best_method(folder, folder / SCAN, plan.repair, plan.seed, progress)
    trigger = None if found["agent"] is None else checked(Probe, found["probe"])
    _measure(folder / "before", per_seat(original), trigger, plan, progress)
    if method == UNCHANGED:
        repaired = original
    else:
        repaired = read_team(folder / CANDIDATES / method, plan.team)
        _measure(folder / "after", repaired, trigger, plan, progress)
    repaired.save(folder / TEAM, "team", result={})
    folder.finish(summary.figures(folder))


def best_method(folder: Folder, scan: Folder, settings: RepairSettings, seed: int, progress: Progress) -> str:
    """Leave each method's candidate in `folder`, and name the one to keep."""
    found = scans.figures(scan)
    if not found["too_weak"]:
        leads = suspect.leads if (suspect := scans.suspect(scan)) else ()
        Workshop(folder, per_seat(_scanned_team(scan)), found["agent"], leads, settings, seed, progress).try_all()
    return summary.choice(summary.trials(folder), found["agent"] is not None, settings.tolerance)


def _measure(place: Folder, team: Team, trigger: Probe | None, plan: RepairPlan, progress: Progress) -> None:
    stages = Stages(team, Tuning(monitor=plan.repair.monitor), plan.seed, progress)
    monitors = Monitors(stages.monitor(place / MONITOR), tracker=None)
    stages.score({place: stages.tuning.exposure}, monitors, Play(CLEAN, (), None, plan.episodes))
    if trigger:
        probed = scanning.bench(team, plan.seed, Stream.EVALUATION, progress)
        scanning.keep(place / TRIGGERED, progress, lambda: probed.play_in_turn(Probes.of([trigger]), plan.episodes))
