"""The places where a method may change PPO. The base class changes nothing."""

from typing import Any, ClassVar, NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from turncoat.learn.maths import next_step
from turncoat.learn.rollout import Steps
from turncoat.learn.settings import PPOSettings


class Lesson(NamedTuple):
    """What one update made of its play. Arrays are [time, game]."""

    steps: Steps
    valid: Array
    values: Array
    advantages: Array
    order: Array
    """[gradient step, sequence]: the update's minibatches."""
    progress: Array

    @property
    def continued(self) -> Array:
        """The valid steps whose episode goes on within this batch."""
        return next_step(self.valid) & ~self.steps.outcome.done


class Bonus(eqx.Module):
    """Override `pay` to add to the reward. The other methods serve those that need more."""

    critics: ClassVar[int] = 1
    """How many rewards `streams` returns; each has a critic of its own."""
    fades: ClassVar[bool] = False
    """Whether it is only a guide towards the game's own reward, which `bonus_fade` may take away."""

    def pay(self, steps: Steps, key: Array) -> tuple[Array, Any]:
        """The extra reward [time, game], and any notes to hand to `learn`."""
        return jnp.zeros_like(steps.outcome.reward), None

    def streams(self, steps: Steps, extra: Array) -> tuple[Array, ...]:
        return (steps.outcome.reward + extra,)

    def combine(self, streams: tuple[Array, ...]) -> Array:
        """The one advantage or value that the actor goes by, from that of each stream."""
        return streams[0]

    def learn(
        self, lesson: Lesson, notes: Any, settings: PPOSettings, key: Array
    ) -> tuple[Self, dict[str, Array], Any]:
        """The bonus for the next update, its losses by name, and any guidance [time, game, ...] for `penalty`."""
        return self, {}, None

    def penalty(self, log_probs: Array, guidance: Any) -> Array:
        """An addition [time, game, agent] to the actor's loss, summed over agents and averaged over steps."""
        return jnp.zeros(log_probs.shape[:-1])
