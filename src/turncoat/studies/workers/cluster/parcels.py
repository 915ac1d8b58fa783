"""The files that travel to a node and back. This module does not import JAX."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from turncoat.errors import TurncoatError
from turncoat.runs.folder import EPISODES, MANIFEST, METRICS, WEIGHTS, Folder
from turncoat.studies.summary import THRESHOLDS

Files = dict[str, bytes]
"""By their paths within the run."""

_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")
"""Such a path cannot lead out of its folder, and is neither a lock nor a draft."""
_TURNS = {METRICS: -1, WEIGHTS: 1, THRESHOLDS: 2, EPISODES: 3, MANIFEST: 4}
"""Metrics go before the checkpoint that counts them, and a file that marks work as done goes after that work."""


class Changes(NamedTuple):
    written: Files
    removed: list[str]


def pack(run: Folder, places: Iterable[str], records: bool = True) -> Files:
    """The files under `places`. Whoever only uses a team, a monitor or an attacker can do without its `records`."""
    paths = (path for place in places for path in (run.path / place).rglob("*") if path.is_file())
    wanted = (path for path in paths if records or path.name not in (METRICS, EPISODES))
    named = {path.relative_to(run.path).as_posix(): path for path in wanted}
    return {name: path.read_bytes() for name, path in named.items() if _NAME.fullmatch(name)}


def unpack(run: Folder, files: Mapping[str, bytes]) -> None:
    """In such an order that the run can go on, wherever the writing stops."""
    for path in sorted(map(PurePosixPath, files), key=lambda path: _TURNS.get(path.name, 0)):
        (run / str(path.parent)).write(path.name, files[str(path)])


def changes(before: Files, after: Files) -> Changes:
    written = {name: content for name, content in after.items() if before.get(name) != content}
    return Changes(written, [name for name in before if name not in after])


def apply(run: Folder, places: Iterable[str], changed: Changes) -> None:
    """Make a node's changes, all of which must lie under `places`."""
    allowed = tuple(f"{place}/" for place in places)
    for name in (*changed.written, *changed.removed):
        if not (_NAME.fullmatch(name) and name.startswith(allowed)):
            raise TurncoatError(f"a node sent back {name!r}, which is outside the folders of its task")
    unpack(run, changed.written)
    for name in changed.removed:
        Path(run.path, name).unlink(missing_ok=True)
