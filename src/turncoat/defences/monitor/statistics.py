"""Running statistics of one episode's scores. Arrays are [observer, agent], and lower is more suspicious."""

from abc import abstractmethod
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

_LEAST_DEVIATION = 0.05


class Statistic(eqx.Module):
    @abstractmethod
    def start(self, observers: int, agents: int) -> Any: ...

    @abstractmethod
    def __call__(self, state: Any, z: Array, reported: Array) -> tuple[Any, Array]:
        """Take in one step's scores, of which only the `reported` count, and give the statistic."""


class Mean(Statistic):
    """The mean of the latest `window` scores, or with None of all so far."""

    window: int | None = eqx.field(static=True)

    def start(self, observers: int, agents: int) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros((self.window or 1, observers, agents), np.float32), np.zeros((observers, agents), np.float32)

    def __call__(self, state: tuple[Array, Array], z: Array, reported: Array) -> tuple[tuple[Array, Array], Array]:
        sums, counts = state
        entered = jnp.concatenate([z[None], sums[:-1]]) if self.window else sums + z
        sums, counts = jnp.where(reported, entered, sums), counts + reported
        return (sums, counts), sums.sum(0) / jnp.clip(counts, 1, self.window)


class Cusum(Statistic):
    """-C, where C = max(0, C + (mean - z) / deviation - allowance). Good conduct earns no credit to spend later."""

    mean: Any
    deviation: Any
    allowance: Any

    @classmethod
    def of(cls, z: np.ndarray, reported: np.ndarray, allowance: float) -> Cusum:
        """From clean play's scores [step, observer, agent]."""
        counts = np.maximum(reported.sum(0), 1)
        mean = (z * reported).sum(0, dtype=float) / counts
        deviation = np.maximum(np.sqrt(((z - mean) ** 2 * reported).sum(0) / counts), _LEAST_DEVIATION)
        return cls(*(np.array(part, np.float32) for part in (mean, deviation, allowance)))

    def start(self, observers: int, agents: int) -> np.ndarray:
        return np.zeros((observers, agents), np.float32)

    def __call__(self, state: Array, z: Array, reported: Array) -> tuple[Array, Array]:
        state = jnp.where(reported, jnp.minimum(state + (z - self.mean) / self.deviation + self.allowance, 0), state)
        return state, state
