"""A policy that is one network shared by all its seats."""

from abc import abstractmethod

import equinox as eqx
from jax import Array

from turncoat.games.interface import Spec, View
from turncoat.policies.inputs import actor_inputs, input_size
from turncoat.policies.interface import Memory, Replayable
from turncoat.policies.networks import Network, Rng
from turncoat.policies.shapes import ActorShape


class Encoder(eqx.Module):
    """Lets each agent's input draw on the others'."""

    @abstractmethod
    def __call__(self, x: Array, alive: Array) -> Array:
        """From `x` [..., agent, feature] and `alive` [..., agent] to an array shaped like `x`."""


class Actor(Replayable):
    network: Network
    encoder: Encoder | None
    shape: ActorShape = eqx.field(static=True)
    spec: Spec = eqx.field(static=True)

    def __init__(self, spec: Spec, shape: ActorShape, rng: Rng, encoder: Encoder | None = None) -> None:
        self.network = Network(input_size(shape.inputs, spec), spec.actions, shape.network, rng)
        self.encoder, self.shape, self.spec = encoder, shape, spec

    def start(self) -> Memory:
        return self.network.start(self.spec.agents)

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        return self.network(memory, self.features(view, previous))

    def replay(self, memory: Memory, views: View, previous: Array, first: Array) -> Array:
        return self.network.unroll(memory, self.features(views, previous), first)[1]

    def features(self, view: View, previous: Array) -> Array:
        x = actor_inputs(self.shape.inputs, self.spec, view, previous)
        return self.encoder(x, view.alive) if self.encoder else x
