"""Pulls a team towards what its members expect of each other, which leaves insiders less room to hide."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.defences.harden.infiltration import truth
from turncoat.defences.harden.settings import WARM_UP
from turncoat.defences.monitor.fitting import surprise
from turncoat.defences.monitor.models import new_model
from turncoat.defences.monitor.monitor import Conduct
from turncoat.defences.monitor.settings import MonitorSettings
from turncoat.games.interface import Spec
from turncoat.learn.bonus import Bonus, Lesson
from turncoat.learn.descent import Trainable, descend, trainable
from turncoat.learn.maths import Moments
from turncoat.learn.settings import PPOSettings
from turncoat.policies.networks import Network, Rng
from turncoat.policies.shapes import NetworkShape

_TRACKER = MonitorSettings(network=NetworkShape(before=(64,)))
"""Smaller than a monitor's own, and with no memory, since it learns on every update."""
_KEEP = 0.95
_LOSS_OF_WINS = np.array([0.02, 0.04], np.float32)
"""The pull fades out between these, since a team can also become predictable by giving up."""


class Legibility(Bonus):
    """The penalty is the cross-entropy of an agent's policy against what a Tracker, learning alongside, predicts."""

    tracker: Trainable[Network]
    weight: Any
    wins: Moments
    """Of the latest episodes with no insider."""
    par: Any
    """Their mean at the end of the warm-up."""
    spec: Spec = eqx.field(static=True)

    @classmethod
    def of(cls, spec: Spec, weight: float, rng: Rng) -> Legibility:
        tracker = trainable(new_model(spec, _TRACKER, rng).network)
        return cls(tracker, np.array(weight, np.float32), Moments.empty(), np.zeros((), np.float32), spec)

    def learn(
        self, lesson: Lesson, notes: Any, settings: PPOSettings, key: Array
    ) -> tuple[Self, dict[str, Array], Any]:
        model, steps = new_model(self.spec, _TRACKER, rng=None), lesson.steps
        seen, one_pass = (Conduct.of(steps), steps.previous), lesson.order[: settings.minibatches]
        pace = _TRACKER.model_copy(update={"chunk": settings.chunk})
        tracker, loss = descend(self.tracker, partial(surprise, model), (), seen, one_pass, pace, jnp.zeros(()))
        outputs = tracker.model((), model.inputs(steps.view, steps.previous))[1]
        reported = model.reported(steps.view.alive, True)[..., None]
        expected = (reported * jax.nn.log_softmax(model.logits(outputs, steps.view))).sum(-3)

        clean = steps.outcome.done & ~truth(steps.view.state, self.spec.agents)[1].any(-1)
        wins = self.wins.updated(1.0 * steps.outcome.won, clean, keep=_KEEP)
        par = jnp.where(lesson.progress < WARM_UP, wins.mean, self.par)
        pull = self.weight * jnp.interp(par - wins.mean, _LOSS_OF_WINS, np.array([1, 0], np.float32))
        guidance = pull * expected / jnp.maximum(reported.sum(-3), 1)
        return replace(self, tracker=tracker, wins=wins, par=par), {"surprise": loss, "pull": pull}, guidance

    def penalty(self, log_probs: Array, guidance: Array) -> Array:
        return -(jnp.exp(log_probs) * guidance).sum(-1) / self.spec.agents
