"""The one PPO: a shared actor and a critic of the global state (MAPPO; Yu et al., 2022), for any game."""

from abc import abstractmethod
from functools import partial
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.interface import Game, View
from turncoat.learn import maths
from turncoat.learn.descent import Trainable, descend, shuffled, trainable
from turncoat.learn.evaluate import Episodes, finished
from turncoat.learn.maths import Moments, masked_mean
from turncoat.learn.rollout import Cursor, Steps, begin, rollout
from turncoat.learn.seeds import key_from
from turncoat.learn.settings import PPOSettings
from turncoat.policies.actor import Actor
from turncoat.policies.interface import Memory, log_probabilities, taken
from turncoat.policies.networks import Network, NetworkMemory, follow

_RETURN_MEMORY = 0.99
"""How much of the returns' running moments survives an update."""


class Lesson(NamedTuple):
    """What one update made of its play, for a bonus to learn from."""

    steps: Steps
    valid: Array
    advantages: Array
    order: Array
    progress: Array


class Bonus(eqx.Module):
    """An addition to the reward, which may have networks of its own."""

    @abstractmethod
    def pay(self, steps: Steps, key: Array, progress: Array) -> tuple[Array, Any]:
        """The extra reward [time, game], and any notes to hand to `learn`."""

    def learn(self, lesson: Lesson, notes: Any, settings: PPOSettings) -> tuple[Self, Array]:
        """The bonus for the next update, and its loss."""
        return self, jnp.zeros(())


class Learner(NamedTuple):
    actor: Trainable[Actor]
    critic: Trainable[Network]
    critic_memory: NetworkMemory
    target_critic: Network | None
    moments: Moments
    bonus: Bonus | None
    key: Any
    updates: Any


class Training(NamedTuple):
    """Everything that training needs to go on exactly."""

    learner: Learner
    cursor: Cursor


class Update(NamedTuple):
    """What one round of play and learning did."""

    steps: int
    episodes: Episodes
    losses: dict[str, float]


def start(
    game: Game, actor: Actor, settings: PPOSettings, rng: np.random.Generator, bonus: Bonus | None = None
) -> Training:
    settings.check_fits(game.spec.limit)
    critic = Network(game.spec.state_size, 1, settings.critic, rng, head_gain=0.1)
    zero = np.zeros((), np.int32)
    learner = Learner(
        actor=trainable(actor),
        critic=trainable(critic),
        critic_memory=critic.start(settings.games),
        target_critic=critic if settings.target_refresh else None,
        moments=Moments.empty(),
        bonus=bonus,
        key=key_from(rng),
        updates=zero,
    )
    return Training(jax.device_put(learner), begin(game, actor, key_from(rng), settings.games, zero))


def advance(game: Game, training: Training, settings: PPOSettings, progress: float) -> tuple[Training, Update]:
    """Play one batch and learn from it. `progress` is the share of the budget that is spent."""
    learner, cursor = training
    actor = learner.actor.model
    cursor, steps = rollout(game, actor, cursor, settings.horizon)
    episode = np.asarray(steps.tally.episode)
    valid = episode == episode[0] if settings.whole_episodes else np.ones_like(episode, bool)
    learner, losses = learn(learner, steps, valid, np.array(progress, np.float32), settings)
    episodes = finished(steps, {"valid": valid})
    counted = episodes.pop("valid")
    if settings.whole_episodes:
        cursor = begin(game, actor, cursor.key, settings.games, cursor.next_episode)
    update = Update(
        int(valid.sum()),
        {name: column[counted] for name, column in episodes.items()},
        {name: float(loss) for name, loss in losses.items()},
    )
    return Training(learner, cursor), update


