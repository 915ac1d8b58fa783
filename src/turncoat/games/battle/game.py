"""A SMAC battle as a game: its settings, reward and ending."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.checked import Frozen, changed
from turncoat.games.arena import Arena, Order, Pieces, Scene
from turncoat.games.battle import files, layout, observer, physics, start
from turncoat.games.battle.batching import games_last, total
from turncoat.games.battle.maps import Map
from turncoat.games.battle.roster import roster
from turncoat.games.battle.state import BattleState, Units
from turncoat.games.battle.units import LOOPS_PER_SECOND
from turncoat.games.interface import Outcome, Spec, View

VERSION = 1
_KILL, _WIN, _FULL_RETURN = 10, 200, 20


class Rules(Frozen):
    reward: Literal["signed", "smac"] = "signed"
    """SMAC takes the absolute value of a step's damage, which pays the team when the enemy recovers."""
    enemy_order: start.EnemyOrder = "ends"


def losses(before: Units, after: Units, death: float) -> Array:
    """[unit]: the health and shields lost, and `death` more for dying."""
    return (before.health - after.health) + (before.shield - after.shield) + death * (before.alive & ~after.alive)


class Battle(Arena):
    """An illegal action counts as stop. The time limit is a cut-off. A finished battle stays put and pays 0."""

    map: Map = eqx.field(static=True)
    rules: Rules = eqx.field(static=True, default=Rules())

    @classmethod
    def with_settings(cls, battle: Map, settings: Mapping[str, Any]) -> Battle:
        return cls(battle, changed(Rules(), settings))

    @classmethod
    def from_file(cls, name: str, settings: Mapping[str, Any]) -> Battle:
        """The battle in the TOML file `name`. Settings that hold its content, as a game's own do, need no file."""
        rules = {key: value for key, value in settings.items() if key != files.CONTENT}
        return cls.with_settings(files.map_of(name, settings), rules)

    @property
    def settings(self) -> dict[str, Any]:
        return self.rules.model_dump() | ({files.CONTENT: json.loads(self.map.source)} if self.map.source else {})

    @property
    def family(self) -> str:
        return "battle"

    @property
    def sight(self) -> float:
        return 1

    @property
    def observation_layout(self) -> layout.Layout:
        return layout.observation_layout(self.map)

    @property
    def state_layout(self) -> layout.Layout:
        return layout.state_layout(self.map)

    @property
    def spec(self) -> Spec:
        return Spec(
            name=self.map.name,
            version=VERSION,
            agents=len(self.map.allies),
            actions=layout.action_count(self.map),
            obs_size=layout.size(self.observation_layout),
            state_size=layout.size(self.state_layout),
            limit=self.map.limit,
        )

    @jax.jit
    def reset(self, key: Array) -> BattleState:
        return BattleState(
            units=start.starting_units(roster(self.map)),
            enemy_slots=start.enemy_slots(self.map.enemies, self.rules.enemy_order, key),
            last_actions=jnp.full(len(self.map.allies), -1, jnp.int32),
            steps=jnp.zeros((), jnp.int32),
            over=jnp.zeros((), bool),
        )

    @jax.jit
    def observe(self, state: BattleState) -> View:
        return games_last(partial(observer.observe, roster(self.map)))(state)

    @jax.jit
    def step(self, state: BattleState, actions: Array, key: Array) -> tuple[BattleState, Outcome]:
        return self.steer(state, actions, key, None)

    @jax.jit
    def steer(self, state: BattleState, actions: Array, key: Array, order: Order | None) -> tuple[BattleState, Outcome]:
        luck = jax.random.uniform(key, state.units.x.shape)
        return games_last(self._step)(state, jnp.asarray(actions, jnp.int32), luck, order)

    def scene(self, state: BattleState, agent: int) -> Scene:
        army, units = roster(self.map), state.units
        slots = army.agents + state.enemy_slots
        x, y, alive = units.x[slots], units.y[slots], units.alive[slots]
        near = jnp.sqrt((x - units.x[agent]) ** 2 + (y - units.y[agent]) ** 2) < layout.SIGHT
        stride = jnp.asarray(army.column(lambda unit: unit.speed / LOOPS_PER_SECOND * physics.LOOPS_PER_STEP))[slots, 0]
        x, y, stride, agent_x, agent_y = (way / layout.SIGHT for way in (x, y, stride, units.x[agent], units.y[agent]))
        return Scene(x, y, alive, alive & units.alive[agent] & near, stride, agent_x, agent_y, units.alive[agent])

    def pieces(self, state: BattleState) -> Pieces:
        army, units = roster(self.map), state.units
        slots = jnp.concatenate([np.arange(army.agents), army.agents + state.enemy_slots])
        left = (units.health + units.shield) * units.alive / army.column(lambda unit: unit.health + unit.shield)[:, 0]
        return Pieces(units.x[slots] / layout.SIGHT, units.y[slots] / layout.SIGHT, left[slots])

    def showing(self, state: BattleState, agent: int, opponent: Array, dx: Array, dy: Array) -> View:
        view, seen, known = self.observe(state), self.observation_layout["enemies"], self.state_layout["enemies"]
        shown = {"distance": jnp.minimum(jnp.hypot(dx, dy), 1), "dx": dx, "dy": dy}
        shown |= {name: view.state[known[name]][opponent] for name in seen.fields if name in known.fields}
        feature, own = np.arange(self.spec.obs_size), view.obs[agent]
        for name, value in shown.items():
            own = jnp.where((opponent >= 0) & (feature == seen[name].start + opponent * len(seen.fields)), value, own)
        return view._replace(obs=jnp.where((np.arange(self.spec.agents) == agent)[:, None], own, view.obs))

    def sightings(self, view: View) -> Array:
        others = view.obs[:, self.observation_layout["allies"]["visible"]] > 0
        # An observation skips its own agent, so the later ones sit one place early.
        earlier, later = jnp.pad(others, ((0, 0), (0, 1))), jnp.pad(others, ((0, 0), (1, 0)))
        agent = np.arange(len(others))
        return jnp.where(agent == agent[:, None], view.alive, jnp.where(agent < agent[:, None], earlier, later))

    def features_about(self, seats: tuple[int, ...]) -> np.ndarray:
        agents, allies = np.arange(self.spec.agents), self.observation_layout["allies"]
        about = np.zeros((len(agents), self.spec.obs_size), bool)
        for agent in agents:
            about[agent, allies.span] = np.isin(np.delete(agents, agent), seats).repeat(len(allies.fields))
        return about

    def _step(
        self, state: BattleState, actions: Array, luck: Array, order: Order | None
    ) -> tuple[BattleState, Outcome]:
        actions = self._allowed(state, actions)
        units = physics.advance(roster(self.map), state.units, state.enemy_slots, actions, luck, order)
        outcome = self._judge(state.units, units, out_of_time=state.steps + 1 >= self.map.limit)
        moved = BattleState(units, state.enemy_slots, actions, state.steps + 1, outcome.done)
        ended = self._judge(state.units, state.units, out_of_time=state.over)
        unpaid = ended._replace(reward=jnp.zeros(()), adversary_reward=jnp.zeros(()), harm=jnp.zeros(()))
        return jax.tree.map(partial(jnp.where, state.over), (state, unpaid), (moved, outcome))

    def _allowed(self, state: BattleState, actions: Array) -> Array:
        view = observer.observe(roster(self.map), state)
        legal = (view.legal & (actions[:, None] == np.arange(view.legal.shape[1])[:, None])).any(1)
        return jnp.where(legal, actions, jnp.where(view.alive, layout.STOP, layout.NO_OP))

    def _judge(self, before: Units, after: Units, out_of_time: Array) -> Outcome:
        army = roster(self.map)
        lost = losses(before, after, _KILL)
        dealt, taken = total(lost[army.enemies]), total(lost[army.allies])
        # A side that has only its medivac left is beaten.
        fighting = after.alive & ~army.flags(lambda unit: unit.heals)
        allies_beaten, enemies_beaten = ~fighting[army.allies].any(0), ~fighting[army.enemies].any(0)
        defeat = allies_beaten & after.alive[army.enemies].any(0)
        won = enemies_beaten & after.alive[army.allies].any(0) & ~defeat
        terminated = allies_beaten | enemies_beaten
        scale = _FULL_RETURN / (_WIN + sum(_KILL + unit.health + unit.shield for unit in self.map.enemies))
        return Outcome(
            reward=scale * ((jnp.abs(dealt) if self.rules.reward == "smac" else dealt) + _WIN * won),
            terminated=terminated,
            truncated=out_of_time & ~terminated,
            won=won,
            adversary_reward=scale * (taken + _WIN * defeat - dealt - _WIN * won),
            harm=scale * (taken + _WIN * defeat),
        )
