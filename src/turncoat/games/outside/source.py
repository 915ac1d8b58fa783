"""What the games of all other libraries are reduced to. This module does not import JAX."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from turncoat.errors import TurncoatError
from turncoat.games.outside.rules import LONGEST, Rules

_USUAL_LIMIT = 1000
_MOST_FEATURES, MOST_ACTIONS, _MOST_AGENTS = 2**17, 4096, 256
LARGEST_STATE = 2**15
"""A larger global state is a picture, and the critic reads the observations in its place."""


class Sizes(NamedTuple):
    """Those of the largest agent. Smaller observations end in zeros, and missing actions are never legal."""

    agents: int
    actions: int
    obs_size: int
    state_size: int
    """0 for a game with no global state."""
    limit: int

    def check(self) -> None:
        counts = {"agents": self.agents, "actions": self.actions, "observed numbers": self.agents * self.obs_size}
        for (what, count), most in zip(counts.items(), (_MOST_AGENTS, MOST_ACTIONS, _MOST_FEATURES), strict=True):
            if not 1 <= count <= most:
                raise TurncoatError(f"it has {count:,} {what}, and a game may have from 1 to {most:,}")


class Sight(NamedTuple):
    obs: Any
    legal: Any
    alive: Any
    state: Any


class News(NamedTuple):
    reward: Any
    terminated: Any
    truncated: Any
    won: Any


class Source(Protocol):
    sizes: Sizes
    copies: int | None
    tells_wins: bool

    def reset(self, key: Any) -> tuple[Any, Sight]: ...

    def step(self, state: Any, sight: Sight, clock: Any, actions: Any, key: Any) -> tuple[Any, Sight, News]:
        """`sight` goes with `state`, and `clock` counts the steps before this one."""


def time_limit(rules: Rules, stated: Sequence[Any]) -> int:
    """The user's, or else the first that the game states."""
    return int(min(next(limit for limit in (rules.limit, *stated, _USUAL_LIMIT) if limit), LONGEST))


def not_discrete(space: Any) -> TurncoatError:
    kind = type(space).__name__
    return TurncoatError(f"its actions are {'continuous' if kind == 'Box' else f'a {kind}'}, and must be discrete")
