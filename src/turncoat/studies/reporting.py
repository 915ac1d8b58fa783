"""`report`: a finished run's results, from its records. This module does not import JAX."""

from pathlib import Path
from typing import Any

from turncoat.errors import TurncoatError
from turncoat.runs.folder import Folder, PathLike
from turncoat.studies import hardened, summary
from turncoat.studies.backdoors import summary as backdoor
from turncoat.studies.blast import report as blast
from turncoat.studies.repairs import summary as repair
from turncoat.studies.scans import summary as scan
from turncoat.studies.sweeps import publishing

_REPORTERS = {"backdoor": backdoor, "sweep": publishing, "blast": blast, "scan": scan, "repair": repair}
_REPORTERS |= {"harden": hardened} | dict.fromkeys(summary.KINDS, summary)


def report(run: PathLike) -> dict[str, Any]:
    """Write the report of a finished run again, with its tables and plots. No episode is played."""
    folder = Folder(Path(run))
    manifest = folder.manifest()
    if manifest.kind not in _REPORTERS:
        raise TurncoatError(
            f"{folder.path} is a {manifest.kind} folder; only audits, backdoors, defences and studies have reports"
        )
    if manifest.result is None:
        raise folder.unfinished()
    with folder.locked():
        return _REPORTERS[manifest.kind].report(folder)
