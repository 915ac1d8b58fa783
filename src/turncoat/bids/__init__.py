"""Find malicious bidders in auction and tender logs.

Each command is a function here, and returns what its `--json` prints. Polars is imported on first use, and JAX never.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from turncoat.studies.bids.auditing import audit
    from turncoat.studies.bids.reproducing import reproduce
    from turncoat.studies.bids.simulating import simulate
    from turncoat.studies.bids.watching import watch

_HOMES = {"audit": "auditing", "reproduce": "reproducing", "simulate": "simulating", "watch": "watching"}

__all__ = ["audit", "reproduce", "simulate", "watch"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'turncoat.bids' has no attribute {name!r}")
    return getattr(import_module(f"turncoat.studies.bids.{_HOMES[name]}"), name)
