"""Replay buffers on the device: rings of sequences that are written in place."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.errors import TurncoatError

_SHARE_OF_MEMORY = 1 / 3
"""A checkpoint holds two more copies while it is written."""
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


class Replay(NamedTuple):
    """An update that is broken off leaves `written` behind, and writes the same rows again when it is repeated."""

    rows: Any
    """References to arrays [buffer * capacity + sequence, ...]."""
    written: Any
    """[buffer]: how many sequences each has ever taken."""

    @property
    def capacity(self) -> int:
        return jax.tree.leaves(self.rows)[0].shape[0] // len(self.written)

    def stored(self, sequences: Any, buffer: Array) -> Replay:
        """Put each of `sequences` in its `buffer`, over the oldest there."""
        joins = buffer[:, None] == np.arange(len(self.written))
        number = (joins * (self.written + jnp.cumsum(joins, 0) - 1)).sum(-1)
        places = buffer * self.capacity + number % self.capacity
        for rows, new in zip(jax.tree.leaves(self.rows), jax.tree.leaves(sequences), strict=True):
            rows[places] = new
        return self._replace(written=self.written + joins.sum(0))

    def sample(self, count: int, odds: Array, mixed: bool, key: Array) -> Any:
        """`count` sequences. Their buffer is drawn by `odds` among those that hold as many: once, unless `mixed`."""
        buffer_key, rows_key = jax.random.split(key)
        held = jnp.minimum(self.written, self.capacity)
        ready = (held >= count) | (held == held.max())
        logits = jnp.where(ready, jnp.log(odds + 1e-30), -jnp.inf)
        buffer = jax.random.categorical(buffer_key, logits, shape=(count,) if mixed else ())
        places = buffer * self.capacity + jax.random.randint(rows_key, (count,), 0, held[buffer])
        return jax.tree.map(lambda rows: rows[places], self.rows)


def size(sequences: Any, capacity: int, buffers: int) -> int:
    """The bytes that `allocate` takes. `sequences` need only have shapes [sequence, ...] and types."""
    return buffers * capacity * sum(leaf.size // len(leaf) * leaf.dtype.itemsize for leaf in jax.tree.leaves(sequences))


def check_size(needed: int) -> None:
    if needed > (allowed := _SHARE_OF_MEMORY * _memory()):
        raise TurncoatError(
            f"the replay buffer would take {needed / 1e9:,.1f} GB, and this device has room for {allowed / 1e9:.1f}; "
            "lower the setting `buffer`"
        )


def allocate(sequences: Any, capacity: int, buffers: int) -> Replay:
    check_size(size(sequences, capacity, buffers))
    rows = jax.tree.map(
        lambda leaf: jax.new_ref(np.zeros((buffers * capacity, *leaf.shape[1:]), leaf.dtype)), sequences
    )
    return Replay(rows, np.zeros(buffers, np.int32))


def _memory() -> float:
    limits = [(jax.devices()[0].memory_stats() or {}).get("bytes_limit", np.inf)]
    with suppress(AttributeError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, ValueError):
        limits.append(int(_CONTAINER_LIMIT.read_text()))
    return min(limits)