@eqx.filter_jit
def learn(
    learner: Learner, steps: Steps, valid: Any, progress: Any, settings: PPOSettings
) -> tuple[Learner, dict[str, Array]]:
    key, order_key, bonus_key = jax.random.split(learner.key, 3)
    order = shuffled(settings, order_key)
    rewards, bonus, losses = steps.outcome.reward, learner.bonus, {}
    if bonus is not None:
        extra, notes = bonus.pay(steps, bonus_key, progress)
        rewards = rewards + extra

    memories, critic_memory, values = follow(learner.critic.model, learner.critic_memory, steps.view.state, steps.first)
    moments, targets, advantages = _appraise(learner, steps, rewards, values[..., 0], memories, valid, settings)
    acting = steps.view.alive & valid[..., None]
    if settings.normalise_advantages:
        advantages = Moments.empty().updated(advantages, acting.any(-1)).standardise(advantages)

    old = taken(log_probabilities(steps.logits, steps.view.legal), steps.actions)
    experience = Experience(steps.view, steps.previous, steps.first, steps.actions, old, advantages, acting)
    actor, losses["actor_loss"] = descend(
        learner.actor,
        partial(actor_loss, settings=settings),
        steps.memory,
        experience,
        order,
        settings,
        progress,
    )
    critic, losses["critic_loss"] = descend(
        learner.critic,
        _critic_loss,
        memories,
        (steps.view.state, steps.first, targets, valid),
        order,
        settings,
        progress,
    )
    if bonus is not None:
        bonus, losses["bonus_loss"] = bonus.learn(Lesson(steps, valid, advantages, order, progress), notes, settings)

    updates, target_critic = learner.updates + 1, learner.target_critic
    if settings.target_refresh:
        target_critic = jax.tree.map(
            partial(jnp.where, updates % settings.target_refresh == 0), critic.model, target_critic
        )
    return Learner(actor, critic, critic_memory, target_critic, moments, bonus, key, updates), losses


def _appraise(
    learner: Learner,
    steps: Steps,
    rewards: Array,
    values: Array,
    memories: NetworkMemory,
    valid: Array,
    settings: PPOSettings,
) -> tuple[Moments, Array, Array]:
    """The new running moments, the critic's targets in its own units, and the advantages."""
    judge = learner.target_critic or learner.critic.model
    next_values = judge(judge(memories, steps.view.state)[0], steps.next_state)[1][..., 0]
    moments = learner.moments
    if settings.standardise == "rewards":
        moments = moments.updated(rewards, valid)
        rewards = moments.standardise(rewards)
    else:
        values, next_values = moments.restore(values), moments.restore(next_values)

    ended = steps.outcome.done if settings.time_limit == "ending" else steps.outcome.terminated
    known = (rewards, next_values, ended, steps.outcome.truncated, settings.discount)
    if settings.n_step:
        returns = maths.n_step_returns(*known, settings.n_step)
    else:
        returns = maths.lambda_returns(*known, settings.gae_lambda)
    if settings.standardise == "rewards":
        return moments, returns, returns - values
    moments = moments.updated(returns, valid, keep=_RETURN_MEMORY)
    return moments, moments.standardise(returns), returns - values


class Experience(NamedTuple):
    """What the actor learns from, [time, game, ...]."""

    view: View
    previous: Array
    first: Array
    actions: Array
    log_probs: Array
    advantages: Array
    acting: Array
    """Living agents on valid steps; the rest are left out of the loss."""


def actor_loss(actor: Actor, memory: Memory, batch: Experience, settings: PPOSettings) -> Array:
    log_probs = log_probabilities(actor.replay(memory, batch.view, batch.previous, batch.first), batch.view.legal)
    log_ratio = jnp.where(batch.acting, taken(log_probs, batch.actions) - batch.log_probs, 0)
    objective = maths.clipped_objective(log_ratio, batch.advantages[..., None], settings.clip)
    return -masked_mean(objective + settings.entropy * maths.entropy(log_probs), batch.acting)


def _critic_loss(critic: Network, memory: NetworkMemory, batch: tuple[Array, ...]) -> Array:
    states, first, targets, valid = batch
    return masked_mean((critic.unroll(memory, states, first)[1][..., 0] - targets) ** 2, valid)
