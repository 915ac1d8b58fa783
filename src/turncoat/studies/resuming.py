"""`resume`: finish a run that was interrupted."""

from pathlib import Path
from typing import Any

from turncoat.errors import TurncoatError
from turncoat.runs.folder import Folder, PathLike
from turncoat.studies import audit, hardening, training
from turncoat.studies.backdoors import planting
from turncoat.studies.blast import reproducing
from turncoat.studies.repairs import repairing
from turncoat.studies.scans import scanning
from turncoat.studies.sweeps import sweeping

_FINISHERS = {"train": training, "backdoor": planting, "sweep": sweeping, "blast": reproducing}
_FINISHERS |= {"scan": scanning, "repair": repairing, "harden": hardening} | dict.fromkeys(audit.KINDS, audit)


def resume(run: PathLike, *, ray: str | None = None, progress: bool = False) -> dict[str, Any]:
    """Go on with a run that was interrupted, to the result that an unbroken run would have had."""
    folder = Folder(Path(run))
    kind = folder.manifest().kind
    if kind not in _FINISHERS:
        raise TurncoatError(f"{folder.path} has nothing to resume: it is a finished {kind} folder")
    if ray is not None and kind != "sweep":
        raise TurncoatError(f"--ray runs sweeps, and {folder.path} is the folder of `turncoat {kind}`")
    with folder.locked():
        return _FINISHERS[kind].carry_out(folder, progress, **{} if ray is None else {"ray": ray})
