"""A job is the cells that share one attacker, or those that need none, for one team, seating and seed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from turncoat.errors import TurncoatError
from turncoat.runs.folder import Folder
from turncoat.runs.teams import Team, read_team, read_unchanged
from turncoat.studies import training
from turncoat.studies.progress import Progress
from turncoat.studies.stages import Stages
from turncoat.studies.sweeps.plan import Cell, SweepPlan, Victim

Job = Sequence[Cell]
Failures = dict[str, str]
"""Why each failed cell failed, by its name."""


def pending(run: Folder, plan: SweepPlan) -> list[Job]:
    """Neighbours use the same compiled programs."""
    jobs: dict[tuple[Any, ...], list[Cell]] = {}
    for cell in plan.cells():
        if not cell.finished(run):
            row = cell.row
            jobs.setdefault((row.victim.place, row.seats, row.attacker or "", cell.seed), []).append(cell)
    return [jobs[key] for key in sorted(jobs)]


def work(run: Folder, plan: SweepPlan, job: Job, progress: Progress) -> Failures:
    """Fill the job's cells. Those that differ only in how exposure is read are played once."""
    plays: dict[tuple[Any, ...], list[Cell]] = {}
    for cell in job:
        tuning = plan.tunings[cell.row.tuning]
        play = cell.row.method, cell.row.episodes, tuning.attack, tuning.monitor, tuning.efficacy
        plays.setdefault(play, []).append(cell)
    (shared, seed), failures = job[0], {}
    home = job[0].folder(run, shared.attacker or shared.clean)

    @contextmanager
    def surviving(cells: Job) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = str(error) if isinstance(error, TurncoatError) else f"{type(error).__name__}: {error}"
            failures.update({cell.name: " ".join(cause.split()) for cell in cells})

    # The lock is for the worker of a sweep that was killed, which may still be saving its checkpoint here.
    with surviving(job), home.locked(wait=True):
        stages = Stages(_team(run, shared.victim, progress), plan.tunings[shared.tuning], seed, progress)
        attacker = stages.attacker(home, shared.learner, shared.seats) if shared.learner else None
        for cells in plays.values():
            row = cells[0].row
            stages = replace(stages, tuning=plan.tunings[row.tuning])
            folders = {cell.folder(run): plan.tunings[cell.row.tuning].exposure for cell in cells}
            with surviving(cells):
                with (run / row.monitor).locked(wait=True):
                    monitor = replace(stages, seed=plan.seed).monitor(run / row.monitor)
                stages.score(folders, monitor, row.method, row.seats, attacker, row.episodes)
    return failures


def _team(run: Folder, victim: Victim, progress: Progress) -> Team:
    folder = run / victim.place
    if not victim.trained_here:
        return read_unchanged(folder, victim.name, victim.sha256)
    with folder.locked(wait=True):
        training.finish(folder, progress)
    return read_team(folder, victim.name).acting(victim.greedy)
