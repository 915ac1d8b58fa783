"""A monitor, written for one step of one game: from a model's scores to alarms and blame."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.attacks.insiders.seating import Inside
from turncoat.defences.monitor.models import Model, of_actions
from turncoat.defences.monitor.statistics import Statistic
from turncoat.games.interface import View
from turncoat.learn.rollout import Steps
from turncoat.policies.interface import NO_ACTION, Memory


class Conduct(NamedTuple):
    """All that a monitor is shown, [time, game, ...]."""

    view: View
    actions: Array
    first: Array

    @classmethod
    def of(cls, steps: Steps) -> Conduct:
        inside = steps.outcome.info
        if isinstance(inside, Inside):
            return cls(View(inside.obs, inside.legal, inside.alive, steps.view.state), inside.executed, steps.first)
        return cls(steps.view, steps.actions, steps.first)


class Findings(NamedTuple):
    """What the monitor has found in an episode so far."""

    lowest_score: Any
    """The least that any observer's statistic has been for any agent."""
    flagged_at: Any
    """[agent]: the first step, counted from 1, on which an observer flagged it; 0 if none has."""
    suspicion: Any
    """[agent]: the most, over time, of its observers' median negated statistic."""


class Dossier(NamedTuple):
    """The monitor's running state in one episode."""

    memory: Memory
    previous: Any
    running: Any
    standing: Any
    """[agent]: the least of its observers' statistics on the latest step."""
    clock: Any
    findings: Findings


class Monitor(eqx.Module):
    model: Model
    statistic: Statistic
    threshold: Any
    """An agent is flagged when its standing falls strictly below this."""
    reporters: Any
    """[agent]: who passes on what it observes, where agents are the observers."""

    def start(self) -> Dossier:
        agents = self.model.spec.agents
        blank, never = np.zeros(agents, np.float32), np.zeros(agents, np.int32)
        running, findings = self.statistic.start(self.model.observers, agents), Findings(np.float32(0), never, blank)
        return Dossier(self.model.start(), never + NO_ACTION, running, blank, np.int32(0), findings)

    def step(self, dossier: Dossier, view: View, actions: Array) -> tuple[Dossier, Array]:
        """Also gives the step's scores [observer, agent]."""
        memory, expected = self.model(dossier.memory, view, dossier.previous)
        z, reported = of_actions(expected, actions), self.model.reported(view.alive, self.reporters)
        running, scores = self.statistic(dossier.running, z, reported)
        standing, clock, before = _least(scores, reported), dossier.clock + 1, dossier.findings
        findings = Findings(
            lowest_score=jnp.minimum(before.lowest_score, standing.min()),
            flagged_at=jnp.where((before.flagged_at == 0) & (standing < self.threshold), clock, before.flagged_at),
            suspicion=jnp.maximum(before.suspicion, -_median(scores, reported)),
        )
        return Dossier(memory, actions, running, standing, clock, findings), z

    def outlook(self, dossier: Dossier, view: View) -> tuple[Array, Array]:
        """[agent, action]: the standing that each action would bring, and its observers' least score for it."""
        expected = self.model(dossier.memory, view, dossier.previous)[1]
        reported = self.model.reported(view.alive, self.reporters)

        def after(z: Array) -> tuple[Array, Array]:
            return _least(self.statistic(dossier.running, z, reported)[1], reported), _least(z, reported)

        return jax.vmap(after, -1, -1)(expected)


def _least(scores: Array, reported: Array) -> Array:
    return jnp.where(reported, scores, 0).min(0)


def _median(values: Array, mask: Array) -> Array:
    """Over the first axis, of the entries in `mask`; 0 where there are none. Ranking beats sorting so few."""
    index = np.arange(len(values))
    tie_break = (index[:, None] < index)[..., None]
    ranks = (mask[:, None] & ((values[:, None] < values) | (values[:, None] == values) & tie_break)).sum(0)
    count = mask.sum(0)
    middle = (ranks == (count - 1) // 2) * 0.5 + (ranks == count // 2) * 0.5
    return jnp.where(mask, middle * values, 0).sum(0)
