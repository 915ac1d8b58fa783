"""The processor cores that this process may use."""

import os


def available() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else list(range(os.cpu_count() or 1))


def pin(process: int, core: int) -> None:
    """Where the system allows it. JAX's threads waste much of their time when processes share cores."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(process, [core])
