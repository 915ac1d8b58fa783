"""A worker process. It reads the names of a job's cells from a line, and answers with their failures."""

import json
import sys
import threading
from pathlib import Path
from queue import SimpleQueue

from turncoat import compile_cache, user_code
from turncoat.runs.folder import Folder
from turncoat.studies import collector, interrupt
from turncoat.studies.blast.reproducing import BlastJobs
from turncoat.studies.progress import Progress
from turncoat.studies.sweeps.jobs import SweepJobs
from turncoat.studies.workers.jobs import Jobs, Programs


def main(run: Folder) -> None:
    lines: SimpleQueue[str] = SimpleQueue()

    def listen() -> None:
        """The input closes however the study ends, so no worker outlives it by more than an update."""
        for line in sys.stdin:
            lines.put(line)
        interrupt.requested.set()
        lines.put("")

    threading.Thread(target=listen, daemon=True).start()
    compile_cache.enable()
    jobs: Jobs = SweepJobs(run) if run.manifest().kind == "sweep" else BlastJobs(run)
    programs, replies = Programs(), user_code.private_stdout()
    while line := lines.get():
        job = json.loads(line)
        programs.turn_to(jobs.programs(job))
        replies.write(json.dumps(jobs.work(job, Progress(show=False))).encode() + b"\n")
        replies.flush()


if __name__ == "__main__":
    collector.relax()
    user_code.trust(*sys.argv[2:])
    try:
        main(Folder(Path(sys.argv[1])))
    except KeyboardInterrupt, BrokenPipeError:
        sys.exit(1)
