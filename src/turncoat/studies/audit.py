"""`audit`, and its halves `attack` and `monitor`: what to run, and in what order."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import Any

from turncoat import compile_cache, cores
from turncoat.attacks.insiders.methods import AUDITED, CLEAN, METHODS, learner, suits
from turncoat.checked import checked
from turncoat.defences.monitor.settings import BEST, DETECTORS, RESPONSES
from turncoat.errors import TurncoatError, look_up
from turncoat.games import GameLike
from turncoat.runs.folder import Folder, PathLike, new_folder, refuse_if_used
from turncoat.runs.manifest import GameRecord, Kind, Manifest
from turncoat.runs.teams import Team, TeamLike, read_unchanged
from turncoat.studies import requests, summary
from turncoat.studies.loop import resumable
from turncoat.studies.plans import AuditPlan, Limits
from turncoat.studies.progress import Progress
from turncoat.studies.replays import audits
from turncoat.studies.scans import scanning
from turncoat.studies.stages import Attacker, Monitors, Play, Stages
from turncoat.studies.summary import KINDS, RESPONSE, SCAN, condition_folder

__all__ = ["KINDS", "attack", "audit", "carry_out", "monitor"]

DEFAULT_EPISODES = 2000


def audit(team: TeamLike, *, methods: Sequence[str] | None = None, **options: Any) -> dict[str, Any]:
    """Measure what insiders do to a team under each method, and whether a calibrated monitor notices.

    The insiders take the most dangerous seats, unless `seats` names them.
    Options: `insiders` or `seats`; `steps` for each learned attack; `frequency` or `threshold` for gates;
    `episodes` for each row; `detector`; `false_alarms`; `response`; `scan`; `greedy`; `preset`; `settings` by dotted
    name; `seed`; `out`; `progress`. The limits `max_silent_failures`, `min_win_rate` and `fail_on_backdoor` decide the
    result's `passed`. `game` is for a black box, and `fail_below` for a game that does not say who wins.
    """
    return _run("audit", team, methods, **options)


def attack(team: TeamLike, *, method: str, **options: Any) -> dict[str, Any]:
    """An audit with one method, whose figures are under `attacked`. By default it takes the lowest seats."""
    return _run("attack", team, [method], **options)


def monitor(team: TeamLike, **options: Any) -> dict[str, Any]:
    """Fit and calibrate the monitor, and check it on fresh clean episodes. It takes the options of `audit`."""
    return _run("monitor", team, [], **options)


def _run(
    kind: Kind,
    team: TeamLike,
    methods: Sequence[str] | None,
    *,
    game: GameLike | None = None,
    fail_below: float | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    progress: bool = False,
    **options: Any,
) -> dict[str, Any]:
    refuse_if_used(out)
    loaded, settings = requests.team(team, game, fail_below, settings)
    victim, plan = planned(kind, loaded, methods, settings=settings, **options)
    with new_folder(out, f"{kind}-{victim.name}") as folder:
        begin(folder, kind, victim, plan)
        return carry_out(folder, progress)


def planned(
    kind: Kind,
    team: Team,
    methods: Sequence[str] | None,
    *,
    insiders: int | None = None,
    seats: Sequence[int] | None = None,
    steps: int | None = None,
    frequency: float | None = None,
    threshold: float | None = None,
    episodes: int = DEFAULT_EPISODES,
    detector: str | None = None,
    false_alarms: float | None = None,
    response: str | None = None,
    scan: bool | None = None,
    max_silent_failures: float | None = None,
    min_win_rate: float | None = None,
    fail_on_backdoor: bool = False,
    greedy: bool | None = None,
    preset: str = "fast",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> tuple[Team, AuditPlan]:
    if kind != "monitor" and methods is not None and not methods:
        raise TurncoatError("name at least one method; `turncoat monitor` runs without any")
    victim = requests.victim(team.acting(greedy), preset)
    spec, changes = victim.game.spec, dict(settings or {})
    if detector is not None:
        look_up("detector", detector, DETECTORS)
    elif preset != "paper" and not changes.keys() & {"monitor.detector", "monitor.window"}:
        detector = BEST
    if response is not None:
        look_up("response", response, RESPONSES)
    shortcuts = {"attack.steps": steps, "monitor.detector": detector, "monitor.false_alarms": false_alarms}
    shortcuts |= {"attack.gate.frequency": frequency, "attack.gate.threshold": threshold}
    tuning = requests.tuning(preset, spec, changes | {key: own for key, own in shortcuts.items() if own is not None})
    scan = _scans(victim, scan, by_default=kind == "audit" and methods is None, needed=fail_on_backdoor)
    if methods is None:
        methods = [name for name in AUDITED if suits(name, spec.name)]
    for name in methods:
        requests.check_method(name, spec)
    taken = requests.seats(insiders, seats, spec) if kind != "monitor" else ()
    limits = {"max_silent_failures": max_silent_failures, "min_win_rate": min_win_rate}
    asked = {
        "team": victim.name,
        "team_sha256": victim.sha256,
        "agents": spec.agents,
        "mode": victim.mode,
        "seed": seed,
        "episodes": episodes,
        "methods": list(dict.fromkeys(methods)),
        "insiders": len(taken),
        "seats": None if kind == "audit" and seats is None else taken,
        "response": response,
        "scan": scan,
        "limits": checked(Limits, limits | {"fail_on_backdoor": fail_on_backdoor}),
    }
    return victim, checked(AuditPlan, asked | dict(tuning))


def _scans(team: Team, asked: bool | None, by_default: bool, needed: bool) -> bool:
    if not (asked or needed):
        return asked is None and by_default and scanning.obstacle(team) is None
    if asked is False:
        raise TurncoatError("--fail-on-backdoor needs the scan that --no-scan leaves out")
    if reason := scanning.obstacle(team):
        raise TurncoatError(reason)
    return True


def begin(folder: Folder, kind: Kind, team: Team, plan: AuditPlan) -> None:
    team.save(folder / "team", "team", result={})
    folder.write_manifest(Manifest(kind=kind, game=GameRecord.of(team.game), settings=plan.model_dump(mode="json")))


def team_of(folder: Folder) -> Team:
    plan = folder.plan(AuditPlan)
    return read_unchanged(folder / "team", plan.team, plan.team_sha256)


def carry_out(folder: Folder, show_progress: bool) -> dict[str, Any]:
    with resumable(folder):
        return finish(folder, show_progress)


def finish(folder: Folder, show_progress: bool) -> dict[str, Any]:
    """Take an audit's folder from wherever it stands to its end. Finished stages are not run again."""
    if folder.manifest().result is None:
        compile_cache.enable()
        with Progress(show_progress) as progress:
            _run_stages(folder, progress)
        folder.finish(summary.summarise(folder))
    return summary.report(folder)


