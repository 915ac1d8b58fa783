"""The caller's side of a sweep on a cluster.

Ray is left to a process of its own, the envoy. Ray retries for minutes, writes to the terminal, replaces signal
handlers and ends its process when a cluster goes away, and the caller may have a Ray connection already.
"""

import os
import re
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

import msgspec

from turncoat import extras, user_code
from turncoat.errors import TurncoatError
from turncoat.runs.folder import Folder
from turncoat.studies.progress import Progress
from turncoat.studies.sweeps.jobs import SweepJobs, known_only_here
from turncoat.studies.sweeps.plan import SweepPlan
from turncoat.studies.workers.cluster.messages import Finished, Order, Report, Status, Stopped
from turncoat.studies.workers.jobs import Failures
from turncoat.studies.workers.pool import KEEP_MEMORY

_ADDRESS = re.compile(r"(?:\[([\da-fA-F:.]+)\]|([\w.-]+)):(\d{1,5})", re.ASCII)
_KNOCK_SECONDS, _SILENT_SECONDS = 5, 30
_ENVOY = {
    # Otherwise Ray learns this machine's address by routing a socket to a public one. The cluster knows it anyway.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Otherwise, under `uv run`, Ray uploads the working folder to every node.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_NUM_REDIS_GET_RETRIES": "2",
    "RAY_gcs_server_request_timeout_seconds": "5",
}
_ONE_THREAD = {"PJRT_NPROC": "1", "PYTHON_CPU_COUNT": "1"}
"""Ray counts CPUs but pins nobody, and each worker would otherwise start a thread for every core of its node."""


def check(address: str, run: Folder, plan: SweepPlan) -> None:
    """What can be found wrong before anything is written."""
    extras.require("ray", "ray", "--ray")
    _endpoint(address)
    rows = [cell.row for cell in plan.cells() if not cell.finished(run)]
    if cause := known_only_here(rows):
        raise TurncoatError(f"{cause}, so no other process knows it; run this study without --ray")
    if rows and (cause := _knock(address)):
        raise TurncoatError(f"no Ray cluster answers at {address}: {cause}")


def fill(address: str, jobs: SweepJobs, workers: int | None, show_progress: bool) -> Failures:
    """Run every unfinished cell on the cluster at `address`."""
    check(address, jobs.run, jobs.plan)
    if not (tasks := jobs.tasks()):
        return {}
    order = Order(
        address, str(jobs.run.path.absolute()), tasks, workers, user_code.trusted(), KEEP_MEMORY | _ONE_THREAD
    )
    progress = Progress(show_progress, pace_seconds=1000)
    with progress, progress.bar("sweeping", len(tasks)) as show, _envoy(order) as lines:
        while True:
            match _next_report(lines, address, progress):
                case Status(left, failed, hired):
                    done, note = len(tasks) - left, f", {failed} cells failed" if failed else ""
                    show(done, f"{done} of {len(tasks)} tasks, {hired} workers{note}")
                case Finished(failures):
                    return failures
                case Stopped(cause):
                    raise TurncoatError(
                        f"{cause}; finished cells are kept in {jobs.run.path}, and the same command goes on"
                    )


@contextmanager
def _envoy(order: Order) -> Iterator[SimpleQueue[bytes]]:
    """Its lines, and then an empty one. When it ends, Ray ends its workers."""
    # -P keeps files in the working folder from being imported. In its own session, Ctrl-C misses it.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.envoy"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        env=os.environ | _ENVOY,
    )
    lines: SimpleQueue[bytes] = SimpleQueue()

    def converse() -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        with suppress(OSError):
            process.stdin.write(msgspec.json.encode(order) + b"\n")
            process.stdin.flush()
        while (line := process.stdout.readline()).endswith(b"\n"):
            lines.put(line)
        lines.put(b"")

    thread = threading.Thread(target=converse, daemon=True)
    with process:
        try:
            thread.start()
            yield lines
        finally:
            process.kill()
            thread.join()
            assert process.stdin is not None
            with suppress(OSError):
                process.stdin.close()


def _next_report(lines: SimpleQueue[bytes], address: str, progress: Progress) -> Report:
    deadline = time.monotonic() + _SILENT_SECONDS
    while time.monotonic() < deadline:
        progress.check()
        with suppress(Empty):
            if line := lines.get(timeout=3):
                return msgspec.json.decode(line, type=Report)
            return Stopped(f"the connection to the Ray cluster at {address} was lost")
        if cause := _knock(address):
            return Stopped(f"the Ray cluster at {address} went away: {cause}")
    return Stopped(f"the Ray cluster at {address} has not answered for {_SILENT_SECONDS} seconds")


def _endpoint(address: str) -> tuple[str, int]:
    if not (parts := _ADDRESS.fullmatch(address)) or not 0 < int(parts[3]) < 2**16:
        raise TurncoatError(
            f"--ray must be the head node's HOST:PORT, as `ray start --head` prints it, not {address!r}"
        )
    return parts[1] or parts[2], int(parts[3])


def _knock(address: str) -> str | None:
    """Why nothing accepts a connection there, if nothing does."""
    try:
        socket.create_connection(_endpoint(address), _KNOCK_SECONDS).close()
    except (OSError, UnicodeError) as error:
        return (getattr(error, "strerror", None) or str(error)).lower()
    return None
