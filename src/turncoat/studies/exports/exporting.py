"""`export`: a team or the results of runs, in another tool's format. Only a team needs JAX."""

from collections.abc import Mapping, Sequence
from os import PathLike as Located
from pathlib import Path
from typing import Any

from turncoat.errors import TurncoatError, look_up
from turncoat.runs.folder import RUNS, Folder, PathLike, new_folder, refuse_if_used
from turncoat.studies.exports import marl_eval, tensorboard

_OF_RUNS = {"tensorboard": tensorboard.write, "marl-eval": marl_eval.write}
FORMATS = ("pymarl", *_OF_RUNS)


def export(
    source: PathLike | Sequence[PathLike],
    *,
    format: str,
    distil: bool = False,
    greedy: bool | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Write a team for `pymarl`, or one or several run folders for `tensorboard` or `marl-eval`.

    A team that does not fit PyMARL's agent, or any with `distil`, is distilled for `steps` and compared with its
    student on `episodes`. `greedy` overrides how the team acts.
    """
    look_up("format", format, dict.fromkeys(FORMATS))
    sources = [source] if isinstance(source, str | Located) else list(source)
    if not sources:
        raise TurncoatError("name a team or a run folder to export")
    refuse_if_used(out)
    runs = {path.resolve(): Folder(path) for path in map(Path, sources)}
    for path, run in runs.items():
        if path.is_dir() and Path(out or RUNS).resolve().is_relative_to(path):
            raise TurncoatError(f"the export would lie inside {run.path}; choose an --out elsewhere")

    if format == "pymarl":
        from turncoat.studies.exports import pymarl

        if len(sources) > 1:
            raise TurncoatError(f"--format pymarl takes one team, not {len(sources)}")
        changes = dict(settings or {}) | ({} if steps is None else {"steps": steps})
        return pymarl.export(sources[0], distil, greedy, pymarl.planned(changes, episodes, seed), out, progress)

    of_teams = {"distil": distil or None, "steps": steps, "episodes": episodes, "set": settings or None}
    for option, value in (of_teams | {"greedy" if greedy else "sample": greedy}).items():
        if value is not None:
            raise TurncoatError(f"--{option} is for --format pymarl, not {format}")
    for run in runs.values():
        run.manifest()
    with new_folder(out, f"{next(iter(runs)).name}-{format}" if len(runs) == 1 else format) as folder:
        return {"format": format} | _OF_RUNS[format](list(runs.values()), folder) | {"out": str(folder.path)}
