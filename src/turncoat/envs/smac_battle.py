"""A battle with the observations, state and reward that SMAC's options ask for."""

from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.envs.smac_options import Options
from turncoat.games.battle.game import Battle, losses
from turncoat.games.battle.observer import walkable
from turncoat.games.battle.state import BattleState
from turncoat.games.interface import Game, Outcome, Spec, View

_SURROUNDINGS = np.array([(0, 4), (0, -4), (4, 0), (-4, 0), (2, 2), (-2, -2), (2, -2), (-2, 2)], np.float32)
"""The cells that `obs_pathing_grid` shows, from a unit's own."""


class Deaths(NamedTuple):
    allies: Array
    enemies: Array


class SmacBattle(Game):
    """An outcome's `info` counts the deaths so far."""

    battle: Battle
    options: Options = eqx.field(static=True)

    @property
    def spec(self) -> Spec:
        spec, options = self.battle.spec, self.options
        obs_size = sum(rows * width for rows, width in map(self.shape, self.battle.observation_layout))
        state_size = (
            spec.agents * obs_size if options.obs_instead_of_state else self._kept_state + options.state_timestep_number
        )
        return replace(spec, obs_size=obs_size, state_size=state_size)

    def shape(self, block: str) -> tuple[int, int]:
        """The rows of one block of the observation, and their width."""
        added = {
            "moves": len(_SURROUNDINGS) * self.options.obs_pathing_grid,
            "allies": self.battle.spec.actions * self.options.obs_last_action,
            "own": self.options.obs_timestep_number,
        }
        return self.battle.observation_layout[block].rows, len(self._columns(block)) + added.get(block, 0)

    def reset(self, key: Array) -> BattleState:
        return self.battle.reset(key)

    def observe(self, state: BattleState) -> View:
        view, spec, options = self.battle.observe(state), self.battle.spec, self.options
        clock = jnp.full(1, state.steps / spec.limit)
        blocks = {
            name: view.obs[:, block.span].reshape(spec.agents, block.rows, len(block.fields))[..., self._columns(name)]
            for name, block in self.battle.observation_layout.items()
        }
        if options.obs_pathing_grid:
            blocks["moves"] = jnp.dstack([blocks["moves"], (view.alive[:, None] & self._pathing(state))[:, None]])
        if options.obs_last_action:
            others = np.array([np.delete(np.arange(spec.agents), agent) for agent in range(spec.agents)])
            visible = blocks["allies"][..., :1]
            blocks["allies"] = jnp.dstack(
                [blocks["allies"], visible * jax.nn.one_hot(state.last_actions[others], spec.actions)]
            )
        if options.obs_timestep_number:
            blocks["own"] = jnp.dstack([blocks["own"], jnp.tile(clock, (spec.agents, 1, 1))])
        obs = jnp.hstack([block.reshape(spec.agents, block.size // spec.agents) for block in blocks.values()])
        whole = jnp.hstack([view.state[: self._kept_state], *[clock] * options.state_timestep_number])
        return view._replace(obs=obs, state=obs.ravel() if options.obs_instead_of_state else whole)

    def step(self, state: BattleState, actions: Array, key: Array) -> tuple[BattleState, Outcome]:
        after, outcome = self.battle.step(state, actions, key)
        options, agents, enemies = self.options, len(self.battle.map.allies), self.battle.map.enemies
        dead = Deaths((~after.units.alive[:agents]).sum(), (~after.units.alive[agents:]).sum())
        defeat = outcome.terminated & ~outcome.won & (dead.enemies < len(enemies))
        if options.reward_sparse:
            reward = 1.0 * outcome.won - defeat
        else:
            lost = losses(state.units, after.units, options.reward_death_value)
            taken, dealt = lost[:agents].sum(), lost[agents:].sum()
            reward = jnp.abs(dealt) if options.reward_only_positive else dealt - options.reward_negative_scale * taken
            reward += options.reward_win * outcome.won + options.reward_defeat * defeat
        if options.reward_scale:
            most = options.reward_win + sum(options.reward_death_value + unit.health + unit.shield for unit in enemies)
            reward *= options.reward_scale_rate / most
        return after, outcome._replace(reward=reward, info=dead)

    @property
    def _kept_state(self) -> int:
        last_actions = self.battle.state_layout["last_actions"]
        return last_actions.stop if self.options.state_last_action else last_actions.start

    def _columns(self, block: str) -> np.ndarray:
        """The block's fields that are shown."""
        vitals = self.options.obs_all_health or (block == "own" and self.options.obs_own_health)
        fields = self.battle.observation_layout[block].fields
        return np.flatnonzero([vitals or field not in ("health", "shield") for field in fields])

    def _pathing(self, state: BattleState) -> Array:
        """[agent, cell]. SMAC shows a cell outside the map as open."""
        terrain, units, agents = self.battle.map.terrain, state.units, len(self.battle.map.allies)
        x, y = (
            jnp.floor(axis[:agents, None]) + away
            for axis, away in zip((units.x, units.y), _SURROUNDINGS.T, strict=True)
        )
        return walkable(terrain, x, y) | (jnp.minimum(x, y) < 0) | (jnp.maximum(x, y) >= terrain.size)
