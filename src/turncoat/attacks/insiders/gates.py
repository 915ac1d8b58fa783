"""CAMA's gates: when insiders attack, and when they pass for honest."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.interface import View
from turncoat.learn.rollout import Steps
from turncoat.policies.actor import Actor
from turncoat.policies.inputs import with_ids
from turncoat.policies.networks import Network


class Threshold(eqx.Module):
    """Attack where a score exceeds `threshold`: each insider's own, or `together` the mean over the living.

    `by_coin`, the score is a uniform number. The switches are arrays, so all four gates share one compiled rollout.
    """

    actor: Actor
    scorer: Network
    threshold: Any
    together: Any
    by_coin: Any

    def __init__(self, actor: Actor, scorer: Network, threshold: Any, together: bool, by_coin: bool = False) -> None:
        self.actor, self.scorer, self.threshold = actor, scorer, np.asarray(threshold, np.float32)
        self.together, self.by_coin = np.asarray(together), np.asarray(by_coin)

    def __call__(self, view: View, previous: Array, key: Array) -> Array:
        coins = 1 - jax.random.uniform(key, view.alive.shape)
        coins = jnp.where(self.together, coins[0], coins)
        return jnp.where(self.by_coin, coins, self.scores(view, previous)) > self.threshold

    @eqx.filter_jit
    def scores(self, view: View, previous: Array) -> Array:
        own = self.scorer((), scorer_inputs(self.actor, view, previous))[1][..., 0]
        total, living = jnp.where(view.alive, own, 0).sum(-1, keepdims=True), view.alive.sum(-1, keepdims=True)
        return jnp.where(self.together, total / jnp.maximum(living, 1), own)

    def living_scores(self, steps: Steps) -> np.ndarray:
        return np.asarray(self.scores(steps.view, steps.outcome.info.previous))[np.asarray(steps.view.alive)]


def scorer_inputs(actor: Actor, view: View, previous: Array) -> Array:
    """What the actor reads after pooling, the last action and the id."""
    last = jax.nn.one_hot(previous, actor.spec.actions)
    return with_ids(jnp.concatenate([actor.features(view, previous), last], -1))
