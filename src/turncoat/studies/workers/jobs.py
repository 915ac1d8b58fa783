"""What the pool needs to know of a study."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import jax

from turncoat.errors import TurncoatError
from turncoat.studies.progress import Progress

Job = Sequence[str]
"""The names of cells that are best filled together."""
Failures = dict[str, str]
"""Why each failed cell failed, by its name."""


class Jobs(Protocol):
    """Made from a run folder alone, so that a worker process can make its own."""

    @property
    def portable(self) -> bool:
        """Whether another process can do the work."""

    def pending(self) -> list[Job]:
        """Neighbours use the same compiled programs."""

    def programs(self, job: Job) -> object:
        """Equal for jobs that share compiled programs."""

    def finished(self, cell: str) -> bool: ...

    def work(self, job: Job, progress: Progress) -> Failures:
        """Cells that it neither finishes nor fails are put off, and will be given out again."""


class PutOff(Exception):
    """Another worker is making what these cells need, so their own worker had better do something else."""


class Programs:
    """The compiled programs that a worker holds. Those of earlier jobs would only pile up in memory."""

    _held: object = None

    def turn_to(self, wanted: object) -> None:
        if wanted != self._held:
            jax.clear_caches()
        self._held = wanted


@contextmanager
def surviving(cells: Job, failures: Failures) -> Iterator[None]:
    """Enter the block's error in `failures`, so that the other cells can go on."""
    try:
        yield
    except PutOff:
        pass
    except Exception as error:
        cause = str(error) if isinstance(error, TurncoatError) else f"{type(error).__name__}: {error}"
        failures.update(dict.fromkeys(cells, " ".join(cause.split())))
