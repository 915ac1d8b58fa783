"""The one PPO: a shared actor and a critic of the global state (MAPPO; Yu et al., 2022), for any game."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from turncoat.games.interface import Game, View
from turncoat.learn import maths
from turncoat.learn.bonus import Bonus, Lesson
from turncoat.learn.critic import Critic, appraise, new_critic
from turncoat.learn.descent import Trainable, descend, shuffled, trainable
from turncoat.learn.gathering import Update, gather
from turncoat.learn.maths import Moments, masked_mean
from turncoat.learn.rollout import Cursor, Steps, begin
from turncoat.learn.seeds import key_from
from turncoat.learn.settings import PPOSettings
from turncoat.policies.interface import Memory, Replayable, log_probabilities, taken

NO_BONUS = Bonus()


class Learner(NamedTuple):
    actor: Trainable[Any]
    critics: tuple[Critic, ...]
    bonus: Bonus
    key: Any
    updates: Any


class Training(NamedTuple):
    """Everything that training needs to go on exactly."""

    learner: Learner
    cursor: Cursor

    @property
    def actor(self) -> Any:
        """Of the kind that `start` was given."""
        return self.learner.actor.model


def start(
    game: Game,
    actor: Replayable,
    settings: PPOSettings,
    rng: np.random.Generator,
    bonus: Bonus = NO_BONUS,
    orthogonal: bool = False,
) -> Training:
    settings.check_fits(game.spec.limit)
    critics = tuple(new_critic(game.spec, settings, rng) for _ in range(bonus.critics))
    zero = np.zeros((), np.int32)
    learner = Learner(trainable(actor, orthogonal), critics, bonus, key_from(rng), updates=zero)
    return Training(jax.device_put(learner), begin(game, actor, key_from(rng), settings.games, zero))


def advance(game: Game, training: Training, settings: PPOSettings, progress: float) -> tuple[Training, Update]:
    """Play one batch and learn from it. `progress` is the share of the budget that is spent."""
    cursor, steps, valid, update = gather(game, training.actor, training.cursor, settings)
    learner, losses, rest = learn(training.learner, steps, valid, np.array(progress, np.float32), settings)
    numbers = {name: float(loss) for name, loss in losses.items()}
    return Training(learner, cursor), update._replace(losses=numbers, lesson=Lesson(steps, *rest))


@eqx.filter_jit
def learn(
    learner: Learner, steps: Steps, valid: Any, progress: Any, settings: PPOSettings
) -> tuple[Learner, dict[str, Array], tuple[Array, ...]]:
    """The next learner, its losses, and its lesson but for the steps, which returning would copy."""
    key, order_key, bonus_key = jax.random.split(learner.key, 3)
    pay_key, learn_key = jax.random.split(bonus_key)
    order, updates, bonus = shuffled(settings, order_key), learner.updates + 1, learner.bonus
    strength = jnp.maximum(1 - progress / settings.bonus_fade, 0) if bonus.fades and settings.bonus_fade else None

    extra, notes = _unless_faded(strength, lambda: bonus.pay(steps, pay_key), lambda zeros: zeros)
    rewards = bonus.streams(steps, extra if strength is None else strength * extra)
    appraisals = [
        appraise(critic, stream, steps, valid, order, settings, progress, updates)
        for critic, stream in zip(learner.critics, rewards, strict=True)
    ]
    critics, values, advantages, critic_losses = zip(*appraisals, strict=True)

    acting = steps.view.alive & valid[..., None]
    if settings.normalise_advantages:
        # One scale for all streams, so that their weights keep their meaning.
        scale = Moments.empty().updated(bonus.combine(advantages), acting.any(-1)).deviation
        advantages = tuple((stream - masked_mean(stream, acting.any(-1))) / scale for stream in advantages)

    advantage = bonus.combine(advantages)
    lesson = Lesson(steps, valid, bonus.combine(values), advantage, order, progress)
    next_bonus, losses, guidance = _unless_faded(
        strength, lambda: bonus.learn(lesson, notes, settings, learn_key), lambda zeros: (bonus, *zeros[1:])
    )
    old = taken(log_probabilities(steps.logits, steps.view.legal), steps.actions)
    experience = Experience(steps.view, steps.previous, steps.first, steps.actions, old, advantage, acting, guidance)
    loss = partial(actor_loss, settings=settings, bonus=bonus, strength=1 if strength is None else strength)
    actor, mean_loss = descend(learner.actor, loss, steps.memory, experience, order, settings, progress)
    losses = {"actor_loss": mean_loss, "critic_loss": sum(critic_losses)} | losses
    return Learner(actor, critics, next_bonus, key, updates), losses, lesson[1:]


def _unless_faded(strength: Array | None, work: Callable[[], Any], instead: Callable[[Any], Any]) -> Any:
    """`work()`, or `instead(zeros shaped like its result)` once the bonus is gone and would only cost time."""
    if strength is None:
        return work()
    traced = jax.jit(work)
    return jax.lax.cond(strength > 0, traced, lambda: instead(optax.tree.zeros_like(traced.eval_shape())))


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
    guidance: Any = None


def actor_loss(
    actor: Replayable,
    memory: Memory,
    batch: Experience,
    settings: PPOSettings,
    bonus: Bonus = NO_BONUS,
    strength: Any = 1,
) -> Array:
    log_probs = log_probabilities(actor.replay(memory, batch.view, batch.previous, batch.first), batch.view.legal)
    log_ratio = jnp.where(batch.acting, taken(log_probs, batch.actions) - batch.log_probs, 0)
    objective = maths.clipped_objective(log_ratio, batch.advantages[..., None], settings.clip)
    penalty = jnp.where(batch.acting, bonus.penalty(log_probs, batch.guidance), 0).sum(-1)
    gain = masked_mean(objective + settings.entropy * maths.entropy(log_probs), batch.acting)
    return strength * masked_mean(penalty, batch.acting.any(-1)) - gain
