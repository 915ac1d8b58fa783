"""Walking, steering round those who stand, and being pushed apart. Pairs are [other, unit, game]."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.battle.batching import fold, total
from turncoat.games.battle.formation import SLACK
from turncoat.games.battle.roster import Roster
from turncoat.games.battle.state import Units
from turncoat.games.battle.units import LOOPS_PER_SECOND, Unit

_FLYER_ACCELERATION = 2.3
_TURN, _MOST_TURNS = 0.3, 9
"""Radians between the headings that a unit tries, and how many it tries on each side."""
_STRAIGHT = 15
"""The bit that stands for no turn in a mask of blocked headings."""
_LOOK_AHEAD, _MELEE_LOOK_AHEAD = 0.5, 1.0
_PERSISTENCE = 4
"""Ticks for which a melee unit keeps to its side of an obstacle; else it dithers in the hollow between two."""
_SENIOR_YIELDS = 0.25
"""Of two equally firm units, the one created first gives way by this much more than half."""
_LEAST_SLIDE, _MOST_SLIDE = 0.025, 0.125
"""Two walkers who collide each veer right, by a random share of their overlap."""


class Intent(NamedTuple):
    """Where each unit wants to go in this tick."""

    east: Array
    north: Array
    """With `east`, a vector of length 1."""
    stride: Array
    engaged: Array
    """It has its target in range, and holds its ground."""

    @property
    def moving(self) -> Array:
        return (self.stride > 0) & ~self.engaged


def move(roster: Roster, units: Units, intent: Intent, luck: Array, loops: int) -> Units:
    # Each condition also walls its pairs off: XLA would otherwise work their inputs out again for every pair.
    turns = jax.lax.cond(
        intent.moving.any(), lambda: _turns(roster, units, intent), lambda: jnp.zeros_like(units.target)
    )
    if (melee := roster.flags(lambda unit: unit.melee)).any():
        detouring, faded = melee & intent.moving & (turns != 0), units.detour - jnp.sign(units.detour)
        units = units._replace(detour=jnp.where(detouring, _PERSISTENCE * jnp.sign(turns), faded))
    cos, sin = _cos_sin(turns * _TURN)
    # Turning costs speed: a right angle or more, half of it.
    stride = intent.stride * (1 + jnp.maximum(cos, 0)) / 2
    dx, dy = (
        stride * (intent.east * cos - intent.north * sin),
        stride * (intent.east * sin + intent.north * cos),
    )
    if (flies := roster.flags(lambda unit: unit.flies)).any():
        units = _accelerate(units, dx / loops, dy / loops, loops)
        dx, dy = jnp.where(flies, units.drift_x * loops, dx), jnp.where(flies, units.drift_y * loops, dy)
    x, y, alive = units.x + dx, units.y + dy, units.alive
    x, y = jax.lax.cond(alive.any(), lambda: _separate(roster, x, y, alive, intent, luck), lambda: (x, y))

    terrain = roster.map.terrain
    margin = roster.column(lambda unit: unit.radius - SLACK)
    y = jnp.clip(y, terrain.south + margin, terrain.north - margin)
    inset = margin + jnp.maximum(y - terrain.taper, 0) if terrain.taper < terrain.north else margin
    x = jnp.clip(x, terrain.west + inset, terrain.east - inset)
    mobile = units.alive & roster.flags(lambda unit: unit.speed)
    return units._replace(x=jnp.where(mobile, x, units.x), y=jnp.where(mobile, y, units.y))


def _cos_sin(angle: Array) -> tuple[Array, Array]:
    """Taylor series, good to 0.01 over the turns that are tried; a CPU computes the real ones one at a time."""
    square = angle * angle
    cos = 1 - square / 2 * (1 - square / 12 * (1 - square / 30 * (1 - square / 56)))
    return cos, angle * (1 - square / 6 * (1 - square / 20 * (1 - square / 42 * (1 - square / 72))))


def _accelerate(units: Units, wanted_x: Array, wanted_y: Array, loops: int) -> Units:
    change_x, change_y = wanted_x - units.drift_x, wanted_y - units.drift_y
    most = _FLYER_ACCELERATION / LOOPS_PER_SECOND**2 * loops
    share = jnp.minimum(1, most * jax.lax.rsqrt(change_x**2 + change_y**2 + 1e-12))
    return units._replace(drift_x=units.drift_x + share * change_x, drift_y=units.drift_y + share * change_y)


def _clearance(roster: Roster) -> np.ndarray:
    """The least distance between two centres; 0 for those that pass through each other."""

    def between(a: Unit, b: Unit) -> float:
        return a.radius + b.radius - SLACK if (a.flies or a.strides) == (b.flies or b.strides) else 0

    return roster.table(between) * (roster.slot[:, None] != roster.slot)


def _turns(roster: Roster, units: Units, intent: Intent) -> Array:
    """The fewest turns, left being positive, that clear every obstacle. Each one blocks a run of bits in a mask."""
    clearance = _clearance(roster)
    dx, dy = units.x[:, None] - units.x, units.y[:, None] - units.y
    ahead, left = dx * intent.east + dy * intent.north, dy * intent.east - dx * intent.north
    squared = dx * dx + dy * dy + 1e-9
    # Within 0.1 rad of atan2 and asin, at a fraction of their cost.
    spread = np.pi / 2 * (1 - ahead / (jnp.abs(ahead) + jnp.abs(left) + 1e-9))
    bearing = jnp.where(left < 0, -spread, spread)
    sine = jnp.minimum(clearance * jax.lax.rsqrt(squared), 1)
    half_width = sine + (np.pi / 2 - 1) * sine**4
    first, last = (
        jnp.clip(edge * (1 / _TURN) + (_STRAIGHT + 1), 0, 30).astype(jnp.int32)
        for edge in (bearing - half_width, bearing + half_width)
    )
    stands = (units.alive & intent.engaged)[:, None] | ((units.alive & ~intent.moving)[:, None] & roster.opposed)
    look_ahead = roster.column(lambda unit: _MELEE_LOOK_AHEAD if unit.melee else _LOOK_AHEAD)
    obstacle = stands & (squared < (clearance + look_ahead) ** 2) & (units.target != roster.slot[:, None])
    blocked = fold(jnp.bitwise_or, jnp.where(obstacle, (1 << last) - (1 << first), 0))

    to_left = jax.lax.population_count((blocked >> _STRAIGHT) & ~((blocked >> _STRAIGHT) + 1))
    to_right = jax.lax.clz(~(blocked << (31 - _STRAIGHT)))
    kept = jnp.where(units.detour > 0, to_left, -to_right)
    nearest = jnp.where(to_left < to_right, to_left, -to_right)
    turns = jnp.where((units.detour != 0) & (jnp.abs(kept) <= _MOST_TURNS), kept, nearest)
    return jnp.where(jnp.abs(turns) <= _MOST_TURNS, turns, 0)


def _separate(roster: Roster, x: Array, y: Array, alive: Array, intent: Intent, luck: Array) -> tuple[Array, Array]:
    """Push overlapping units apart. The engaged and standing opponents are firmest, and idle friends least firm."""
    moving = intent.moving
    among_friends = jnp.where(intent.engaged, 2.0, jnp.where(moving, 1.0, 0.0))
    among_foes = jnp.where(moving, 1.0, 2.0)
    firmer = jnp.where(roster.opposed, among_foes[:, None] - among_foes, among_friends[:, None] - among_friends)
    even_share = 0.5 + _SENIOR_YIELDS * np.sign(roster.created[:, None] - roster.created).astype(np.float32)
    # The slots break the tie between units on the very same spot.
    dx, dy = (
        x - x[:, None] + np.float32(1e-5) * (roster.slot - roster.slot[:, None]).astype(np.float32),
        y - y[:, None],
    )
    overlap = jnp.maximum(_clearance(roster) * jax.lax.rsqrt(dx * dx + dy * dy + 1e-12) - 1, 0)
    overlap = jnp.where(alive[:, None], overlap, 0)
    push = overlap * jnp.clip(even_share + firmer, 0, 1)
    slide = overlap * jnp.where(
        moving[:, None], jnp.where(moving, _LEAST_SLIDE + (_MOST_SLIDE - _LEAST_SLIDE) * luck, 0), 0
    )
    return x + total(push * dx - slide * dy), y + total(push * dy + slide * dx)
