"""The gates' score: a regression on V(s_t+1) - V(s_t), from a replay buffer."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.attacks.insiders.gates import scorer_inputs
from turncoat.attacks.insiders.settings import AttackSettings
from turncoat.games.interface import Spec
from turncoat.learn.bonus import Lesson
from turncoat.learn.descent import Trainable, descend, trainable
from turncoat.learn.maths import next_step
from turncoat.learn.seeds import key_from
from turncoat.learn.settings import Batching
from turncoat.policies.actor import Actor
from turncoat.policies.inputs import input_size
from turncoat.policies.networks import Network, Rng
from turncoat.policies.shapes import NetworkShape


class Replay(NamedTuple):
    """A ring of the latest samples of living insiders."""

    inputs: Any
    gains: Any
    cursor: Any
    filled: Any

    def entered(self, inputs: Array, gains: Array, wanted: Array) -> Replay:
        size, rank, count = len(self.gains), jnp.cumsum(wanted) - 1, wanted.sum()
        places = jnp.where(wanted & (rank >= count - size), (self.cursor + rank) % size, size)
        return Replay(
            jnp.asarray(self.inputs).at[places].set(inputs, mode="drop"),
            jnp.asarray(self.gains).at[places].set(gains, mode="drop"),
            (self.cursor + count) % size,
            jnp.minimum(self.filled + count, size),
        )


class Scoring(NamedTuple):
    scorer: Trainable[Network]
    replay: Replay
    key: Any


def new_scorer(spec: Spec, settings: AttackSettings, rng: Rng) -> Network:
    return Network(_input_size(spec, settings), 1, NetworkShape(before=settings.gate.widths), rng, head_gain=0.1)


def start(spec: Spec, settings: AttackSettings, rng: np.random.Generator) -> Scoring:
    size, zero = settings.gate.replay, np.zeros((), np.int32)
    replay = Replay(np.zeros((size, _input_size(spec, settings)), np.float32), np.zeros(size, np.float32), zero, zero)
    return Scoring(trainable(new_scorer(spec, settings, rng)), replay, key_from(rng))


def fit(scoring: Scoring, actor: Actor, lesson: Lesson, settings: AttackSettings) -> tuple[Scoring, Array]:
    """Take in an update's play and learn. No gradient reaches the actor or the critic."""
    singly = settings.ppo.model_copy(update={"chunk": 1})
    return _fit(scoring, actor, lesson, singly, (settings.gate.batches, settings.gate.batch_size))


@eqx.filter_jit
def _fit(
    scoring: Scoring, actor: Actor, lesson: Lesson, settings: Batching, draws: tuple[int, int]
) -> tuple[Scoring, Array]:
    view = lesson.steps.view
    inputs = scorer_inputs(actor, view, lesson.steps.outcome.info.previous)
    gains = jnp.broadcast_to((next_step(lesson.values) - lesson.values)[..., None], view.alive.shape)
    wanted = view.alive & lesson.continued[..., None]
    replay = scoring.replay.entered(inputs.reshape(wanted.size, -1), gains.ravel(), wanted.ravel())

    def loss(scorer: Network, memory: tuple[()], batch: tuple[Array, Array]) -> Array:
        return ((scorer(memory, batch[0])[1][..., 0] - batch[1]) ** 2).mean()

    key, draw_key = jax.random.split(scoring.key)
    order = jax.random.randint(draw_key, draws, 0, jnp.maximum(replay.filled, 1))
    samples = replay.inputs[None], replay.gains[None]
    scorer, misfit = descend(scoring.scorer, loss, (), samples, order, settings, lesson.progress)
    return Scoring(scorer, replay, key), misfit


def _input_size(spec: Spec, settings: AttackSettings) -> int:
    return input_size(settings.ppo.actor.inputs, spec) + spec.actions + spec.agents
