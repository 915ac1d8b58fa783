"""A team whose agents each form a belief about who has turned, as in EIR-MAPPO (Li et al., 2024)."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from turncoat.games.interface import Spec, View
from turncoat.policies.actor import Actor
from turncoat.policies.inputs import with_ids
from turncoat.policies.interface import Memory, Replayable
from turncoat.policies.networks import Network, Rng
from turncoat.policies.seats import Seats
from turncoat.policies.shapes import ActorShape, NetworkShape

_ADVISER = NetworkShape(before=(64,))


class Believing(Replayable):
    """An adviser reads an agent's observation and its belief, and adds to the team's logits.

    It starts at 0, so a trained team of any shape can take a belief on.
    """

    team: Actor | Seats
    belief: Network
    """From an agent's observations to the log-odds [..., agent, other] that each is an insider."""
    adviser: Network
    belief_shape: NetworkShape = eqx.field(static=True)

    @classmethod
    def of(cls, team: Actor | Seats, shape: NetworkShape, rng: Rng) -> Believing:
        spec, seen = team.spec, team.spec.obs_size + team.spec.agents
        adviser = Network(seen + spec.agents, spec.actions, _ADVISER, rng, head_gain=0)
        return cls(team, Network(seen, spec.agents, shape, rng), adviser, shape)

    @property
    def spec(self) -> Spec:
        return self.team.spec

    @property
    def shape(self) -> ActorShape:
        return self.team.shape

    def start(self) -> Memory:
        return self.team.start(), self.belief.start(self.spec.agents)

    def __call__(self, memory: Memory, view: View, previous: Array, told: Array | None = None) -> tuple[Memory, Array]:
        """`told` [other] stands in for the belief wherever it is not NaN."""
        own, logits = self.team(memory[0], view, previous)
        suspecting, odds = self.belief(memory[1], with_ids(view.obs))
        return (own, suspecting), logits + self._advice(view, odds, told)

    def replay(self, memory: Memory, views: View, previous: Array, first: Array, told: Array | None = None) -> Array:
        # The belief learns from the truth, not from the reward.
        odds = jax.lax.stop_gradient(self.belief).unroll(memory[1], with_ids(views.obs), first)[1]
        return self.team.replay(memory[0], views, previous, first) + self._advice(views, odds, told)

    def _advice(self, view: View, odds: Array, told: Array | None) -> Array:
        belief = jax.nn.sigmoid(odds)
        if told is not None:
            belief = jnp.where(jnp.isnan(told[..., None, :]), belief, told[..., None, :])
        return self.adviser((), jnp.concatenate([with_ids(view.obs), belief], -1))[1]
