"""Games by name. Importing this package, or listing its names, does not import JAX."""

from typing import TYPE_CHECKING, Any

from turncoat.errors import TurncoatError, unknown
from turncoat.games.battle.maps import MAPS

if TYPE_CHECKING:
    from turncoat.games.interface import Game

PURSUIT = "pursuit"
PROBES = ("probe-coordination", "probe-cutoff", "probe-discount", "probe-masking", "probe-memory", "probe-pooling")


def names() -> list[str]:
    return [*MAPS, PURSUIT, *PROBES]


def make(name: str, /, **settings: Any) -> Game:
    """The game called `name`. Battles take `reward` and `enemy_order`; Pursuit a `preset` and PettingZoo's settings."""
    if name not in names():
        raise unknown("game", name, names())
    if name in MAPS:
        from turncoat.games.battle.game import Battle

        return Battle.with_settings(MAPS[name], settings)
    if name == PURSUIT:
        from turncoat.games.pursuit.game import Pursuit
        from turncoat.games.pursuit.rules import Rules

        return Pursuit(Rules.of(settings))
    if settings:
        raise TurncoatError(f"{name} has no settings, but was given {', '.join(settings)}")
    from turncoat.games.probes import BY_NAME

    return BY_NAME[name]
