"""The audit as one HTML page that needs nothing else."""

from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from turncoat.attacks.insiders.methods import METHODS
from turncoat.reports import figures
from turncoat.runs.manifest import Manifest


def render(result: Mapping[str, Any], manifest: Manifest) -> str:
    templates = Environment(
        loader=PackageLoader("turncoat.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("audit.html").render(
        result=result,
        rows=figures.rows(result),
        manifest=manifest,
        plan=manifest.settings,
        methods=METHODS,
        figures=figures,
    )
