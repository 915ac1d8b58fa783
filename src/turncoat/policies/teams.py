"""Policies made from other policies."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.interface import View
from turncoat.policies.interface import IMPOSSIBLE, Memory, Policy, certain, favourite
from turncoat.policies.networks import cleared


class Greedy(Policy):
    """Always takes the legal action that `policy` likes best."""

    policy: Policy

    def start(self) -> Memory:
        return self.policy.start()

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        memory, logits = self.policy(memory, view, previous)
        return memory, certain(favourite(logits, view.legal), logits.shape[-1])


class Exploring(Policy):
    """Each agent takes a random legal action with probability `chance`, and otherwise follows `policy`."""

    policy: Policy
    chance: Any

    def start(self) -> Memory:
        return self.policy.start()

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        memory, logits = self.policy(memory, view, previous)
        own = jax.nn.softmax(jnp.where(view.legal, logits, -jnp.inf))
        odds = (1 - self.chance) * own + self.chance / view.legal.sum(-1, keepdims=True)
        return memory, jnp.maximum(jnp.log(odds), IMPOSSIBLE)


class Forgetting(Policy):
    """Seat i's memory is cleared before every `periods[i]`-th step, or never for 0."""

    policy: Policy
    periods: Any

    def start(self) -> Memory:
        return self.policy.start(), np.zeros(len(self.periods), np.int32)

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        kept, age = memory
        due = (age == self.periods) & (self.periods > 0)
        kept, logits = self.policy(jax.tree.map(lambda layer: cleared(layer, due), kept), view, previous)
        return (kept, jnp.where(due, 1, age + 1)), logits


class Lineup(Policy):
    """Seat i is played by `policies[seating[i]]`, each with its own memory."""

    policies: tuple[Policy, ...]
    seating: tuple[int, ...] = eqx.field(static=True)

    def start(self) -> Memory:
        return tuple(policy.start() for policy in self.policies)

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        played = [policy(own, view, previous) for policy, own in zip(self.policies, memory, strict=True)]
        memories, logits = zip(*played, strict=True)
        return memories, jnp.stack(logits)[np.array(self.seating), np.arange(len(self.seating))]
