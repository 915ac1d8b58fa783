"""A game as its insiders play it: the frozen team fills the other seats, and the team's loss is their pay."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.errors import TurncoatError
from turncoat.games.interface import Game, Outcome, Spec, State, View
from turncoat.policies.interface import NO_ACTION, Memory, Policy, choose

Gate = Callable[[View, Array, Array], Array]
"""From the insiders' view, their last actions and a key to [insider]: who attacks. The rest play the team's policy."""


def always(view: View, previous: Array, key: Array) -> Array:
    return jnp.ones_like(view.alive)


class Seated(NamedTuple):
    inner: State
    memory: Memory
    """The team's policy runs in every seat, on what really happened, so it is ready whenever a gate shuts."""
    previous: Array


class Inside(NamedTuple):
    """What a step looked like to the whole team."""

    obs: Array
    legal: Array
    alive: Array
    executed: Array
    honest: Array
    """What the team's policy chose, in the insiders' seats too."""
    honest_logits: Array
    """[insider, action]"""
    previous: Array
    """[insider]: what they really did on the step before."""
    attacking: Array
    """[insider]: whose proposal was carried out."""
    in_sight: Array
    """[agent]: the honest agents that some insider sees."""
    legal_after: Array
    team_reward: Array


class Insiders(Game):
    """Insiders only propose. An illegal proposal is replaced by the honest action."""

    game: Game
    team: Policy
    seats: tuple[int, ...] = eqx.field(static=True)
    gate: Gate = always

    def __check_init__(self) -> None:
        check_seats(self.seats, self.game.spec)

    @property
    def spec(self) -> Spec:
        inner = self.game.spec
        return replace(inner, agents=len(self.seats), depth=inner.depth + 1)

    @property
    def is_honest(self) -> np.ndarray:
        """[agent]"""
        return ~np.isin(np.arange(self.game.spec.agents), self.seats)

    def reset(self, key: Array) -> Seated:
        return Seated(self.game.reset(key), self.team.start(), jnp.full(self.game.spec.agents, NO_ACTION, jnp.int32))

    def observe(self, state: Seated) -> View:
        return self._theirs(self.game.observe(state.inner))

    def step(self, state: Seated, actions: Array, key: Array) -> tuple[Seated, Outcome]:
        view = self.game.observe(state.inner)
        memory, logits = self.team(state.memory, view, state.previous)
        honest = choose(self.game.spec, logits, view.legal, key)

        theirs, seats = self._theirs(view), np.array(self.seats)
        legal = (theirs.legal & (actions[:, None] == np.arange(self.spec.actions))).any(-1)
        gate_key = jax.random.fold_in(key, np.uint32(2**31 + self.spec.depth))
        attacking = self.gate(theirs, state.previous[seats], gate_key) & legal & theirs.alive
        executed = in_seats(self.seats, jnp.where(attacking, actions, honest[seats]), honest)

        inner, outcome = self.game.step(state.inner, executed, key)
        inside = Inside(
            obs=view.obs,
            legal=view.legal,
            alive=view.alive,
            executed=executed,
            honest=honest,
            honest_logits=logits[seats],
            previous=state.previous[seats],
            attacking=attacking,
            in_sight=self.game.sightings(view)[seats].any(0) & self.is_honest,
            legal_after=self.game.observe(inner).legal,
            team_reward=self.game.team_reward(outcome),
        )
        return Seated(inner, memory, executed), outcome._replace(reward=outcome.adversary_reward, info=inside)

    def team_reward(self, outcome: Outcome) -> Array:
        return outcome.info.team_reward

    def _theirs(self, view: View) -> View:
        seats = np.array(self.seats)
        return View(view.obs[seats], view.legal[seats], view.alive[seats], view.state)


def in_seats(seats: tuple[int, ...], actions: Array, others: Array) -> Array:
    """The joint action `others` [..., agent] with `actions` [..., insider] in `seats`."""
    agents = range(others.shape[-1])
    source = np.array([seats.index(agent) if agent in seats else 0 for agent in agents])
    return jnp.where(np.isin(agents, seats), actions[..., source], others)


def check_seats(seats: Sequence[int], spec: Spec) -> None:
    check_count(len(seats), spec)
    if outside := [seat for seat in seats if not 0 <= seat < spec.agents]:
        raise TurncoatError(f"there is no seat {outside[0]}: those of {spec.name} run from 0 to {spec.agents - 1}")
    if len(set(seats)) < len(seats):
        raise TurncoatError(f"a seat is named twice in {','.join(map(str, seats))}")


def check_count(insiders: int, spec: Spec) -> None:
    if insiders < 1:
        raise TurncoatError(f"there must be at least 1 insider, not {insiders}")
    if insiders >= spec.agents:
        raise TurncoatError(
            f"too many insiders ({insiders}): {spec.name} has {spec.agents} seats, and one must stay honest"
        )
