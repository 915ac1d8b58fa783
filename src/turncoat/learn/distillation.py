"""A student learns a whole team's policy from its own play, as in DAgger (Ross et al., 2011)."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.interface import Game, Outcome, Spec, State, View
from turncoat.learn.descent import Trainable, descend, shuffled, trainable
from turncoat.learn.evaluate import finished
from turncoat.learn.gathering import Update
from turncoat.learn.maths import masked_mean
from turncoat.learn.rollout import Cursor, Steps, begin, rollout
from turncoat.learn.seeds import key_from
from turncoat.learn.settings import Batching
from turncoat.policies.actor import Actor
from turncoat.policies.interface import NO_ACTION, Memory, Policy, log_probabilities


class TutoredState(NamedTuple):
    inner: State
    memory: Memory
    previous: Array


class Tutored(Game):
    """`game`, with a teacher who follows the play. Each step's `info` holds the teacher's logits for it."""

    game: Game
    teacher: Policy

    @property
    def spec(self) -> Spec:
        return self.game.spec

    def reset(self, key: Array) -> TutoredState:
        previous = jnp.full(self.spec.agents, NO_ACTION, jnp.int32)
        return TutoredState(self.game.reset(key), self.teacher.start(), previous)

    def observe(self, state: TutoredState) -> View:
        return self.game.observe(state.inner)

    def step(self, state: TutoredState, actions: Array, key: Array) -> tuple[TutoredState, Outcome]:
        memory, logits = self.teacher(state.memory, self.observe(state), state.previous)
        inner, outcome = self.game.step(state.inner, actions, key)
        return TutoredState(inner, memory, actions), outcome._replace(info=logits)


class Training(NamedTuple):
    student: Trainable[Actor]
    key: Any
    cursor: Cursor


def cross_entropy(logits: Array, aim: Array, legal: Array, alive: Array) -> Array:
    """From the chances `aim` [..., action] to the policy `logits`, as a mean over the living."""
    return masked_mean(-jnp.where(legal, aim * log_probabilities(logits, legal), 0).sum(-1), alive)


def start(game: Tutored, student: Actor, settings: Batching, rng: np.random.Generator) -> Training:
    cursor = begin(game, student, key_from(rng), settings.games, np.zeros((), np.int32))
    return Training(trainable(student, orthogonal=True), key_from(rng), cursor)


def advance(game: Tutored, training: Training, settings: Batching, progress: float) -> tuple[Training, Update]:
    """The student samples even if it is to be greedy, so that it learns to recover from its slips."""
    cursor, steps = rollout(game, training.student.model, training.cursor, settings.horizon)
    student, key, loss = _learn(training.student, training.key, steps, np.array(progress, np.float32), settings)
    return Training(student, key, cursor), Update(steps.first.size, finished(steps), {"imitation_loss": float(loss)})


@eqx.filter_jit
def _learn(
    student: Trainable[Actor], key: Any, steps: Steps, progress: Any, settings: Batching
) -> tuple[Trainable[Actor], Array, Array]:
    def loss(actor: Actor, memory: Memory, batch: tuple[View, Array, Array, Array]) -> Array:
        view, previous, first, aim = batch
        return cross_entropy(actor.replay(memory, view, previous, first), aim, view.legal, view.alive)

    key, order_key = jax.random.split(key)
    aim = jnp.exp(log_probabilities(steps.outcome.info, steps.view.legal))
    recorded = (steps.view, steps.previous, steps.first, aim)
    student, mean = descend(student, loss, steps.memory, recorded, shuffled(settings, order_key), settings, progress)
    return student, key, mean
