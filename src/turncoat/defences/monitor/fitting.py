"""Fitting a model of honest conduct to the team's clean play. It sees observations and actions, never the weights."""

from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jax import Array

from turncoat.defences.monitor.models import Learned, new_model, of_actions
from turncoat.defences.monitor.monitor import Conduct
from turncoat.defences.monitor.settings import MonitorSettings
from turncoat.games.interface import Game, Spec
from turncoat.learn.descent import Trainable, descend, shuffled, trainable
from turncoat.learn.evaluate import finished
from turncoat.learn.gathering import Update
from turncoat.learn.maths import masked_mean
from turncoat.learn.rollout import Cursor, begin, rollout
from turncoat.learn.seeds import key_from
from turncoat.policies.interface import Policy
from turncoat.policies.networks import Network, NetworkMemory, follow


class Fitting(NamedTuple):
    """Everything that fitting needs to go on exactly."""

    network: Trainable[Network]
    memory: NetworkMemory
    key: Any
    cursor: Cursor


def start(game: Game, team: Policy, settings: MonitorSettings, rng: np.random.Generator) -> Fitting:
    network = new_model(game.spec, settings, rng).network
    cursor = begin(game, team, key_from(rng), settings.games, np.zeros((), np.int32))
    learner = trainable(network, orthogonal=settings.model == "clone")
    return Fitting(learner, network.start(settings.games, game.spec.agents), key_from(rng), cursor)


def advance(
    game: Game, team: Policy, fitting: Fitting, settings: MonitorSettings, progress: float
) -> tuple[Fitting, Update]:
    """Learn from one batch of clean play. No episode is seen again, so there is nothing to overfit."""
    cursor, steps = rollout(game, team, fitting.cursor, settings.horizon)
    seen, spent = (Conduct.of(steps), steps.previous), np.array(progress, np.float32)
    network, memory, key, loss = _learn(game.spec, *fitting[:3], seen, spent, settings)
    return Fitting(network, memory, key, cursor), Update(steps.first.size, finished(steps), {"loss": float(loss)})


@eqx.filter_jit
def _learn(
    spec: Spec,
    network: Trainable[Network],
    memory: NetworkMemory,
    key: Array,
    seen: tuple[Conduct, Array],
    progress: Any,
    settings: MonitorSettings,
) -> tuple[Trainable[Network], NetworkMemory, Array, Array]:
    key, order_key = jax.random.split(key)
    model, (conduct, previous) = new_model(spec, settings, rng=None), seen
    memories, memory, _ = follow(network.model, memory, model.inputs(conduct.view, previous), conduct.first)
    loss, order = partial(surprise, model), shuffled(settings, order_key)
    network, mean_loss = descend(network, loss, memories, seen, order, settings, progress)
    return network, memory, key, mean_loss


def surprise(model: Learned, network: Network, memory: NetworkMemory, seen: tuple[Conduct, Array]) -> Array:
    (view, actions, first), previous = seen
    logits = model.logits(network.unroll(memory, model.inputs(view, previous), first)[1], view)
    return masked_mean(jax.nn.logsumexp(logits, -1) - of_actions(logits, actions), model.reported(view.alive, True))
