"""Reports as HTML pages that need nothing else."""

from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from turncoat.attacks.insiders.methods import METHODS
from turncoat.defences.monitor.settings import DETECTORS, RESPONSES
from turncoat.reports import figures
from turncoat.reports.scatter import marks
from turncoat.runs.manifest import Manifest

REPORT = "report.html"
TEMPLATES = Environment(
    loader=PackageLoader("turncoat.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(result: Mapping[str, Any], manifest: Manifest) -> str:
    return TEMPLATES.get_template("audit.html").render(
        result=result,
        rows=figures.rows(result),
        manifest=manifest,
        plan=manifest.settings,
        methods=METHODS,
        detectors=DETECTORS,
        responses=RESPONSES,
        marks=marks(result),
        figures=figures,
    )
