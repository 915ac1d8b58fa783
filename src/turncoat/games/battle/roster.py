"""A map's units as constant arrays, one slot each: the agents in id order, then the enemies."""

from collections.abc import Callable
from functools import cache

import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.battle.formation import formation
from turncoat.games.battle.maps import Map, Point
from turncoat.games.battle.state import Units
from turncoat.games.battle.units import Unit


class Roster:
    """Columns are [unit, 1] and tables [other, unit, 1], to broadcast against [unit, game] arrays."""

    def __init__(self, battle: Map) -> None:
        units, starts = battle.allies + battle.enemies, formation(battle)

        def agent_order(index: int) -> tuple[int, Point]:
            return battle.type_rank(units[index]), starts[index]

        self.map, self.agents = battle, len(battle.allies)
        created = [*sorted(range(self.agents), key=agent_order), *range(self.agents, len(units))]
        self.created = np.array(created)[:, None]
        """Each slot's place in the order in which the game creates the units."""
        self.units = tuple(units[index] for index in created)
        self.starts = np.array(starts, np.float32)[created]
        self.allies, self.enemies = slice(0, self.agents), slice(self.agents, len(units))
        self.slot = np.arange(len(units), dtype=np.int32)[:, None]
        self.is_ally = self.slot < self.agents
        self.opposed = self.is_ally[:, None] != self.is_ally

    def column(self, value: Callable[[Unit], float]) -> np.ndarray:
        return np.array([value(unit) for unit in self.units], np.float32)[:, None]

    def flags(self, holds: Callable[[Unit], object]) -> np.ndarray:
        return np.array([bool(holds(unit)) for unit in self.units])[:, None]

    def table(self, value: Callable[[Unit, Unit], float]) -> np.ndarray:
        return np.array([[value(a, b) for b in self.units] for a in self.units], np.float32)[..., None]

    def slots(self, holds: Callable[[Unit], object]) -> list[int]:
        return [slot for slot, unit in enumerate(self.units) if holds(unit)]

    def opponents(self, slot: int) -> slice:
        return self.enemies if slot < self.agents else self.allies

    def gaps(self, units: Units, slot: int, others: slice) -> Array:
        """[other, game]: the distances from one unit, edge to edge."""
        distance = jnp.sqrt((units.x[others] - units.x[slot]) ** 2 + (units.y[others] - units.y[slot]) ** 2)
        return distance - self.column(lambda unit: unit.radius + self.units[slot].radius)[others]


@cache
def roster(battle: Map) -> Roster:
    return Roster(battle)
