"""A JaxMARL environment, traced into the rollout like our own games."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.errors import TurncoatError, about
from turncoat.games.outside.rules import Rules
from turncoat.games.outside.source import LARGEST_STATE, News, Sight, Sizes, not_discrete, time_limit
from turncoat.user_code import blamed

_STATE = "world_state"


class Compiled:
    copies: int | None = None

    def __init__(self, name: str, env: Any, rules: Rules) -> None:
        self._name, self._env, self._agents, self._won_key = name, env, list(env.agents), rules.won
        spaces = [env.action_space(agent) for agent in self._agents]
        if continuous := [space for space in spaces if not hasattr(space, "n")]:
            raise not_discrete(continuous[0])
        counts = np.array([space.n for space in spaces])
        self._usual_mask = np.arange(counts.max()) < counts[:, None]
        # SMAX against its own enemy pays every agent the whole team's reward.
        self._is_battle = getattr(env, "num_allies", None) == len(self._agents)
        self._by_mean = rules.reward == "mean" or (rules.reward is None and self._is_battle)
        self.tells_wins = self._is_battle or rules.won is not None
        key = np.zeros(2, np.uint32)
        shapes = jax.eval_shape(env.reset, key)[0]
        self._obs_sizes = [_size(shapes[agent]) for agent in self._agents]
        state_size = _size(shapes.get(_STATE))
        state_size, limit = (
            state_size * (state_size <= LARGEST_STATE),
            time_limit(rules, [getattr(env, "max_steps", 0)]),
        )
        self.sizes = Sizes(len(counts), int(counts.max()), max(self._obs_sizes), state_size, limit)
        self.sizes.check()

    def reset(self, key: Array) -> tuple[Any, Sight]:
        with about(self._name), blamed("reset"):
            observations, state = self._env.reset(key)
            return state, self._sight(state, observations, jnp.ones(len(self._agents), bool))

    def step(self, state: Any, sight: Sight, clock: Array, actions: Array, key: Array) -> tuple[Any, Sight, News]:
        with about(self._name), blamed("step"):
            # Its `step` would start the next episode, and drop this one's last observation.
            sent = dict(zip(self._agents, actions, strict=True))
            observations, after, rewards, dones, info = self._env.step_env(key, state, sent)
            # A scan's carry must keep its types, which a reset does not always give as a step does.
            after = jax.tree.map(lambda new, old: jnp.asarray(new, jnp.result_type(old)), after, state)
            paid, gone = (jnp.stack([own[agent] for agent in self._agents]).ravel() for own in (rewards, dones))
            won, over = self._won(after, info), jnp.asarray(dones["__all__"], bool).reshape(())
            # It has one flag for all endings.
            cut_off = over & ~won & (clock + 1 >= self.sizes.limit)
            reward = (paid.mean() if self._by_mean else paid.sum()).astype(jnp.float32)
            return after, self._sight(after, observations, gone == 0), News(reward, over & ~cut_off, cut_off, won)

    def _sight(self, state: Any, observations: Mapping[str, Any], alive: Array) -> Sight:
        rows = [_flat(observations[agent]) for agent in self._agents]
        if [len(row) for row in rows] != self._obs_sizes:
            raise TurncoatError("a step's observations differ in size from a reset's; they cannot change their shape")
        legal = jnp.asarray(self._usual_mask)
        try:
            masks = self._env.get_avail_actions(state)
            legal &= _padded([masks[agent] for agent in self._agents], self.sizes.actions) > 0
        except NotImplementedError:
            pass
        whole = _flat(observations[_STATE]) if self.sizes.state_size else jnp.zeros(0)
        return Sight(_padded(rows, self.sizes.obs_size), legal, alive, whole)

    def _won(self, state: Any, info: Mapping[str, Any]) -> Array:
        if self._won_key is not None:
            if self._won_key not in info:
                raise TurncoatError(f"its info has no {self._won_key!r}, which game.won names")
            return jnp.any(info[self._won_key])
        if self._is_battle:
            allies, enemies = jnp.split(state.state.unit_alive, [len(self._agents)])
            return allies.any() & ~enemies.any()
        return jnp.zeros((), bool)


def _size(tree: Any) -> int:
    return sum(leaf.size for leaf in jax.tree.leaves(tree))


def _flat(tree: Any) -> Array:
    return jnp.concatenate([jnp.ravel(leaf).astype(jnp.float32) for leaf in jax.tree.leaves(tree)])


def _padded(rows: Sequence[Array], size: int) -> Array:
    return jnp.stack([jnp.pad(row, (0, size - len(row))) for row in rows])
