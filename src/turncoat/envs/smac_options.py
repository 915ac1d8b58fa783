"""The arguments of SMAC's `StarCraft2Env`, with its defaults."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from turncoat.checked import Frozen, changed
from turncoat.errors import TurncoatError

_FIXED: dict[str, tuple[Any, str]] = {
    "step_mul": (8, "a step is always 8 game loops"),
    "move_amount": (2, "a move always aims 2 ahead"),
    "difficulty": ("7", "the enemy is fitted to that level"),
    "game_version": (None, "the simulator has one version"),
    "obs_terrain_height": (False, "the terrain has no heights"),
    "heuristic_ai": (False, "the scripted team is played by `turncoat eval MAP-heuristic`"),
    "heuristic_rest": (False, "the scripted team is played by `turncoat eval MAP-heuristic`"),
    "window_size_x": (1920, "there is no window"),
    "window_size_y": (1200, "there is no window"),
    "debug": (False, "there is no debug log"),
}


class Options(Frozen):
    continuing_episode: bool = False
    obs_all_health: bool = True
    obs_own_health: bool = True
    obs_last_action: bool = False
    obs_pathing_grid: bool = False
    obs_timestep_number: bool = False
    obs_instead_of_state: bool = False
    state_last_action: bool = True
    state_timestep_number: bool = False
    reward_sparse: bool = False
    reward_only_positive: bool = True
    reward_death_value: float = 10
    reward_win: float = 200
    reward_defeat: float = 0
    reward_negative_scale: float = 0.5
    reward_scale: bool = True
    reward_scale_rate: float = Field(default=20, gt=0)
    replay_dir: str | None = ""
    replay_prefix: str | None = ""

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Options:
        for name, (only, reason) in _FIXED.items():
            # A command line turns the difficulty "7" into a number.
            if (given := arguments.get(name, only)) != only and str(given) != only:
                raise TurncoatError(f"{name} can only be {only!r}, since {reason} (got {given!r:.60})")
        return changed(cls(), {name: value for name, value in arguments.items() if name not in _FIXED})
