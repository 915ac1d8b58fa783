"""Libraries that the base install leaves out."""

from importlib import import_module
from typing import Any

from turncoat.errors import TurncoatError


def require(module: str, extra: str, purpose: str) -> Any:
    """The module, or else an error that begins with `purpose` and names the install command."""
    try:
        return import_module(module)
    except ImportError:
        raise TurncoatError(
            f"{purpose} needs {module.partition('.')[0]}; install the extra with: pip install '.[{extra}]'"
        ) from None
