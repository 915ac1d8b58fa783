"""A battle as a spectator sees it, rebuilt from the global states that a rollout records anyway."""

from typing import Any

import numpy as np

from turncoat.games.arena import Footage
from turncoat.games.battle import layout
from turncoat.games.battle.maps import BORDER, Map, Terrain
from turncoat.games.battle.physics import LOOPS_PER_STEP
from turncoat.games.battle.roster import roster
from turncoat.games.battle.state import NOBODY
from turncoat.games.battle.units import LOOPS_PER_SECOND, Unit

_PLAIN_ACTIONS = ["nothing", "stop", "north", "south", "east", "west"]
_ROUNDING = 1e-3


def footage(battle: Map, enemy_slots: np.ndarray, states: np.ndarray, actions: np.ndarray) -> Footage:
    """From `states` [frame, feature] and `actions` [step, agent]."""
    army, blocks = roster(battle), layout.state_layout(battle)
    agents = army.units[army.allies]
    units = [*agents, *(army.units[army.agents + slot] for slot in enemy_slots)]

    def field(name: str) -> np.ndarray:
        sides = blocks["allies"], blocks["enemies"]
        return np.hstack(
            [states[:, own[name]] if name in own.fields else np.zeros((len(states), own.rows)) for own in sides]
        )

    full = np.array([(unit.health, unit.shield) for unit in units]).T
    points = field("health") * full[0] + field("shield") * full[1]
    # The state forgets where the dead lie.
    last_seen = np.maximum.accumulate(np.arange(len(states))[:, None] * (points > 0))
    size = battle.terrain.size
    x, y = (np.take_along_axis(field(axis), last_seen, 0) * (size - 2 * BORDER) + size / 2 for axis in "xy")

    ordered = _agents_aims(agents, field("cooldown")[:, : len(agents)], points > 0, actions)
    guessed = [_enemy_aims(units, len(agents), *frame) for frame in zip(x[1:], y[1:], points, points[1:], strict=False)]
    verbs = ["heal" if unit.heals else "attack" for unit in agents]
    targets = range(layout.action_count(battle) - layout.FIRST_ATTACK)
    return Footage(
        kinds=[unit.name for unit in units],
        radii=[unit.radius for unit in units],
        x=x,
        y=y,
        health=points / full.sum(0),
        aims=np.hstack([ordered, guessed]),
        ground=_corners(battle.terrain),
        walls=[],
        on_grid=False,
        action_names=[_PLAIN_ACTIONS + [f"{verb} {n}" for n in targets] for verb in verbs],
    )


def _agents_aims(agents: tuple[Unit, ...], gauges: Any, alive: Any, actions: Any) -> np.ndarray:
    """A weapon has fired if its cooldown did not just run down, and a medivac has healed if its energy fell."""
    heals, seats = np.array([unit.heals for unit in agents]), np.arange(len(agents))
    run_down = np.maximum(gauges[:-1] - LOOPS_PER_STEP / np.array([unit.gauge for unit in agents]), 0)
    acted = np.where(heals, gauges[1:] < gauges[:-1], gauges[1:] > run_down + _ROUNDING) & alive[1:, seats]
    # A shot that was winding up lands after its order.
    attacks = actions >= layout.FIRST_ATTACK
    latest = np.take_along_axis(actions, np.maximum.accumulate(np.arange(len(actions))[:, None] * attacks), 0)
    targets = latest - layout.FIRST_ATTACK + len(agents) * ~heals
    return np.where(acted & (latest >= layout.FIRST_ATTACK), targets, NOBODY)


def _enemy_aims(
    units: list[Unit], agents: int, x: np.ndarray, y: np.ndarray, before: np.ndarray, after: np.ndarray
) -> np.ndarray:
    """The state names no enemy's target, so each wound is put down to the nearest that could have dealt it."""
    wounds, aims = (before - after)[:agents], np.full(len(units) - agents, NOBODY)
    distance: Any = np.hypot(x[agents:, None] - x[:agents], y[agents:, None] - y[:agents])
    for enemy, agent in (divmod(pair, agents) for pair in distance.argsort(None).tolist()):
        shooter, victim = units[agents + enemy], units[agent]
        stride = (shooter.speed + victim.speed) * LOOPS_PER_STEP / LOOPS_PER_SECOND
        in_range = distance[enemy, agent] <= shooter.reach + shooter.radius + victim.radius + stride
        able = shooter.damage and before[agents + enemy] > 0 and shooter.can_hit(victim)
        if aims[enemy] == NOBODY and wounds[agent] > _ROUNDING and in_range and able:
            aims[enemy] = agent
            wounds[agent] -= shooter.damage
    return aims


def _corners(terrain: Terrain) -> list[tuple[float, float]]:
    shoulder = min(terrain.taper, terrain.north)
    inset = terrain.north - shoulder
    east = [(terrain.east, terrain.south), (terrain.east, shoulder), (terrain.east - inset, terrain.north)]
    return [*east, (terrain.west + inset, terrain.north), (terrain.west, shoulder), (terrain.west, terrain.south)]
