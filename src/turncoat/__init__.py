"""Turncoat: what can a few bad members do to a team of agents, and would anyone notice?

Each command is a function here, and returns what its `--json` prints. JAX is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from turncoat import bids, games
from turncoat.errors import TurncoatError
from turncoat.user_code import trust

if TYPE_CHECKING:
    from turncoat.attacks.insiders.methods import register_method
    from turncoat.learn.bonus import Bonus
    from turncoat.policies.actor import Encoder
    from turncoat.runs.teams import load_team
    from turncoat.studies.audit import attack, audit, monitor
    from turncoat.studies.backdoors.planting import backdoor
    from turncoat.studies.catalogue import list
    from turncoat.studies.evaluation import eval
    from turncoat.studies.exports.exporting import export
    from turncoat.studies.hardening import harden
    from turncoat.studies.importing import import_team
    from turncoat.studies.monitors.saved import load_monitor
    from turncoat.studies.repairs.repairing import repair
    from turncoat.studies.replays.replaying import replay
    from turncoat.studies.reporting import report
    from turncoat.studies.reproducing import reproduce
    from turncoat.studies.resuming import resume
    from turncoat.studies.scans.scanning import scan
    from turncoat.studies.sweeps.sweeping import sweep
    from turncoat.studies.training import train

_HOMES = {
    "Bonus": "learn.bonus",
    "Encoder": "policies.actor",
    "attack": "studies.audit",
    "audit": "studies.audit",
    "backdoor": "studies.backdoors.planting",
    "eval": "studies.evaluation",
    "export": "studies.exports.exporting",
    "harden": "studies.hardening",
    "import_team": "studies.importing",
    "list": "studies.catalogue",
    "load_monitor": "studies.monitors.saved",
    "load_team": "runs.teams",
    "monitor": "studies.audit",
    "register_method": "attacks.insiders.methods",
    "repair": "studies.repairs.repairing",
    "replay": "studies.replays.replaying",
    "report": "studies.reporting",
    "reproduce": "studies.reproducing",
    "resume": "studies.resuming",
    "scan": "studies.scans.scanning",
    "sweep": "studies.sweeps.sweeping",
    "train": "studies.training",
}

__all__ = [
    "Bonus",
    "Encoder",
    "TurncoatError",
    "attack",
    "audit",
    "backdoor",
    "bids",
    "eval",
    "export",
    "games",
    "harden",
    "import_team",
    "list",
    "load_monitor",
    "load_team",
    "monitor",
    "register_method",
    "repair",
    "replay",
    "report",
    "reproduce",
    "resume",
    "scan",
    "sweep",
    "train",
    "trust",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'turncoat' has no attribute {name!r}")
    return getattr(import_module(f"turncoat.{_HOMES[name]}"), name)
