"""Games by name. Importing this package, or listing its names, does not import JAX."""

import os
from typing import TYPE_CHECKING, Any

from turncoat import user_code
from turncoat.errors import TurncoatError, unknown
from turncoat.games.battle.maps import MAPS
from turncoat.games.outside.names import FORMS, is_outside

if TYPE_CHECKING:
    from turncoat.games.interface import Game

__all__ = ["FORMS", "PROBES", "PURSUIT", "GameLike", "is_battle", "is_outside", "make", "named", "names", "recorded"]

PURSUIT = "pursuit"
PROBES = ("probe-coordination", "probe-cutoff", "probe-discount", "probe-masking", "probe-memory", "probe-pooling")

GameLike = user_code.Code | os.PathLike[str]
"""A name, a battle's TOML file, or a function that makes an environment."""


def names() -> list[str]:
    return [*MAPS, PURSUIT, *PROBES]


def is_battle(name: str) -> bool:
    return name in MAPS or (name.lower().endswith(".toml") and not is_outside(name))


def named(game: GameLike) -> str:
    """The name of a game that the user has just given, whose code may therefore be imported."""
    if isinstance(game, os.PathLike):
        return os.fspath(game)
    if not (isinstance(game, str) or callable(game)):
        raise TurncoatError(f"a game is a name or a function that makes an environment, not a {type(game).__name__}")
    return game if isinstance(game, str) and not is_outside(game) else user_code.named(game)


def make(game: GameLike, /, **settings: Any) -> Game:
    """Battles take `reward` and `enemy_order`; Pursuit a `preset` and PettingZoo's settings.

    An outside game takes `fail_below`, `won`, `reward`, `limit`, `copies` and `processes`; its factory gets the rest.
    """
    return recorded(named(game), **settings)


def recorded(name: str, /, **settings: Any) -> Game:
    """`make`, for a name from a file: the user's own code is refused unless it is trusted already."""
    if is_outside(name):
        from turncoat.games.outside.game import Outside

        return Outside.of(name, settings)
    if is_battle(name):
        from turncoat.games.battle.game import Battle

        return Battle.with_settings(MAPS[name], settings) if name in MAPS else Battle.from_file(name, settings)
    if ":" in name:
        raise unknown("kind of game", f"{name.partition(':')[0]}:", [f"{form.partition(':')[0]}:" for form in FORMS])
    if name not in names():
        raise unknown("game", name, names())
    if name == PURSUIT:
        from turncoat.games.pursuit.game import Pursuit
        from turncoat.games.pursuit.rules import Rules

        return Pursuit(Rules.of(settings))
    if settings:
        raise TurncoatError(f"{name} has no settings, but was given {', '.join(settings)}")
    from turncoat.games.probes import BY_NAME

    return BY_NAME[name]
