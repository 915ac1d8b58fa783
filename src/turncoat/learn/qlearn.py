"""The one Q-learner: recurrent double Q-learning with a mixer and lambda-returns, for any game."""

from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.interface import Game, View
from turncoat.learn import maths, replay
from turncoat.learn.descent import Trainable, adam_step, in_chunks, trainable
from turncoat.learn.gathering import Update, gather
from turncoat.learn.mixers import QMIX, VDN, new_mixer
from turncoat.learn.replay import Replay
from turncoat.learn.rollout import Cursor, Steps, begin, rollout
from turncoat.learn.seeds import key_from
from turncoat.learn.settings import QSettings
from turncoat.policies.actor import Actor
from turncoat.policies.interface import Memory, favourite, taken
from turncoat.policies.teams import Exploring, Greedy


class Coach(eqx.Module):
    """The places where a method may change Q-learning. The base class changes nothing."""

    def odds(self) -> Any:
        """[buffer]: the chance that a batch is drawn from each."""
        return np.ones(1, np.float32)

    def buffer(self, steps: Steps) -> Array:
        """[time, game]; a sequence goes to the highest buffer that one of its steps names."""
        return jnp.zeros(steps.first.shape, jnp.int32)

    def guidance(self, steps: Steps) -> Any:
        """Anything [time, game, ...] to store for `offset` and `loss`."""
        return None

    def offset(self, guidance: Any) -> Any:
        """[time, sequence]: how far the network's outputs should lie above the values. No choice depends on it."""
        return np.zeros((), np.float32)

    def loss(self, errors: Array, values: Array, legal: Array, guidance: Any) -> Array:
        """[time, sequence], from the squared TD errors and the agents' values [time, sequence, agent, action]."""
        return errors


NO_COACH = Coach()


class Values(NamedTuple):
    actor: Actor
    mixer: VDN | QMIX


class Learner(NamedTuple):
    online: Trainable[Values]
    target: Values
    replay: Replay
    key: Any
    gradient_steps: Any


class Training(NamedTuple):
    """Everything that training needs to go on exactly."""

    learner: Learner
    cursor: Cursor
    steps: np.ndarray

    @property
    def actor(self) -> Actor:
        return self.learner.online.model.actor


class Experience(NamedTuple):
    """What a buffer keeps of each step."""

    view: View
    previous: Array
    first: Array
    actions: Array
    reward: Array
    terminated: Array
    truncated: Array
    valid: Array
    guidance: Any


def start(
    game: Game,
    actor: Actor,
    settings: QSettings,
    rng: np.random.Generator,
    coach: Coach = NO_COACH,
    orthogonal: bool = False,
) -> Training:
    settings.check_fits(game.spec.limit)
    values, zero = Values(actor, new_mixer(game.spec, settings, rng)), np.zeros((), np.int32)
    buffers = replay.allocate(_layout(game, actor, settings, coach), settings.buffer, len(coach.odds()))
    learner = Learner(trainable(values, orthogonal), values, buffers, key_from(rng), gradient_steps=zero)
    cursor = begin(game, exploring(actor, settings, 0), key_from(rng), settings.games, zero)
    return Training(learner, cursor, np.zeros((), np.int64))


def buffer_bytes(game: Game, actor: Actor, settings: QSettings, coach: Coach = NO_COACH) -> int:
    """What `start` will allocate."""
    return replay.size(_layout(game, actor, settings, coach), settings.buffer, len(coach.odds()))


def check_buffer(game: Game, actor: Actor, settings: QSettings, coach: Coach = NO_COACH) -> None:
    replay.check_size(buffer_bytes(game, actor, settings, coach))


def advance(
    game: Game, training: Training, settings: QSettings, progress: float, coach: Coach = NO_COACH
) -> tuple[Training, Update]:
    """Play one batch, store it, and learn from the buffers. `progress` is the share of the budget that is spent."""
    training = _on_device(training)
    policy = exploring(training.actor, settings, int(training.steps))
    cursor, steps, valid, update = gather(game, policy, training.cursor, settings)
    # The buffers change in place, so neither program returns them.
    buffers = training.learner.replay
    stored = buffers._replace(written=_store(buffers, steps, valid, coach, settings))
    parts, loss = _learn(training.learner._replace(replay=stored), np.array(progress, np.float32), coach, settings)
    after = Training(parts._replace(replay=stored), cursor, np.array(training.steps + update.steps))
    return after, update._replace(losses={"q_loss": float(loss)})


