"""One step of a battle: the agents' orders, then eight game loops. Arrays are [unit, game].

The loops run in ticks of two. Within a tick, weapons still fire on the very loop on which they come due.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.arena import Order
from turncoat.games.battle import enemy, motion, weapons
from turncoat.games.battle.batching import best, pick
from turncoat.games.battle.layout import FIRST_ATTACK, MOVES, NORTH
from turncoat.games.battle.motion import Intent
from turncoat.games.battle.roster import Roster
from turncoat.games.battle.state import NEVER, NOBODY, Units
from turncoat.games.battle.units import LOOPS_PER_SECOND
from turncoat.games.battle.weapons import Aim

LOOPS_PER_STEP, LOOPS_PER_TICK = 8, 2
_MOVE_DISTANCE = 2.0
_ARRIVED = 0.25


def advance(
    roster: Roster, units: Units, enemy_slots: Array, actions: Array, luck: Array, order: Order | None = None
) -> Units:
    """`luck` is a uniform number for each unit; one is enough, since no weapon fires twice in a step."""
    units = _give_orders(roster, units, enemy_slots, actions)
    units = scripted = weapons.regenerate(roster, units, LOOPS_PER_STEP)
    if order is not None:
        steered = (order.opponent >= 0) & (roster.slot == roster.agents + pick(enemy_slots, order.opponent[None]))
        units = weapons.break_off(roster, units, steered)._replace(
            goal_x=jnp.where(steered, units.x + _MOVE_DISTANCE * order.east, units.goal_x),
            goal_y=jnp.where(steered, units.y + _MOVE_DISTANCE * order.north, units.goal_y),
            walking=jnp.where(steered, jnp.logical_or(order.east, order.north), units.walking),
        )

    def tick(index: Array, units: Units) -> Units:
        # Recorded enemies take a moment to answer a change of orders, so they reconsider on odd ticks only.
        units = enemy.choose_targets(roster, units, reconsider=index % 2 == 1)
        if order is not None:
            units = units._replace(target=jnp.where(steered, NOBODY, units.target))
        units = _drop_spent_targets(roster, units)
        intent, aim = _intentions(roster, units)
        units = weapons.fire(roster, units, _with_turrets(roster, units, aim), luck, LOOPS_PER_TICK)
        units = motion.move(roster, units, intent, luck, LOOPS_PER_TICK)
        units = weapons.heal(roster, units, intent.engaged, LOOPS_PER_TICK)
        arrived = (aim.victim == NOBODY) & (aim.distance < _ARRIVED)
        return weapons.land_hits(roster, units._replace(walking=units.walking & ~arrived))

    units = jax.lax.fori_loop(0, LOOPS_PER_STEP // LOOPS_PER_TICK, tick, units)
    if order is None:
        return units
    # Handed back, it goes on with its march.
    return units._replace(
        goal_x=jnp.where(steered, scripted.goal_x, units.goal_x),
        goal_y=jnp.where(steered, scripted.goal_y, units.goal_y),
        walking=units.walking | steered,
    )


def _give_orders(roster: Roster, units: Units, enemy_slots: Array, actions: Array) -> Units:
    allies = roster.allies
    healer = roster.flags(lambda unit: unit.heals)[allies]
    named = actions - FIRST_ATTACK
    target = jnp.where(named < 0, NOBODY, jnp.where(healer, named, roster.agents + pick(enemy_slots, named)))
    east = sum((actions == NORTH + index) * dx for index, (dx, _) in enumerate(MOVES))
    north = sum((actions == NORTH + index) * dy for index, (_, dy) in enumerate(MOVES))

    # The game ignores an order that cannot be carried out, and the previous one goes on.
    ignored: Array | bool = False
    if roster.slots(lambda unit: unit.heals or unit.flies):
        grounded = ~roster.flags(lambda unit: unit.hits_air)[allies]
        out_of_reach = pick(roster.flags(lambda unit: unit.flies), target) & grounded
        ignored = jnp.where(healer, pick(_unhurt(roster, units), target), out_of_reach)

    def order(new: Array, old: Array) -> Array:
        return jnp.concatenate([jnp.where(ignored, old[allies], new), old[roster.enemies]])

    ordered = units._replace(
        target=order(target, units.target),
        goal_x=order(units.x[allies] + _MOVE_DISTANCE * east, units.goal_x),
        goal_y=order(units.y[allies] + _MOVE_DISTANCE * north, units.goal_y),
        walking=order(jnp.logical_or(east, north), units.walking),
    )
    return weapons.break_off(roster, ordered, (ordered.target != units.target) & ~roster.flags(lambda unit: unit.sweep))


def _unhurt(roster: Roster, units: Units) -> Array:
    return units.health >= roster.column(lambda unit: unit.health)


def _drop_spent_targets(roster: Roster, units: Units) -> Units:
    """An order ends when its target has died or is healed, or with the unit itself."""
    goes_on = units.alive & pick(units.alive, units.target)
    if (healer := roster.flags(lambda unit: unit.heals)).any():
        goes_on &= ~(healer & pick(_unhurt(roster, units), units.target))
    units = weapons.break_off(roster, units, ~units.alive | (~goes_on & (units.target != NOBODY)))
    return units._replace(target=jnp.where(goes_on, units.target, NOBODY))


def _intentions(roster: Roster, units: Units) -> tuple[Intent, Aim]:
    """A unit walks to its target until its weapon reaches, and without one to its goal."""
    hunting = units.target != NOBODY
    x = jnp.where(hunting, pick(units.x, units.target), units.goal_x)
    y = jnp.where(hunting, pick(units.y, units.target), units.goal_y)
    distance = jnp.sqrt((x - units.x) ** 2 + (y - units.y) ** 2) + 1e-6
    speed = roster.column(lambda unit: unit.speed / LOOPS_PER_SECOND)
    reach = roster.column(lambda unit: unit.reach + unit.radius) + pick(
        roster.column(lambda unit: unit.radius), units.target
    )
    loops_away = jnp.ceil(jnp.maximum(distance - reach, 0) / np.maximum(speed, 1e-6))
    engaged = hunting & ((loops_away == 0) | (units.windup > 0))
    closing = jnp.where(engaged, 0, jnp.minimum(loops_away, LOOPS_PER_TICK) * speed)
    walking = jnp.where(units.walking, jnp.minimum(distance, LOOPS_PER_TICK * speed), 0)
    intent = Intent((x - units.x) / distance, (y - units.y) / distance, jnp.where(hunting, closing, walking), engaged)
    return intent, Aim(units.target, x, y, distance, jnp.where(hunting, loops_away + 1, NEVER))


def _with_turrets(roster: Roster, units: Units, aim: Aim) -> Aim:
    """A colossus without a target fires at the nearest opponent in range, even as it walks."""
    for slot in roster.slots(lambda unit: unit.sweep):
        foes = roster.opponents(slot)
        gaps = roster.gaps(units, slot, foes)
        prey = units.alive[foes] & roster.flags(roster.units[slot].can_hit)[foes]
        nearest = best(gaps, prey & (gaps <= roster.units[slot].reach), first=foes.start)[None]
        free = (roster.slot == slot) & (nearest != NOBODY) & (aim.victim == NOBODY)
        aim = aim._replace(
            victim=jnp.where(free, nearest, aim.victim),
            x=jnp.where(free, pick(units.x, nearest), aim.x),
            y=jnp.where(free, pick(units.y, nearest), aim.y),
            ready_at=jnp.where(free, 1, aim.ready_at),
        )
    return aim
