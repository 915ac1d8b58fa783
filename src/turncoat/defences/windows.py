"""The mean of each pair's latest scores, carried through episodes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.policies.networks import cleared


class Window(NamedTuple):
    sums: Any
    """[entry, observer, agent]: the latest scores, or with no size one running total."""
    counts: Any

    @classmethod
    def blank(cls, agents: int, size: int | None, *leading: int) -> Window:
        return cls(*(np.zeros((*leading, *shape, agents, agents), np.float32) for shape in ((size or 1,), ())))

    def slid(self, z: Array, reported: Array, size: int | None) -> tuple[Window, Array]:
        """Take in one step's scores `z` [observer, agent], of which only the `reported` count, and give the means."""
        entered = jnp.concatenate([z[None], self.sums[:-1]]) if size else self.sums + z
        window = Window(jnp.where(reported, entered, self.sums), self.counts + reported)
        return window, window.sums.sum(0) / jnp.clip(window.counts, 1, size)


def each_step[State](
    update: Callable[[Any, Array, Array], Any], state: State, z: Array, reported: Array, first: Array
) -> tuple[State, Any]:
    """Run one game's `update` over [time, game], from zeros in each episode. Gives every state's `findings` too."""

    def step(state: Any, now: tuple[Array, Array, Array]) -> tuple[Any, Any]:
        z, reported, first = now
        state = jax.vmap(update)(jax.tree.map(lambda leaf: cleared(leaf, first), state), z, reported)
        return state, state.findings

    return jax.lax.scan(step, state, (z, reported, first))
