"""Another library's game behind our interface: a clock, a global state, and a verdict on each episode."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.errors import about
from turncoat.games.interface import Game, Outcome, Spec, View
from turncoat.games.outside import names
from turncoat.games.outside.compiled import Compiled
from turncoat.games.outside.hosted import Hosted
from turncoat.games.outside.rules import Rules
from turncoat.games.outside.source import Sight, Source
from turncoat.user_code import blamed

VERSION = 1
_ROUNDING = 1e-5
"""Shares that add up to 1 may come to 0.9999999."""


class Position(NamedTuple):
    inner: Any
    sight: Sight
    clock: Array
    earned: Array


class Outside(Game):
    """The adversary is paid the opposite of the team's reward."""

    name: str = eqx.field(static=True)
    source: Source = eqx.field(static=True)
    recorded: str = eqx.field(static=True)
    """The settings, as JSON so that they can be hashed."""
    fail_below: float | None = eqx.field(static=True)

    @classmethod
    def of(cls, name: str, settings: Mapping[str, Any]) -> Outside:
        rules = Rules.of(settings)
        source = _source(name, rules.model_dump_json(exclude={"fail_below"}))
        return cls(name, source, json.dumps(rules.settings, sort_keys=True), rules.fail_below)

    @property
    def spec(self) -> Spec:
        agents, actions, obs_size, state_size, limit = self.source.sizes
        state_size = (state_size or agents * obs_size) + 1
        winnable = self.source.tells_wins or self.fail_below is not None
        return Spec(
            self.name,
            VERSION,
            agents,
            actions,
            obs_size,
            state_size,
            limit,
            copies=self.source.copies,
            winnable=winnable,
        )

    @property
    def settings(self) -> dict[str, Any]:
        return json.loads(self.recorded)

    def reset(self, key: Array) -> Position:
        return Position(*self.source.reset(key), jnp.zeros((), jnp.int32), jnp.zeros(()))

    def observe(self, state: Position) -> View:
        obs, legal, alive, whole = state.sight
        legal = legal & alive[:, None]
        legal = legal | ~legal.any(-1, keepdims=True) & (np.arange(legal.shape[-1]) == 0)
        return View(obs, legal, alive, jnp.append(whole if len(whole) else obs, state.clock / self.spec.limit))

    def step(self, state: Position, actions: Array, key: Array) -> tuple[Position, Outcome]:
        inner, sight, news = self.source.step(state.inner, state.sight, state.clock, actions, key)
        after = Position(inner, sight, state.clock + 1, state.earned + news.reward)
        truncated = ~news.terminated & (news.truncated | (after.clock >= self.spec.limit))
        bar = self.fail_below
        won = news.won if bar is None else after.earned >= bar - _ROUNDING * abs(bar)
        return after, Outcome(
            news.reward, news.terminated, truncated, won & (news.terminated | truncated), -news.reward
        )


@cache
def _source(name: str, rules_json: str) -> Source:
    """Kept, so that a run's stages share the environments and the compiled programs."""
    rules = Rules.model_validate_json(rules_json)
    factory = names.factory(name)
    with about(name), blamed("making it"):
        env = factory(**rules.env)
        return Compiled(name, env, rules) if hasattr(env, "step_env") else Hosted(name, env, rules)
