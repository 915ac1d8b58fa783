"""`reproduce`: run a paper's experiments, and judge its claims."""

from importlib import import_module
from typing import Any

from turncoat.errors import TurncoatError, look_up
from turncoat.runs.folder import RUNS, PathLike

_PAPERS = {"cama": "sweeps.sweeping", "blast": "blast.reproducing", "bids": "bids.reproducing"}


def reproduce(
    name: str,
    *,
    quick: bool = False,
    paper: bool = False,
    seed: int = 0,
    workers: int | None = None,
    ray: str | None = None,
    out: PathLike | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """The seeds count up from `seed`. For cama and blast, the same call again goes on from the finished cells."""
    home = look_up("paper", name := name.lower(), _PAPERS)
    if quick and paper:
        raise TurncoatError("choose either --quick or --paper")
    if ray is not None and name != "cama":
        raise TurncoatError(f"--ray runs sweeps, and of the papers only cama is one; run {name} without it")
    budget = "quick" if quick else "paper" if paper else "default"
    study = import_module(f"{__package__}.{home}")
    if name == "bids":
        return study.reproduce(quick, paper, seed, out, progress)
    out = out or RUNS / f"reproduce-{name}{f'-{budget}' * (quick or paper)}"
    if name == "cama":
        return study.reproduce(budget, seed, workers, out, progress, ray)
    return study.reproduce(budget, seed, workers, out, progress)
