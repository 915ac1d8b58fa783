"""`resume`: finish a run that was interrupted."""

from pathlib import Path
from typing import Any

from turncoat.errors import TurncoatError
from turncoat.runs.folder import Folder, PathLike
from turncoat.studies import audit, training


def resume(run: PathLike, *, progress: bool = False) -> dict[str, Any]:
    """Go on with `train`, `attack`, `monitor` or `audit`, to the result that an unbroken run would have had."""
    folder = Folder(Path(run))
    kind = folder.manifest().kind
    if kind not in ("train", *audit.KINDS):
        raise TurncoatError(f"{folder.path} has nothing to resume: it is a finished {kind} folder")
    with folder.locked():
        return (training if kind == "train" else audit).carry_out(folder, progress)
