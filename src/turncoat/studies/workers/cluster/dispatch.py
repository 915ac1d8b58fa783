"""The run folder as the source of each task's files, and the store of what comes back."""

from contextlib import nullcontext

from turncoat.runs.folder import MANIFEST, Folder
from turncoat.runs.manifest import Manifest
from turncoat.studies.sweeps.plan import SweepPlan
from turncoat.studies.workers.cluster import parcels
from turncoat.studies.workers.cluster.tasks import Task


class Dispatch:
    def __init__(self, run: Folder) -> None:
        self._run, self._plan = run, run.plan(SweepPlan)
        self._cells = {cell.name: cell for cell in self._plan.cells()}

    def files(self, task: Task) -> parcels.Files:
        """A run folder in small: the task's own cells, what it uses, and whatever was begun of its work."""
        # The worker of a local sweep that was killed may still be saving its checkpoint here.
        with nullcontext() if task.stage == "cells" else (self._run / task.makes[0]).locked(wait=True):
            begun = parcels.pack(self._run, task.makes)
        return {MANIFEST: self._manifest(task)} | parcels.pack(self._run, task.needs, records=False) | begun

    def store(self, task: Task, changed: parcels.Changes) -> None:
        parcels.apply(self._run, task.makes, changed)

    def _manifest(self, task: Task) -> bytes:
        cells = (self._cells[name] for name in task.cells)
        rows = tuple(row.model_copy(update={"seeds": (seed,)}) for row, seed in cells)
        tunings = {row.tuning: self._plan.tunings[row.tuning] for row in rows}
        plan = self._plan.model_copy(update={"rows": rows, "tunings": tunings})
        return Manifest(kind="sweep", game=None, settings=plan.model_dump(mode="json")).model_dump_json().encode()
