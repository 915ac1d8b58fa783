"""`audit`, and its halves `attack` and `monitor`: what to run, and in what order."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any

from turncoat import games
from turncoat.attacks.insiders import settings as attack_settings
from turncoat.attacks.insiders.methods import METHODS
from turncoat.attacks.insiders.seating import check_count, check_seats
from turncoat.checked import changed, checked
from turncoat.defences import settings as monitor_settings
from turncoat.errors import TurncoatError, look_up
from turncoat.games.battle.maps import MAPS
from turncoat.games.interface import Spec
from turncoat.runs import compile_cache
from turncoat.runs.folder import Folder, PathLike, new_folder, refuse_if_used
from turncoat.runs.manifest import GameRecord, Kind, Manifest
from turncoat.runs.teams import Team, load_team
from turncoat.studies import summary
from turncoat.studies.loop import resumable
from turncoat.studies.plans import PRESETS, AuditPlan, Tuning
from turncoat.studies.progress import Progress
from turncoat.studies.stages import Stages
from turncoat.studies.summary import KINDS

__all__ = ["KINDS", "attack", "audit", "carry_out", "monitor"]

DEFAULT_EPISODES = 2000


def audit(team: PathLike, *, methods: Sequence[str] | None = None, **options: Any) -> dict[str, Any]:
    """Measure what insiders do to a team under each method, and whether a calibrated monitor notices.

    Options: `insiders` or `seats`; `steps` for each learned attack; `episodes` for each row; `false_alarms`;
    `greedy`; `preset`; `settings` by dotted name; `seed`; `out`; `progress`.
    """
    if methods is not None and not methods:
        raise TurncoatError("name at least one method; `turncoat monitor` runs without any")
    return _run("audit", team, methods, **options)


def attack(team: PathLike, *, method: str, **options: Any) -> dict[str, Any]:
    """An audit with one method, whose figures are under `attacked`. It takes the options of `audit`."""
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
    look_up("preset", preset, PRESETS)
    victim = load_team(team).acting(greedy)
    spec = victim.game.spec
    if spec.agents < 2:
        raise TurncoatError(f"{spec.name} has a single agent, so there is no team to betray")
    tuning = Tuning(attack=attack_settings.AttackSettings(), monitor=monitor_settings.TrackerSettings())
    if preset == "paper":
        tuning = Tuning(attack=attack_settings.paper(spec.limit), monitor=monitor_settings.PAPER)
        victim = _with_smac_reward(victim)
    shortcuts = {"attack.steps": steps, "monitor.false_alarms": false_alarms}
    tuning = changed(
        tuning, dict(settings or {}) | {key: value for key, value in shortcuts.items() if value is not None}
    )
    tuning.attack.ppo.check_fits(spec.limit)
    if tuning.attack.ppo.actor.inputs == "on-policy":
        raise TurncoatError("attack.ppo.actor.inputs cannot be on-policy, which describes a whole team")
    asked: dict[str, Any] = {
        "team": victim.name,
        "team_sha256": victim.sha256,
        "agents": spec.agents,
        "mode": victim.mode,
    }
    asked |= {"seed": seed, "episodes": episodes, "methods": _methods(methods, spec)}
    plan = checked(
        AuditPlan,
        asked | dict(tuning) | {"seats": _seats(insiders, seats, spec) if kind != "monitor" else ()},
    )

    with new_folder(out, f"{kind}-{victim.name}") as folder:
        victim.save(folder / "team", "team", result={})
        folder.write_manifest(
            Manifest(kind=kind, game=GameRecord.of(victim.game), settings=plan.model_dump(mode="json"))
        )
        return carry_out(folder, progress)


def _with_smac_reward(team: Team) -> Team:
    name = team.game.spec.name
    return replace(team, game=games.make(name, **team.game.settings | {"reward": "smac"})) if name in MAPS else team


def _methods(names: Sequence[str] | None, spec: Spec) -> list[str]:
    possible = [name for name, method in METHODS.items() if spec.name in MAPS or not method.needs_battle]
    for name in names or ():
        look_up("method", name, METHODS)
        if name not in possible:
            raise TurncoatError(f"{name} needs a battle, and {spec.name} is not one")
    return possible if names is None else list(dict.fromkeys(names))


def _seats(insiders: int | None, seats: Sequence[int] | None, spec: Spec) -> tuple[int, ...]:
    if seats is None:
        count = (2 if spec.agents > 3 else 1) if insiders is None else insiders
        check_count(count, spec)
        return tuple(range(count))
    if insiders is not None and insiders != len(seats):
        raise TurncoatError(f"--insiders is {insiders}, but --seats names {len(seats)}")
    check_seats(seats, spec)
    return tuple(sorted(seats))


def carry_out(folder: Folder, show_progress: bool) -> dict[str, Any]:
    """Take an audit's folder from wherever it stands to its end. Finished stages are not run again."""
    with resumable(folder), Progress(show_progress) as progress:
        if folder.manifest().result is None:
            compile_cache.enable()
            _run_stages(Stages(folder, progress), progress)
            folder.finish(summary.summarise(folder))
        return summary.report(folder.path)


def _run_stages(stages: Stages, progress: Progress) -> None:
    """Stages share the cores as threads: one of JAX's small programs cannot keep two busy, nor can its compiler."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with ThreadPoolExecutor(cores) as pool:
        # Jobs start in this order, so each waits only for ones that have begun. The costliest go first.
        watched = pool.submit(stages.monitor)
        attackers = {method: pool.submit(stages.attacker, method) for method in reversed(stages.plan.methods)}

        def score(method: str | None) -> None:
            stages.score(watched.result(), method, attackers[method].result() if method else None)

        jobs: list[Future[Any]] = [
            watched,
            *attackers.values(),
            *(pool.submit(score, method) for method in (None, *stages.plan.methods)),
        ]
        try:
            for job in wait(jobs, return_when=FIRST_EXCEPTION).done:
                job.result()
        finally:
            progress.stop()
