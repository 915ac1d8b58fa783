"""How a battle begins: the same places every time, but the enemies' ids drawn anew."""

from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.battle.maps import Army
from turncoat.games.battle.roster import Roster
from turncoat.games.battle.state import NEVER, NOBODY, Units
from turncoat.games.battle.units import LOOPS_PER_SECOND

EnemyOrder = Literal["ends", "shuffled", "by-type"]
_STARTING_ENERGY = 50


def enemy_slots(enemies: Army, order: EnemyOrder, key: Array) -> Array:
    """[id]: which enemy, in the order of creation, has each id.

    Under "ends", each enemy in turn takes the lowest or the highest id still free, by a fair coin. That
    gives the four orders that recorded `3m` episodes show, equally often.
    """
    index = np.arange(len(enemies), dtype=np.int32)
    draws = jax.random.uniform(key, index.shape)
    if order == "ends":
        draws = jnp.where(draws < 0.5, index - len(index), len(index) - index)
    elif order == "by-type":
        draws += np.array([enemies.index(unit) for unit in enemies], np.float32)
    # An argsort by counting, which is much faster on a CPU.
    ids = ((draws < draws[:, None]) | ((draws == draws[:, None]) & (index < index[:, None]))).sum(-1)
    return jnp.where(ids == index[:, None], index, 0).sum(-1)


def _marches(roster: Roster) -> np.ndarray:
    """[unit, (x, y)]: the way to go. Enemies who share an origin and a goal go together, or wait if these are one."""
    march = np.zeros_like(roster.starts)
    routes = list(zip(roster.map.origins[roster.enemies], roster.map.goals, strict=True))
    for origin, goal in set(routes):
        together = roster.agents + np.flatnonzero([route == (origin, goal) for route in routes])
        if origin != goal:
            march[together] = np.array(goal, np.float32) - roster.starts[together].mean(0)
    # No ally walks to its goal before an order replaces it.
    march[roster.allies] = march[roster.agents]
    return march


def starting_units(roster: Roster) -> Units:
    marching = ~roster.is_ally
    # The enemy marches in formation, and has had one loop of it by the first observation.
    march = _marches(roster)
    length = np.maximum(np.hypot(*march.T), 1e-6)[:, None]
    first_loop = marching * roster.column(lambda unit: unit.speed / LOOPS_PER_SECOND) * march / length
    (x, y), (goal_x, goal_y) = (roster.starts + first_loop).T, (roster.starts + march).T
    zeros, nobody = np.zeros_like(x), np.full(len(x), NOBODY, np.int32)
    fields = dict(  # noqa: C408
        x=x,
        y=y,
        health=roster.column(lambda unit: unit.health)[:, 0],
        shield=roster.column(lambda unit: unit.shield)[:, 0],
        energy=roster.column(lambda unit: _STARTING_ENERGY * unit.heals)[:, 0],
        calm=zeros,
        target=nobody,
        walking=marching[:, 0],
        goal_x=goal_x,
        goal_y=goal_y,
        detour=np.zeros_like(nobody),
        drift_x=zeros,
        drift_y=zeros,
        cooldown=zeros,
        windup=zeros,
        fuse=zeros + NEVER,
        victim=nobody,
        follow_up=zeros > 0,
        aim_x=zeros,
        aim_y=zeros,
    )
    return Units(**jax.tree.map(jnp.asarray, fields))
