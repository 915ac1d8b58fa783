"""Turncoat's games behind other libraries' interfaces: PettingZoo's `ParallelEnv` and SMAC's `StarCraft2Env`."""

from typing import TYPE_CHECKING, Any

from turncoat import games
from turncoat.envs.smac import MultiAgentEnv, StarCraft2Env
from turncoat.errors import TurncoatError
from turncoat.extras import require

if TYPE_CHECKING:
    from turncoat.envs.parallel import ParallelGame

__all__ = ["MultiAgentEnv", "StarCraft2Env", "parallel_env"]


def parallel_env(name: str, /, *, remove_dead: bool = False, **settings: Any) -> ParallelGame:
    """`games.make(name, **settings)` as a PettingZoo environment. The dead stay among its agents unless removed."""
    require("pettingzoo", "pettingzoo", "parallel_env")
    from turncoat.envs.parallel import ParallelGame

    if (game := games.make(name, **settings)).spec.copies:
        raise TurncoatError(f"{name} is a Python environment already; use it as it is")
    return ParallelGame(game, remove_dead)
