"""`list`: the names that commands take. This module does not import JAX."""

from typing import Any

from turncoat import games
from turncoat.attacks.backdoor import trigger
from turncoat.attacks.insiders.methods import METHODS
from turncoat.defences.monitor.settings import DETECTORS
from turncoat.games.battle.maps import MAPS, Army
from turncoat.runs import bundle
from turncoat.studies.plans import ALGORITHMS, PRESETS


def list() -> dict[str, Any]:
    """The games, bundled teams, attack methods, detectors, algorithms, triggers and presets."""
    battles = {name: f"{_roll(battle.allies)} against {_roll(battle.enemies)}" for name, battle in MAPS.items()}
    battles[games.PURSUIT] = "8 pursuers surround evaders on a grid"
    return {
        "games": {name: battles.get(name, "a tiny game with a known answer") for name in games.names()},
        "adapters": {"FILE.toml": "a battle of your own"} | games.FORMS,
        "teams": [*bundle.trained(), *bundle.heuristics()],
        "methods": {name: method.summary for name, method in METHODS.items()},
        "detectors": dict(DETECTORS),
        "algorithms": dict(ALGORITHMS),
        "triggers": {name: ", ".join(trigger.load(name).moves) for name in trigger.BUILT_IN},
        "presets": dict(PRESETS),
    }


def _roll(army: Army) -> str:
    return ", ".join(f"{army.count(unit)} {unit.name}{'s' * (army.count(unit) > 1)}" for unit in dict.fromkeys(army))
