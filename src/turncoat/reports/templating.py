"""What every page shares: one look, and users' text as text. It imports nothing of the games."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

REPORT = "report.html"


def fill(template: str, package: str = "turncoat.reports", /, **values: Any) -> str:
    """A page from a template of `package`, which extends page.html."""
    return _templates(package).get_template(template).render(values)


@cache
def _templates(package: str) -> Environment:
    loader = ChoiceLoader([PackageLoader(package), PackageLoader("turncoat.reports")])
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters["sha256"] = lambda text: b64encode(sha256(text.encode()).digest()).decode()
    return templates
