"""Minibatch gradient descent over recorded sequences, for every network that learns."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from turncoat.learn.settings import Batching, QSettings

_ADAM = optax.scale_by_adam(eps=1e-5)
_MUON = optax.contrib.scale_by_muon(beta=0, nesterov=False)
_ADAM_SIZE = 0.25
"""About the root mean square of Adam's own steps."""


class Trainable[Model](eqx.Module):
    """A model with its optimiser's state."""

    model: Model
    adam: optax.OptState
    orthogonal: bool = eqx.field(static=True, default=False)
    """Even out each step's singular values, as Muon does, so that faint patterns are learnt as fast as strong ones."""


def trainable[Model](model: Model, orthogonal: bool = False) -> Trainable[Model]:
    shapes = jax.eval_shape(_ADAM.init, model)
    return Trainable(model, jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes), orthogonal)


def adam_step[Model](
    learner: Trainable[Model], loss: Callable[[Model], Array], settings: Batching | QSettings, progress: Array
) -> tuple[Trainable[Model], Array]:
    """Returns the loss too, or NaN if the gradient was not finite."""
    value, gradient = jax.value_and_grad(loss)(learner.model)
    norm = optax.tree.norm(gradient)
    gradient = optax.tree.scale(settings.max_gradient_norm / jnp.maximum(norm, settings.max_gradient_norm), gradient)
    direction, adam = _ADAM.update(gradient, learner.adam)
    direction = _orthogonalised(direction) if learner.orthogonal else direction
    model = optax.tree.add_scale(learner.model, -settings.learning_rate * (1 - progress * settings.anneal), direction)
    return Trainable(model, adam, learner.orthogonal), jnp.where(jnp.isfinite(norm), value, jnp.nan)


def _orthogonalised(direction: Any) -> Any:
    def even(step: Array) -> Array:
        if step.ndim != 2:
            return step
        return _ADAM_SIZE * max(step.shape) ** 0.5 * _MUON.update(step, _MUON.init(step))[0]

    return jax.tree.map(even, direction)


def in_chunks(recorded: Any, chunk: int) -> Any:
    """Cut [time, game, ...] into [sequence, chunk, ...]; each sequence is consecutive and from one game."""

    def cut(leaf: Array) -> Array:
        time, games, *rest = leaf.shape
        return leaf.reshape(time // chunk, chunk, games, *rest).swapaxes(1, 2).reshape(-1, chunk, *rest)

    return jax.tree.map(cut, recorded)


def shuffled(settings: Batching, key: Array) -> Array:
    """[epoch * minibatch, sequence]: the sequences of each gradient step."""
    order = jnp.argsort(jax.random.bits(key, (settings.epochs, settings.sequences)))
    return order.reshape(settings.epochs * settings.minibatches, -1)


def descend[Model](
    learner: Trainable[Model],
    loss: Callable[[Model, Any, Any], Array],
    memory: Any,
    recorded: Any,
    order: Array,
    settings: Batching,
    progress: Array,
) -> tuple[Trainable[Model], Array]:
    """Take one Adam step for each row of `order`, and return the mean loss (NaN if a gradient was not finite).

    `memory` and `recorded` are [time, game, ...]. `loss(model, memory, recorded)` is given a minibatch:
    the memory before its first step, and its records as [chunk, sequence, ...].
    """
    starts = in_chunks(jax.tree.map(lambda leaf: leaf[:: settings.chunk], memory), 1)
    sequences = in_chunks(recorded, settings.chunk)

    def step(learner: Trainable[Model], chosen: Array) -> tuple[Trainable[Model], Array]:
        start = jax.tree.map(lambda leaf: leaf[chosen, 0], starts)
        batch = jax.tree.map(lambda leaf: leaf[chosen].swapaxes(0, 1), sequences)
        return adam_step(learner, lambda model: loss(model, start, batch), settings, progress)

    learner, losses = jax.lax.scan(step, learner, order)
    return learner, losses.mean()
