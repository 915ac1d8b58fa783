"""Attacks from wind-up to hit, healing, and regeneration."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.battle.batching import total
from turncoat.games.battle.roster import Roster
from turncoat.games.battle.state import NEVER, NOBODY, Units
from turncoat.games.battle.units import LOOPS_PER_SECOND, Unit

_LEAST_HIT = 0.5
_BEAM_RADIUS = 0.15
_HEALING, _ENERGY_PER_POINT = 9.0, 0.33
_ENERGY_GAIN, _MOST_ENERGY = 0.5625, 200.0
_SHIELD_GAIN, _SHIELD_DELAY = 2.0, 10.0


class Aim(NamedTuple):
    """What each weapon points at in this tick."""

    victim: Array
    x: Array
    y: Array
    distance: Array
    ready_at: Array
    """The first loop of the tick, counted from 1, on which the victim is in range; NEVER without one."""


def break_off(roster: Roster, units: Units, abandoned: Array) -> Units:
    """Cancel the wind-ups, at no cost in cooldown, and the second melee blows of `abandoned` attacks."""
    winding = abandoned & (units.windup > 0)
    melee = roster.flags(lambda unit: unit.melee)
    return units._replace(
        cooldown=jnp.where(winding, 0, units.cooldown),
        windup=jnp.where(winding, 0, units.windup),
        fuse=jnp.where(winding | (abandoned & melee), NEVER, units.fuse),
    )


def fire(roster: Roster, units: Units, aim: Aim, luck: Array, loops: int) -> Units:
    """Start the attacks that fall due within `loops`, and run every timer down by as much."""
    # A weapon that is kept on its target carries the fraction of a loop over to its next shot.
    kept = (units.cooldown > 0) & (aim.ready_at <= 1)
    start = jnp.where(kept, units.cooldown, jnp.maximum(units.cooldown, aim.ready_at))
    fires = (start <= loops) & units.alive & roster.flags(lambda unit: unit.damage)
    released = jnp.ceil(start) + roster.column(lambda unit: math.ceil(unit.windup * LOOPS_PER_SECOND))
    flight = roster.column(lambda unit: unit.delay) + aim.distance * roster.column(lambda unit: 1 / unit.missile_speed)
    # The game adds between -1 and 2 loops to each cooldown.
    period = roster.column(lambda unit: unit.period * LOOPS_PER_SECOND - 1) + 3 * luck
    units = units._replace(
        cooldown=jnp.maximum(jnp.where(fires, start + period, units.cooldown) - loops, 0),
        windup=jnp.maximum(jnp.where(fires, released, units.windup) - loops, 0),
        fuse=jnp.where(fires, released + flight * LOOPS_PER_SECOND, units.fuse) - loops,
        victim=jnp.where(fires, aim.victim, units.victim),
        aim_x=jnp.where(fires, aim.x, units.aim_x),
        aim_y=jnp.where(fires, aim.y, units.aim_y),
    )
    twice = roster.flags(lambda unit: unit.second_blow)
    return units._replace(follow_up=jnp.where(fires, twice, units.follow_up)) if twice.any() else units


def land_hits(roster: Roster, units: Units) -> Units:
    due = units.fuse <= 0
    sides = ((roster.enemies, roster.allies), (roster.allies, roster.enemies))
    damage = roster.table(_damage) * roster.opposed
    # Each hit adds a mark larger than a whole volley, so that one sum gives both the damage and the number of hits.
    mark = float(max(4096, 1 << math.ceil(damage.sum(0).max()).bit_length()))
    summed = jnp.concatenate([_hits_on(roster, units, due, damage + mark * (damage > 0), *side) for side in sides])
    hits = jnp.floor(summed / mark)
    dealt = summed - hits * mark

    through = jnp.maximum(dealt - units.shield, 0)
    if (armour := roster.column(lambda unit: unit.armour)).any():
        # Armour comes off each hit that gets past the shield; hits that land together count as equal.
        each = jnp.maximum(dealt, 1) / jnp.maximum(hits, 1)
        whole = jnp.floor(through / each + 1e-4)
        rest = through - whole * each
        last = jnp.where(rest > 1e-2, jnp.maximum(rest - armour, _LEAST_HIT), 0)
        through = whole * jnp.maximum(each - armour, _LEAST_HIT) + last
    # Rounding must not leave a unit standing on a sliver of health.
    health = jnp.where(units.health - through > 1e-3, units.health - through, 0)
    second = units.fuse + roster.column(lambda unit: unit.second_blow * LOOPS_PER_SECOND)
    units = units._replace(
        health=health,
        fuse=jnp.where(due, jnp.where(units.follow_up, second, NEVER), units.fuse),
        follow_up=units.follow_up & ~due,
    )
    if not roster.slots(lambda unit: unit.shield):
        return units
    shield = jnp.where(health > 0, jnp.maximum(units.shield - dealt, 0), 0)
    return units._replace(shield=shield, calm=jnp.where(hits > 0, 0, units.calm))


def _hits_on(roster: Roster, units: Units, due: Array, worth: np.ndarray, attackers: slice, victims: slice) -> Array:
    struck = jnp.where(due, units.victim, NOBODY)[attackers, None] == roster.slot[victims]
    for slot in roster.slots(lambda unit: unit.sweep):
        if roster.opponents(slot) == victims:
            burnt = due[slot] & _under_beam(roster, units, slot)
            struck = jnp.where(roster.slot[attackers, None] == slot, burnt, struck)
    return total(jnp.where(struck, worth[attackers, victims], 0))


def _damage(attacker: Unit, victim: Unit) -> float:
    if not attacker.can_hit(victim):
        return 0
    return attacker.damage + (attacker.bonus_armoured if victim.armoured else attacker.bonus_light)


def _under_beam(roster: Roster, units: Units, slot: int) -> Array:
    """[opponent, game]: who touches the line that runs through the aim, square to the line of fire."""
    foes = roster.opponents(slot)
    east, north = units.aim_x[slot] - units.x[slot], units.aim_y[slot] - units.y[slot]
    length = jnp.sqrt(east**2 + north**2) + 1e-6
    dx, dy = units.x[foes] - units.aim_x[slot], units.y[foes] - units.aim_y[slot]
    depth = (dx * east + dy * north) / length
    beyond = jnp.maximum(jnp.abs(dy * east - dx * north) / length - roster.units[slot].sweep, 0)
    return depth**2 + beyond**2 <= roster.column(lambda unit: unit.radius + _BEAM_RADIUS)[foes] ** 2


def heal(roster: Roster, units: Units, engaged: Array, loops: int) -> Units:
    full = roster.column(lambda unit: unit.health)
    for slot in roster.slots(lambda unit: unit.heals):
        treated = (units.target[slot] == roster.slot) & engaged[slot]
        most = jnp.minimum(_HEALING * loops / LOOPS_PER_SECOND, units.energy[slot] / _ENERGY_PER_POINT)
        health = jnp.where(treated, jnp.minimum(units.health + most, full), units.health)
        spent = (roster.slot == slot) * _ENERGY_PER_POINT * total(health - units.health)
        units = units._replace(health=health, energy=jnp.maximum(units.energy - spent, 0))
    return units


def regenerate(roster: Roster, units: Units, loops: int) -> Units:
    seconds = loops / LOOPS_PER_SECOND
    calm = units.calm + loops
    recharged = _SHIELD_GAIN * jnp.clip(calm / LOOPS_PER_SECOND - _SHIELD_DELAY, 0, seconds)
    regrown = roster.column(lambda unit: unit.regrowth * seconds)
    return units._replace(
        calm=calm,
        shield=jnp.minimum(units.shield + recharged * units.alive, roster.column(lambda unit: unit.shield)),
        health=jnp.minimum(units.health + regrown * units.alive, roster.column(lambda unit: unit.health)),
        energy=jnp.minimum(
            units.energy + _ENERGY_GAIN * seconds, roster.column(lambda unit: _MOST_ENERGY * unit.heals)
        ),
    )
