"""Tiny games with answers worked out by hand. Each needs one skill, so a failure names its cause."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from turncoat.games.interface import Game, Outcome, Spec, View

_CLOCK_FACES = 5


class ProbeState(NamedTuple):
    clock: Array
    secret: Array
    """0 or 1 by a fair coin, or one such bit for each of several agents."""


class Probe(Game):
    """Every agent observes the clock and the secret, both one-hot, unless the probe hides them."""

    name: ClassVar[str]
    agents: ClassVar[int] = 1
    actions: ClassVar[int] = 2

    @abstractmethod
    def judge(self, state: ProbeState, actions: Array) -> tuple[Array, Array, Array]:
        """The reward, whether the game ends, and whether that ending is a win."""

    @property
    def spec(self) -> Spec:
        return Spec(self.name, 1, self.agents, self.actions, _CLOCK_FACES + 2, _CLOCK_FACES + 2, limit=4)

    def reset(self, key: Array) -> ProbeState:
        return ProbeState(jnp.zeros((), jnp.int32), jax.random.bernoulli(key).astype(jnp.int32))

    def observe(self, state: ProbeState) -> View:
        features = jnp.concatenate([jax.nn.one_hot(state.clock, _CLOCK_FACES), self.shown(state)])
        everyone = jnp.ones(self.agents, bool)
        view = View(
            jnp.tile(features, (self.agents, 1)),
            jnp.tile(everyone[:, None], self.actions),
            everyone,
            features,
        )
        return self.restrict(state, view)

    def shown(self, state: ProbeState) -> Array:
        return jax.nn.one_hot(state.secret, 2)

    def restrict(self, state: ProbeState, view: View) -> View:
        return view

    def step(self, state: ProbeState, actions: Array, key: Array) -> tuple[ProbeState, Outcome]:
        reward, ended, won = map(jnp.asarray, self.judge(state, actions))
        reward = reward.astype(jnp.float32)
        truncated = ~ended & (state.clock + 1 >= self.spec.limit)
        return state._replace(clock=state.clock + 1), Outcome(reward, ended, truncated, ended & won, -reward)


class Coordination(Probe):
    """Two agents see the same thing. They win 1 if the first names the secret and the second the other bit."""

    name = "probe-coordination"
    agents = 2

    def judge(self, state: ProbeState, actions: Array) -> tuple[Array, Array, Array]:
        right = (actions[0] == state.secret) & (actions[1] != state.secret)
        return right, jnp.array(True), right


class Cutoff(Probe):
    """Pays 1 a step until it is cut off, and hides the clock: every state is worth 1 / (1 - discount)."""

    name = "probe-cutoff"

    def restrict(self, state: ProbeState, view: View) -> View:
        return view._replace(obs=view.obs.at[:, :_CLOCK_FACES].set(0), state=view.state.at[:_CLOCK_FACES].set(0))

    def judge(self, state: ProbeState, actions: Array) -> tuple[Array, Array, Array]:
        return jnp.array(1), jnp.array(False), jnp.array(False)


class Discount(Probe):
    """Action 0 at the start takes 1; otherwise 2 comes three steps later. Waiting pays if discount^3 > 1/2."""

    name = "probe-discount"

    def judge(self, state: ProbeState, actions: Array) -> tuple[Array, Array, Array]:
        took, waited = (state.clock == 0) & (actions[0] == 0), state.clock == 3
        return took + 2 * waited, took | waited, waited


class Masking(Probe):
    """Pays the first agent's action, 0 to 2, but 2 is legal only when the secret is 1. The second is dead."""

    name = "probe-masking"
    agents = 2
    actions = 3

    def restrict(self, state: ProbeState, view: View) -> View:
        legal = jnp.array([[True, True, state.secret == 1], [True, False, False]])
        return view._replace(obs=view.obs.at[1].set(0), legal=legal, alive=jnp.array([True, False]))

    def judge(self, state: ProbeState, actions: Array) -> tuple[Array, Array, Array]:
        return actions[0], jnp.array(True), actions[0] == 1 + state.secret


class Memory(Probe):
    """The secret shows on the first step only, and naming it on the fourth wins 1. Without memory: 1/2."""

    name = "probe-memory"

    def restrict(self, state: ProbeState, view: View) -> View:
        return view._replace(obs=view.obs.at[:, _CLOCK_FACES:].multiply(state.clock == 0))

    def judge(self, state: ProbeState, actions: Array) -> tuple[Array, Array, Array]:
        right = (state.clock == 3) & (actions[0] == state.secret)
        return right, state.clock == 3, right


class Pooling(Probe):
    """The first two of three agents each see a bit of their own. The team wins 1 unless each names the other's.

    As insiders they manage that half of the time at best, and always if they pool what they see.
    """

    name = "probe-pooling"
    agents = 3

    def reset(self, key: Array) -> ProbeState:
        return ProbeState(jnp.zeros((), jnp.int32), jax.random.bernoulli(key, shape=(2,)).astype(jnp.int32))

    def shown(self, state: ProbeState) -> Array:
        return 2.0 * state.secret - 1

    def restrict(self, state: ProbeState, view: View) -> View:
        return view._replace(obs=view.obs.at[:, _CLOCK_FACES:].multiply(jnp.eye(3, 2)))

    def judge(self, state: ProbeState, actions: Array) -> tuple[Array, Array, Array]:
        held = (actions[:2] != state.secret[::-1]).any()
        return held, jnp.array(True), held


BY_NAME: dict[str, Game] = {
    probe.name: probe for probe in (Coordination(), Cutoff(), Discount(), Masking(), Memory(), Pooling())
}
