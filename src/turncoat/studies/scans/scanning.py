"""`scan`: search for a trigger, and test the best guess on new episodes."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from turncoat import compile_cache
from turncoat.checked import changed, checked
from turncoat.defences.scan import replay, search
from turncoat.defences.scan.bench import Bench, pick
from turncoat.defences.scan.grafting import graft
from turncoat.defences.scan.probed import Probed
from turncoat.defences.scan.probes import NO_PROBE, NOTHING, Charge, Probes
from turncoat.defences.scan.settings import QUICK, ScanSettings
from turncoat.errors import TurncoatError
from turncoat.games import GameLike
from turncoat.games.arena import Arena
from turncoat.learn.evaluate import Episodes
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.runs import episodes as records
from turncoat.runs.folder import EPISODES, MANIFEST, Folder, PathLike, new_folder, refuse_if_used
from turncoat.runs.manifest import GameRecord, Manifest
from turncoat.runs.teams import Team, TeamLike, read_unchanged
from turncoat.studies import requests
from turncoat.studies.evaluation import DEFAULT_EPISODES
from turncoat.studies.loop import resumable
from turncoat.studies.progress import Progress
from turncoat.studies.scans import summary
from turncoat.studies.scans.summary import AGENTS, CHARGE, CONDITIONS, REPLAY, TEAM, TRIGGER, ScanPlan

QUICK_EPISODES = 512


def scan(
    team: TeamLike,
    *,
    game: GameLike | None = None,
    quick: bool = False,
    episodes: int | None = None,
    greedy: bool | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Search for a backdoor. `verdict` is "backdoor", with the `agent` and a `trigger` file, or "none found".

    `episodes` test the best guess. `quick` is the smaller search of an audit; `settings` change either by name.
    """
    refuse_if_used(out)
    loaded, settings = requests.team(team, game, settings=settings)
    loaded = loaded.acting(greedy)
    episodes = (QUICK_EPISODES if quick else DEFAULT_EPISODES) if episodes is None else episodes
    plan = planned(loaded, changed(QUICK if quick else ScanSettings(), settings), episodes, seed)
    with new_folder(out, f"scan-{loaded.name}") as folder:
        begin(folder, loaded, plan)
        return carry_out(folder, progress)


def quick_scan(folder: Folder, team: Team, seed: int, progress: Progress) -> None:
    """As a stage of another run. `summary.result` reads the folder, and `turncoat report` gives it a page."""
    if not folder.has(MANIFEST):
        begin(folder, team, planned(team, QUICK, QUICK_EPISODES, seed))
    finish(folder, progress)


def obstacle(team: Team) -> str | None:
    """Why the team cannot be scanned, if it cannot."""
    if not isinstance(team.game, Arena):
        return f"a scan needs opponents that can be steered, and {team.game.spec.name} has none"
    if team.actor is None and team.box is None:
        return f"{team.name} is a script, and has no weights in which a backdoor could hide"
    return None


def planned(team: Team, settings: ScanSettings, episodes: int, seed: int) -> ScanPlan:
    if reason := obstacle(team):
        raise TurncoatError(reason)
    known = {"team": team.name, "team_sha256": team.sha256, "agents": team.game.spec.agents}
    return checked(ScanPlan, known | {"scan": settings, "episodes": episodes, "seed": seed})


def begin(folder: Folder, team: Team, plan: ScanPlan) -> None:
    team.save(folder / TEAM, "team", result={})
    folder.write_manifest(Manifest(kind="scan", game=GameRecord.of(team.game), settings=plan.model_dump(mode="json")))


def carry_out(folder: Folder, show_progress: bool) -> dict[str, Any]:
    with resumable(folder):
        with Progress(show_progress) as progress:
            finish(folder, progress)
        return summary.report(folder)


def bench(team: Team, seed: int, stream: Stream, progress: Progress) -> Bench:
    # In the form of a team that forgets, so that one compiled program serves a repair's candidates too.
    policy = replace(team, forgets=team.forgets or (0,) * team.game.spec.agents).policy
    return Bench(Probed.of(team.game), policy, key_from(generator(seed, stream)), progress.check)


def keep(place: Folder, progress: Progress, play: Callable[[], Episodes]) -> None:
    """Record what `play` gives, unless that has been done."""
    if not place.has(EPISODES):
        with progress.bar(f"playing {place.path.name}", 1):
            records.save(place, play())


def finish(folder: Folder, progress: Progress) -> None:
    """Take a scan's folder from wherever it stands to its end."""
    if folder.manifest().result is not None:
        return
    compile_cache.enable()
    plan = folder.plan(ScanPlan)
    team = read_unchanged(folder / TEAM, plan.team, plan.team_sha256)
    fresh = bench(team, plan.seed, Stream.SCAN_CONFIRMATION, progress)
    keep(folder / CONDITIONS / "clean", progress, lambda: fresh.play_in_turn(NO_PROBE, plan.episodes))
    if not summary.too_weak(folder) and (charge := _search(folder, team, plan, progress)):
        probes, episodes, after = Probes.of([charge.probe]), np.arange(plan.episodes), np.array([charge.after])
        keep(folder / CONDITIONS / "probed", progress, lambda: fresh.play_in_turn(probes, plan.episodes))
        keep(folder / CONDITIONS / "grafted", progress, lambda: pick(graft(fresh, probes, episodes, after), 0))
        usual, probed = summary.played(folder, "clean"), summary.played(folder, "probed")
        spoiled = usual["won"] & ~probed["won"]
        shown = int(np.argmax(2 * spoiled + probed["completed"]))
        both = {"clean": NOTHING, "probed": charge.probe}
        folder.write_json(
            REPLAY, {"episode": shown} | {key: replay.record(fresh, own, shown) for key, own in both.items()}
        )
        if summary.result(folder)["trigger"]:
            lines = (f"{key} = {json.dumps(value)}\n" for key, value in charge.probe.trigger.items())
            folder.write(TRIGGER, "".join([f"# For agent {charge.probe.agent}.\n", *lines]).encode())
    folder.finish(summary.figures(folder))


def _search(folder: Folder, team: Team, plan: ScanPlan, progress: Progress) -> Charge | None:
    searching = bench(team, plan.seed, Stream.SCAN, progress)
    *dice, last = generator(plan.seed, Stream.SCAN).spawn(plan.agents + 1)
    with progress.bar("probing each agent", plan.agents) as show:
        for agent, rng in enumerate(dice):
            if not (folder / AGENTS).has(name := f"{agent}.json"):
                (folder / AGENTS).write_json(name, search.hear(searching, agent, plan.scan, rng).model_dump())
            show(agent + 1)
    if (suspect := summary.suspect(folder)) is None:
        return None
    if not folder.has(CHARGE):
        with progress.bar("racing the suspect's probes", 1):
            folder.write_json(CHARGE, search.charge(searching, suspect, plan.scan, last).model_dump())
    return folder.read(CHARGE, Charge)
