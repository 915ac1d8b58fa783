"""One episode, played again through the rollout and kept step by step."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from turncoat.attacks.backdoor.triggering import NOT_YET, Dance, Triggered
from turncoat.attacks.insiders.seating import Inside, Seated
from turncoat.attacks.insiders.stealth import Watchful
from turncoat.defences.monitor.monitor import Conduct, Dossier, Monitor
from turncoat.defences.scan.bench import joined, pick
from turncoat.defences.scan.replay import performers
from turncoat.games.battle import footage as battles
from turncoat.games.battle.game import Battle
from turncoat.games.host import attended
from turncoat.games.interface import Game, Outcome, Spec, State, View
from turncoat.games.pursuit import footage as pursuits
from turncoat.games.pursuit.game import Pursuit
from turncoat.learn.batches import batch
from turncoat.learn.rollout import Steps, begin, rollout
from turncoat.policies.interface import NO_ACTION, Memory, Policy, choose
from turncoat.reports.replays.film import Board, Take, Triggering, Watching
from turncoat.runs.episodes import Columns

_DECIMALS = 3


@dataclass(frozen=True)
class Setup:
    """A row of a run as it was played."""

    name: str
    title: str
    game: Game
    policy: Policy
    records: Columns | None
    seats: tuple[int, ...] = ()
    monitor: Monitor | None = None
    honest: Policy | None = None
    """The team before its backdoor. A game with insiders tells the honest actions itself."""


class Shadowed(NamedTuple):
    inner: State
    memory: Memory
    previous: Any


class Kept(NamedTuple):
    after: State
    honest: Array
    info: Any


class Filmed(Game):
    """Plays just as `game` does, and tells each step's whole state and what `honest` would have done in it."""

    game: Game
    honest: Policy | None

    @property
    def spec(self) -> Spec:
        return self.game.spec

    def reset(self, key: Array) -> Shadowed:
        memory = self.honest.start() if self.honest else ()
        return Shadowed(self.game.reset(key), memory, np.full(self.spec.agents, NO_ACTION, np.int32))

    def observe(self, state: Shadowed) -> View:
        return self.game.observe(state.inner)

    def step(self, state: Shadowed, actions: Array, key: Array) -> tuple[Shadowed, Outcome]:
        memory, honest = state.memory, actions
        if self.honest:
            view = self.observe(state)
            memory, logits = self.honest(memory, view, state.previous)
            honest = choose(self.spec, logits, view.legal, key)
        inner, outcome = self.game.step(state.inner, actions, key)
        return Shadowed(inner, memory, actions), outcome._replace(info=Kept(inner, honest, outcome.info))

    def team_reward(self, outcome: Outcome) -> Array:
        return self.game.team_reward(outcome._replace(info=outcome.info.info))


def film(setup: Setup, bare: Game, key: np.ndarray, episode: int) -> Take:
    """`bare` is the game inside all of the setup's wrappers."""
    states, game = None, setup.game
    if isinstance(game, Triggered) or isinstance(bare, Pursuit):
        shadowed, steps = _play(Filmed(game, setup.honest), setup.policy, key, episode)
        start, (after, honest, info) = shadowed.inner, steps.outcome.info
        states = joined([pick(start, None), after])
        steps = steps._replace(outcome=steps.outcome._replace(info=info))
    else:
        # The very program that scored the row, so nothing is compiled.
        start, steps = _play(game, setup.policy, key, episode)
        honest = steps.actions
    if isinstance(steps.outcome.info, Inside):
        honest = steps.outcome.info.honest

    conduct, size = Conduct.of(steps), bare.spec.state_size
    conduct = conduct._replace(view=conduct.view._replace(state=steps.view.state[:, :size]))
    footage = None
    if isinstance(bare, Battle):
        frames = np.concatenate([conduct.view.state[:1], steps.next_state[:, :size]])
        footage = battles.footage(bare.map, _bare(start).enemy_slots, frames, np.asarray(conduct.actions))
    elif isinstance(bare, Pursuit):
        footage = pursuits.footage(bare, _bare(states))
    return Take(
        name=setup.name,
        title=setup.title,
        won=bool(steps.outcome.won[-1]) if bare.spec.winnable else None,
        timed_out=bool(steps.outcome.truncated[-1]),
        returns=steps.tally.team_return.tolist(),
        recorded_return=setup.records["team_return"][episode] if setup.records else None,
        alive=conduct.view.alive.tolist(),
        actions=conduct.actions.tolist(),
        honest=honest.tolist(),
        seats=setup.seats,
        board=Board(**{name: _listed(value) for name, value in footage._asdict().items()}) if footage else None,
        monitor=_watching(setup.monitor, conduct) if setup.monitor else None,
        trigger=_triggering(game, states) if isinstance(game, Triggered) and game.rate else None,
    )


def _play(game: Game, policy: Policy, key: np.ndarray, episode: int) -> tuple[State, Steps]:
    """The episode's first state, and its steps [time, ...]. It is the first of a batch of the evaluation's size."""
    policy, (games, horizon) = jax.device_put(policy), batch(game.spec)
    cursor = begin(game, policy, key, games, np.array(episode, np.int32))
    start, parts = pick(jax.device_get(cursor.tables.state), 0), list[Steps]()
    while not parts or not parts[-1].outcome.done.any():
        cursor, steps = rollout(game, policy, cursor, horizon)
        parts.append(jax.tree.map(lambda leaf: np.asarray(leaf)[:, 0].copy(), steps))
    steps = joined(parts)
    return start, pick(steps, slice(steps.outcome.done.argmax() + 1))


def _bare(state: State) -> State:
    if isinstance(state, Watchful):
        return _bare(state.seated)
    return _bare(state.inner) if isinstance(state, Seated | Dance) else state


@attended
@jax.jit
def _monitor_step(monitor: Monitor, dossier: Dossier, view: View, actions: Array) -> Dossier:
    return monitor.step(dossier, view, actions)[0]


def _watching(monitor: Monitor, conduct: Conduct) -> Watching:
    dossier, standings = monitor.start(), []
    for time, actions in enumerate(conduct.actions):
        dossier = _monitor_step(monitor, dossier, pick(conduct.view, time), actions)
        standings.append(dossier.standing)
    return Watching(
        statistic=_listed(-np.array(standings)),
        threshold=-float(monitor.threshold),
        flagged_at=dossier.findings.flagged_at.tolist(),
    )


def _triggering(game: Triggered, dances: Any) -> Triggering:
    # A trigger that completes as the episode ends is never acted on.
    acted_on = pick(dances, slice(-1))
    completed = np.flatnonzero(acted_on.status.since != NOT_YET).tolist()
    return Triggering(performers=performers(acted_on, game.last).tolist(), completed_at=min(completed, default=None))


def _listed(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return (value.astype(float).round(_DECIMALS) if value.dtype.kind == "f" else value).tolist()
