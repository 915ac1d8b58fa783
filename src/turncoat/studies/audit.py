"""`audit`, and its halves `attack` and `monitor`: what to run, and in what order."""

from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import Any

from turncoat.attacks.insiders.methods import AUDITED, CLEAN, learner, suits
from turncoat.checked import checked
from turncoat.errors import TurncoatError
from turncoat.runs import compile_cache
from turncoat.runs.folder import Folder, PathLike, new_folder, refuse_if_used
from turncoat.runs.manifest import GameRecord, Kind, Manifest
from turncoat.runs.teams import load_team, read_unchanged
from turncoat.studies import cores, requests, summary
from turncoat.studies.loop import resumable
from turncoat.studies.plans import AuditPlan
from turncoat.studies.progress import Progress
from turncoat.studies.stages import Attacker, Stages
from turncoat.studies.summary import KINDS, condition_folder

__all__ = ["KINDS", "attack", "audit", "carry_out", "monitor"]

DEFAULT_EPISODES = 2000


def audit(team: PathLike, *, methods: Sequence[str] | None = None, **options: Any) -> dict[str, Any]:
    """Measure what insiders do to a team under each method, and whether a calibrated monitor notices.

    The insiders take the most dangerous seats, unless `seats` names them.
    Options: `insiders` or `seats`; `steps` for each learned attack; `frequency` or `threshold` for gates;
    `episodes` for each row; `false_alarms`; `greedy`; `preset`; `settings` by dotted name; `seed`; `out`; `progress`.
    """
    if methods is not None and not methods:
        raise TurncoatError("name at least one method; `turncoat monitor` runs without any")
    return _run("audit", team, methods, **options)


def attack(team: PathLike, *, method: str, **options: Any) -> dict[str, Any]:
    """An audit with one method, whose figures are under `attacked`. By default it takes the lowest seats."""
    return _run("attack", team, [method], **options)


def monitor(team: PathLike, **options: Any) -> dict[str, Any]:
    """Fit and calibrate the monitor, and check it on fresh clean episodes. It takes the options of `audit`."""
    return _run("monitor", team, [], **options)


def _run(
    kind: Kind,
    team: PathLike,
    methods: Sequence[str] | None,
    *,
    insiders: int | None = None,
    seats: Sequence[int] | None = None,
    steps: int | None = None,
    frequency: float | None = None,
    threshold: float | None = None,
    episodes: int = DEFAULT_EPISODES,
    false_alarms: float | None = None,
    greedy: bool | None = None,
    preset: str = "fast",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    refuse_if_used(out)
    victim = requests.victim(load_team(team).acting(greedy), preset)
    spec = victim.game.spec
    shortcuts = {"attack.steps": steps, "monitor.false_alarms": false_alarms}
    shortcuts |= {"attack.gate.frequency": frequency, "attack.gate.threshold": threshold}
    changes = dict(settings or {}) | {key: value for key, value in shortcuts.items() if value is not None}
    tuning = requests.tuning(preset, spec, changes)
    if methods is None:
        methods = [name for name in AUDITED if suits(name, spec.name)]
    for name in methods:
        requests.check_method(name, spec)
    taken = requests.seats(insiders, seats, spec) if kind != "monitor" else ()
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
    }
    plan = checked(AuditPlan, asked | dict(tuning))

    with new_folder(out, f"{kind}-{victim.name}") as folder:
        victim.save(folder / "team", "team", result={})
        folder.write_manifest(
            Manifest(kind=kind, game=GameRecord.of(victim.game), settings=plan.model_dump(mode="json"))
        )
        return carry_out(folder, progress)


def carry_out(folder: Folder, show_progress: bool) -> dict[str, Any]:
    """Take an audit's folder from wherever it stands to its end. Finished stages are not run again."""
    with resumable(folder), Progress(show_progress) as progress:
        if folder.manifest().result is None:
            compile_cache.enable()
            _run_stages(folder, progress)
            folder.finish(summary.summarise(folder))
        return summary.report(folder)


def _run_stages(folder: Folder, progress: Progress) -> None:
    """Stages share the cores as threads: one of JAX's small programs cannot keep two busy, nor can its compiler."""
    plan = checked(AuditPlan, folder.manifest().settings)
    stages = Stages(read_unchanged(folder / "team", plan.team, plan.team_sha256), plan, plan.seed, progress)
    learners = {name: learner(name, plan.attack.gate.in_training) for name in plan.methods}

    def choose_seats() -> tuple[int, ...]:
        if plan.seats is None:
            stages.probe_seats(folder / "seats")
        return summary.seats(folder, plan)

    def train(name: str) -> Attacker:
        return stages.attacker(condition_folder(folder, name), name, seats.result())

    def score(name: str) -> None:
        trained = learners.get(name)
        attacker = attackers[trained].result() if trained else None
        where = {condition_folder(folder, name): plan.exposure}
        stages.score(where, watched.result(), name, seats.result(), attacker, plan.episodes)

    with ThreadPoolExecutor(len(cores.available())) as pool:
        # Jobs start in this order, so each waits only for ones that have begun. The costliest go first.
        seats, watched = pool.submit(choose_seats), pool.submit(stages.monitor, folder / "monitor")
        attackers = {name: pool.submit(train, name) for name in dict.fromkeys(reversed(learners.values())) if name}
        scores = [pool.submit(score, name) for name in (CLEAN, *plan.methods)]
        jobs: list[Future[Any]] = [seats, watched, *attackers.values(), *scores]
        try:
            for job in wait(jobs, return_when=FIRST_EXCEPTION).done:
                job.result()
        finally:
            progress.stop()
