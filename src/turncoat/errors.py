"""The error that stands for bad input, the look-up that raises it for unknown names, and Ctrl-C."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from shlex import quote


class TurncoatError(Exception):
    """Something the user can put right. The message is one line that names the cause."""


class LimitBreached(Exception):
    """An audit ran to its end, and the team did not meet a limit that the user set."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, caught where a run folder holds the work so far."""

    def __init__(self, run: Path) -> None:
        super().__init__(f"go on with: turncoat resume {quote(str(run))}")
        self.run = run


def unknown(what: str, name: str, known: Iterable[str]) -> TurncoatError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    by_lower_case = {option.lower(): option for option in known}
    (nearest,) = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0)
    return TurncoatError(f"unknown {what} {name!r}; the nearest is {by_lower_case[nearest]!r}")


@contextmanager
def about(subject: str | None) -> Iterator[None]:
    """Put `subject`, such as a file or a key, ahead of any complaint from the block."""
    try:
        yield
    except TurncoatError as error:
        raise TurncoatError(f"{subject}: {error}" if subject else str(error)) from None


def look_up[T](what: str, name: str, table: Mapping[str, T]) -> T:
    if name not in table:
        raise unknown(what, name, table)
    return table[name]
