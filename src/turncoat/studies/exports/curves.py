"""The metrics of a training, which may still be under way. This module does not import JAX."""

import json
from typing import Any

from turncoat.runs.folder import METRICS, Folder


def read_updates(folder: Folder) -> list[dict[str, Any]]:
    with folder.reading(METRICS) as path:
        # What follows the last line end is still being written.
        updates = [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]
        for update in updates:
            if not isinstance(update, dict) or not all(isinstance(own, int | float | None) for own in update.values()):
                raise ValueError("each line should hold named numbers")
            if not isinstance(steps := update.get("steps"), int) or not 0 <= steps < 2**63:
                raise ValueError("each line should count its steps")
        return updates
