"""A team in which every seat has weights of its own."""

import equinox as eqx
import jax
import numpy as np
from jax import Array

from turncoat.games.interface import Spec, View
from turncoat.policies.actor import Actor
from turncoat.policies.inputs import actor_inputs
from turncoat.policies.interface import Memory, Replayable
from turncoat.policies.networks import Network
from turncoat.policies.shapes import ActorShape


class Seats(Replayable):
    networks: Network
    """Every array has a first axis over the seats."""
    shape: ActorShape = eqx.field(static=True)
    spec: Spec = eqx.field(static=True)

    @classmethod
    def of(cls, team: Actor | Seats) -> Seats:
        if isinstance(team, Seats):
            return team
        copies = jax.tree.map(lambda leaf: np.stack([leaf] * team.spec.agents), team.network)
        return cls(copies, team.shape, team.spec)

    def seat(self, agent: int) -> Network:
        return jax.tree.map(lambda leaf: leaf[agent], self.networks)

    def replacing(self, agent: int, network: Network) -> Seats:
        def put(seats: np.ndarray, own: np.ndarray) -> np.ndarray:
            return np.stack([*seats[:agent], own, *seats[agent + 1 :]])

        return Seats(jax.tree.map(put, self.networks, network), self.shape, self.spec)

    def start(self) -> Memory:
        return tuple(np.zeros((self.spec.agents, width), np.float32) for width in self.shape.network.memory)

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        inputs = actor_inputs(self.shape.inputs, self.spec, view, previous)
        return jax.vmap(Network.__call__)(self.networks, memory, inputs)

    def replay(self, memory: Memory, views: View, previous: Array, first: Array) -> Array:
        inputs = actor_inputs(self.shape.inputs, self.spec, views, previous)
        return jax.vmap(Network.unroll, (0, 1, 2, None), 2)(self.networks, memory, inputs, first)[1]
