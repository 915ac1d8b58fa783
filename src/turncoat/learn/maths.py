"""Returns and losses, one function for each equation. Time is the first axis."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def lambda_returns(
    rewards: Array, next_values: Array, terminated: Array, truncated: Array, discount: float, mixing: float
) -> Array:
    """G_t = r_t + discount * ((1 - mixing) * V(s_t+1) + mixing * G_t+1); less V(s_t), this is GAE.

    After a real ending nothing is added, and after a cut-off only the value of the episode's last state.
    """

    def back(later: Array, now: tuple[Array, ...]) -> tuple[Array, Array]:
        reward, value, *ending = now
        target = _backup(reward, value, (1 - mixing) * value + mixing * later, *ending, discount=discount)
        return target, target

    return jax.lax.scan(back, next_values[-1], (rewards, next_values, terminated, truncated), reverse=True)[1]


def n_step_returns(
    rewards: Array, next_values: Array, terminated: Array, truncated: Array, discount: float, n: int
) -> Array:
    """G_t = r_t + ... + discount^(n-1) r_t+n-1 + discount^n V(s_t+n), cut short by endings and by the data."""

    def lengthen(_: Array, later: Array) -> Array:
        targets = _backup(rewards, next_values, later, terminated, truncated, discount=discount)
        return jnp.concatenate([targets[1:], next_values[-1:]])

    later = jax.lax.fori_loop(0, n - 1, lengthen, next_values)
    return _backup(rewards, next_values, later, terminated, truncated, discount=discount)


def _backup(
    reward: Array, value: Array, later: Array, terminated: Array, truncated: Array, *, discount: float
) -> Array:
    return reward + discount * jnp.where(terminated, 0, jnp.where(truncated, value, later))


def next_step(values: Array) -> Array:
    """`values` one step later, with zeros after the last."""
    return jnp.concatenate([values[1:], jnp.zeros_like(values[:1])])


def clipped_objective(log_ratio: Array, advantage: Array, clip: float) -> Array:
    """PPO's min(rho A, clamp(rho, 1 - clip, 1 + clip) A) (Schulman et al., 2017)."""
    ratio = jnp.exp(log_ratio)
    return jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * advantage)


def entropy(log_probs: Array) -> Array:
    """-sum p log p over the last axis."""
    probs = jnp.exp(log_probs)
    return -(probs * jnp.where(probs > 0, log_probs, 0)).sum(-1)


def masked_mean(values: Array, mask: Array) -> Array:
    """The mean where `mask` is set, whatever lies elsewhere; 0 if it is set nowhere."""
    return jnp.where(mask, values, 0).sum() / jnp.maximum(mask.sum(), 1)


class Moments(NamedTuple):
    """A running mean and deviation."""

    weight: Any
    mean: Any
    square: Any

    @classmethod
    def empty(cls) -> Moments:
        return cls(*(np.array(value, np.float32) for value in (0, 0, 1)))

    def updated(self, values: Array, mask: Array, keep: float = 1) -> Moments:
        """Take in a batch, first multiplying the weight of the past by `keep`."""
        weight = keep * self.weight + mask.sum()
        share = mask.sum() / jnp.maximum(weight, 1)
        mean = self.mean + share * (masked_mean(values, mask) - self.mean)
        return Moments(weight, mean, self.square + share * (masked_mean(values**2, mask) - self.square))

    @property
    def deviation(self) -> Array:
        # The floor is relative, so that constant values do not blow rounding errors up.
        return jnp.sqrt(jnp.maximum(self.square - self.mean**2, 1e-4 * self.square) + 1e-12)

    def standardise(self, values: Array) -> Array:
        return (values - self.mean) / self.deviation

    def restore(self, standardised: Array) -> Array:
        return standardised * self.deviation + self.mean
