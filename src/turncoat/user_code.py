"""The user's own games and policies. A name in a file is imported only once the user has given that name too."""

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from shlex import quote
from typing import Any, BinaryIO

from turncoat.errors import TurncoatError

Code = str | Callable[..., Any]
"""A name such as `python:my_team:act`, or the object itself."""

_trusted: dict[str, Any] = {}
"""By name: the object if the user handed one over, or else None."""


def trust(*code: Code) -> None:
    """Let run folders and study files in this process use these games and policies."""
    for one in code:
        named(one)


def named(code: Code) -> str:
    """The name under which files refer to `code`, which the user has just given and so trusts."""
    if isinstance(code, str):
        _trusted.setdefault(code, None)
        return code
    kind = code if hasattr(code, "__qualname__") else type(code)
    stem = f"python:{kind.__module__}:{kind.__qualname__}"
    # Two networks of one class must not stand in for each other.
    names = (stem if number == 1 else f"{stem}#{number}" for number in count(1))
    name = next(name for name in names if _trusted.get(name) in (None, code))
    _trusted[name] = code
    return name


def trusted() -> list[str]:
    """The names that a worker process must be told to trust."""
    return list(_trusted)


def portable(name: str) -> bool:
    """Whether another process would find the same code under `name`, which may have a game's name ahead of it."""
    return not any(code is not None and name.endswith(known) for known, code in _trusted.items())


def private_stdout() -> BinaryIO:
    """For a child process's replies. Whatever the user's code prints goes to stderr from now on."""
    own = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return own


def check(name: str) -> None:
    """Refuse a name that the user has not given, and let any other be imported from the working folder."""
    if name not in _trusted:
        raise TurncoatError(
            f"{name} is Python code, which a file alone may not import; to run it, add --trust {quote(name)}"
        )
    # Last, so that a file in the working folder never hides an installed package.
    if _trusted[name] is None and (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)


def load(name: str) -> Any:
    """What `name` stands for. After its prefix comes `package.module`, `module.attribute` or `module:attribute`."""
    check(name)
    if _trusted[name] is not None:
        return _trusted[name]
    with blamed(f"importing {name}"):
        return resolve_name(name.partition(":")[2])


@contextmanager
def blamed(what: str) -> Iterator[None]:
    """Turn a failure of other people's code into one line that says where it happened."""
    try:
        yield
    except TurncoatError, MemoryError:
        raise
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        inside = frame.filename.startswith(("<", str(Path(__file__).parent))) or frame.name == "resolve_name"
        place = "" if inside else f" ({Path(frame.filename).name}, line {frame.lineno})"
        cause = " ".join(str(error).split())
        raise TurncoatError(f"{what} failed with {type(error).__name__}: {cause:.300}{place}") from error
