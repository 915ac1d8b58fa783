"""Pursuit's settings, under PettingZoo's names, and the grid that they give. This module does not import JAX."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from turncoat.checked import Frozen, changed
from turncoat.errors import look_up

MOVES = np.array([(-1, 0), (1, 0), (0, 1), (0, -1), (0, 0)], np.int32)
"""[action, (x, y)]"""
STAY = 4
PRESETS: dict[str, dict[str, Any]] = {"pettingzoo": {}, "paper": {"n_evaders": 10, "urgency_reward": -0.01}}
_MOST_CELLS_SEEN = 2**16

Side = Annotated[int, Field(ge=0, le=256)]


class Rules(Frozen):
    x_size: int = Field(default=16, ge=2, le=256)
    y_size: int = Field(default=16, ge=2, le=256)
    n_pursuers: int = Field(default=8, ge=1, le=512)
    n_evaders: int = Field(default=30, ge=1, le=4096)
    obs_range: int = Field(default=7, ge=1, le=63)
    max_cycles: int = Field(default=500, ge=1, le=100_000)
    shared_reward: bool = True
    surround: bool = True
    n_catch: int = Field(default=2, ge=1)
    freeze_evaders: bool = False
    tag_reward: float = 0.01
    catch_reward: float = 5.0
    urgency_reward: float = -0.1
    constraint_window: float = Field(default=1.0, gt=0, le=1)
    center_box_size: tuple[Side, Side] | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Rules:
        own = dict(settings)
        return changed(cls(), look_up("preset", str(own.pop("preset", "pettingzoo")), PRESETS) | own)

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        width, height = self.center_box_size or (0, 0)
        if width > self.x_size or height > self.y_size or self.obstacle().all():
            raise ValueError("center_box_size must fit the grid and leave a cell free")
        if self.n_pursuers * self.obs_range**2 > _MOST_CELLS_SEEN:
            raise ValueError(f"n_pursuers times the square of obs_range may be {_MOST_CELLS_SEEN:,} at most")
        return self

    def obstacle(self) -> np.ndarray:
        """[y, x]"""
        y, x = np.indices((self.y_size, self.x_size))
        if self.center_box_size is None:
            across, up = x / self.x_size, y / self.y_size
            return (across > 0.3) & (across < 0.7) & (up > 0.2) & (up < 0.8)
        width, height = self.center_box_size
        west, south = (self.x_size - width) // 2, (self.y_size - height) // 2
        return (west <= x) & (x < west + width) & (south <= y) & (y < south + height)

    def destinations(self) -> np.ndarray:
        """[cell, action]: where each move leads. A cell is y * x_size + x."""
        there, inside = self.neighbours()
        return np.where(inside & ~self.obstacle().ravel()[there], there, there[:, [STAY]])

    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """[cell, action]: the next cell, held to the grid, and whether it lay on the grid."""
        y, x = (axis.reshape(-1, 1) for axis in np.indices((self.y_size, self.x_size), np.int32))
        to_x, to_y = x + MOVES[:, 0], y + MOVES[:, 1]
        held_x, held_y = to_x.clip(0, self.x_size - 1), to_y.clip(0, self.y_size - 1)
        return held_y * self.x_size + held_x, (held_x == to_x) & (held_y == to_y)

    def ways_out(self) -> np.ndarray:
        """[cell, 4]: the neighbours that must each hold a pursuer to surround it, or -1."""
        there, inside = self.neighbours()
        walls = self.obstacle()
        # PettingZoo overlooks an obstacle in row 0 or column 0.
        walls[0], walls[:, 0] = False, False
        return np.where(inside & ~walls.ravel()[there], there, -1)[:, :STAY]
