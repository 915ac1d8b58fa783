"""`sweep`: plan a study, fill its cells, and publish its tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from turncoat.attacks.insiders.methods import CLEAN, METHODS
from turncoat.checked import read_toml
from turncoat.errors import TurncoatError, about
from turncoat.runs.folder import MANIFEST, RUNS, Folder, PathLike, new_folder
from turncoat.runs.manifest import Manifest
from turncoat.studies.cama import design
from turncoat.studies.loop import resumable
from turncoat.studies.sweeps import planning, publishing
from turncoat.studies.sweeps import study as studies
from turncoat.studies.sweeps.jobs import SweepJobs
from turncoat.studies.sweeps.plan import SweepPlan
from turncoat.studies.workers import pool
from turncoat.studies.workers.cluster import driver


def sweep(
    study: PathLike | Mapping[str, Any],
    *,
    seed: int = 0,
    workers: int | None = None,
    ray: str | None = None,
    out: PathLike | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Run a study, given as a TOML file or as its content, and write its tables and plots.

    `seed` is that of the shared teams and monitors. The same call again goes on from the finished cells.
    Cells that fail are listed under `failed`, and left out of the figures.
    `ray` is the address of a Ray cluster that is to do the work, with `workers` at most.
    """
    path = None if isinstance(study, Mapping) else Path(study)
    name, home = (path.stem, path.parent) if path else ("study", Path())
    with about(str(path) if path else None):
        grids = studies.grids(study if isinstance(study, Mapping) else read_toml(Path(study)))
        planned = planning.plan(grids, home, seed, title=name)
    return _run(*planned, out or RUNS / f"sweep-{name}", workers, progress, ray)


def reproduce(
    budget: str, seed: int, workers: int | None, out: PathLike, progress: bool, ray: str | None = None
) -> dict[str, Any]:
    """CAMA's experiments, as a sweep."""
    grids = studies.grids(design.study(design.BUDGETS[budget], seed))
    planned = planning.plan(grids, Path(), seed, title=f"CAMA at the {budget} budget", paper="cama")
    return _run(*planned, out, workers, progress, ray)


def _run(
    plan: SweepPlan, sources: list[planning.Source], out: PathLike, workers: int | None, progress: bool, ray: str | None
) -> dict[str, Any]:
    pool.check_workers(workers)
    folder = Folder(Path(out))
    if ray is not None:
        driver.check(ray, folder, plan)
    begun = folder.has(MANIFEST) and folder.manifest().kind == "sweep"
    with folder.locked() if begun else new_folder(out, "sweep"):
        if begun:
            _check_nothing_is_dropped(folder, plan)
        for source in sources:
            source.put_in(folder)
        folder.write_manifest(Manifest(kind="sweep", game=None, settings=plan.model_dump(mode="json")))
        return carry_out(folder, progress, workers, ray)


def _check_nothing_is_dropped(folder: Folder, plan: SweepPlan) -> None:
    """A study may grow in its folder, but may not push another's results out of the tables."""
    kept = {cell.name for cell in plan.cells()}
    for cell in folder.plan(SweepPlan).cells():
        if cell.name not in kept and cell.finished(folder):
            raise TurncoatError(
                f"{folder.path} holds results that this study lacks or sets otherwise, such as "
                f"{cell.row.method} on {cell.row.victim.name} with seed {cell.seed}; choose another --out"
            )


def carry_out(
    folder: Folder, show_progress: bool, workers: int | None = None, ray: str | None = None
) -> dict[str, Any]:
    """Take a sweep's folder from wherever it stands to its end, trying failed cells again."""
    with resumable(folder):
        plan = folder.plan(SweepPlan)
        for cell in plan.cells():
            if cell.row.method not in (CLEAN, *METHODS) and not cell.finished(folder):
                raise TurncoatError(f"{cell.row.method} is not built in; register it and resume from Python")
        if ray is None:
            failures = pool.fill(folder, SweepJobs(folder), workers, show_progress)
        else:
            failures = driver.fill(ray, SweepJobs(folder), workers, show_progress)
        folder.finish({"failures": failures})
        return publishing.report(folder)
