"""Array helpers for rules that keep the games on the last axis.

`jax.vmap` puts games first, which leaves vector instructions to work across a handful of units. With
games last they are always full, and the rules run several times faster on a CPU.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.battle.state import NOBODY


def games_last(rule: Callable[..., Any]) -> Callable[..., Any]:
    """Make `rule`, whose arrays all end in a game axis, a function of one game that `vmap` can batch."""

    @jax.custom_batching.custom_vmap
    def one_game(*args: Any) -> Any:
        result = rule(*jax.tree.map(lambda leaf: leaf[..., None], args))
        return jax.tree.map(lambda leaf: leaf[..., 0], result)

    @one_game.def_vmap
    def many_games(games: int, batched: list[Any], *args: Any) -> tuple[Any, Any]:
        def to_last(leaf: Array, is_batched: bool) -> Array:
            return (
                jnp.moveaxis(leaf, 0, -1)
                if is_batched
                else jnp.broadcast_to(jnp.expand_dims(leaf, -1), (*jnp.shape(leaf), games))
            )

        result = rule(*jax.tree.map(to_last, args, tuple(batched)))
        return jax.tree.map(lambda leaf: jnp.moveaxis(leaf, -1, 0), result), jax.tree.map(lambda _: True, result)

    return one_game


def pick(values: Array | np.ndarray, slot: Array) -> Array:
    """`values[slot]` within each game: [unit, game] by [any, game]. Zero where `slot` is NOBODY."""
    chosen = slot[None] == np.arange(len(values), dtype=np.int32)[:, None, None]
    if values.dtype == bool:
        return (chosen & values[:, None]).any(0)
    return jnp.where(chosen, values[:, None], 0).sum(0)


def fold(combine: Callable[[Array, Array], Array], rows: Array) -> Array:
    """Reduce the first axis by halving it. XLA's own reductions of long formulas are not vectorised."""
    odd_rows = []
    while len(rows) > 1:
        half, odd = divmod(len(rows), 2)
        odd_rows += [rows[-1]] * odd
        rows = combine(rows[:half], rows[half : 2 * half])
    return reduce(combine, odd_rows, rows[0])


def total(rows: Array) -> Array:
    return fold(jnp.add, rows)


def best(cost: Array, allowed: Array, first: int = 0) -> Array:
    """The allowed row of least cost (to 1/64), counted from `first`, or NOBODY. Faster than `argmin`."""
    rows = len(cost)
    stride = 1 << rows.bit_length()
    ranked = (cost * 64).astype(jnp.int32) * stride + np.arange(rows, dtype=np.int32).reshape(
        -1, *[1] * (cost.ndim - 1)
    )
    last = np.iinfo(np.int32).max
    winner = fold(jnp.minimum, jnp.where(allowed, ranked, last))
    return jnp.where(winner == last, NOBODY, first + (winner & (stride - 1)))
