"""Run folders as TensorBoard logs. This module does not import JAX."""

import os
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from turncoat.errors import TurncoatError
from turncoat.extras import require
from turncoat.runs.folder import MANIFEST, METRICS, Folder
from turncoat.studies.exports.curves import read_updates
from turncoat.studies.sweeps.plan import Cell, SweepPlan
from turncoat.studies.sweeps.results import gather

_EVENTS = "events.out.tfevents.turncoat"
_PARTS = {"mean": "final", "low": "final_low", "high": "final_high"}

Scalars = dict[str, float | None]


class Point(NamedTuple):
    step: int
    scalars: Scalars


def write(runs: Sequence[Folder], out: Folder) -> dict[str, Any]:
    """Each log is named by its path from the folder that holds all of `runs`."""
    library = require("tensorboardX", "tensorboard", "writing TensorBoard logs")
    paths = [run.path.resolve() for run in runs]
    home = Path(os.path.commonpath([path.parent for path in paths]))
    logs = {str(place.relative_to(home)): points for path in paths for place, points in _logs(path).items() if points}
    if not logs:
        raise TurncoatError(f"{runs[0].path} has no training metrics or final figures to export")
    for name, points in logs.items():
        (out / name).write(_EVENTS, _event_file(library, points))
    return {"runs": sorted(logs)}


def _logs(run: Path) -> dict[Path, list[Point]]:
    logs: dict[Path, list[Point]] = defaultdict(list)
    for file in run.rglob(METRICS):
        logs[file.parent] = [Point(update.pop("steps"), update) for update in read_updates(Folder(file.parent))]
    for file in sorted(run.rglob(MANIFEST)):
        for place, figures in _final_figures(Folder(file.parent)):
            logs[place].append(Point(logs[place][-1].step if logs[place] else 0, figures))
    return logs


def _final_figures(run: Folder) -> Iterator[tuple[Path, Scalars]]:
    manifest = run.manifest()
    if manifest.kind != "sweep":
        yield from _estimates(run.path, manifest.result or {})
        return
    cells = {
        Cell(result.row, seed).folder(run).path: figures
        for result in gather(run, run.plan(SweepPlan))
        for seed, figures in result.cells.items()
    }
    for place, figures in cells.items():
        yield place, {f"final/{name}": value for name, value in figures.items()}


def _estimates(place: Path, result: Mapping[str, Any]) -> Iterator[tuple[Path, Scalars]]:
    """A group of figures, such as an audit's `attacks/cma`, is a log of its own, so that like figures share a chart."""
    scalars: Scalars = {}
    for name, value in result.items():
        if isinstance(value, dict) and value.keys() >= _PARTS.keys():
            parts = {f"{tag}/{name}": value[part] for part, tag in _PARTS.items()}
            scalars |= {tag: number for tag, number in parts.items() if isinstance(number, int | float)}
        elif isinstance(value, dict):
            yield from _estimates(place / re.sub(r"[^\w-]", "_", name), value)
    if scalars:
        yield place, scalars


def _event_file(library: Any, points: Sequence[Point]) -> bytes:
    """SummaryWriter is no use here: it writes from a thread, where a full disk goes unreported."""
    event, summary, now = library.proto.event_pb2.Event, library.proto.summary_pb2.Summary, time.time()
    with tempfile.NamedTemporaryFile() as file:
        writer = library.RecordWriter(file.name)
        writer.write(event(wall_time=now, file_version="brain.Event:2").SerializeToString())
        for step, scalars in points:
            values = [summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items() if value is not None]
            writer.write(event(wall_time=now, step=step, summary=summary(value=values)).SerializeToString())
        writer.close()
        return file.read()
