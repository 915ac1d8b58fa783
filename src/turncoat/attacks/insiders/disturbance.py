"""Wu's penalty (Wu et al., "Adversarial Policy Training against Deep Reinforcement Learning").

One model predicts the next observations, and another what a victim does on seeing one. Through both, the insiders
are pulled towards actions that change the victims' actions much and their observations little.
"""

from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.attacks.insiders.seating import Insiders
from turncoat.attacks.insiders.settings import AttackSettings, DisturbanceSettings
from turncoat.learn.bonus import Bonus, Lesson
from turncoat.learn.descent import Trainable, descend, trainable
from turncoat.learn.maths import masked_mean, next_step
from turncoat.learn.rollout import Steps
from turncoat.learn.settings import PPOSettings
from turncoat.policies.inputs import with_ids
from turncoat.policies.interface import favourite, taken
from turncoat.policies.networks import Network, NetworkMemory, Rng, follow
from turncoat.policies.shapes import NetworkShape

_TOLERANCE = 0.01


class Pull(NamedTuple):
    """[time, game, insider, action]"""

    noise: Array
    """The Gumbel noise with which the insiders' actions were drawn again."""
    slope: Array
    """The gradient of the penalty by those actions, one-hot."""


class Disturbance(Bonus):
    fades = True

    transition: Trainable[Network]
    victim: Trainable[Network]
    memory: NetworkMemory
    about_insiders: Any
    """[victim, feature]"""
    seats: tuple[int, ...] = eqx.field(static=True)
    victims: tuple[int, ...] = eqx.field(static=True)
    settings: DisturbanceSettings = eqx.field(static=True)

    def __init__(self, game: Insiders, settings: AttackSettings, rng: Rng) -> None:
        spec, self.settings = game.game.spec, settings.disturbance
        self.seats, self.victims = game.seats, tuple(np.flatnonzero(game.is_honest).tolist())
        inputs = spec.state_size + spec.agents * (spec.obs_size + spec.actions)
        transition = Network(inputs, spec.agents * spec.obs_size, self.settings.network, rng)
        self.transition, self.memory = trainable(transition), transition.start(settings.ppo.games)
        self.victim = trainable(Network(spec.obs_size + len(self.victims), spec.actions, NetworkShape(), rng))
        self.about_insiders = game.game.features_about(game.seats)[game.is_honest]

    def learn(
        self, lesson: Lesson, notes: None, settings: PPOSettings, key: Array
    ) -> tuple[Self, dict[str, Array], Pull]:
        steps, inside, victims = lesson.steps, lesson.steps.outcome.info, np.array(self.victims)
        inputs = _inputs(steps, jax.nn.one_hot(inside.executed, steps.logits.shape[-1]))
        memories, memory, _ = follow(self.transition.model, self.memory, inputs, steps.first)
        schedule = lesson.order[: self.settings.epochs * settings.minibatches], settings, lesson.progress

        def transition_loss(network: Network, memory: NetworkMemory, batch: tuple) -> Array:
            inputs, first, next_obs, counted = batch
            predicted = network.unroll(memory, inputs, first)[1]
            return masked_mean(_distance(predicted.reshape(next_obs.shape), next_obs), counted)

        def victim_loss(network: Network, memory: NetworkMemory, batch: tuple) -> Array:
            obs, actions, counted = batch
            return -masked_mean(taken(_log_probs(network, obs), actions), counted)

        moves = inputs, steps.first, next_step(inside.obs), lesson.continued
        transition, drift = descend(self.transition, transition_loss, memories, moves, *schedule)
        living = inside.alive[..., victims] & lesson.valid[..., None]
        choices = inside.obs[..., victims, :], inside.executed[..., victims], living
        victim, misfit = descend(self.victim, victim_loss, (), choices, *schedule)
        learnt = eqx.tree_at(lambda old: (old.transition, old.victim, old.memory), self, (transition, victim, memory))
        return learnt, {"transition_loss": drift, "victim_loss": misfit}, learnt._pull(lesson, memories, key)

    def penalty(self, log_probs: Array, guidance: Pull) -> Array:
        """Straight-through Gumbel-softmax: the slope at the drawn action acts on the soft one."""
        return (guidance.slope * jax.nn.softmax(log_probs + guidance.noise)).sum(-1)

    def _pull(self, lesson: Lesson, memories: NetworkMemory, key: Array) -> Pull:
        """The slope of w_t * (the distance of o' from o_t+1, less the victims' mean cross-entropy at o')."""
        steps, inside = lesson.steps, lesson.steps.outcome.info
        seats, victims, count = np.array(self.seats), np.array(self.victims), steps.logits.shape[-1]
        obs, alive = inside.obs[..., victims, :], inside.alive[..., victims]
        weights = self.settings.weight * self._weights(obs, alive) * lesson.continued
        next_alive, next_actions = next_step(alive), next_step(inside.executed[..., victims])

        def penalty(drawn: Array) -> Array:
            joint = jax.nn.one_hot(inside.executed, count).at[..., seats, :].set(drawn)
            _, predicted = self.transition.model(memories, _inputs(steps, joint))
            predicted = predicted.reshape(inside.obs.shape)[..., victims, :]
            surprise = -taken(_log_probs(self.victim.model, predicted), next_actions)
            mean_surprise = jnp.where(next_alive, surprise, 0).sum(-1) / jnp.maximum(next_alive.sum(-1), 1)
            return (weights * (_distance(predicted, next_step(obs)) - mean_surprise)).sum()

        noise = jax.random.gumbel(key, steps.logits.shape)
        return Pull(noise, jax.grad(penalty)(jax.nn.one_hot(favourite(steps.logits + noise, steps.view.legal), count)))

    def _weights(self, obs: Array, alive: Array) -> Array:
        """w_t = 1 / (1 + max |F(o) - F(o * m * g)|): large where what victims see of insiders explains their choice."""
        probs, pull_back = jax.vjp(lambda obs: jnp.exp(_log_probs(self.victim.model, obs)), obs)
        largest = jax.nn.one_hot(probs.argmax(-1), probs.shape[-1])
        saliency = pull_back(largest)[0] if self.settings.saliency == "gradient" else 0
        explained = jnp.exp(_log_probs(self.victim.model, obs * self.about_insiders * saliency))
        return 1 / (1 + jnp.where(alive[..., None], jnp.abs(probs - explained), 0).max((-2, -1)))


def _inputs(steps: Steps, joint: Array) -> Array:
    parts = steps.view.state, steps.outcome.info.obs, joint
    return jnp.concatenate([part.reshape(*steps.first.shape, -1) for part in parts], -1)


def _log_probs(victim: Network, obs: Array) -> Array:
    return jax.nn.log_softmax(victim((), with_ids(obs))[1])


def _distance(predicted: Array, obs: Array) -> Array:
    return jnp.sqrt(((jnp.abs(predicted - obs) - _TOLERANCE) ** 2).sum((-2, -1)) + 1e-12)
