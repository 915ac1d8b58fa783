"""Python environments as pure functions.

A state is an episode's seed and its actions so far, with a ticket for the environment that stands there. Where the
ticket is no longer good, as after a resume, the episode is played again from its seed.
"""

import secrets
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.errors import TurncoatError, about
from turncoat.games import host
from turncoat.games.outside.adapters import Adapter, Turn, adapted
from turncoat.games.outside.rules import Rules
from turncoat.games.outside.source import LARGEST_STATE, News, Sight, Sizes, time_limit
from turncoat.user_code import blamed

_NO_TICKET = -1


class Diary(NamedTuple):
    lease: host.Lease
    seed: Array
    actions: Array
    """[time, agent]"""


class Hosted:
    """A pool of environments, which grows to the number of games in progress."""

    def __init__(self, name: str, build: Callable[[], Any], first_env: Any, rules: Rules) -> None:
        self._name, self._build, self._by_mean = name, build, rules.reward == "mean"
        first = adapted(first_env)
        self._idle, self._busy = [first], dict[int, Adapter]()
        self._opened = [first_env]
        weakref.finalize(self, _close, self._opened)
        # A checkpoint holds the tickets of another process, which must not be good in this one.
        self._tickets = count(secrets.randbelow(2**31))
        self._won_key = rules.won or first.won_key
        self.copies: int | None = rules.copies or first.copies
        self.tells_wins = self._won_key is not None
        agents, actions = len(first.actions), max(first.actions, default=0)
        self.sizes = Sizes(agents, actions, first.obs_size, 0, time_limit(rules, first.limits))
        self.sizes.check()
        self.sizes = self.sizes._replace(state_size=_state_size(first))
        self._usual_mask = np.arange(actions) < np.array(first.actions)[:, None]

    def reset(self, key: Array) -> tuple[Diary, Sight]:
        seed = jax.random.randint(key, (), 0, np.iinfo(np.int32).max)
        ticket, sight = host.call(self._reset_all, _first_row(self._blank(1)[:2]), seed)
        actions = jnp.zeros((self.sizes.limit, self.sizes.agents), jnp.int16)
        return Diary(host.Lease(ticket, self._release), seed, actions), sight

    def step(self, state: Diary, sight: Sight, clock: Array, actions: Array, key: Array) -> tuple[Diary, Sight, News]:
        written = jnp.asarray(state.actions).at[clock].set(actions.astype(jnp.int16))
        known = state.lease.ticket, state.seed, clock, written, sight.obs
        ticket, sight, news = host.call(self._step_all, _first_row(self._blank(1)), *known)
        return Diary(host.Lease(ticket, self._release), state.seed, written), sight, news

    def _reset_all(self, seeds: np.ndarray) -> tuple[np.ndarray, Sight]:
        """A rollout asks for a start in every lane, and repeats a seed in those that do not need one."""
        distinct, rows = np.unique(seeds, return_inverse=True)
        tickets, sights, _ = self._blank(len(distinct))
        with about(self._name), blamed("reset"):
            for row, seed in enumerate(distinct.tolist()):
                adapter = self._take()
                self._write(adapter, adapter.reset(seed), sights, row)
                tickets[row] = self._lend(adapter)
            _check_finite(sights)
        return tickets[rows], Sight(*(column[rows] for column in sights))

    def _step_all(self, *known: np.ndarray) -> tuple[np.ndarray, Sight, News]:
        held, seeds, clocks, diaries, observed = known
        tickets, sights, news = self._blank(len(held))
        joint = diaries[np.arange(len(held)), np.minimum(clocks, self.sizes.limit - 1)].tolist()
        with about(self._name), blamed("step"):
            for row, (ticket, clock) in enumerate(zip(held.tolist(), clocks.tolist(), strict=True)):
                adapter = self._busy.pop(ticket, None)
                if adapter is None and ticket != _NO_TICKET:
                    adapter = self._replayed(int(seeds[row]), diaries[row, : clock + 1].tolist(), observed[row])
                if adapter is None:
                    sights.obs[row], news.truncated[row] = observed[row], True
                    continue
                self._write(adapter, turn := adapter.step(joint[row]), sights, row)
                news.reward[row] = sum(turn.rewards) / (len(turn.rewards) or 1 if self._by_mean else 1)
                if turn.terminated or turn.truncated or clock + 1 >= self.sizes.limit:
                    news.terminated[row], news.truncated[row] = turn.terminated, turn.truncated
                    news.won[row] = self._won(turn)
                    self._idle.append(adapter)
                else:
                    tickets[row] = self._lend(adapter)
            _check_finite(sights)
        return tickets, sights, news

    def _replayed(self, seed: int, history: list[list[int]], observed: np.ndarray) -> Adapter | None:
        """None if the game has dice of its own, as StarCraft II does. The episode is then cut off."""
        adapter, (*past, coming) = self._take(), history
        turn = adapter.reset(seed)
        for actions in past:
            if not turn.allows(actions):
                break
            turn = adapter.step(actions)
        else:
            self._write(adapter, turn, sight := self._blank(1)[1], 0)
            if turn.allows(coming) and np.array_equal(sight.obs[0], observed):
                return adapter
        self._idle.append(adapter)
        return None

    def _write(self, adapter: Adapter, turn: Turn, sights: Sight, row: int) -> None:
        for agent, seen in enumerate(turn.seen):
            if seen is not None:
                features, mask = seen
                sights.obs[row, agent, : len(features)] = features
                if mask is not None:
                    sights.legal[row, agent, : len(mask)] = mask
        sights.alive[row] = turn.alive
        if size := self.sizes.state_size:
            if len(state := np.ravel(adapter.state())) != size:
                raise TurncoatError(f"its global state changed from {size} numbers to {len(state)}")
            sights.state[row] = state

    def _won(self, turn: Turn) -> bool:
        if self._won_key is None:
            return False
        told = [info[self._won_key] for info in turn.infos if isinstance(info, Mapping) and self._won_key in info]
        if not told and (turn.terminated or turn.truncated):
            raise TurncoatError(f"an episode ended with no {self._won_key!r} in its info, which game.won names")
        return any(told)

    def _blank(self, rows: int) -> tuple[np.ndarray, Sight, News]:
        agents, _, obs_size, state_size, _ = self.sizes
        obs, state = np.zeros((rows, agents, obs_size), np.float32), np.zeros((rows, state_size), np.float32)
        sights = Sight(obs, np.tile(self._usual_mask, (rows, 1, 1)), np.zeros((rows, agents), bool), state)
        return np.full(rows, _NO_TICKET, np.int32), sights, News(np.zeros(rows, np.float32), *np.zeros((3, rows), bool))

    def _take(self) -> Adapter:
        with suppress(IndexError):
            return self._idle.pop()
        env = self._build()
        if any(env is other for other in self._opened):
            raise TurncoatError("its factory returned the same environment twice, and must make a new one each time")
        self._opened.append(env)
        return adapted(env)

    def _lend(self, adapter: Adapter) -> int:
        self._busy[ticket := next(self._tickets) % 2**31] = adapter
        return ticket

    def _release(self, tickets: list[int]) -> None:
        self._idle.extend([adapter for ticket in tickets if (adapter := self._busy.pop(ticket, None))])


def _state_size(adapter: Adapter) -> int:
    """0 where there is no state, or it would only repeat the observations."""
    turn = adapter.reset(0)
    try:
        state = np.ravel(adapter.state())
    except NotImplementedError:
        return 0
    repeats = np.array_equal(state, np.concatenate([[], *(seen[0] for seen in turn.seen if seen)]))
    return 0 if repeats or len(state) > LARGEST_STATE else len(state)


def _check_finite(sights: Sight) -> None:
    for what, numbers in (("an observation", sights.obs), ("its global state", sights.state)):
        if not np.isfinite(numbers).all():
            raise TurncoatError(f"{what} holds numbers that are not finite")


def _first_row[Tree](batch: Tree) -> Tree:
    return jax.tree.map(lambda column: column[0], batch)


def _close(envs: Iterable[Any]) -> None:
    for env in envs:
        with suppress(Exception):  # The results are saved by now, and the next one may be a process to stop.
            env.close()
