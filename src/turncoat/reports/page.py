"""An audit's page."""

from collections.abc import Mapping
from typing import Any

from turncoat.attacks.insiders.methods import METHODS
from turncoat.defences.monitor.settings import DETECTORS, RESPONSES
from turncoat.reports import figures
from turncoat.reports.replays.film import Replay
from turncoat.reports.replays.player import player
from turncoat.reports.scatter import marks
from turncoat.reports.templating import fill
from turncoat.runs.manifest import Manifest


def render(result: Mapping[str, Any], manifest: Manifest, replay: Replay | None) -> str:
    return fill(
        "audit.html",
        result=result,
        rows=figures.rows(result),
        manifest=manifest,
        plan=manifest.settings,
        methods=METHODS,
        detectors=DETECTORS,
        responses=RESPONSES,
        marks=marks(result),
        figures=figures,
        player=replay and player(replay),
    )
