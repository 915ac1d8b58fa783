"""Teaching a team's belief, as EIR-MAPPO does."""

from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from turncoat.defences.harden.infiltration import truth
from turncoat.games.interface import View
from turncoat.learn.descent import Trainable, descend
from turncoat.learn.maths import masked_mean
from turncoat.learn.settings import PPOSettings
from turncoat.policies.belief import Believing
from turncoat.policies.inputs import with_ids
from turncoat.policies.interface import Memory, Replayable
from turncoat.policies.networks import Network, NetworkMemory


class Prompted(Replayable):
    """In a share of `Infiltrated`'s episodes, the truth stands in for the belief."""

    team: Believing
    share: Any

    def at(self, progress: float, belief: Network) -> Prompted:
        """The share falls from 1 to 0 over the first half of training."""
        return Prompted(replace(self.team, belief=belief), np.array(max(1 - 2 * progress, 0), np.float32))

    def start(self) -> Memory:
        return self.team.start()

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        return self.team(memory, view, previous, self._told(view))

    def replay(self, memory: Memory, views: View, previous: Array, first: Array) -> Array:
        return self.team.replay(memory, views, previous, first, self._told(views))

    def _told(self, view: View) -> Array:
        luck, turned = truth(view.state, self.team.spec.agents)
        return jnp.where((luck < self.share)[..., None], turned, np.nan)


class Evidence(NamedTuple):
    """[time, game, ...]"""

    view: View
    first: Array


@eqx.filter_jit
def learn(
    belief: Trainable[Network], memory: NetworkMemory, seen: Evidence, order: Array, settings: PPOSettings, spent: Any
) -> tuple[Trainable[Network], Array]:
    return descend(belief, _error, memory, seen, order, settings, spent)


def _error(belief: Network, memory: NetworkMemory, seen: Evidence) -> Array:
    view = seen.view
    odds = belief.unroll(memory, with_ids(view.obs), seen.first)[1]
    turned = truth(view.state, odds.shape[-1])[1][..., None, :]
    return masked_mean(optax.sigmoid_binary_cross_entropy(odds, turned).mean(-1), view.alive)
