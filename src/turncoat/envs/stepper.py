"""One copy of a game, played from Python with one compiled call and one transfer a step."""

import os
from functools import cache, cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat import compile_cache
from turncoat.errors import TurncoatError
from turncoat.games.interface import Game, Outcome, View

_users: set[int] = set()
"""The process that has run a game. A forked child inherits this, but not the threads that JAX needs."""


class Stepper:
    """An episode's dice come from the seed and its number. JAX starts at the first reset, so a fork may precede it."""

    def __init__(self, game: Game, seed: int | None = None) -> None:
        self.game = game
        self.running = False
        self._view: View | None = None
        self._table: Any = ()
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """The next reset starts episode 0 of this seed, or of a random one."""
        if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
            raise TurncoatError(f"a seed must be a whole number from 0 up, or None (got {seed!r:.60})")
        self._key, self.episodes = np.random.SeedSequence(seed).generate_state(2), 0

    @property
    def view(self) -> Any:
        """What the agents see now: a `View` of NumPy arrays."""
        if self._view is None:
            raise TurncoatError("the game has not begun; call reset() first")
        return self._view

    def reset(self) -> Any:
        _claim_jax()
        self._table, packed = self._programs.start(self._key, np.int32(self.episodes))
        self.episodes, self.running = self.episodes + 1, True
        self._view = self._programs.view.unpack(np.array(packed))
        return self.view

    def step(self, actions: list[int]) -> Outcome:
        _claim_jax()
        self._table, packed = self._programs.step(self._table, np.array(actions, np.int32))
        self._view, outcome = self._programs.view_and_outcome.unpack(np.array(packed))
        self.running = not outcome.done
        return outcome

    def check_running(self) -> None:
        if not self.running:
            raise TurncoatError("no episode is under way; call reset() before step()")

    @cached_property
    def _programs(self) -> _Programs:
        return _programs_of(self.game)

    def __getstate__(self) -> dict[str, Any]:
        """Without anything of JAX's, so that loading a copy does not start it."""
        return {name: value for name, value in vars(self).items() if name != "_programs"} | {
            "_table": np.asarray(self._table)
        }


class _Packing:
    """Arrays as one vector of 32-bit words, since each array that enters or leaves a compiled call costs time."""

    def __init__(self, shapes: Any) -> None:
        self._structure: Any
        leaves, self._structure = jax.tree.flatten(shapes)
        ends = np.cumsum([leaf.size for leaf in leaves]).tolist()
        self._parts = [
            (slice(end - leaf.size, end), leaf.shape, leaf.dtype) for leaf, end in zip(leaves, ends, strict=True)
        ]

    @staticmethod
    def pack(tree: Any) -> Array:
        leaves = [jnp.ravel(leaf) for leaf in jax.tree.leaves(tree)]
        return jnp.concatenate(
            [leaf.astype(np.uint32) if leaf.dtype == np.bool else leaf.view(np.uint32) for leaf in leaves]
        )

    def unpack(self, words: Any) -> Any:
        return self._structure.unflatten(
            (words[span] != 0 if kind == np.bool else words[span].view(kind)).reshape(shape)
            for span, shape, kind in self._parts
        )


class _Programs:
    def __init__(self, game: Game) -> None:
        compile_cache.enable()

        def start(key: Array, episode: Array) -> tuple[Any, View]:
            start_key, play_key = jax.random.split(jax.random.fold_in(key, episode))
            state = game.reset(start_key)
            return (state, play_key, jnp.zeros((), jnp.int32)), game.observe(state)

        def step(table: Any, actions: Array) -> tuple[Any, tuple[View, Outcome]]:
            state, key, length = table
            state, outcome = game.step(state, actions, jax.random.fold_in(key, length))
            return (state, key, length + 1), (game.observe(state), outcome)

        table, view = jax.eval_shape(start, np.zeros(2, np.uint32), np.int32(0))
        self.view, tables = _Packing(view), _Packing(table)
        self.view_and_outcome = _Packing(jax.eval_shape(step, table, np.zeros(game.spec.agents, np.int32))[1])
        # On the CPU, which leaves an accelerator to the learner.
        compiled = partial(jax.jit, in_shardings=jax.sharding.make_single_device_sharding(jax.devices("cpu")[0]))
        self.start = compiled(lambda key, episode: tuple(map(_Packing.pack, start(key, episode))))
        self.step = compiled(lambda table, actions: tuple(map(_Packing.pack, step(tables.unpack(table), actions))))


_programs_of = cache(_Programs)


def _claim_jax() -> None:
    _users.add(os.getpid())
    if len(_users) > 1:
        raise TurncoatError(
            "this process was forked after a game had run, which would hang JAX; "
            "fork before the first reset(), or use the start method 'forkserver' or 'spawn'"
        )
