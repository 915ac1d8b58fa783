"""The teams that come with Turncoat, by name. This module does not import JAX."""

from pathlib import Path

from turncoat.games.battle.maps import MAPS

FOLDER = Path(__file__).parent / "bundled"


def trained() -> dict[str, Path]:
    return {path.name: path for path in sorted(FOLDER.glob("*")) if path.is_dir()}


def heuristics() -> dict[str, str]:
    """The map of each heuristic team."""
    return {f"{name}-heuristic": name for name in MAPS}
