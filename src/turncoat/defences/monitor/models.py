"""What a monitor expects of honest agents. Each model scores every action that each agent might take."""

from abc import abstractmethod
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.defences.monitor.settings import MonitorSettings
from turncoat.errors import TurncoatError
from turncoat.games.interface import Spec, View
from turncoat.learn.maths import entropy
from turncoat.policies.inputs import actor_inputs, input_size, with_ids
from turncoat.policies.interface import IMPOSSIBLE, Memory, Policy, log_probabilities
from turncoat.policies.networks import Network, Rng

_LOWEST = -30.0
"""The score of an action that is never taken. It keeps sums finite."""
_CLONE_INPUTS: Any = "obs+action+id"


class Model(eqx.Module):
    spec: Spec = eqx.field(static=True)

    @abstractmethod
    def start(self) -> Memory: ...

    @abstractmethod
    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        """New memory and scores z[observer, agent, action]: log p(action), less a level that the model chooses."""

    @property
    def observers(self) -> int:
        """A model that reads the whole team's record is its own single observer."""
        return 1

    def reported(self, alive: Any, reporters: Any) -> Any:
        """[..., observer, agent]: whose scores count, from `alive` [..., agent] and the agents who would report."""
        return alive[..., None, :]


class Tracker(Model):
    """Kazari, Shereen and Dán (2023): each agent predicts its teammates' actions from its own observations.

    One network serves every observer, with a head for each teammate. z = log p(action) - max log p.
    """

    network: Network

    def start(self) -> Memory:
        return self.network.start(self.spec.agents)

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        memory, outputs = self.network(memory, self.inputs(view, previous))
        logits = self.logits(outputs, view)
        return memory, logits - logits.max(-1, keepdims=True)

    @property
    def observers(self) -> int:
        return self.spec.agents

    def reported(self, alive: Any, reporters: Any) -> Any:
        return (alive & reporters)[..., :, None] & alive[..., None, :] & ~np.eye(self.spec.agents, dtype=bool)

    def inputs(self, view: View, previous: Array) -> Array:
        return with_ids(view.obs)

    def logits(self, outputs: Array, view: View) -> Array:
        return outputs.reshape(*outputs.shape[:-1], self.spec.agents, -1)


class Clone(Model):
    """Predicts each agent's action from that agent's own observations and earlier actions."""

    network: Network

    def start(self) -> Memory:
        return self.network.start(self.spec.agents)

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        memory, outputs = self.network(memory, self.inputs(view, previous))
        return memory, _centred(outputs, view)

    def inputs(self, view: View, previous: Array) -> Array:
        return actor_inputs(_CLONE_INPUTS, self.spec, view, previous)

    def logits(self, outputs: Array, view: View) -> Array:
        return jnp.where(view.legal, outputs, IMPOSSIBLE)[..., None, :, :]


class Owner(Model):
    """Asks the team's own policy."""

    team: Policy

    def start(self) -> Memory:
        return self.team.start()

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        memory, logits = self.team(memory, view, previous)
        return memory, _centred(logits, view)


Learned = Tracker | Clone


def new_model(spec: Spec, settings: MonitorSettings, rng: Rng) -> Learned:
    if settings.model == "clone":
        return Clone(spec, Network(input_size(_CLONE_INPUTS, spec), spec.actions, settings.network, rng))
    if spec.agents < 2:
        raise TurncoatError(f"{spec.name} has a single agent, so there is no teammate to watch it")
    return Tracker(spec, Network(spec.obs_size + spec.agents, spec.agents * spec.actions, settings.network, rng))


def of_actions(values: Array, actions: Array) -> Array:
    """The entries of `values` [..., observer, agent, action] for `actions` [..., agent]."""
    return jnp.where(actions[..., None, :, None] == np.arange(values.shape[-1]), values, 0).sum(-1)


def _centred(logits: Array, view: View) -> Array:
    """z = log p(action) + the entropy of p. Its mean under p is 0, so a model's own doubt accuses nobody."""
    log_probs = log_probabilities(logits, view.legal)
    return (jnp.maximum(log_probs, _LOWEST) + entropy(log_probs)[..., None])[None]