def _run_stages(folder: Folder, progress: Progress) -> None:
    """Stages share the cores as threads: one of JAX's small programs cannot keep two busy, nor can its compiler."""
    plan = folder.plan(AuditPlan)
    stages = Stages(team_of(folder), plan, plan.seed, progress)
    learners = {name: learner(name, plan.attack.gate.in_training) for name in plan.methods}

    def choose_seats() -> tuple[int, ...]:
        if plan.seats is None:
            stages.probe_seats(folder / "seats")
        return summary.seats(folder, plan)

    def train(name: str) -> Attacker:
        return stages.attacker(condition_folder(folder, name), name, seats.result(), chosen.result)

    def score(name: str) -> None:
        trained, place = learners.get(name), condition_folder(folder, name)
        row = Play(name, seats.result(), attackers[trained].result() if trained else None, plan.episodes)
        stages.score({place: plan.exposure}, Monitors(chosen.result(), tracker.result()), row)
        if plan.response:
            stages.respond(place / RESPONSE, chosen.result(), plan.response, row)

    # Games in Python hold the interpreter's lock, so a third thread would only open more copies of them.
    with ThreadPoolExecutor(len(cores.available()[: 2 if stages.team.game.spec.copies else None])) as pool:
        # Jobs start in this order, so each waits only for ones that have begun. The costliest go first.
        seats, chosen = pool.submit(choose_seats), pool.submit(stages.monitor, folder / "monitor")
        attackers = {name: pool.submit(train, name) for name in _costliest_first(learners.values())}
        tracker = pool.submit(lambda: stages.tracker(folder / "monitor", chosen.result()) if plan.methods else None)
        scan = [pool.submit(scanning.quick_scan, folder / SCAN, stages.team, plan.seed, progress)] if plan.scan else []
        scores = [pool.submit(score, name) for name in (CLEAN, *plan.methods)]
        jobs: list[Future[Any]] = [seats, chosen, tracker, *scan, *attackers.values(), *scores]
        try:
            for job in wait(jobs, return_when=FIRST_EXCEPTION).done:
                job.result()
            audits.keep(folder, stages, chosen.result(), {name: job.result() for name, job in attackers.items()})
        finally:
            progress.stop()


def _costliest_first(learners: Iterable[str | None]) -> list[str]:
    """One that must wait for the monitor goes last."""
    names = dict.fromkeys(name for name in reversed(list(learners)) if name)
    return sorted(names, key=lambda name: METHODS[name].knows_monitor)
