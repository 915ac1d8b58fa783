"""What a node must have in common with the machine that gives it work. This module does not import JAX."""

import hashlib
from pathlib import Path

import turncoat
from turncoat.runs.manifest import Manifest


def installed() -> dict[str, str]:
    """The versions that a report names, and a digest of the source, since many checkouts share one version."""
    home, digest = Path(turncoat.__file__).parent, hashlib.sha256()
    for path in sorted(home.rglob("*.py")):
        digest.update(path.read_bytes())
    return Manifest(kind="sweep", game=None).packages | {"Turncoat's source": digest.hexdigest()[:12]}
