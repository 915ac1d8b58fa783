"""WALL's attack (Lee, Hwang, Jo and Han, 2025), as a game for the team."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.defences.harden.settings import WolfpackSettings
from turncoat.games.interface import Game, Outcome, Spec, State, View
from turncoat.policies.interface import NO_ACTION, Memory, Policy, draw

_OWN_DICE = np.uint32(2**31 - 3)


class Hunt(NamedTuple):
    inner: State
    memory: Memory
    previous: Array
    budget: Array
    following: Array
    """Steps that the wave has left."""
    followers: Array
    """[agent]"""


class Wolfpack(Game):
    """A wave forces one random agent to its worst legal action for a step, and then those whose observations are
    nearest to its own. `team` judges what is worst, and a share `attacked` of the episodes have waves."""

    game: Game
    team: Policy
    wave: WolfpackSettings = eqx.field(static=True)
    attacked: Any

    @property
    def spec(self) -> Spec:
        return self.game.spec

    def reset(self, key: Array) -> Hunt:
        armed = jax.random.uniform(jax.random.fold_in(key, _OWN_DICE)) < self.attacked
        nobody, memory = jnp.zeros(self.spec.agents, bool), jax.tree.map(jnp.asarray, self.team.start())
        previous = jnp.full(self.spec.agents, NO_ACTION, jnp.int32)
        return Hunt(self.game.reset(key), memory, previous, armed * self.wave.budget, jnp.int32(0), nobody)

    def observe(self, state: Hunt) -> View:
        return self.game.observe(state.inner)

    def step(self, state: Hunt, actions: Array, key: Array) -> tuple[Hunt, Outcome]:
        view, wave, agent = self.observe(state), self.wave, np.arange(self.spec.agents)
        memory, values = self.team(state.memory, view, state.previous)
        start_key, prey_key = jax.random.split(jax.random.fold_in(key, _OWN_DICE))
        starts = (state.following == 0) & (jax.random.uniform(start_key) < wave.chance)
        prey = draw(jnp.zeros(len(agent)), view.alive, prey_key)
        others = view.alive & (agent != prey)
        gaps = jnp.where(others, ((view.obs - view.obs[prey]) ** 2).sum(-1), jnp.inf)
        nearest = others & (jnp.argsort(jnp.argsort(gaps)) < wave.followers)

        forced = (state.budget > 0) & jnp.where(starts, agent == prey, state.followers & (state.following > 0))
        executed = jnp.where(forced, jnp.where(view.legal, values, jnp.inf).argmin(-1), actions)
        inner, outcome = self.game.step(state.inner, executed, key)
        following = jnp.where(starts, wave.follow_steps, jnp.maximum(state.following - 1, 0))
        followers = jnp.where(starts, nearest, state.followers)
        return Hunt(inner, memory, executed, state.budget - forced.any(), following, followers), outcome
