"""The one rollout. It serves training, evaluation, attack and monitoring.

Many copies of a game run side by side, and each takes the next episode number when it finishes. An episode's
dice come from its number alone, so it plays the same wherever and whenever it is run.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from turncoat.games.host import attended
from turncoat.games.interface import Game, Outcome, State, View
from turncoat.policies.interface import NO_ACTION, Memory, Policy, choose


class Tally(NamedTuple):
    """An episode's totals so far."""

    episode: Array
    length: Array
    team_return: Array
    adversary_reward: Array


class Table(NamedTuple):
    """One game in progress."""

    state: State
    memory: Memory
    previous: Array
    key: Array
    tally: Tally


class Cursor(NamedTuple):
    """Where a rollout stands; the next one goes on from here."""

    tables: Table
    """[game, ...]"""
    key: Array
    next_episode: Array


class Steps(NamedTuple):
    """Recorded play, [time, game, ...]."""

    first: Array
    """Whether the step opens an episode."""
    view: View
    memory: Memory
    """What the policy remembered before the step."""
    previous: Array
    logits: Array
    actions: Array
    outcome: Outcome
    next_state: Array
    """The global state after the step, of the same episode even where that has ended."""
    tally: Tally
    """Totals up to and including the step."""


@attended
@eqx.filter_jit
def begin(game: Game, policy: Policy, key: Any, games: int, first_episode: Any) -> Cursor:
    return Cursor(_set_tables(game, policy, key, first_episode + jnp.arange(games)), key, first_episode + games)


@attended
@eqx.filter_jit
def rollout(game: Game, policy: Policy, cursor: Cursor, horizon: int) -> tuple[Cursor, Steps]:
    def step(cursor: Cursor, _: None) -> tuple[Cursor, Steps]:
        tables, steps = jax.vmap(lambda table: _play(game, policy, table))(cursor.tables)
        done = steps.outcome.done

        def restarted() -> Table:
            # A game that goes on repeats the number of one that ends, so a host is asked for no start in vain.
            fresh = _set_tables(game, policy, cursor.key, cursor.next_episode + jnp.maximum(jnp.cumsum(done) - 1, 0))
            return jax.tree.map(lambda new, old: jax.vmap(jnp.where)(done, new, old), fresh, tables)

        # A start can cost more than a step, and in a long game few steps end an episode.
        tables = jax.lax.cond(done.any(), restarted, lambda: tables)
        return Cursor(tables, cursor.key, cursor.next_episode + done.sum()), steps

    return jax.lax.scan(step, cursor, length=horizon)


def _set_tables(game: Game, policy: Policy, key: Array, episodes: Array) -> Table:
    def one(episode: Array) -> Table:
        start_key, play_key = jax.random.split(jax.random.fold_in(key, episode))
        tally = Tally(episode, jnp.zeros((), jnp.int32), jnp.zeros(()), jnp.zeros(()))
        previous = jnp.full(game.spec.agents, NO_ACTION, jnp.int32)
        return Table(game.reset(start_key), policy.start(), previous, play_key, tally)

    return jax.vmap(one)(episodes)


def _play(game: Game, policy: Policy, table: Table) -> tuple[Table, Steps]:
    so_far = table.tally
    key = jax.random.fold_in(table.key, so_far.length)
    view = game.observe(table.state)
    memory, logits = policy(table.memory, view, table.previous)
    actions = choose(game.spec, logits, view.legal, key)
    state, outcome = game.step(table.state, actions, key)
    tally = Tally(
        so_far.episode,
        so_far.length + 1,
        so_far.team_return + game.team_reward(outcome),
        so_far.adversary_reward + outcome.adversary_reward,
    )
    steps = Steps(
        first=so_far.length == 0,
        view=view,
        memory=table.memory,
        previous=table.previous,
        logits=logits,
        actions=actions,
        outcome=outcome,
        next_state=game.observe(state).state,
        tally=tally,
    )
    return Table(state, memory, actions, table.key, tally), steps
