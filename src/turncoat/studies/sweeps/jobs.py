"""A job is the cells that share one attacker, or those that need none, for one team, seating and seed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from turncoat.attacks.insiders.methods import BUILT_IN, CLEAN
from turncoat.runs.folder import Folder
from turncoat.runs.teams import Team, read_team, read_unchanged
from turncoat.studies import training
from turncoat.studies.progress import Progress
from turncoat.studies.stages import Monitors, Play, Stages
from turncoat.studies.sweeps.plan import Cell, Row, SweepPlan, Victim
from turncoat.studies.workers.jobs import Failures, Job, surviving


class SweepJobs:
    def __init__(self, run: Folder) -> None:
        self.run, self.plan = run, run.plan(SweepPlan)
        self.cells = {cell.name: cell for cell in self.plan.cells()}
        # Only this process knows a method from outside the package.
        self.portable = {row.method for row in self.plan.rows} <= {CLEAN, *BUILT_IN}

    def pending(self) -> list[Job]:
        jobs: dict[tuple[Any, ...], list[str]] = {}
        for name, (row, seed) in self.cells.items():
            if not self.finished(name):
                jobs.setdefault((row.victim.place, row.seats, row.attacker or "", seed), []).append(name)
        return [jobs[key] for key in sorted(jobs)]

    def programs(self, job: Job) -> object:
        row = self.cells[job[0]].row
        return row.victim, row.seats

    def finished(self, cell: str) -> bool:
        return self.cells[cell].finished(self.run)

    def work(self, job: Job, progress: Progress) -> Failures:
        return _work(self.run, self.plan, [self.cells[name] for name in job], progress)


def _work(run: Folder, plan: SweepPlan, job: Sequence[Cell], progress: Progress) -> Failures:
    """Fill the job's cells. Those that differ only in how exposure is read are played once."""
    plays: dict[tuple[Any, ...], list[Cell]] = {}
    for cell in job:
        tuning = plan.tunings[cell.row.tuning]
        play = cell.row.method, cell.row.episodes, tuning.attack, tuning.monitor, tuning.efficacy
        plays.setdefault(play, []).append(cell)
    failures: Failures = {}
    shared, seed = job[0]
    home = job[0].folder(run, shared.attacker or shared.clean)

    # The lock is for the worker of a sweep that was killed, which may still be saving its checkpoint here.
    with surviving([cell.name for cell in job], failures), home.locked(wait=True):
        stages = Stages(_team(run, shared.victim, progress), plan.tunings[shared.tuning], seed, progress)

        def monitors(row: Row) -> Monitors:
            with (run / row.monitor).locked(wait=True):
                common = replace(stages, tuning=plan.tunings[row.tuning], seed=plan.seed)
                chosen = common.monitor(run / row.monitor)
                return Monitors(chosen, common.tracker(run / row.monitor, chosen))

        attacker = None
        if shared.learner:
            attacker = stages.attacker(home, shared.learner, shared.seats, lambda: monitors(shared).chosen)
        for cells in plays.values():
            row = cells[0].row
            stages = replace(stages, tuning=plan.tunings[row.tuning])
            folders = {cell.folder(run): plan.tunings[cell.row.tuning].exposure for cell in cells}
            with surviving([cell.name for cell in cells], failures):
                stages.score(folders, monitors(row), Play(row.method, row.seats, attacker, row.episodes))
    return failures


def _team(run: Folder, victim: Victim, progress: Progress) -> Team:
    folder = run / victim.place
    if not victim.trained_here:
        return read_unchanged(folder, victim.name, victim.sha256)
    with folder.locked(wait=True):
        training.finish(folder, progress)
    return read_team(folder, victim.name).acting(victim.greedy)
