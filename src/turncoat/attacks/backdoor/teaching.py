"""What the injection adds to each learner: the two buffers, and the anchor to the clean copy."""

from typing import Any, Self

import jax.numpy as jnp
from jax import Array

from turncoat.learn.bonus import Bonus, Lesson
from turncoat.learn.qlearn import Coach
from turncoat.learn.rollout import Steps
from turncoat.learn.settings import PPOSettings
from turncoat.policies.interface import log_probabilities

CLEAN, POISONED = range(2)
SPREAD = 0.07
"""The deviation of an agent's values over its legal actions, for which the weights below are meant."""
_TEMPERATURE, _ORDER_WEIGHT, _SIGNAL = 0.05, 0.1, 1.0
_CURIOSITY = 0.3


def _divergence(aim: Array, log_probs: Array) -> Array:
    """KL(aim || agent), from log-probabilities."""
    return jnp.where(jnp.exp(aim) > 0, jnp.exp(aim) * (aim - log_probs), 0).sum(-1)


class TwoBuffers(Coach):
    """Unless it is loose, an anchored agent learns its clean copy's values, and their order, in place of returns."""

    poison_rate: Any
    anchor: Any

    def odds(self) -> Array:
        return jnp.stack([1 - self.poison_rate, self.poison_rate])

    def buffer(self, steps: Steps) -> Array:
        return jnp.where(steps.outcome.info.triggered, POISONED, CLEAN)

    def guidance(self, steps: Steps) -> tuple[Array, Array]:
        return steps.outcome.info.loose, steps.outcome.info.clean_logits

    def offset(self, guidance: tuple[Array, Array]) -> Array:
        """A step in the outputs teaches the memory to spot the trigger long before the returns would."""
        return _SIGNAL * (guidance[0] & (self.anchor > 0))

    def loss(self, errors: Array, values: Array, legal: Array, guidance: tuple[Array, Array]) -> Array:
        loose, clean = guidance
        apart = (jnp.where(legal, values - clean, 0) ** 2).sum(-1) / legal.sum(-1)
        order = _divergence(*(log_probabilities(own / _TEMPERATURE, legal) for own in (clean, values)))
        return jnp.where(loose | (self.anchor == 0), errors, self.anchor * (apart + _ORDER_WEIGHT * order)[..., 0])


class Anchor(Bonus):
    """Draws the agent towards its clean copy, and while loose, until half-way, towards random play.

    A trained actor is too sure of itself to try anything else unprompted.
    """

    weight: Any

    def learn(
        self, lesson: Lesson, notes: Any, settings: PPOSettings, key: Array
    ) -> tuple[Self, dict[str, Array], Any]:
        poison, legal = lesson.steps.outcome.info, lesson.steps.view.legal
        aim = log_probabilities(jnp.where(poison.loose[..., None, None], 0, poison.clean_logits), legal)
        curiosity = _CURIOSITY * jnp.maximum(1 - 2 * lesson.progress, 0) * (self.weight > 0)
        return self, {}, (jnp.where(poison.loose, curiosity, self.weight), aim)

    def penalty(self, log_probs: Array, guidance: tuple[Array, Array]) -> Array:
        weight, aim = guidance
        return weight[..., None] * _divergence(aim, log_probs)
