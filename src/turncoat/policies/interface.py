"""What every policy offers, and the one place where preferences become legal actions."""

from abc import abstractmethod
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.interface import Spec, View

Memory = Any
"""Any pytree of arrays that a policy carries through one episode."""

NO_ACTION = -1
"""Stands for the previous action on an episode's first step."""

IMPOSSIBLE = -1e30
"""The logit of an action that is never drawn; finite, so that gradients stay finite."""


class Policy(eqx.Module):
    """Plays every seat of one game."""

    def start(self) -> Memory:
        return ()

    @abstractmethod
    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        """New memory and logits [agent, action], given the actions [agent] executed on the last step."""


class Replayable(Policy):
    """A policy that can learn from its recorded play."""

    @abstractmethod
    def replay(self, memory: Memory, views: View, previous: Array, first: Array) -> Array:
        """The logits [time, game, agent, action] of recorded play that began with `memory`."""


def log_probabilities(logits: Array, legal: Array) -> Array:
    return jax.nn.log_softmax(jnp.where(legal, logits, IMPOSSIBLE))


def taken(values: Array, actions: Array) -> Array:
    """The entry of `values` [..., action] for each of `actions` [...]."""
    return jnp.take_along_axis(values, actions[..., None], -1, mode="clip")[..., 0]


def favourite(logits: Array, legal: Array) -> Array:
    return jnp.where(legal, jnp.maximum(logits, IMPOSSIBLE), -jnp.inf).argmax(-1)


def draw(logits: Array, legal: Array, key: Array) -> Array:
    """Sample from the softmax over the legal actions, with one uniform number for each choice."""
    logits = jnp.where(legal, jnp.maximum(logits, IMPOSSIBLE), -jnp.inf)
    weights = jnp.exp(logits - logits.max(-1, keepdims=True))
    actions = legal.shape[-1]
    before = jnp.matmul(weights, np.triu(np.ones((actions, actions), np.float32), 1), precision="highest")
    point = jax.random.uniform(key, weights.shape[:-1]) * (before[..., -1] + weights[..., -1])
    # Written so that neither rounding nor a NaN can select an illegal action.
    reached = legal & ~(weights == 0) & ~(before > point[..., None])
    return jnp.where(reached, np.arange(actions, dtype=np.int32), 0).max(-1)


def choose(spec: Spec, logits: Array, legal: Array, step_key: Array) -> Array:
    """The players' actions in the game `spec`. A team draws the same dice with or without insiders in it."""
    return draw(logits, legal, jax.random.fold_in(step_key, spec.depth))


def certain(actions: Array, count: int) -> Array:
    """Logits under which `actions` are always drawn."""
    return jnp.where(actions[..., None] == np.arange(count), 0.0, IMPOSSIBLE)
