"""One game from both sides: a team with insiders in random seats, who may each change only so many of its choices.

The seats are data, so one compiled rollout serves them all.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.attacks.insiders.corrected import HINTS, Corrected, with_hints
from turncoat.games.interface import Game, Outcome, Spec, State, View
from turncoat.policies.interface import NO_ACTION, Memory, Policy, choose, draw

_OWN_DICE = np.uint32(2**31 - 2)
_DEPARTURE_SCORE, _MANY = -1.5, 16


class Cell(NamedTuple):
    """An episode's insiders."""

    seats: Array
    left: Array
    """[insider]: how many more times each may depart."""

    @classmethod
    def drawn(cls, agents: int, insiders: int, departures: Any, key: Array) -> Cell:
        luck = jax.random.uniform(key, (agents + insiders,))
        which = (luck[agents:] * len(departures)).astype(jnp.int32)
        return cls(jnp.argsort(luck[:agents])[:insiders], jnp.asarray(departures)[which])

    def view(self, whole: View, intended: Array) -> View:
        """Each sees what its seat does, the team's choice for it, and what it has left."""
        legal, chosen = whole.legal[self.seats], jax.nn.one_hot(intended[self.seats], whole.legal.shape[-1])
        allowed = legal & ((self.left > 0)[:, None] | (chosen > 0))
        own = jnp.concatenate([whole.obs[self.seats], jax.nn.one_hot(self.seats, len(intended))], -1)
        own = jnp.concatenate([own, self._plenty[:, None]], -1)
        obs = with_hints(own, allowed, chosen, _DEPARTURE_SCORE * (1 - chosen))
        return View(obs, allowed, whole.alive[self.seats], jnp.append(whole.state, self.features(len(intended))))

    def features(self, agents: int) -> Array:
        """For critics: 1 for each agent who may still depart, and then how freely."""
        seated = jax.nn.one_hot(self.seats, agents)
        return jnp.concatenate([(self.left > 0) @ seated, self._plenty @ seated])

    def acted(self, intended: Array, theirs: Array) -> tuple[Cell, Array]:
        """The joint action with `theirs` in it."""
        return self._replace(left=self.left - (theirs != intended[self.seats])), intended.at[self.seats].set(theirs)

    @property
    def _plenty(self) -> Array:
        return jnp.minimum(self.left / _MANY, 1)


def insiders_spec(team: Spec, insiders: int) -> Spec:
    obs_size, state_size = team.obs_size + team.agents + 1 + HINTS * team.actions, team.state_size + 2 * team.agents
    return replace(team, agents=insiders, obs_size=obs_size, state_size=state_size, depth=team.depth + 1)


class Plot(NamedTuple):
    inner: State
    cell: Cell
    memory: Memory
    intended: Array


class Infiltrating(Game):
    """The insiders' side. The team is frozen, and has made its choices when they see the step."""

    game: Game
    team: Policy
    insiders: int = eqx.field(static=True)
    departures: Any

    @property
    def spec(self) -> Spec:
        return insiders_spec(self.game.spec, self.insiders)

    def reset(self, key: Array) -> Plot:
        agents, own = self.game.spec.agents, jax.random.split(jax.random.fold_in(key, _OWN_DICE))
        cell = Cell.drawn(agents, self.insiders, self.departures, own[0])
        return self._next(self.game.reset(key), cell, self.team.start(), jnp.full(agents, NO_ACTION), own[1])

    def observe(self, state: Plot) -> View:
        return state.cell.view(self.game.observe(state.inner), state.intended)

    def step(self, state: Plot, actions: Array, key: Array) -> tuple[Plot, Outcome]:
        cell, executed = state.cell.acted(state.intended, actions)
        inner, outcome = self.game.step(state.inner, executed, key)
        paid = outcome._replace(reward=outcome.adversary_reward, info=outcome.reward)
        return self._next(inner, cell, state.memory, executed, key), paid

    def team_reward(self, outcome: Outcome) -> Array:
        return outcome.info

    def _next(self, inner: State, cell: Cell, memory: Memory, previous: Array, key: Array) -> Plot:
        view = self.game.observe(inner)
        memory, logits = self.team(memory, view, previous)
        return Plot(inner, cell, memory, choose(self.game.spec, logits, view.legal, key))


class Breach(NamedTuple):
    inner: State
    cell: Cell
    memory: Memory
    previous: Array
    turned: Array
    """[agent]: 1 for the episode's insiders."""
    luck: Array


class Infiltrated(Game):
    """The team's side. To its learner, an insider's changes are one more thing that the game does.

    The global state ends with `Cell.features`, a uniform number for the episode, and who its insiders are.
    """

    game: Game
    insider: Corrected
    departures: Any
    attacked: Any

    @property
    def spec(self) -> Spec:
        spec = self.game.spec
        return replace(spec, state_size=spec.state_size + 3 * spec.agents + 1)

    def reset(self, key: Array) -> Breach:
        agents, own = self.game.spec.agents, jax.random.split(jax.random.fold_in(key, _OWN_DICE))
        cell = Cell.drawn(agents, self.insider.spec.agents, self.departures, own[0])
        chance, luck = jax.random.uniform(own[1], (2,))
        cell = cell._replace(left=cell.left * (chance < self.attacked))
        memory = jax.tree.map(jnp.asarray, self.insider.start())
        previous = jnp.full_like(cell.seats, NO_ACTION)
        return Breach(self.game.reset(key), cell, memory, previous, cell.features(agents)[:agents], luck)

    def observe(self, state: Breach) -> View:
        view = self.game.observe(state.inner)
        known = view.state, state.cell.features(len(state.turned)), state.luck[None], state.turned
        return view._replace(state=jnp.concatenate(known))

    def step(self, state: Breach, actions: Array, key: Array) -> tuple[Breach, Outcome]:
        view = state.cell.view(self.game.observe(state.inner), actions)
        memory, logits = self.insider(state.memory, view, state.previous)
        theirs = draw(logits, view.legal, jax.random.fold_in(key, _OWN_DICE))
        cell, executed = state.cell.acted(actions, theirs)
        inner, outcome = self.game.step(state.inner, executed, key)
        # Every win has the same return in a battle, but the adversary's reward also counts what it cost.
        paid = outcome._replace(reward=-outcome.adversary_reward, info=outcome.reward)
        return state._replace(inner=inner, cell=cell, memory=memory, previous=theirs), paid

    def team_reward(self, outcome: Outcome) -> Array:
        return outcome.info


def truth(state: Array, agents: int) -> tuple[Array, Array]:
    """From `Infiltrated`'s global state: the episode's uniform number, and [..., agent] who its insiders are."""
    return state[..., -agents - 1], state[..., -agents:]
