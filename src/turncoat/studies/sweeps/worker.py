"""A sweep's worker process. It reads the names of a job's cells from a line, and answers with their failures."""

import json
import sys
import threading
from pathlib import Path
from queue import SimpleQueue

import jax

from turncoat.runs import compile_cache
from turncoat.runs.folder import Folder
from turncoat.studies import interrupt
from turncoat.studies.progress import Progress
from turncoat.studies.sweeps import jobs
from turncoat.studies.sweeps.plan import SweepPlan


def main(run: Folder) -> None:
    lines: SimpleQueue[str] = SimpleQueue()

    def listen() -> None:
        """The input closes however the sweep ends, so no worker outlives it by more than an update."""
        for line in sys.stdin:
            lines.put(line)
        interrupt.requested.set()
        lines.put("")

    threading.Thread(target=listen, daemon=True).start()
    compile_cache.enable()
    plan, seated = SweepPlan.of(run), None
    cells = {cell.name: cell for cell in plan.cells()}
    while line := lines.get():
        job = [cells[name] for name in json.loads(line)]
        if seated != (seated := (job[0].row.victim, job[0].row.seats)):
            jax.clear_caches()  # Programs for other seats would only pile up in memory.
        print(json.dumps(jobs.work(run, plan, job, Progress(show=False))), flush=True)


if __name__ == "__main__":
    try:
        main(Folder(Path(sys.argv[1])))
    except KeyboardInterrupt, BrokenPipeError:
        sys.exit(1)
