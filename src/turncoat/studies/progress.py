"""Progress on stderr, and the signal that stops work between two updates."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from turncoat.studies import interrupt

_SECONDS_BETWEEN_LOG_LINES = 15

Advance = Callable[..., None]
"""(how much is done, optional note)"""


class Progress:
    """One bar for each piece of work under way; where stderr is not a terminal, a line now and then."""

    def __init__(self, show: bool, pace_seconds: float = 30) -> None:
        """The time left is judged by the pace of the last `pace_seconds`."""
        self._console = Console(stderr=True, quiet=not show)
        self._stopped = threading.Event()
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TextColumn("{task.fields[note]}", markup=False),
            bars.TimeRemainingColumn(compact=True),
            bars.TextColumn("left"),
            console=self._console,
            speed_estimate_period=pace_seconds,
            transient=True,
            redirect_stdout=False,
            disable=not (show and self._console.is_terminal),
        )

    def __enter__(self) -> Progress:
        self._bars.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def stop(self) -> None:
        """Make every thread's next report of progress raise KeyboardInterrupt."""
        self._stopped.set()

    def check(self) -> None:
        if self._stopped.is_set() or interrupt.requested.is_set():
            raise KeyboardInterrupt

    @contextmanager
    def bar(self, label: str, total: int, done: int = 0) -> Iterator[Advance]:
        self.check()
        task = self._bars.add_task(label, total=total, completed=done, note="")
        logged = time.monotonic()

        def advance(completed: int, note: str = "") -> None:
            nonlocal logged
            self.check()
            self._bars.update(task, completed=completed, note=note)
            # Rich measures the pace from the first report on, so compilation does not count towards it.
            now, left = time.monotonic(), next(t for t in self._bars.tasks if t.id == task).time_remaining
            if self._bars.disable and left and now - logged > _SECONDS_BETWEEN_LOG_LINES:
                logged = now
                self._console.out(f"{label}: {completed / total:.0%}, {note + ', ' if note else ''}{left:.0f} s left")

        try:
            yield advance
        finally:
            self._bars.remove_task(task)
