"""The built-in enemy's choice of targets, on its one march to the allied camp."""

import jax.numpy as jnp
from jax import Array

from turncoat.games.battle.batching import best, pick
from turncoat.games.battle.roster import Roster
from turncoat.games.battle.state import NOBODY, Units

_CLASS, _HABIT = 100.0, 30.0
"""A class of priority outweighs keeping to a target, which outweighs any distance within scan range."""
_LEASH = 21.0
_CALL_FOR_HELP = 4.0
_FIRST_SHOT = 4.0
"""Loops from finding a target, after having none, to the earliest shot."""
_ENERGY_TO_START_HEALING, _ENERGY_TO_GO_ON = 5.0, 0.4


def choose_targets(roster: Roster, units: Units, reconsider: Array) -> Units:
    """Enemies without a living target look for one. The others do so only if `reconsider` is set."""
    allies, enemies = roster.allies, roster.enemies
    held = units.target[enemies]
    target = _most_pressing(roster, units)
    for slot in roster.slots(lambda unit: unit.heals):
        if slot >= roster.agents:
            target = jnp.where(roster.slot[enemies] == slot, _patient(roster, units, slot), target)
    target = jnp.where((units.windup[enemies] > 0) | (pick(units.alive, held) & ~reconsider), held, target)
    cooldown = jnp.maximum(units.cooldown[enemies], _FIRST_SHOT * ((held == NOBODY) & (target != NOBODY)))
    return units._replace(
        target=jnp.concatenate([units.target[allies], target]),
        cooldown=jnp.concatenate([units.cooldown[allies], cooldown]),
    )


def _most_pressing(roster: Roster, units: Units) -> Array:
    """First a medivac, then whoever attacks this enemy, then whoever attacks at all. Pairs are [ally, enemy, game]."""
    allies, enemies = roster.allies, roster.enemies

    def squared_distance(x: Array, y: Array) -> Array:
        return (x[allies, None] - units.x[enemies]) ** 2 + (y[allies, None] - units.y[enemies]) ** 2

    gap = jnp.sqrt(squared_distance(units.x, units.y)) - roster.table(lambda a, b: a.radius + b.radius)[allies, enemies]
    healer = roster.flags(lambda unit: unit.heals)[allies, None]
    attacking = units.target[allies, None] != NOBODY
    on_me = units.target[allies, None] == roster.slot[enemies]
    current = units.target[enemies] == roster.slot[allies, None]

    in_scan = gap <= roster.column(lambda unit: unit.scan)[enemies]
    chased = current & (healer | on_me) & (gap < _LEASH)
    shooting = attacking & ((units.cooldown > 0) & (units.windup <= 0))[allies, None]
    at_a_friend = squared_distance(units.aim_x, units.aim_y) < _CALL_FOR_HELP**2
    provoked = shooting & (on_me | (at_a_friend & (units.target[enemies] == NOBODY)))
    can_hit = roster.table(lambda prey, hunter: hunter.can_hit(prey))[allies, enemies] > 0

    priority = jnp.where(healer, 3.0, jnp.where(on_me, 2.0, jnp.where(attacking, 1.0, 0.0)))
    cost = gap - _CLASS * priority + jnp.where(in_scan, jnp.where(current, -_HABIT, 0), _HABIT)
    return best(cost, units.alive[allies, None] & can_hit & (in_scan | chased | provoked))


def _patient(roster: Roster, units: Units, medivac: int) -> Array:
    """The hurt friend near a medivac that has the least of its health left."""
    friends = roster.enemies
    left = units.health[friends] / roster.column(lambda unit: unit.health)[friends]
    near = roster.gaps(units, medivac, friends) <= roster.units[medivac].scan
    treatable = roster.flags(lambda unit: unit.treatable)[friends] & (left > 0) & (left < 1)
    needed = jnp.where(units.target[medivac] == NOBODY, _ENERGY_TO_START_HEALING, _ENERGY_TO_GO_ON)
    return best(100 * left, near & treatable & (units.energy[medivac] >= needed), first=friends.start)
