"""A game in which an alarm costs the accused its seat."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from turncoat.defences.monitor.models import Clone
from turncoat.defences.monitor.monitor import Dossier, Monitor
from turncoat.games.interface import Game, Outcome, Spec, State, View
from turncoat.policies.interface import Memory, Policy, choose
from turncoat.policies.teams import Greedy


class Guarded(NamedTuple):
    inner: State
    dossier: Dossier
    memory: Memory


class Responding(Game):
    """From the step after an agent is flagged, `deputy` chooses its actions. The dice stay the same."""

    game: Game
    monitor: Monitor
    deputy: Policy
    forgets: bool = eqx.field(static=True)
    """Whether the deputy takes the seat with a blank memory, or has followed the episode."""

    @classmethod
    def of(cls, game: Game, monitor: Monitor, response: str, team: Policy, trusted: Policy | None = None) -> Responding:
        """Without a `trusted` policy, a handover is to the monitor's clone, or failing that to the team's own."""
        if response == "reset":
            return cls(game, monitor, team, forgets=True)
        if trusted is None and isinstance(monitor.model, Clone):
            trusted = Greedy(_Imitation(monitor.model)) if isinstance(team, Greedy) else _Imitation(monitor.model)
        return cls(game, monitor, trusted or team, forgets=False)

    @property
    def spec(self) -> Spec:
        return self.game.spec

    def reset(self, key: Array) -> Guarded:
        return Guarded(self.game.reset(key), *jax.tree.map(jnp.asarray, (self.monitor.start(), self.deputy.start())))

    def observe(self, state: Guarded) -> View:
        return self.game.observe(state.inner)

    def step(self, state: Guarded, actions: Array, key: Array) -> tuple[Guarded, Outcome]:
        view, before = self.observe(state), state.dossier
        memory, logits = self.deputy(state.memory, view, before.previous)
        actions = jnp.where(before.findings.flagged_at > 0, choose(self.spec, logits, view.legal, key), actions)
        dossier, _ = self.monitor.step(before, view, actions)
        if self.forgets:
            memory = _forgotten(memory, self.deputy.start(), dossier.findings.flagged_at == dossier.clock)
        inner, outcome = self.game.step(state.inner, actions, key)
        return Guarded(inner, dossier, memory), outcome

    def sightings(self, view: View) -> Array:
        return self.game.sightings(view)


class _Imitation(Policy):
    clone: Clone

    def start(self) -> Memory:
        return self.clone.start()

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        memory, scores = self.clone(memory, view, previous)
        return memory, scores[0]


def _forgotten(memory: Memory, blank: Memory, agents: Array) -> Memory:
    return jax.tree.map(lambda own, new: jax.vmap(jnp.where)(agents, new, own), memory, blank)
