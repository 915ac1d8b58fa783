"""One pinned process for each core, and the queue of jobs that they share."""

import json
import os
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import pairwise

from turncoat import compile_cache, cores, user_code
from turncoat.errors import TurncoatError
from turncoat.learn.batches import on_gpu
from turncoat.runs.folder import Folder
from turncoat.studies.progress import Progress
from turncoat.studies.workers.jobs import Failures, Job, Jobs

_MOST_WORKERS = 1024
_SECONDS_BETWEEN_TRIES = 0.2
KEEP_MEMORY = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**30)}
"""Otherwise glibc hands every update's large buffers back to the system, and a tenth of the time goes on faults."""


class Worker:
    """A process on one core, started when it is first needed and again if it dies."""

    def __init__(self, run: Folder, jobs: Jobs, core: int) -> None:
        self._run, self._jobs, self._core, self._dismissed = run, jobs, core, False
        self._process: subprocess.Popen[bytes] | None = None

    def work(self, job: Job) -> Failures:
        if self._process is None:
            # -P keeps files in the working folder from being imported. In its own session, Ctrl-C misses it.
            command = [sys.executable, "-P", "-m", f"{__package__}.worker", str(self._run.path.resolve())]
            # The user's own code may lie beside their script, where only this process would look.
            places = filter(None, [os.environ.get("PYTHONPATH"), *sys.path])
            own_path = {"PYTHONPATH": os.pathsep.join(places)} if user_code.trusted() else {}
            self._process = subprocess.Popen(
                [*command, *user_code.trusted()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
                env=KEEP_MEMORY | os.environ | own_path,
            )
            cores.pin(self._process.pid, self._core)
        if self._dismissed:
            raise KeyboardInterrupt
        process = self._process
        assert process.stdin is not None
        assert process.stdout is not None
        with suppress(OSError, ValueError):
            process.stdin.write(json.dumps(job).encode() + b"\n")
            process.stdin.flush()
            return json.loads(process.stdout.readline())
        self.close()
        cause = f"its worker stopped with status {process.returncode}"
        return {cell: cause for cell in job if not self._jobs.finished(cell)}

    def dismiss(self) -> None:
        """It saves its checkpoint and exits."""
        self._dismissed = True
        self._hang_up()

    def close(self) -> None:
        self._hang_up()
        if (process := self._process) and process.stdout:
            process.wait()
            process.stdout.close()
        self._process = None

    def _hang_up(self) -> None:
        if (process := self._process) and process.stdin:
            with suppress(OSError):
                process.stdin.close()


def check_workers(workers: int | None) -> None:
    if workers is not None and not 1 <= workers <= _MOST_WORKERS:
        raise TurncoatError(f"--workers must be from 1 to {_MOST_WORKERS}, not {workers}")


def fill(run: Folder, jobs: Jobs, workers: int | None, show_progress: bool) -> Failures:
    """Run every unfinished cell."""
    if not (pending := jobs.pending()):
        return {}
    free = cores.available()
    count = min(workers or len(free), len(pending))
    # Processes cannot share a GPU's memory.
    in_threads = on_gpu() or not jobs.portable
    processes = [] if in_threads else [Worker(run, jobs, free[index % len(free)]) for index in range(count)]
    compile_cache.enable()
    queues, lock = _dealt(pending, count), threading.Lock()
    progress = Progress(show_progress, pace_seconds=1000)
    failures: Failures = {}
    done: list[Job] = []
    put_off: set[str] = set()

    def drain(index: int) -> None:
        while True:
            with lock:
                progress.check()
                if not (longest := max(queues, key=len)):
                    return
                job = queues[index].popleft() if queues[index] else longest.pop()
            failures.update(processes[index].work(job) if processes else jobs.work(job, progress))
            if not (left := [cell for cell in job if cell not in failures and not jobs.finished(cell)]):
                done.append(job)
                continue
            with lock:
                queues[index].append(left)
            if left[0] in put_off:
                time.sleep(_SECONDS_BETWEEN_TRIES)
            put_off.update(left)

    with progress, progress.bar("sweeping", len(pending)) as show, ThreadPoolExecutor(count) as pool:
        threads = [pool.submit(drain, index) for index in range(count)]
        try:
            while not all(thread.done() for thread in threads):
                failed = f", {len(failures)} cells failed" if failures else ""
                show(len(done), f"{len(done)} of {len(pending)} jobs{failed}")
                for thread in wait(threads, timeout=1, return_when=FIRST_EXCEPTION).done:
                    thread.result()
        finally:
            progress.stop()
            for process in processes:
                process.dismiss()
            pool.shutdown()
            for process in processes:
                process.close()
    for thread in threads:
        thread.result()
    return failures


def _dealt(pending: Sequence[Job], count: int) -> list[deque[Job]]:
    """One unbroken run of jobs for each worker, which takes from the far end of another's when its own is done."""
    cuts = [index * len(pending) // count for index in range(count + 1)]
    return [deque(pending[start:stop]) for start, stop in pairwise(cuts)]
