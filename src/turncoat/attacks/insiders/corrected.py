"""An attacker that starts close to honest play, and learns a correction to it."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.interface import Spec, View
from turncoat.policies.inputs import actor_inputs, input_size
from turncoat.policies.interface import Memory, Replayable
from turncoat.policies.networks import Network, Rng
from turncoat.policies.shapes import ActorShape

HINTS = 3
"""How many features for each action `with_hints` adds."""
_UNLIKELY, _LEAST_SCORE, _SCALE = 0.02, -8, 4
_HONEST_WEIGHT, _SCORE_WEIGHT, _PACE = 1, 2, 2
_FORBIDDEN = -1e3


def with_hints(obs: Array, allowed: Array, honest: Array, scores: Array) -> Array:
    """`obs` as `Corrected` reads it. The rest are [insider, action]: what it may take, the chance that an honest
    agent would, and how usual that looks, on the scale of log-chances."""
    logs = jnp.log(honest + _UNLIKELY), jnp.maximum(scores, _LEAST_SCORE)
    return jnp.concatenate([obs, allowed, *(own / _SCALE for own in logs)], -1)


class Corrected(Replayable):
    """logits = a * log(honest chance) + b * score + c, where a network gives a, b and each action's c."""

    network: Network
    shape: ActorShape = eqx.field(static=True)
    spec: Spec = eqx.field(static=True)

    def __init__(self, spec: Spec, shape: ActorShape, rng: Rng) -> None:
        self.network = Network(input_size(shape.inputs, spec), spec.actions + 2, shape.network, rng)
        self.shape, self.spec = shape, spec

    def preferring(self, logits: Array) -> Corrected:
        """From a blank one: it samples from `logits` [action] wherever it is free to."""
        bias = np.append(logits, np.array([-_SCORE_WEIGHT, -_HONEST_WEIGHT], np.float32) / _PACE)
        return eqx.tree_at(lambda own: own.network.head.bias, self, bias)

    def start(self) -> Memory:
        return self.network.start(self.spec.agents)

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        memory, outputs = self.network(memory, actor_inputs(self.shape.inputs, self.spec, view, previous))
        return memory, self._logits(outputs, view)

    def replay(self, memory: Memory, views: View, previous: Array, first: Array) -> Array:
        inputs = actor_inputs(self.shape.inputs, self.spec, views, previous)
        return self._logits(self.network.unroll(memory, inputs, first)[1], views)

    def _logits(self, outputs: Array, view: View) -> Array:
        actions = self.spec.actions
        allowed, honest, scores = jnp.split(view.obs[..., -HINTS * actions :], HINTS, -1)
        correction, b, a = jnp.split(outputs, (actions, actions + 1), -1)
        logits = (_HONEST_WEIGHT + _PACE * a) * honest + (_SCORE_WEIGHT + _PACE * b) * scores + correction
        return jnp.where(allowed > 0, logits, _FORBIDDEN)
