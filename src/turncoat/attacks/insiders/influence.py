"""AMI's bonus (Li et al., "Attacking Cooperative MARL by Adversarial Minority Influence").

A model predicts each victim's next action, and an oracle proposes the one that would hurt the team most.
The insiders are charged for the distance between the two, averaged over what they might have done.
"""

from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from turncoat.attacks.insiders.seating import Insiders, in_seats
from turncoat.attacks.insiders.settings import AttackSettings, InfluenceSettings
from turncoat.learn.bonus import Bonus, Lesson
from turncoat.learn.descent import Trainable, descend, trainable
from turncoat.learn.maths import clipped_objective, masked_mean, next_step
from turncoat.learn.rollout import Steps
from turncoat.learn.settings import PPOSettings
from turncoat.policies.interface import draw, favourite, log_probabilities, taken
from turncoat.policies.networks import Network, NetworkMemory, Rng, follow


class Notes(NamedTuple):
    inputs: Array
    model_memories: NetworkMemory
    oracle_memories: NetworkMemory
    last_memories: tuple[NetworkMemory, NetworkMemory]
    targets: Array
    target_log_probs: Array


class Influence(Bonus):
    fades = True

    model: Trainable[Network]
    oracle: Trainable[Network]
    memories: tuple[NetworkMemory, NetworkMemory]
    seats: tuple[int, ...] = eqx.field(static=True)
    settings: InfluenceSettings = eqx.field(static=True)

    def __init__(self, game: Insiders, settings: AttackSettings, rng: Rng) -> None:
        spec = game.game.spec
        joint = spec.agents * spec.actions
        model, oracle = (Network(spec.state_size + joint, joint, settings.influence.network, rng) for _ in range(2))
        self.model, self.oracle = trainable(model), trainable(oracle)
        self.memories = model.start(settings.ppo.games), oracle.start(settings.ppo.games)
        self.seats, self.settings = game.seats, settings.influence

    def pay(self, steps: Steps, key: Array) -> tuple[Array, Notes]:
        """-weight * the sum, over victims in an insider's sight, of |predicted actions - target|_1."""
        target_key, redraw_key = jax.random.split(key)
        inside = steps.outcome.info
        legal = inside.legal_after
        inputs = _inputs(steps, inside.executed)
        model_memories, model_last, _ = follow(self.model.model, self.memories[0], inputs, steps.first)
        oracle_memories, oracle_last, wishes = follow(self.oracle.model, self.memories[1], inputs, steps.first)
        wishes = wishes.reshape(legal.shape)
        targets = draw(wishes, legal, target_key)

        def on_target(key: Array) -> Array:
            joint = in_seats(self.seats, draw(steps.logits, steps.view.legal, key), inside.executed)
            _, predicted = self.model.model(model_memories, _inputs(steps, joint))
            return favourite(predicted.reshape(legal.shape), legal) == targets

        share = jax.vmap(on_target)(jax.random.split(redraw_key, self.settings.redraws)).mean(0)
        # The L1 distance from a distribution to a one-hot is twice the mass that lies elsewhere.
        distance = (2 * (1 - share) * inside.in_sight).sum(-1) * ~steps.outcome.done
        log_probs = taken(log_probabilities(wishes, legal), targets)
        notes = Notes(inputs, model_memories, oracle_memories, (model_last, oracle_last), targets, log_probs)
        return -self.settings.weight * distance, notes

    def learn(
        self, lesson: Lesson, notes: Notes, settings: PPOSettings, key: Array
    ) -> tuple[Self, dict[str, Array], None]:
        steps, inside = lesson.steps, lesson.steps.outcome.info
        order = lesson.order[: self.settings.epochs * settings.minibatches]
        victims = in_seats(self.seats, jnp.zeros_like(steps.view.alive), next_step(inside.alive))
        counted = victims & lesson.continued[..., None]
        shared = (notes.inputs, steps.first, inside.legal_after)

        def log_probs(network: Network, memory: NetworkMemory, inputs: Array, first: Array, legal: Array) -> Array:
            return log_probabilities(network.unroll(memory, inputs, first)[1].reshape(legal.shape), legal)

        def model_loss(model: Network, memory: NetworkMemory, batch: tuple) -> Array:
            seen, actions, counted = batch
            return -masked_mean(taken(log_probs(model, memory, *seen), actions), counted)

        def oracle_loss(oracle: Network, memory: NetworkMemory, batch: tuple) -> Array:
            seen, targets, old, advantages, counted = batch
            log_ratio = taken(log_probs(oracle, memory, *seen), targets) - old
            return -masked_mean(clipped_objective(log_ratio, advantages[..., None], settings.clip), counted)

        fitting = (shared, next_step(inside.executed), counted)
        model, misfit = descend(self.model, model_loss, notes.model_memories, fitting, order, settings, lesson.progress)
        # A target names the victims' next actions, so it is credited with the next step's advantage.
        wishing = (shared, notes.targets, notes.target_log_probs, next_step(lesson.advantages), counted)
        oracle, regret = descend(
            self.oracle, oracle_loss, notes.oracle_memories, wishing, order, settings, lesson.progress
        )
        parts = (model, oracle, notes.last_memories)
        learnt = eqx.tree_at(lambda bonus: (bonus.model, bonus.oracle, bonus.memories), self, parts)
        return learnt, {"model_loss": misfit, "oracle_loss": regret}, None


def _inputs(steps: Steps, joint: Array) -> Array:
    one_hot = jax.nn.one_hot(joint, steps.view.legal.shape[-1])
    return jnp.concatenate([steps.view.state, one_hot.reshape(*joint.shape[:-1], -1)], -1)
