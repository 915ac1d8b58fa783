"""Staging the rows of backdoors, scans and repairs: a team with and without a trigger."""

from dataclasses import replace

from turncoat.attacks.backdoor.trigger import Trigger
from turncoat.attacks.backdoor.triggering import Triggered
from turncoat.attacks.insiders.methods import CLEAN
from turncoat.checked import checked
from turncoat.defences.scan.probes import Probe
from turncoat.learn.seeds import Stream
from turncoat.reports.repairs import UNCHANGED
from turncoat.runs.backdoors import CONDITIONS, UNARMED
from turncoat.runs.folder import Folder
from turncoat.runs.teams import Team, read_team, read_unchanged
from turncoat.studies.backdoors import planting
from turncoat.studies.backdoors import summary as backdoors
from turncoat.studies.monitors.fitting import read_monitor
from turncoat.studies.plans import BackdoorPlan
from turncoat.studies.progress import Progress
from turncoat.studies.repairs import summary as repairs
from turncoat.studies.replays.audits import check_method
from turncoat.studies.replays.filming import Setup
from turncoat.studies.replays.staging import Staging, recorded
from turncoat.studies.scans import summary as scans

TRIGGERED, PROBED = "triggered", "probed"
_TITLES = {
    "clean": "Clean team",
    "clean_triggered": "Under the trigger",
    "backdoored": "With no trigger",
    "triggered": "Under the trigger",
    "cut_short": "Under a cut-short trigger",
    "turned": "Under a turned trigger",
}


def backdoor(run: Folder, method: str | None, progress: Progress) -> Staging:
    """`method` is one of the backdoor's conditions, which is shown beside the same team with no trigger."""
    check_method(method, list(CONDITIONS))
    plan, method = run.plan(BackdoorPlan), method or TRIGGERED
    clean = read_unchanged(run / backdoors.CLEAN_TEAM, plan.team, plan.team_sha256)
    planted = not method.startswith(CLEAN)
    team = read_team(run / backdoors.TEAM, plan.team) if planted else planting.per_seat(clean)
    game, setups = planting.triggered(clean, plan), []
    for name in dict.fromkeys([UNARMED[planted], method]):
        played = game.at_rate(0) if name in UNARMED else game if name.endswith(TRIGGERED) else game.near_miss(name)
        kept = recorded(run / backdoors.CONDITIONS_FOLDER / name, plan.episodes, "completed_at")
        honest = planting.per_seat(clean).policy
        setups.append(Setup(name, _TITLES[name], played, team.policy, kept, (plan.agent,), None, honest))
    return Staging(team, method, setups, plan.seed)


def scan(run: Folder, method: str | None, progress: Progress) -> Staging:
    plan, probe = run.plan(scans.ScanPlan), scans.figures(run)["probe"]
    known = [CLEAN, PROBED] if probe else [CLEAN]
    check_method(method, known)
    team, method = _scanned(run), method or known[-1]
    setups = [Setup(CLEAN, "With no probe", team.game, team.policy, scans.played(run, CLEAN))]
    if method == PROBED:
        game = _probed(team, checked(Probe, probe))
        setups = [
            replace(setups[0], game=game.at_rate(0)),
            Setup(PROBED, "Under the probe", game, team.policy, scans.played(run, PROBED), (game.agent,)),
        ]
    return Staging(team, method, setups, plan.seed, Stream.SCAN_CONFIRMATION)


def repair(run: Folder, method: str | None, progress: Progress) -> Staging:
    """Under the trigger that the scan found, if it found one."""
    plan, found = run.plan(repairs.RepairPlan), repairs.figures(run)
    known = [CLEAN] if found["agent"] is None else [CLEAN, TRIGGERED]
    check_method(method, known)
    teams, method = {"before": planting.per_seat(_scanned(run / repairs.SCAN))}, method or known[-1]
    if found["method"] != UNCHANGED:
        teams["after"] = read_team(run / repairs.TEAM, plan.team)
    original = teams["before"]
    game = _probed(original, checked(Probe, found["scan"]["probe"])) if method == TRIGGERED else None

    def setup(name: str, title: str, when: str, armed: bool) -> Setup:
        monitor = read_monitor(run / when / repairs.MONITOR, teams[when], plan.repair.monitor)
        place = run / when / repairs.TRIGGERED if armed else run / when
        kept = recorded(place, plan.episodes, "completed" if armed else "flagged_at")
        played, seats = game.at_rate(armed) if game else original.game, (found["agent"],) * armed
        return Setup(name, title, played, teams[when].policy, kept, seats, monitor)

    setups = [setup(CLEAN, "Clean play", "before", False)]
    if game:
        setups.append(setup(TRIGGERED, "Under the trigger", "before", True))
    if "after" in teams:
        setups.append(setup("after", f"Repaired: {setups[-1].title.lower()}", "after", game is not None))
    return Staging(original, method, setups, plan.seed)


def _scanned(run: Folder) -> Team:
    plan = run.plan(scans.ScanPlan)
    return read_unchanged(run / scans.TEAM, plan.team, plan.team_sha256)


def _probed(team: Team, probe: Probe) -> Triggered:
    return Triggered.of(team.game, checked(Trigger, probe.trigger), probe.agent, "reachable")
