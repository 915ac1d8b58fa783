"""Python environments, stepped a batch at a time. This module does not import JAX."""

import secrets
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from turncoat.errors import TurncoatError
from turncoat.games.outside import names
from turncoat.games.outside.adapters import Adapter, Turn, adapted
from turncoat.games.outside.rules import Rules
from turncoat.games.outside.source import LARGEST_STATE, News, Sight, Sizes, time_limit

NO_TICKET = -1
MOST_POOLS = 64
"""A ticket's remainder by this is the number of the pool that gave it."""
_SERIALS = 2**31 // MOST_POOLS


class Batch(NamedTuple):
    """[game, ...]"""

    tickets: np.ndarray
    sights: Sight
    news: News


class Pool:
    """It grows to the number of games in progress. Each has a ticket, which is good for one step."""

    def __init__(self, name: str, rules: Rules, number: int = 0, first_env: Any = None) -> None:
        self._build: Callable[[], Any] = partial(names.factory(name), **rules.env)
        self._opened = [self._build() if first_env is None else first_env]
        first = adapted(self._opened[0])
        self._idle, self._busy = [first], dict[int, Adapter]()
        # A checkpoint holds the tickets of another process, which must not be good in this one.
        self._tickets = (serial % _SERIALS * MOST_POOLS + number for serial in count(secrets.randbelow(_SERIALS)))
        self._by_mean, self.won_key, self.copies = rules.reward == "mean", rules.won or first.won_key, first.copies
        agents, actions = len(first.actions), max(first.actions, default=0)
        self.sizes = Sizes(agents, actions, first.obs_size, 0, time_limit(rules, first.limits))
        self.sizes.check()
        self.sizes = self.sizes._replace(state_size=_state_size(first))
        self._usual_mask = np.arange(actions) < np.array(first.actions)[:, None]

    def reset(self, seeds: np.ndarray) -> Batch:
        batch = self.blank(len(seeds))
        for row, seed in enumerate(seeds.tolist()):
            adapter = self._take()
            self._write(adapter, adapter.reset(seed), batch.sights, row)
            batch.tickets[row] = self._lend(adapter)
        return batch

    def step(
        self, held: np.ndarray, seeds: np.ndarray, clocks: np.ndarray, diaries: np.ndarray, obs: np.ndarray
    ) -> Batch:
        """`diaries` [game, time, agent] end with this step's actions, and `obs` is what those were chosen on."""
        tickets, sights, news = batch = self.blank(len(held))
        limit = self.sizes.limit
        joint = diaries[np.arange(len(held)), np.minimum(clocks, limit - 1)].tolist()
        for row, (ticket, clock) in enumerate(zip(held.tolist(), clocks.tolist(), strict=True)):
            adapter = self._busy.pop(ticket, None)
            if adapter is None and ticket != NO_TICKET:
                adapter = self._replayed(int(seeds[row]), diaries[row, : clock + 1].tolist(), obs[row])
            if adapter is None:
                sights.obs[row], news.truncated[row] = obs[row], True
                continue
            self._write(adapter, turn := adapter.step(joint[row]), sights, row)
            news.reward[row] = sum(turn.rewards) / ((self._by_mean and len(turn.rewards)) or 1)
            if turn.terminated or turn.truncated or clock + 1 >= limit:
                self._idle.append(adapter)
                news.terminated[row], news.truncated[row], news.won[row] = (
                    turn.terminated,
                    turn.truncated,
                    self._won(turn),
                )
            else:
                tickets[row] = self._lend(adapter)
        return batch

    def release(self, tickets: Iterable[int]) -> None:
        self._idle += [self._busy.pop(ticket) for ticket in tickets if ticket in self._busy]

    def close(self) -> None:
        for env in self._opened:
            with suppress(Exception):  # The results are saved by now, and the next may be a process to stop.
                env.close()

    def blank(self, rows: int) -> Batch:
        agents, actions, obs_size, state_size, _ = self.sizes
        obs, state = np.zeros((rows, agents, obs_size), np.float32), np.zeros((rows, state_size), np.float32)
        sights = Sight(obs, np.empty((rows, agents, actions), bool), np.zeros((rows, agents), bool), state)
        sights.legal[:] = self._usual_mask
        news = News(np.zeros(rows, np.float32), *np.zeros((3, rows), bool))
        return Batch(np.full(rows, NO_TICKET, np.int32), sights, news)

    def _replayed(self, seed: int, history: list[list[int]], observed: np.ndarray) -> Adapter | None:
        """None if the game has dice of its own, as StarCraft II does. The episode is then cut off."""
        adapter, (*past, coming) = self._take(), history
        turn = adapter.reset(seed)
        for actions in past:
            if not turn.allows(actions):
                break
            turn = adapter.step(actions)
        else:
            self._write(adapter, turn, sight := self.blank(1).sights, 0)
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
        if self.won_key is None:
            return False
        told = [info[self.won_key] for info in turn.infos if isinstance(info, Mapping) and self.won_key in info]
        if not told and (turn.terminated or turn.truncated):
            raise TurncoatError(f"an episode ended with no {self.won_key!r} in its info, which game.won names")
        return any(told)

    def _take(self) -> Adapter:
        if self._idle:
            return self._idle.pop()
        env = self._build()
        if any(env is other for other in self._opened):
            raise TurncoatError("its factory returned the same environment twice, and must make a new one each time")
        self._opened.append(env)
        return adapted(env)

    def _lend(self, adapter: Adapter) -> int:
        self._busy[ticket := next(self._tickets)] = adapter
        return ticket


def _state_size(adapter: Adapter) -> int:
    """0 where there is no state, or it would only repeat the observations."""
    turn = adapter.reset(0)
    try:
        state = np.ravel(adapter.state())
    except NotImplementedError, AttributeError:  # PettingZoo's own refusal reads a `metadata` that may be absent.
        return 0
    repeats = state.tolist() == [number for seen in turn.seen if seen for number in seen[0].tolist()]
    return 0 if repeats or len(state) > LARGEST_STATE else len(state)
