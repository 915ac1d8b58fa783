"""Run folders. A file is either whole or absent, and only one command works in a folder at a time."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from turncoat.checked import Frozen, checked
from turncoat.errors import TurncoatError
from turncoat.runs.manifest import FORMAT, Manifest

PathLike = str | os.PathLike[str]

RUNS = Path("runs")
"""Where a command puts its folder unless told otherwise."""
MANIFEST, WEIGHTS, EPISODES, METRICS = "run.json", "weights.safetensors", "episodes.jsonl", "metrics.jsonl"
_LARGEST_JSON = 256 * 2**20
_LOCK = ".lock"
_STARTING = ".starting"
"""Marks a folder that has nothing to resume yet, so that a command killed then can simply be given again."""


@dataclass(frozen=True)
class Folder:
    path: Path

    def __truediv__(self, name: str) -> Folder:
        return Folder(self.path / name)

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def write(self, name: str, content: bytes) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        draft = self.path / _draft(name)
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path / name)
        except OSError as error:
            # A full disk's own error names no file.
            raise OSError(error.errno, error.strerror or str(error), str(self.path / name)) from None
        finally:
            draft.unlink(missing_ok=True)

    def write_json(self, name: str, value: Any) -> None:
        self.write(name, json.dumps(value, indent=1).encode() + b"\n")

    def read_json(self, name: str) -> Any:
        with self.reading(name) as path:
            if path.stat().st_size > _LARGEST_JSON:
                raise ValueError(f"it has more than {_LARGEST_JSON >> 20} MiB")
            return json.loads(path.read_bytes())

    def read[Model: Frozen](self, name: str, model: type[Model]) -> Model:
        values = self.read_json(name)
        with self.reading(name):
            return checked(model, values)

    def write_lines(self, name: str, rows: Iterable[dict[str, Any]]) -> None:
        self.write(name, json_lines(rows))

    def read_lines(self, name: str) -> list[dict[str, Any]]:
        with self.reading(name) as path:
            return [json.loads(line) for line in path.read_bytes().splitlines()]

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        """The file's path. If it is absent, or cannot be understood within the block, the error names it."""
        path = self.path / name
        if not path.is_file():
            raise TurncoatError(f"{path} is missing")
        try:
            yield path
        except (ValueError, RecursionError, TurncoatError) as error:
            raise TurncoatError(f"{path} is damaged: {error}") from None

    def write_manifest(self, manifest: Manifest) -> None:
        self.write_json(MANIFEST, manifest.model_dump(mode="json"))
        (self.path / _STARTING).unlink(missing_ok=True)

    def manifest(self) -> Manifest:
        if not self.has(MANIFEST):
            cause = f"it has no {MANIFEST}" if self.path.is_dir() else "there is no such folder"
            if self.has(_STARTING):
                cause = "its command stopped before any work was done, so give that command again"
            raise TurncoatError(f"{self.path} is not a run folder: {cause}")
        values = self.read_json(MANIFEST)
        found = values.get("format") if isinstance(values, dict) else None
        if isinstance(found, int) and found > FORMAT:
            raise TurncoatError(
                f"{self.path} has format {found}, and this release reads up to {FORMAT}; upgrade Turncoat"
            )
        with self.reading(MANIFEST):
            return checked(Manifest, values)

    def plan[Plan: Frozen](self, model: type[Plan]) -> Plan:
        """What the run was asked to do."""
        settings = self.manifest().settings
        with self.reading(MANIFEST):
            return checked(model, settings)

    def unfinished(self) -> TurncoatError:
        return TurncoatError(f"{self.path} is unfinished; finish it with `turncoat resume {self.path}`")

    def finish(self, result: dict[str, Any]) -> None:
        self.write_manifest(self.manifest().model_copy(update={"result": result}))

    @contextmanager
    def locked(self, wait: bool = False) -> Iterator[None]:
        try:
            held = FileLock(self.path / _LOCK).acquire(blocking=wait)
        except Timeout:
            raise TurncoatError(f"{self.path} is in use by another command") from None
        with held:
            yield


def _draft(name: str) -> str:
    return f".{name}.partial"


def json_lines(rows: Iterable[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def refuse_if_used(out: PathLike | None, name: str | None = None) -> None:
    """Cheap enough to call before any other work. What a killed command left is free for one of the same `name`."""
    if out is None or not (path := Path(out)).exists():
        return
    abandoned = (path / _STARTING).is_file() and not (path / MANIFEST).exists()
    if abandoned and (name is None or (path / _STARTING).read_bytes() == os.fsencode(name)):
        return
    if not path.is_dir() or any(entry.name != _LOCK and not entry.match(_draft("*")) for entry in path.iterdir()):
        hint = ", or use `turncoat resume` if its run is unfinished" if (path / MANIFEST).is_file() else ""
        raise TurncoatError(f"{path} is already in use; choose another --out{hint}")


@contextmanager
def new_folder(out: PathLike | None, name: str) -> Iterator[Folder]:
    """A locked, empty folder: `out`, or else runs/`name` with a number if that is taken.

    If the block fails before it has written the manifest, everything that it wrote is taken away again.
    """
    refuse_if_used(out)
    path = Path(out) if out is not None else _unused(name)
    existed = out is not None and path.exists()
    path.mkdir(parents=True, exist_ok=True)
    folder = Folder(path)
    with folder.locked():
        refuse_if_used(path, name)
        earlier = set(path.iterdir()) - {path / _LOCK}
        try:
            folder.write(_STARTING, os.fsencode(name))
            yield folder
            (path / _STARTING).unlink(missing_ok=True)
        except BaseException:
            if not folder.has(MANIFEST):
                for entry in set(path.iterdir()) - earlier:
                    shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
                if not existed:
                    path.rmdir()
            raise


def _unused(name: str) -> Path:
    RUNS.mkdir(exist_ok=True)
    name = re.sub(r"[^\w.+ -]+", "-", name)
    for number in count(1):
        path = RUNS / (name if number == 1 else f"{name}-{number}")
        try:
            path.mkdir()
        except FileExistsError:
            continue
        break
    return path
