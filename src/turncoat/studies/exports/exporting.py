"""`export`: a team or the results of runs, in another tool's format. Only a team needs JAX."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike as Located
from pathlib import Path
from typing import TYPE_CHECKING, Any

from turncoat.errors import TurncoatError, look_up
from turncoat.games import GameLike
from turncoat.runs.folder import RUNS, Folder, PathLike, new_folder, refuse_if_used
from turncoat.studies.exports import marl_eval, tensorboard

if TYPE_CHECKING:
    from turncoat.runs.teams import TeamLike

_OF_RUNS = {"tensorboard": tensorboard.write, "marl-eval": marl_eval.write}
FORMATS = ("pymarl", *_OF_RUNS)


def export(
    source: TeamLike | Sequence[PathLike],
    *,
    format: str,
    distil: bool = False,
    greedy: bool | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    settings: Mapping[str, Any] | None = None,
    game: GameLike | None = None,
    fail_below: float | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Write a team for `pymarl`, or one or several run folders for `tensorboard` or `marl-eval`.

    A team that does not fit PyMARL's agent, or any with `distil`, is distilled for `steps` and compared with its
    student on `episodes`. `greedy` overrides how the team acts.
    """
    look_up("format", format, dict.fromkeys(FORMATS))
    several = isinstance(source, Iterable) and not isinstance(source, str) and not callable(source)
    sources: list[Any] = [*source] if several else [source]  # type: ignore[misc]
    if not sources:
        raise TurncoatError("name a team or a run folder to export")
    refuse_if_used(out)
    runs = {path.resolve(): Folder(path) for path in (Path(own) for own in sources if isinstance(own, str | Located))}
    for path, run in runs.items():
        if path.is_dir() and Path(out or RUNS).resolve().is_relative_to(path):
            raise TurncoatError(f"the export would lie inside {run.path}; choose an --out elsewhere")

    if format == "pymarl":
        from turncoat.studies import requests
        from turncoat.studies.exports import pymarl

        if len(sources) > 1:
            raise TurncoatError(f"--format pymarl takes one team, not {len(sources)}")
        team, changes = requests.team(sources[0], game, fail_below, settings)
        plan = pymarl.planned(changes | ({} if steps is None else {"steps": steps}), episodes, seed)
        return pymarl.export(team.acting(greedy), distil, plan, out, progress)

    of_teams: dict[str, Any] = {"distil": distil or None, "steps": steps, "episodes": episodes, "set": settings or None}
    of_teams |= {"game": game, "fail-below": fail_below}
    for option, value in (of_teams | {"greedy" if greedy else "sample": greedy}).items():
        if value is not None:
            raise TurncoatError(f"--{option} is for --format pymarl, not {format}")
    if not runs:
        raise TurncoatError(f"--format {format} takes run folders")
    for run in runs.values():
        run.manifest()
    with new_folder(out, f"{next(iter(runs)).name}-{format}" if len(runs) == 1 else format) as folder:
        return {"format": format} | _OF_RUNS[format](list(runs.values()), folder) | {"out": str(folder.path)}
