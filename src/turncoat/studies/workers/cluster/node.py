"""A task on a node: the sweep's own code, run in a scratch folder."""

from pathlib import Path
from tempfile import TemporaryDirectory

from turncoat import compile_cache, user_code
from turncoat.runs.folder import Folder
from turncoat.studies.progress import Progress
from turncoat.studies.sweeps.jobs import SweepJobs
from turncoat.studies.workers.cluster import parcels
from turncoat.studies.workers.cluster.tasks import Task
from turncoat.studies.workers.jobs import Failures, Programs

_programs = Programs()


def do(home: str, task: Task, files: parcels.Files, trusted: list[str]) -> tuple[parcels.Changes, Failures]:
    """The scratch folder is made in `home`."""
    user_code.trust(*trusted)
    compile_cache.enable()
    with TemporaryDirectory(prefix="turncoat-", dir=home) as scratch:
        run = Folder(Path(scratch))
        parcels.unpack(run, files)
        before, jobs = parcels.pack(run, task.makes), SweepJobs(run)
        _programs.turn_to(jobs.programs(task.cells))
        failures = jobs.do(task.stage, task.cells, Progress(show=False))
        changed = parcels.changes(before, parcels.pack(run, task.makes))
    # The scratch folder is gone, so a cause names its files by their place in the run.
    return changed, {cell: cause.replace(f"{run.path}/", "") for cell, cause in failures.items()}
