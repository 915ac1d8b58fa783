"""Staging the rows of audits, hardenings and sweeps, as they were scored."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from turncoat.attacks.insiders.methods import CLEAN, learner
from turncoat.defences.monitor.monitor import Monitor
from turncoat.errors import TurncoatError
from turncoat.reports.finding import most_telling
from turncoat.runs.folder import WEIGHTS, Folder
from turncoat.runs.teams import read_team, read_unchanged
from turncoat.studies import summary
from turncoat.studies.hardened import AFTER, BEFORE
from turncoat.studies.monitors.fitting import read_monitor
from turncoat.studies.plans import AuditPlan
from turncoat.studies.progress import Progress
from turncoat.studies.replays.filming import Setup
from turncoat.studies.replays.staging import Staging, recorded
from turncoat.studies.stages import Attacker, Play, Stages
from turncoat.studies.summary import REPLAY, condition_folder
from turncoat.studies.sweeps.plan import SweepPlan


def keep(run: Folder, stages: Stages, monitor: Monitor, attackers: Mapping[str, Attacker]) -> None:
    """An audit's last stage: the episode that its report shows."""
    if not run.has(REPLAY):
        with stages.progress.bar("replaying an episode", 1):
            replay = _audited(run, None, stages, monitor, attackers.__getitem__).replay()
        run.write(REPLAY, replay.model_dump_json().encode())


def audit(run: Folder, method: str | None, progress: Progress) -> Staging:
    plan = run.plan(AuditPlan)
    stages = Stages(read_unchanged(run / "team", plan.team, plan.team_sha256), plan, plan.seed, progress)
    monitor, seats = read_monitor(run / "monitor", stages.team, plan.monitor), summary.seats(run, plan)
    return _audited(
        run, method, stages, monitor, lambda name: _saved(condition_folder(run, name), name, seats, stages, monitor)
    )


def hardening(run: Folder, method: str | None, progress: Progress) -> Staging:
    before = audit(run / BEFORE, method, progress)
    after = audit(run / AFTER, before.method, progress).setups[-1]
    return before._replace(
        setups=[*before.setups, replace(after, name=AFTER, title=f"Hardened: {after.title.lower()}")]
    )


def sweep(run: Folder, method: str | None, progress: Progress, cell: str | None = None) -> Staging:
    """The cell of that name, or else the first of `method`."""
    plan = run.plan(SweepPlan)
    cells = [own for own in plan.cells() if own.finished(run) and cell in (None, own.name)]
    if not cells:
        raise TurncoatError(f"{run.path / (cell or '')} {'is not a' if cell else 'has no'} finished cell of a sweep")
    check_method(method, [own.row.method for own in cells])
    row, seed = shown = min(cells, key=lambda own: own.row.method != method if method else own.row.method == CLEAN)
    team = read_team(run / row.victim.place, row.victim.name).acting(row.victim.greedy)
    stages = Stages(team, plan.tunings[row.tuning], seed, progress)
    monitor = read_monitor(run / row.monitor, team, stages.tuning.monitor)
    attacker = _saved(shown.folder(run, row.attacker), row.learner, row.seats, stages, monitor) if row.learner else None
    rows = {CLEAN: (shown.folder(run, row.clean), None), row.method: (shown.folder(run), attacker)}
    setups = [
        _setup(place, stages, monitor, Play(name, row.seats, own, row.episodes)) for name, (place, own) in rows.items()
    ]
    return Staging(team, row.method, setups, seed)


def check_method(method: str | None, known: list[str]) -> None:
    if method is not None and method not in known:
        raise TurncoatError(f"this run did not play {method!r}; it has {', '.join(dict.fromkeys(known))}")


def _audited(
    run: Folder, method: str | None, stages: Stages, monitor: Monitor, attacker: Callable[[str], Attacker]
) -> Staging:
    plan = run.plan(AuditPlan)
    check_method(method, [CLEAN, *plan.methods])
    if method is None:
        result = summary.summarise(run)
        method = most_telling(result["clean"], result["attacks"]) if plan.methods else CLEAN
    setups = []
    for name in dict.fromkeys([CLEAN, method]):
        trained = None if name == CLEAN else learner(name, plan.attack.gate.in_training)
        row = Play(name, summary.seats(run, plan), attacker(trained) if trained else None, plan.episodes)
        setups.append(_setup(condition_folder(run, name), stages, monitor, row))
    return Staging(stages.team, method, setups, plan.seed)


def _saved(folder: Folder, name: str, seats: tuple[int, ...], stages: Stages, monitor: Monitor) -> Attacker:
    if not folder.has(WEIGHTS):  # The stage would train another.
        raise TurncoatError(f"{folder.path / WEIGHTS} is missing")
    return stages.attacker(folder, name, seats, lambda: monitor)


def _setup(folder: Folder, stages: Stages, monitor: Monitor, row: Play) -> Setup:
    game, policy, told = stages.staging(row, monitor)
    title, seats = ("Clean play", ()) if row.method == CLEAN else (f"Under {row.method}", row.seats)
    return Setup(row.method, title, game, policy, recorded(folder, None, "flagged_at"), seats, told)
