"""SMAC's scripted team, for any battle."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from turncoat.games.battle import layout
from turncoat.games.battle.layout import EAST, FIRST_ATTACK, NORTH, SOUTH, STOP, WEST
from turncoat.games.battle.maps import Map
from turncoat.games.battle.roster import roster
from turncoat.games.interface import View
from turncoat.policies.interface import IMPOSSIBLE, Memory, Policy

_NO_TARGET = -1


class Heuristic(Policy):
    """Each agent picks the nearest enemy that it can hit, anywhere on the map, and attacks it until it dies.

    A medivac treats the nearest hurt ally in the same way. While the order is not yet available, the agent
    walks towards its target along the longer axis, as under SMAC's `heuristic_rest`.
    """

    map: Map = eqx.field(static=True)

    def start(self) -> Memory:
        return np.full(len(self.map.allies), _NO_TARGET, np.int32)

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        army, blocks = roster(self.map), layout.state_layout(self.map)
        allies, enemies = blocks["allies"], blocks["enemies"]
        healer = army.flags(lambda unit: unit.heals)[army.allies]
        targets = layout.action_count(self.map) - FIRST_ATTACK

        def either(of_allies: ArrayLike, of_enemies: ArrayLike) -> Array:
            """[agent, target]: the enemies' values, but the allies' for a medivac."""
            patients, foes = (jnp.pad(side, (0, targets))[:targets] for side in (of_allies, of_enemies))
            return jnp.where(healer, patients, foes)

        def of_targets(field: str) -> Array:
            return either(view.state[allies[field]], view.state[enemies[field]])

        health = of_targets("health")
        wanted = health > 0
        if army.slots(lambda unit: unit.heals or unit.flies):
            treatable = army.flags(lambda unit: unit.treatable)[army.allies, 0]
            hits_air = army.flags(lambda unit: unit.hits_air)[army.allies]
            plain = either(treatable, ~self._flying(view))
            wanted &= jnp.where(healer, plain & (health < 1), plain | hits_air)
        dx, dy = (of_targets(axis) - view.state[allies[axis], None] for axis in "xy")
        kept = memory[:, None] == np.arange(targets)
        nearest = jnp.where(wanted, jnp.where(kept, -1, dx**2 + dy**2), jnp.inf).argmin(-1)
        target = jnp.where(wanted.any(-1), nearest, _NO_TARGET)

        agents = np.arange(army.agents)
        dx, dy = dx[agents, target], dy[agents, target]
        approach = jnp.where(jnp.abs(dx) > jnp.abs(dy), jnp.where(dx > 0, EAST, WEST), jnp.where(dy > 0, NORTH, SOUTH))
        # Each choice is far likelier than the next, so the first legal one is always drawn.
        choices = jnp.where(target == _NO_TARGET, STOP, jnp.stack([FIRST_ATTACK + target, approach]))
        action = np.arange(view.legal.shape[-1])
        ranked = [action == choices[0, :, None], action == choices[1, :, None], action == STOP]
        return target, jnp.select(ranked, [0.0, -1e3, -2e3], IMPOSSIBLE)

    def _flying(self, view: View) -> Array:
        """[enemy]. An army without type bits has one type."""
        enemies = layout.state_layout(self.map)["enemies"]
        flying = jnp.zeros(enemies.rows, bool)
        for name in sorted({unit.name for unit in self.map.enemies if unit.flies}):
            flying |= view.state[enemies[name]] > 0 if self.map.enemy_bits else True
        return flying
