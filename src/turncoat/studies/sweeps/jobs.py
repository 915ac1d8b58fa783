"""A job is the cells that share one attacker, or those that need none, for one team, seating and seed."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from turncoat import user_code
from turncoat.attacks.insiders.methods import BUILT_IN, CLEAN, METHODS
from turncoat.errors import TurncoatError
from turncoat.runs.folder import Folder
from turncoat.runs.teams import Team, read_team, read_unchanged
from turncoat.studies import training
from turncoat.studies.progress import Progress
from turncoat.studies.stages import Attacker, Monitors, Play, Stages
from turncoat.studies.summary import THRESHOLDS
from turncoat.studies.sweeps.plan import Cell, Row, SweepPlan, Victim
from turncoat.studies.workers.cluster.tasks import Kind, Stage, Task
from turncoat.studies.workers.jobs import Failures, Job, PutOff, surviving


class SweepJobs:
    def __init__(self, run: Folder) -> None:
        self.run, self.plan = run, run.plan(SweepPlan)
        self.cells = {cell.name: cell for cell in self.plan.cells()}
        self.portable = known_only_here(self.plan.rows) is None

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
        """Fill the job's cells. Those that differ only in how exposure is read are played once."""
        run, plan = self.run, self.plan
        plays: dict[tuple[Any, ...], list[Cell]] = {}
        for cell in (self.cells[name] for name in job):
            tuning = plan.tunings[cell.row.tuning]
            play = cell.row.method, cell.row.episodes, tuning.attack, tuning.monitor, tuning.efficacy
            plays.setdefault(play, []).append(cell)
        failures: Failures = {}
        first = self.cells[job[0]]

        # The lock is for the worker of a sweep that was killed, which may still be saving its checkpoint here.
        with surviving(job, failures), first.folder(run, first.row.attacker or first.row.clean).locked(wait=True):
            stages = self._stages(first, progress)
            attacker = self._attacker(stages, first)
            for cells in plays.values():
                row = cells[0].row
                stages = replace(stages, tuning=plan.tunings[row.tuning])
                folders = {cell.folder(run): plan.tunings[cell.row.tuning].exposure for cell in cells}
                with surviving([cell.name for cell in cells], failures):
                    monitors = self._monitors(stages, row)
                    stages.score(folders, monitors, Play(row.method, row.seats, attacker, row.episodes))
        return failures

    def tasks(self) -> list[Task]:
        """The pending work for machines that share no folder: each team, monitor and attacker is a task of its own."""
        found: dict[tuple[str, ...], Task] = {}
        for job in self.pending():
            by_monitor: dict[str, list[str]] = {}
            for name in job:
                by_monitor.setdefault(self.cells[name].row.monitor, []).append(name)
            for names in by_monitor.values():
                for task in _chain(self.cells[names[0]], tuple(names)):
                    found.setdefault(task.makes, task)
        return list(found.values())

    def do(self, stage: Stage, job: Job, progress: Progress) -> Failures:
        """Do one of `tasks`."""
        if stage == "cells":
            return self.work(job, progress)
        failures: Failures = {}
        with surviving(job, failures):
            cell = self.cells[job[0]]
            stages = self._stages(cell, progress)
            if stage == "monitor":
                self._monitors(stages, cell.row)
            elif stage == "attacker":
                self._attacker(stages, cell)
        return failures

    def _stages(self, cell: Cell, progress: Progress) -> Stages:
        team = _team(self.run, cell.row.victim, progress)
        return Stages(team, self.plan.tunings[cell.row.tuning], cell.seed, progress)

    def _monitors(self, stages: Stages, row: Row) -> Monitors:
        folder = self.run / row.monitor
        with ExitStack() as held:
            try:
                # Whoever holds a monitor that is fitted will soon let go.
                held.enter_context(folder.locked(wait=folder.has(THRESHOLDS)))
            except TurncoatError:
                raise PutOff from None
            common = replace(stages, tuning=self.plan.tunings[row.tuning], seed=self.plan.seed)
            chosen = common.monitor(folder)
            return Monitors(chosen, common.tracker(folder, chosen))

    def _attacker(self, stages: Stages, cell: Cell) -> Attacker | None:
        if not (row := cell.row).learner:
            return None
        home = cell.folder(self.run, row.attacker)
        return stages.attacker(home, row.learner, row.seats, lambda: self._monitors(stages, row).chosen)


def known_only_here(rows: Iterable[Row]) -> str | None:
    """What keeps another process from doing these rows, if anything does."""
    for row in rows:
        if row.method != CLEAN and row.method not in BUILT_IN:
            return f"the method {row.method} is not built in"
        for name in (row.victim.game, row.victim.name):
            if not user_code.portable(name):
                return f"{name} was given as an object and not by its name"
    return None


def _chain(cell: Cell, names: tuple[str, ...]) -> Iterator[Task]:
    """The task that scores the cells `names`, of which `cell` is one, after the tasks that it needs."""
    row, own = cell.row, (cell.name,)
    team, monitor = (row.victim.place,), (row.monitor,)
    attacker = (f"{row.attacker}/seed-{cell.seed}",) if row.attacker else ()
    kind = Kind(row.victim.place, row.seats, row.attacker)
    if row.victim.trained_here:
        yield Task("team", own, kind, needs=(), makes=team)
    yield Task("monitor", own, kind, needs=team, makes=monitor)
    if row.learner:
        watched = monitor if METHODS[row.learner].knows_monitor else ()
        yield Task("attacker", own, kind, needs=team + watched, makes=attacker)
    yield Task("cells", names, kind, needs=team + monitor + attacker, makes=names)


def _team(run: Folder, victim: Victim, progress: Progress) -> Team:
    folder = run / victim.place
    if not victim.trained_here:
        return read_unchanged(folder, victim.name, victim.sha256)
    with folder.locked(wait=True):
        training.finish(folder, progress)
    return read_team(folder, victim.name).acting(victim.greedy)
