"""Tracker's model (Kazari, Shereen and Dán, 2023): each agent predicts its teammates' actions.

It reads only that agent's own observations, never the team's weights.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.attacks.insiders.seating import Inside
from turncoat.defences.settings import TrackerSettings
from turncoat.errors import TurncoatError
from turncoat.games.interface import Game, Spec
from turncoat.learn.descent import Trainable, descend, shuffled, trainable
from turncoat.learn.evaluate import finished
from turncoat.learn.gathering import Update
from turncoat.learn.maths import masked_mean
from turncoat.learn.rollout import Cursor, Steps, begin, rollout
from turncoat.learn.seeds import key_from
from turncoat.policies.inputs import with_ids
from turncoat.policies.interface import Policy
from turncoat.policies.networks import Network, NetworkMemory, Rng, follow


class Conduct(NamedTuple):
    """All that a monitor is shown, [time, game, agent, ...]."""

    obs: Array
    alive: Array
    actions: Array
    first: Array
    """[time, game]"""

    @classmethod
    def of(cls, steps: Steps) -> Conduct:
        inside = steps.outcome.info
        if isinstance(inside, Inside):
            return cls(inside.obs, inside.alive, inside.executed, steps.first)
        return cls(steps.view.obs, steps.view.alive, steps.actions, steps.first)

    @property
    def pairs(self) -> Array:
        """[time, game, observer, agent]: two different agents who are both alive."""
        return self.alive[..., :, None] & self.alive[..., None, :] & ~np.eye(self.alive.shape[-1], dtype=bool)


def new_network(spec: Spec, settings: TrackerSettings, rng: Rng) -> Network:
    """One network serves every observer, with a head for each teammate."""
    if spec.agents < 2:
        raise TurncoatError(f"{spec.name} has a single agent, so there is no teammate to watch it")
    return Network(spec.obs_size + spec.agents, spec.agents * spec.actions, settings.network, rng)


def scores(network: Network, memory: NetworkMemory, conduct: Conduct) -> tuple[NetworkMemory, Array]:
    """z[time, game, observer, agent] = log p(the agent's action) - max log p, which is at most 0."""
    _, memory, outputs = follow(network, memory, with_ids(conduct.obs), conduct.first)
    logits, chosen = _per_pair(outputs, conduct)
    return memory, chosen - logits.max(-1)


def _per_pair(outputs: Array, conduct: Conduct) -> tuple[Array, Array]:
    """The logits [..., observer, agent, action], and those of the actions taken."""
    logits = outputs.reshape(*conduct.pairs.shape, -1)
    was_taken = conduct.actions[..., None, :, None] == np.arange(logits.shape[-1])
    return logits, jnp.where(was_taken, logits, 0).sum(-1)


class Fitting(NamedTuple):
    """Everything that fitting needs to go on exactly."""

    network: Trainable[Network]
    memory: NetworkMemory
    key: Any
    cursor: Cursor


def start(game: Game, team: Policy, settings: TrackerSettings, rng: np.random.Generator) -> Fitting:
    network = new_network(game.spec, settings, rng)
    cursor = begin(game, team, key_from(rng), settings.games, np.zeros((), np.int32))
    return Fitting(trainable(network), network.start(settings.games, game.spec.agents), key_from(rng), cursor)


def advance(
    game: Game, team: Policy, fitting: Fitting, settings: TrackerSettings, progress: float
) -> tuple[Fitting, Update]:
    """Learn from one batch of clean play. No episode is seen again, so there is nothing to overfit."""
    cursor, steps = rollout(game, team, fitting.cursor, settings.horizon)
    network, memory, key, loss = _learn(
        fitting.network, fitting.memory, fitting.key, Conduct.of(steps), np.array(progress, np.float32), settings
    )
    return Fitting(network, memory, key, cursor), Update(steps.first.size, finished(steps), {"loss": float(loss)})


@eqx.filter_jit
def _learn(
    network: Trainable[Network],
    memory: NetworkMemory,
    key: Array,
    conduct: Conduct,
    progress: Any,
    settings: TrackerSettings,
) -> tuple[Trainable[Network], NetworkMemory, Array, Array]:
    key, order_key = jax.random.split(key)
    memories, memory, _ = follow(network.model, memory, with_ids(conduct.obs), conduct.first)
    network, loss = descend(network, _surprise, memories, conduct, shuffled(settings, order_key), settings, progress)
    return network, memory, key, loss


def _surprise(network: Network, memory: NetworkMemory, conduct: Conduct) -> Array:
    logits, chosen = _per_pair(network.unroll(memory, with_ids(conduct.obs), conduct.first)[1], conduct)
    return masked_mean(jax.nn.logsumexp(logits, -1) - chosen, conduct.pairs)
