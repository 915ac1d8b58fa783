"""IMAP's bonus (Zheng et al., "Toward Evaluating Robustness of RL with Adversarial Policy"): seek new situations."""

from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.attacks.insiders.seating import Insiders
from turncoat.attacks.insiders.settings import AttackSettings, CoverageSettings
from turncoat.learn.bonus import Bonus, Lesson
from turncoat.learn.rollout import Steps
from turncoat.learn.settings import PPOSettings
from turncoat.policies.networks import Rng

_CHUNK = 256
"""Points whose distances are held at once."""


class Cache(NamedTuple):
    """Each insider's latest observations, the newest batch first."""

    points: Any
    """[insider, point, feature]"""
    alive: Any


class Coverage(Bonus):
    """log(1 + the mean distance to the k nearest cached observations), averaged over the living insiders.

    It has a critic of its own, and A = A_adversary + weight * A_bonus.
    """

    critics = 2
    fades = True

    cache: Cache
    settings: CoverageSettings = eqx.field(static=True)

    def __init__(self, game: Insiders, settings: AttackSettings, rng: Rng) -> None:
        shape = game.spec.agents, max(settings.coverage.cache, settings.ppo.games * settings.ppo.horizon)
        self.cache = Cache(np.zeros((*shape, game.spec.obs_size), np.float32), np.zeros(shape, bool))
        self.settings = settings.coverage

    def pay(self, steps: Steps, key: Array) -> tuple[Array, Cache]:
        def cached(new: Array, old: Array) -> Array:
            return jnp.concatenate([new.reshape(-1, *new.shape[2:]).swapaxes(0, 1), old], 1)[:, : old.shape[1]]

        alive = steps.view.alive
        cache = jax.tree.map(cached, Cache(steps.view.obs, alive), self.cache)
        distances = jax.lax.map(lambda own: self._distances(own, steps.first.size), cache).T.reshape(alive.shape)
        return jnp.where(alive, jnp.log1p(distances), 0).sum(-1) / jnp.maximum(alive.sum(-1), 1), cache

    def streams(self, steps: Steps, extra: Array) -> tuple[Array, ...]:
        return steps.outcome.reward, extra

    def combine(self, streams: tuple[Array, ...]) -> Array:
        return streams[0] + self.settings.weight * streams[1]

    def learn(
        self, lesson: Lesson, notes: Cache, settings: PPOSettings, key: Array
    ) -> tuple[Self, dict[str, Array], None]:
        return eqx.tree_at(lambda bonus: bonus.cache, self, notes), {}, None

    def _distances(self, own: Cache, newest: int) -> Array:
        """For each of one insider's `newest` points, the mean distance to its nearest others."""
        squares = jnp.where(own.alive, (own.points**2).sum(-1), jnp.inf)
        indices, across = jnp.arange(len(squares)), own.points.T

        def of(index: Array) -> Array:
            closeness = 2 * jnp.matmul(own.points[index], across, precision="highest") - squares
            nearest = jax.lax.top_k(jnp.where(indices == index, -jnp.inf, closeness), self.settings.neighbours)[0]
            found = jnp.isfinite(nearest) & own.alive[index]
            distances = jnp.sqrt(jnp.maximum(squares[index] - nearest, 0))
            return jnp.where(found, distances, 0).sum() / jnp.maximum(found.sum(), 1)

        return jax.lax.map(of, indices[:newest], batch_size=min(_CHUNK, newest))
