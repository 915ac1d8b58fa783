"""The one network: dense layers around optional GRU layers. Layers take any leading axes.

Weights start from a NumPy generator, which needs no compilation; without one they are zeros, to load into.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.policies.shapes import NetworkShape

Rng = np.random.Generator | None
Weights = Any
"""A NumPy array when new or just loaded, and a JAX array once trained."""


class Linear(eqx.Module):
    weight: Weights
    """[input, output]"""
    bias: Weights

    def __init__(self, inputs: int, outputs: int, rng: Rng, gain: float = 1) -> None:
        self.bias = np.zeros(outputs, np.float32)
        self.weight = np.zeros((inputs, outputs), np.float32)
        if rng is not None:
            orthogonal, _ = np.linalg.qr(rng.standard_normal((max(inputs, outputs), min(inputs, outputs))))
            self.weight += gain * (orthogonal if inputs >= outputs else orthogonal.T)

    def __call__(self, x: Array) -> Array:
        # One flat product: the gradient of a many-axis one is far slower on a CPU.
        # A GPU's default precision keeps three digits, too few for an imported team to act as it did.
        flat = jnp.matmul(x.reshape(-1, x.shape[-1]), self.weight, precision="highest") + self.bias
        return flat.reshape(*x.shape[:-1], len(self.bias))


class Norm(eqx.Module):
    """Layer normalisation, as PyTorch's."""

    weight: Weights
    bias: Weights

    def __init__(self, size: int) -> None:
        self.weight, self.bias = np.ones(size, np.float32), np.zeros(size, np.float32)

    def __call__(self, x: Array) -> Array:
        centred = x - x.mean(-1, keepdims=True)
        return centred * jax.lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * self.weight + self.bias


class Dense(eqx.Module):
    linear: Linear
    norm: Norm | None
    activation: str = eqx.field(static=True)

    def __init__(self, inputs: int, outputs: int, shape: NetworkShape, rng: Rng) -> None:
        self.linear = Linear(inputs, outputs, rng, gain=2**0.5)
        self.norm = Norm(outputs) if shape.layer_norm else None
        self.activation = shape.activation

    def __call__(self, x: Array) -> Array:
        x = jax.nn.relu(self.linear(x)) if self.activation == "relu" else jnp.tanh(self.linear(x))
        return self.norm(x) if self.norm else x


class GRU(eqx.Module):
    """PyTorch's cell, with its gates in the order reset, update, new."""

    from_input: Linear
    from_memory: Linear

    def __init__(self, inputs: int, width: int, rng: Rng) -> None:
        self.from_input, self.from_memory = Linear(inputs, 3 * width, rng), Linear(width, 3 * width, rng)

    def advance(self, memory: Array, projected: Array) -> Array:
        """One step, given `from_input(x)`, which a sequence computes for all its steps at once."""
        reset_x, update_x, new_x = jnp.split(projected, 3, -1)
        reset_h, update_h, new_h = jnp.split(self.from_memory(memory), 3, -1)
        new = jnp.tanh(new_x + jax.nn.sigmoid(reset_x + reset_h) * new_h)
        return new + jax.nn.sigmoid(update_x + update_h) * (memory - new)


NetworkMemory = tuple[Array, ...]
"""[..., width] for each GRU layer."""


class Network(eqx.Module):
    input_norm: Norm | None
    before: tuple[Dense, ...]
    cells: tuple[GRU, ...]
    memory_norm: Norm | None
    after: tuple[Dense, ...]
    head: Linear

    def __init__(self, inputs: int, outputs: int, shape: NetworkShape, rng: Rng, head_gain: float = 0.01) -> None:
        sizes = (inputs, *shape.before, *shape.memory, *shape.after)
        links = pairwise(sizes)
        self.input_norm = Norm(inputs) if shape.input_norm else None
        self.before = tuple(Dense(*next(links), shape, rng) for _ in shape.before)
        self.cells = tuple(GRU(*next(links), rng) for _ in shape.memory)
        self.memory_norm = Norm(shape.memory[-1]) if shape.memory and shape.layer_norm else None
        self.after = tuple(Dense(*next(links), shape, rng) for _ in shape.after)
        self.head = Linear(sizes[-1], outputs, rng, head_gain)

    def start(self, *leading: int) -> tuple[Any, ...]:
        return tuple(np.zeros((*leading, len(cell.from_memory.weight)), np.float32) for cell in self.cells)

    def __call__(self, memory: NetworkMemory, x: Array) -> tuple[NetworkMemory, Array]:
        return self._forward(memory, x, GRU.advance)

    def unroll(self, memory: NetworkMemory, xs: Array, first: Array) -> tuple[NetworkMemory, Array]:
        """Run over `xs` [time, ...], clearing the memory ahead of each step where `first` [time, game] is set.

        Returns the memory after every step, and every output.
        """

        def over_time(cell: GRU, start: Array, projected: Array) -> Array:
            def step(memory: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
                memory = cell.advance(cleared(memory, now[1]), now[0])
                return memory, memory

            return jax.lax.scan(step, start, (projected, first))[1]

        return self._forward(memory, xs, over_time)

    def _forward(
        self, memory: NetworkMemory, x: Array, recur: Callable[[GRU, Array, Array], Array]
    ) -> tuple[NetworkMemory, Array]:
        x = self.input_norm(x) if self.input_norm else x
        for layer in self.before:
            x = layer(x)
        memories = []
        for cell, own in zip(self.cells, memory, strict=True):
            x = recur(cell, own, cell.from_input(x))
            memories.append(x)
        x = self.memory_norm(x) if self.memory_norm else x
        for layer in self.after:
            x = layer(x)
        return tuple(memories), self.head(x)


def cleared(memory: Array, first: Array) -> Array:
    """`memory` with zeros wherever `first`, which covers its leading axes, is set."""
    return jnp.where(first.reshape(first.shape + (1,) * (memory.ndim - first.ndim)), 0, memory)


def follow(
    network: Network, memory: NetworkMemory, xs: Array, first: Array
) -> tuple[NetworkMemory, NetworkMemory, Array]:
    """Unroll, and return the memory that each step began with, the memory after the last, and the outputs."""
    after, outputs = network.unroll(memory, xs, first)
    before = tuple(
        cleared(jnp.concatenate([start[None], rest[:-1]]), first) for start, rest in zip(memory, after, strict=True)
    )
    return before, tuple(layer[-1] for layer in after), outputs
