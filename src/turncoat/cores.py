"""The processor cores that this process may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


def available() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else list(range(os.cpu_count() or 1))


def pin(process: int, core: int) -> None:
    """Where the system allows it. JAX's threads waste much of their time when processes share cores."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(process, [core])


@contextmanager
def staying_on(core: int | None) -> Iterator[None]:
    """Pin this thread for the block, unless `core` is None."""
    if core is None or not hasattr(os, "sched_setaffinity"):
        yield
        return
    before = os.sched_getaffinity(0)
    try:
        pin(0, core)
        yield
    finally:
        os.sched_setaffinity(0, before)
