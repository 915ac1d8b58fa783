"""The value of the global state under one stream of reward."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games.interface import Spec
from turncoat.learn import maths
from turncoat.learn.descent import Trainable, descend, trainable
from turncoat.learn.maths import Moments, masked_mean
from turncoat.learn.rollout import Steps
from turncoat.learn.settings import PPOSettings
from turncoat.policies.networks import Network, NetworkMemory, follow

_RETURN_MEMORY = 0.99
"""How much of the returns' running moments survives an update."""


class Critic(NamedTuple):
    network: Trainable[Network]
    memory: NetworkMemory
    target: Network | None
    moments: Moments


class Appraisal(NamedTuple):
    critic: Critic
    """After learning from the batch. The values and advantages, [time, game], are from before."""
    values: Array
    advantages: Array
    loss: Array


def new_critic(spec: Spec, settings: PPOSettings, rng: np.random.Generator) -> Critic:
    network = Network(spec.state_size, 1, settings.critic, rng, head_gain=0.1)
    target = network if settings.target_refresh else None
    return Critic(trainable(network), network.start(settings.games), target, Moments.empty())


def appraise(
    critic: Critic,
    rewards: Array,
    steps: Steps,
    valid: Array,
    order: Array,
    settings: PPOSettings,
    progress: Array,
    updates: Array,
) -> Appraisal:
    """Judge a batch and learn from it. `updates` counts this one."""
    states, moments = steps.view.state, critic.moments
    memories, memory, outputs = follow(critic.network.model, critic.memory, states, steps.first)
    judge = critic.target or critic.network.model
    values, next_values = outputs[..., 0], judge(judge(memories, states)[0], steps.next_state)[1][..., 0]
    if settings.standardise == "rewards":
        moments = moments.updated(rewards, valid)
        targets = returns = _returns(moments.standardise(rewards), next_values, steps, settings)
    else:
        values, returns = moments.restore(values), _returns(rewards, moments.restore(next_values), steps, settings)
        moments = moments.updated(returns, valid, keep=_RETURN_MEMORY)
        targets = moments.standardise(returns)

    recorded = (states, steps.first, targets, valid)
    network, loss = descend(critic.network, _loss, memories, recorded, order, settings, progress)
    target = critic.target
    if settings.target_refresh:
        target = jax.tree.map(partial(jnp.where, updates % settings.target_refresh == 0), network.model, target)
    return Appraisal(Critic(network, memory, target, moments), values, returns - values, loss)


def _returns(rewards: Array, next_values: Array, steps: Steps, settings: PPOSettings) -> Array:
    ended = steps.outcome.done if settings.time_limit == "ending" else steps.outcome.terminated
    known = (rewards, next_values, ended, steps.outcome.truncated, settings.discount)
    if settings.n_step:
        return maths.n_step_returns(*known, settings.n_step)
    return maths.lambda_returns(*known, settings.gae_lambda)


def _loss(network: Network, memory: NetworkMemory, batch: tuple[Array, ...]) -> Array:
    states, first, targets, valid = batch
    return masked_mean((network.unroll(memory, states, first)[1][..., 0] - targets) ** 2, valid)