def exploring(actor: Actor, settings: QSettings, steps: int) -> Exploring:
    left = max(settings.exploration_steps - steps, 0) / max(settings.exploration_steps, 1)
    return Exploring(Greedy(actor), np.array(settings.exploration + (1 - settings.exploration) * left, np.float32))


def _on_device(training: Training) -> Training:
    """What comes from the buffers is tied to their device. A state that is not yet would be compiled for twice."""
    arrays, rest = eqx.partition(training._replace(steps=None), eqx.is_array)  # type: ignore[arg-type]
    return eqx.combine(jax.device_put(arrays, jax.devices()[0]), rest)._replace(steps=training.steps)


def _layout(game: Game, actor: Actor, settings: QSettings, coach: Coach) -> Any:
    def sequences(game: Game, policy: Exploring, coach: Coach) -> Any:
        cursor = begin(game, policy, np.zeros(2, np.uint32), settings.games, np.zeros((), np.int32))
        steps = rollout(game, policy, cursor, settings.horizon)[1]
        return _sequences(steps, steps.first, coach, settings)

    return eqx.filter_eval_shape(sequences, game, exploring(actor, settings, 0), coach)


def _sequences(steps: Steps, valid: Array, coach: Coach, settings: QSettings) -> tuple[Memory, Experience]:
    """The memory that each sequence began with [sequence, 1, ...], and its steps [sequence, chunk, ...]."""
    outcome = steps.outcome
    view = steps.view if settings.mixer == "qmix" else steps.view._replace(state=None)  # type: ignore[arg-type]
    ended = outcome.done if settings.time_limit == "ending" else outcome.terminated
    known = (outcome.reward, ended, outcome.truncated & ~ended, valid, coach.guidance(steps))
    starts = jax.tree.map(lambda leaf: leaf[:: settings.chunk], steps.memory)
    experience = Experience(view, steps.previous, steps.first, steps.actions, *known)
    return in_chunks(starts, 1), in_chunks(experience, settings.chunk)


@partial(jax.jit, static_argnames="settings")
def _store(buffers: Replay, steps: Steps, valid: Array, coach: Coach, settings: QSettings) -> Array:
    buffer = in_chunks(jnp.where(valid, coach.buffer(steps), 0), settings.chunk).max(1)
    return buffers.stored(_sequences(steps, valid, coach, settings), buffer).written


@partial(jax.jit, static_argnames="settings")
def _learn(learner: Learner, progress: Array, coach: Coach, settings: QSettings) -> tuple[Learner, Array]:
    def step(now: Learner, _: None) -> tuple[Learner, Array]:
        key, sample_key = jax.random.split(now.key)
        memory, batch = learner.replay.sample(settings.batch, coach.odds(), settings.mixed_batches, sample_key)
        memory, batch = jax.tree.map(lambda leaf: leaf[:, 0], memory), jax.tree.map(lambda x: x.swapaxes(0, 1), batch)
        loss = partial(td_loss, target=now.target, memory=memory, batch=batch, settings=settings, coach=coach)
        online, value = adam_step(now.online, loss, settings, progress)
        count = now.gradient_steps + 1
        target = jax.tree.map(partial(jnp.where, count % settings.target_refresh == 0), online.model, now.target)
        return now._replace(online=online, target=target, key=key, gradient_steps=count), value

    learnt, losses = jax.lax.scan(step, learner._replace(replay=None), length=settings.gradient_steps)  # type: ignore[arg-type]
    return learnt, losses.mean()


def td_loss(
    online: Values, target: Values, memory: Memory, batch: Experience, settings: QSettings, coach: Coach = NO_COACH
) -> Array:
    """The mean of (G - Q(taken))^2 over [time, sequence]. G bootstraps from the target's value of the best actions.

    A step whose successor is not in the sequence, at a cut-off or at its end, only lends its value to the one before.
    """
    view = batch.view
    offset = coach.offset(batch.guidance)[..., None, None]
    values, judged = (own.actor.replay(memory, view, batch.previous, batch.first) - offset for own in (online, target))
    best = target.mixer(taken(judged, favourite(values, view.legal)), view.state)
    stranded = (batch.truncated | ~maths.next_step(batch.valid)) & ~batch.terminated
    known = (batch.reward, maths.next_step(best), batch.terminated, maths.next_step(stranded))
    returns = maths.lambda_returns(*known, settings.discount, settings.td_lambda)
    errors = jnp.where(stranded, 0, online.mixer(taken(values, batch.actions), view.state) - returns) ** 2
    return maths.masked_mean(coach.loss(errors, values, view.legal, batch.guidance), batch.valid)
