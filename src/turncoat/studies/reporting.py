"""`report`: a finished run's results, from its records. This module does not import JAX."""

from pathlib import Path
from typing import Any

from turncoat.errors import TurncoatError
from turncoat.runs.folder import Folder, PathLike
from turncoat.studies import summary
from turncoat.studies.sweeps import publishing


def report(run: PathLike) -> dict[str, Any]:
    """Write the report of a finished audit or sweep again, with a sweep's tables and plots. No episode is played."""
    folder = Folder(Path(run))
    manifest = folder.manifest()
    if manifest.kind not in (*summary.KINDS, "sweep"):
        raise TurncoatError(f"{folder.path} is a {manifest.kind} folder; only audits and sweeps have reports")
    if manifest.result is None:
        raise TurncoatError(f"{folder.path} is unfinished; finish it with `turncoat resume {folder.path}`")
    return (publishing if manifest.kind == "sweep" else summary).report(folder)
