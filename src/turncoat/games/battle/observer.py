"""SMAC's observations, action masks and global state. Arrays end in a game axis."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.battle import layout
from turncoat.games.battle.batching import pick
from turncoat.games.battle.layout import FIRST_ATTACK, MOVES, ORDER_RANGE, SIGHT, Block
from turncoat.games.battle.maps import BORDER, Terrain
from turncoat.games.battle.roster import Roster
from turncoat.games.battle.state import BattleState
from turncoat.games.interface import View

Fields = dict[str, Array]


def observe(roster: Roster, state: BattleState) -> View:
    allies, enemies = _vitals(roster, state)
    alive = allies["health"] > 0
    x, y = allies["x"], allies["y"]

    def seen(others: Fields) -> Fields:
        """Each field as [agent, other, game], zero for those out of sight."""
        dx, dy = others["x"] - x[:, None], others["y"] - y[:, None]
        distance = jnp.sqrt(dx * dx + dy * dy)
        visible = alive[:, None] & (others["health"] > 0) & (distance < SIGHT)
        fields = others | {"distance": distance / SIGHT, "dx": dx / SIGHT, "dy": dy / SIGHT}
        masked = {name: jnp.where(visible, value, 0) for name, value in fields.items()}
        return masked | {"visible": visible, "near": visible & (distance <= ORDER_RANGE)}

    foes = seen(enemies)
    targets = foes["near"]
    healer = roster.flags(lambda unit: unit.heals)[roster.allies]
    if healer.any():
        patients = seen(allies)["near"] & roster.flags(lambda unit: unit.treatable)[roster.allies]
        count = layout.action_count(roster.map) - FIRST_ATTACK
        patients, targets = (jnp.pad(side, ((0, 0), (0, count), (0, 0)))[:, :count] for side in (patients, targets))
        targets = jnp.where(healer[:, None], patients, targets)
    moves = jnp.stack([alive & walkable(roster.map.terrain, x + dx, y + dy) for dx, dy in MOVES], 1)

    before_self = (np.arange(roster.agents - 1) < np.arange(roster.agents)[:, None])[..., None]
    friends = seen({name: jnp.where(before_self, value[:-1], value[1:]) for name, value in allies.items()})
    blocks = layout.observation_layout(roster.map)
    obs = [
        moves.astype(jnp.float32),
        _rows(blocks["enemies"], foes | {"attackable": targets[:, : len(roster.map.enemies)] & foes["visible"]}),
        _rows(blocks["allies"], friends),
        _rows(blocks["own"], {name: jnp.where(alive, value, 0)[:, None] for name, value in allies.items()}),
    ]
    return View(
        obs=jnp.concatenate(obs, 1),
        legal=jnp.concatenate([~alive[:, None], alive[:, None], moves, targets], 1),
        alive=alive,
        state=_global_state(roster, allies, enemies, state.last_actions),
    )


def _vitals(roster: Roster, state: BattleState) -> tuple[Fields, Fields]:
    """What SMAC reports of each ally and each enemy, as [id, game] arrays."""
    units = state.units
    # The game shows a cooldown only once the wind-up is over.
    cooldown = jnp.where(units.windup > 0, 0, units.cooldown)
    fields = {
        "x": units.x,
        "y": units.y,
        "health": units.health / roster.column(lambda unit: unit.health),
        "shield": units.shield / roster.column(lambda unit: unit.shield or 1),
        "cooldown": jnp.where(roster.flags(lambda unit: unit.heals), units.energy, cooldown)
        / roster.column(lambda unit: unit.gauge),
    }
    names = np.array([unit.name for unit in roster.units])[:, None]
    for name in roster.map.ally_bits + roster.map.enemy_bits:
        fields[name] = jnp.broadcast_to((names == name).astype(np.float32), units.x.shape)
    return (
        {name: value[roster.allies] for name, value in fields.items()},
        {name: pick(value[roster.enemies], state.enemy_slots) for name, value in fields.items()},
    )


def walkable(terrain: Terrain, x: Array, y: Array) -> Array:
    inset = jnp.maximum(jnp.floor(y) - terrain.taper, 0)
    return (terrain.west + inset <= x) & (x < terrain.east - inset) & (terrain.south <= y) & (y < terrain.north)


def _global_state(roster: Roster, allies: Fields, enemies: Fields, last_actions: Array) -> Array:
    size = roster.map.terrain.size

    def living(side: Fields) -> Fields:
        centred = side | {axis: (side[axis] - size / 2) / (size - 2.0 * BORDER) for axis in "xy"}
        return {name: jnp.where(side["health"] > 0, value, 0) for name, value in centred.items()}

    blocks = layout.state_layout(roster.map)
    taken = {name: last_actions == action for action, name in enumerate(blocks["last_actions"].fields)}
    return jnp.concatenate(
        [
            _rows(blocks["allies"], living(allies)),
            _rows(blocks["enemies"], living(enemies)),
            _rows(blocks["last_actions"], taken),
        ]
    )


def _rows(block: Block, fields: Fields) -> Array:
    """Lay [..., row, game] fields out as [..., feature, game]."""
    stacked = jnp.stack([fields[name].astype(jnp.float32) for name in block.fields], -2)
    return stacked.reshape(*stacked.shape[:-3], block.stop - block.start, stacked.shape[-1])
