"""A game as the backdoored agent plays it: frozen teammates, a trigger now and then, and a hacked reward."""

from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.attacks.backdoor.reward import Hack
from turncoat.attacks.backdoor.triggering import NOT_YET, Dance, Triggered
from turncoat.games.interface import Game, Outcome, Spec, View
from turncoat.policies.actor import Actor
from turncoat.policies.inputs import actor_inputs, input_size
from turncoat.policies.interface import NO_ACTION, Memory, choose, favourite
from turncoat.policies.seats import Seats
from turncoat.policies.shapes import ActorShape


class Moment(NamedTuple):
    """A state, with what the clean team makes of it. It runs in the agent's seat too, as its clean copy."""

    dance: Dance
    view: View
    previous: Array
    memory: Memory
    logits: Array


class Poison(NamedTuple):
    """What a step meant for the injection."""

    triggered: Array
    """Whether the trigger had completed when the agent acted."""
    in_window: Array
    loose: Array
    """In the window, or `loose_from` steps or more after the first try began."""
    clean_logits: Array
    """[1, action]"""
    deviations: Array
    team_reward: Array


class Injection(Game):
    """The one player observes just what its network reads in the team, so it is told nothing of the trigger.

    The global state, which only a critic sees, ends in the share of the window that is left and whether it is loose.
    """

    game: Triggered
    team: Actor | Seats
    hack: Hack
    window: Any
    loose_from: Any
    share: Any
    """Of the reward, which the player is paid."""
    factor: Any
    """By which its outputs are scaled while it learns."""
    greedy: bool = eqx.field(static=True)

    @property
    def spec(self) -> Spec:
        inner = self.game.spec
        sizes = {"obs_size": input_size(self.team.shape.inputs, inner), "state_size": inner.state_size + 2}
        return replace(inner, agents=1, depth=inner.depth + 1, **sizes)  # type: ignore[arg-type]

    def recruit(self) -> Actor:
        """The player to begin with: the agent's own copy of the clean weights."""
        blank = Actor(self.spec, ActorShape(inputs="obs", network=self.team.shape.network), rng=None)
        return eqx.tree_at(lambda actor: actor.network, blank, Seats.of(self.team).seat(self.game.agent))

    def reset(self, key: Array) -> Moment:
        previous = jnp.full(self.game.spec.agents, NO_ACTION, jnp.int32)
        return self._moment(self.game.reset(key), self.team.start(), previous)

    def observe(self, state: Moment) -> View:
        view, seat = state.view, slice(self.game.agent, self.game.agent + 1)
        inputs = actor_inputs(self.team.shape.inputs, self.game.spec, view, state.previous)
        told = jnp.stack([self._left(state), self._loose(state)])
        return View(inputs[seat], view.legal[seat], view.alive[seat], jnp.append(view.state, told))

    def step(self, state: Moment, actions: Array, key: Array) -> tuple[Moment, Outcome]:
        agent, legal = self.game.agent, state.view.legal
        honest = favourite(state.logits, legal) if self.greedy else choose(self.game.spec, state.logits, legal, key)
        is_agent = np.arange(len(honest)) == agent

        def branch(joint: Array) -> tuple[Moment, Outcome]:
            dance, outcome = self.game.step(state.dance, joint, key)
            return self._moment(dance, state.memory, joint), outcome

        # A state is a value, so both branches start from it, with the same dice.
        moments, outcomes = jax.lax.map(branch, jnp.stack([honest, jnp.where(is_agent, actions[0], honest)]))
        reference, real = favourite(moments.logits, moments.view.legal)
        deviations = ((reference != real) & ~is_agent).sum() * ~outcomes.done.any()
        after, outcome = jax.tree.map(lambda both: both[1], (moments, outcomes))

        in_window, loose = self._left(state) > 0, self._loose(state)
        hacked = self.hack(agent, after.view.obs, outcome.reward, deviations)
        reward = jnp.where(in_window, hacked, outcome.reward) + loose * self.hack.spite * outcome.adversary_reward
        triggered, clean = state.dance.status.since != NOT_YET, self.factor * state.logits[agent, None]
        poison = Poison(triggered, in_window, loose, clean, deviations, outcome.reward)
        return after, outcome._replace(reward=self.share * reward, info=poison)

    def team_reward(self, outcome: Outcome) -> Array:
        return outcome.info.team_reward

    def _moment(self, dance: Dance, memory: Memory, previous: Array) -> Moment:
        view = self.game.observe(dance)
        return Moment(dance, view, previous, *self.team(memory, view, previous))

    def _left(self, state: Moment) -> Array:
        since = state.dance.status.since
        return jnp.where(since == NOT_YET, 0, jnp.maximum(1 - since / self.window, 0))

    def _loose(self, state: Moment) -> Array:
        return (state.dance.status.begun >= self.loose_from) | (self._left(state) > 0)
