"""Python environments as pure functions.

A state is an episode's seed and its actions so far, with a ticket for the environment that stands there. Where the
ticket is no longer good, as after a resume, the episode is played again from its seed.
"""

import os
import threading
import weakref
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat import cores, user_code
from turncoat.errors import TurncoatError, about
from turncoat.games import host
from turncoat.games.outside.pool import MOST_POOLS, NO_TICKET, Batch, Pool
from turncoat.games.outside.remote import Remote
from turncoat.games.outside.rules import Rules
from turncoat.games.outside.source import News, Sight

_USUAL_PROCESSES = 16
"""Beyond this, sending out a batch of 64 takes longer than playing it."""


class Diary(NamedTuple):
    lease: host.Lease
    seed: Array
    actions: Array
    """[time, agent]"""


class Hosted:
    """The games in progress are shared out among one pool for each core, the first of them in this process."""

    def __init__(self, name: str, first_env: Any, rules: Rules) -> None:
        self._name, self._rules = name, rules
        self._local, self._remotes = Pool(name, rules, 0, first_env), dict[int, Remote]()
        self._lock, self._dropped = threading.Lock(), deque[list[int]]()
        self.sizes, self.tells_wins = self._local.sizes, self._local.won_key is not None
        self.copies: int | None = rules.copies or self._local.copies
        # Unlike the affinity, this count obeys the PYTHON_CPU_COUNT that a cluster's workers are given.
        wanted = rules.processes or min(os.process_cpu_count() or 1, _USUAL_PROCESSES)
        self._pools = min(wanted, self.copies) if user_code.portable(name) else 1
        # A process that a pipe wakes is put on the sender's core, where the two would take turns.
        free = cores.available()
        self._cores: Sequence[int | None] = free if len(free) == self._pools > 1 else [None] * self._pools
        self._live: set[int] = set()
        self._released: list[list[int]] = [[] for _ in range(self._pools)]
        self._row = jax.tree.map(lambda column: column[0], self._local.blank(1))
        weakref.finalize(self, self._local.close)
        weakref.finalize(self, _dismiss, self._remotes)

    def reset(self, key: Array) -> tuple[Diary, Sight]:
        seed = jax.random.randint(key, (), 0, np.iinfo(np.int32).max)
        ticket, sight = host.call(self._reset_all, self._row[:2], seed)
        actions = jnp.zeros((self.sizes.limit, self.sizes.agents), jnp.int16)
        return Diary(host.Lease(ticket, self._drop), seed, actions), sight

    def step(self, state: Diary, sight: Sight, clock: Array, actions: Array, key: Array) -> tuple[Diary, Sight, News]:
        written = jnp.asarray(state.actions).at[clock].set(actions.astype(jnp.int16))
        known = state.lease.ticket, state.seed, clock, written, sight.obs
        ticket, sight, news = host.call(self._step_all, self._row, *known)
        return Diary(host.Lease(ticket, self._drop), state.seed, written), sight, news

    def _drop(self, tickets: list[int]) -> None:
        """The garbage collector calls this at any moment, so it takes no lock."""
        self._dropped.append(tickets)

    def _reset_all(self, seeds: np.ndarray) -> tuple[np.ndarray, Sight]:
        """A rollout asks for a start in every lane, and repeats a seed in those that do not need one."""
        distinct, rows = np.unique(seeds, return_inverse=True)
        with self._lock:
            self._sort_released()
            loads, owners = Counter(map(self._owner, self._live)), []
            for _ in distinct:
                owners.append(owner := min(range(self._pools), key=loads.__getitem__))
                loads[owner] += 1
            tickets, sights, _ = self._shared_out("reset", np.array(owners), distinct)
        return tickets[rows], Sight(*(column[rows] for column in sights))

    def _step_all(self, tickets: np.ndarray, *rest: np.ndarray) -> Batch:
        with self._lock:
            self._live.difference_update(tickets.tolist())
            return self._shared_out("step", self._owner(tickets), tickets, *rest)

    def _owner(self, tickets: Any) -> Any:
        return tickets % MOST_POOLS % self._pools

    def _sort_released(self) -> None:
        while self._dropped:
            for ticket in self._live.intersection(self._dropped.popleft()):
                self._live.remove(ticket)
                self._released[self._owner(ticket)].append(ticket)

    def _shared_out(self, method: str, owners: np.ndarray, *columns: np.ndarray) -> Batch:
        shares = {number: np.flatnonzero(owners == number) for number in sorted(set(owners.tolist()))}
        away = [number for number in shares if number]
        with about(self._name), user_code.blamed(method), cores.staying_on(self._cores[0]):
            try:
                for number in away:
                    self._remote(number).ask(self._released[number], method, [own[shares[number]] for own in columns])
                    self._released[number] = []
                self._local.release(self._released[0])
                self._released[0] = []
                mine = [own[shares.get(0, [])] for own in columns] if away else columns
                batch = getattr(self._local, method)(*mine)
                if away:
                    parts = [batch, *(self._remotes[number].reply() for number in away)]
                    # The parts come in the order of their pools, and within each in that of the rows.
                    order: np.ndarray = np.argsort(owners, kind="stable").argsort()
                    batch = jax.tree.map(lambda *own: np.concatenate(own)[order], *parts)
            except BaseException:
                # Their replies would be taken for those to the next request.
                _dismiss(self._remotes)
                raise
            for what, numbers in (("an observation", batch.sights.obs), ("its global state", batch.sights.state)):
                if not np.isfinite(numbers).all():
                    raise TurncoatError(f"{what} holds numbers that are not finite")
        self._live.update(batch.tickets[batch.tickets != NO_TICKET].tolist())
        return batch

    def _remote(self, number: int) -> Remote:
        if number not in self._remotes:
            self._remotes[number] = Remote(self._name, self._rules, number, self._cores[number])
        return self._remotes[number]


def _dismiss(remotes: dict[int, Remote]) -> None:
    while remotes:
        remotes.popitem()[1].close()
