"""A map's units as constant arrays, one slot each: the agents in id order, then the enemies."""

import math
from collections.abc import Callable
from functools import cache

import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.battle.maps import ALLIED_CAMP, ENEMY_CAMP, Army, Map, Point
from turncoat.games.battle.state import Units
from turncoat.games.battle.units import Unit

LOOPS_PER_SECOND = 16
SLACK = 1 / 16
"""How deeply two units, or a unit and a cliff, may overlap."""


class Roster:
    """Columns are [unit, 1] and tables [other, unit, 1], to broadcast against [unit, game] arrays."""

    def __init__(self, battle: Map) -> None:
        ally_starts = battle.ally_starts or formation(battle.allies, ALLIED_CAMP)
        enemy_starts = battle.enemy_starts or formation(battle.enemies, ENEMY_CAMP)
        units, starts = battle.allies + battle.enemies, ally_starts + enemy_starts

        def agent_order(index: int) -> tuple[int, Point]:
            return battle.ally_bits.index(units[index].name) if battle.ally_bits else 0, starts[index]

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


def formation(army: Army, camp: Point) -> tuple[Point, ...]:
    """Where the game puts units created at one point: each on the nearest free node of its own lattice."""
    span = range(-2 * len(army), 2 * len(army) + 1)
    nodes = sorted(
        ((i, j) for i in span for j in span),
        # Nearest first, then anticlockwise from south.
        key=lambda node: (node[0] ** 2 + node[1] ** 2, math.atan2(node[0], -node[1]) % math.tau),
    )
    placed: list[tuple[Unit, Point]] = []

    def is_free(unit: Unit, point: Point) -> bool:
        return all(
            math.dist(point, there) >= unit.radius + other.radius - SLACK - 1e-6
            for other, there in placed
            if other.flies == unit.flies
        )

    for unit in army:
        spacing = unit.radius - SLACK / 2
        points = ((camp[0] + i * spacing, camp[1] + j * spacing) for i, j in nodes)
        placed.append((unit, next(point for point in points if is_free(unit, point))))
    return tuple(point for _, point in placed)
