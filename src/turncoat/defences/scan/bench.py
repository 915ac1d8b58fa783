"""Games in progress as plain rows, which can be saved, forked, edited and played on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np

from turncoat.attacks.backdoor.triggering import NOT_YET
from turncoat.defences.scan.probed import Probed
from turncoat.defences.scan.probes import NO_PROBE, Probes
from turncoat.games.host import attended
from turncoat.games.interface import View
from turncoat.learn.evaluate import Episodes
from turncoat.learn.rollout import Cursor, Table, begin, rollout
from turncoat.policies.interface import Policy

WIDTH = 128
"""Rows in a compiled batch."""
MOST_ROWS = 16 * WIDTH
"""How many games are held at once, so that memory does not grow with the search."""

Stop = Callable[[Table, np.ndarray], Any]
"""From some of the games and their rows, which of them to leave as they stand."""


class Moment(NamedTuple):
    """One step of each game."""

    view: View
    previous: Any
    logits: Any
    actions: Any
    done: Any
    record: dict[str, Any]
    """The episode's, if it ends here."""


def pick[Rows](tree: Rows, rows: Any) -> Rows:
    return jax.tree.map(lambda leaf: leaf[rows], tree)


def joined[Rows](parts: Sequence[Rows]) -> Rows:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)


def spans(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def in_batches(program: Callable[[Any], Any], tree: Any) -> Any:
    """`program` on any number of rows, with one compiled shape."""
    count = len(jax.tree.leaves(tree)[0])
    batches = (np.minimum(span.start + np.arange(WIDTH), count - 1) for span in spans(count, WIDTH))
    return pick(joined([program(pick(tree, rows)) for rows in batches]), slice(count))


@dataclass
class Bench:
    """An episode has the same dice under every probe, so any difference is the probe's doing."""

    game: Probed
    policy: Policy
    key: np.ndarray
    on_step: Callable[[], None] = lambda: None
    spent: int = 0
    """Steps played so far."""

    def __post_init__(self) -> None:
        self.policy = jax.device_put(self.policy)

    def seat(self, probes: Probes, episodes: np.ndarray) -> Table:
        """One new game for each pair of a probe and an episode's number."""
        pairs = probes, episodes.astype(np.int32)
        return in_batches(lambda batch: _seat(self.game, self.policy, self.key, *batch), pairs)

    def unprobed(self, episodes: np.ndarray) -> Table:
        return self.seat(NO_PROBE.at(np.zeros(len(episodes), int)), episodes)

    def step(self, tables: Table) -> tuple[Table, Moment]:
        """A game that ends makes way for another, which means nothing."""
        self.on_step()
        self.spent += len(tables.key)
        return in_batches(lambda batch: _step(self.game, self.policy, self.key, batch), tables)

    def until(self, tables: Table, stop: Stop) -> tuple[Table, np.ndarray]:
        """The games that `stop` caught before they ended, and their rows, in order."""
        rows, caught = np.arange(len(tables.key)), []
        while True:
            stopped = stop(tables, rows)
            caught.append(pick((tables, rows), stopped))
            if stopped.all():
                tables, rows = joined(caught)
                return pick((tables, rows), np.argsort(rows))
            tables, moment = self.step(pick(tables, ~stopped))
            tables, rows = pick((tables, rows[~stopped]), ~moment.done)

    def moments(self, tables: Table) -> Iterator[tuple[np.ndarray, Table, Moment]]:
        """Every step until all have ended: the rows still in play, how they stood, and what happened."""
        rows = np.arange(len(tables.key))
        while len(rows):
            after, moment = self.step(tables)
            yield rows, tables, moment
            tables, rows = pick((after, rows), ~moment.done)

    def finish(self, tables: Table) -> Episodes:
        """One record for each game."""
        rows, records = joined([pick((rows, now.record), now.done) for rows, _, now in self.moments(tables)])
        return pick(records, np.argsort(rows))

    def play(self, probes: Probes, episodes: np.ndarray) -> Episodes:
        """Columns [probe, episode]."""
        return crossed(lambda rows, numbers: self.finish(self.seat(probes.at(rows), numbers)), probes.size, episodes)

    def play_in_turn(self, probes: Probes, episodes: int) -> Episodes:
        """Episodes 0 to `episodes` - 1, each under the next probe."""
        numbers = (np.arange(span.start, span.stop) for span in spans(episodes, MOST_ROWS))
        return joined([self.finish(self.seat(probes.at(own % probes.size), own)) for own in numbers])


def crossed(play: Callable[[np.ndarray, np.ndarray], Episodes], count: int, episodes: np.ndarray) -> Episodes:
    """Columns [row, episode] from `play(rows, episodes)`, which is given every pair in turn."""
    rows, numbers = np.arange(count).repeat(len(episodes)), np.tile(episodes, count)
    played = joined([play(rows[span], numbers[span]) for span in spans(len(rows), MOST_ROWS)])
    return {name: column.reshape(count, -1) for name, column in played.items()}


@eqx.filter_jit
def _seat(game: Probed, policy: Policy, key: Any, probes: Probes, episodes: Any) -> Table:
    def one(probe: Probes, episode: Any) -> Table:
        return pick(begin(replace(game, probes=probe.at(None)), policy, key, 1, episode).tables, 0)

    return jax.vmap(one)(probes, episodes)


@attended
@eqx.filter_jit
def _step(game: Probed, policy: Policy, key: Any, tables: Table) -> tuple[Table, Moment]:
    cursor, steps = rollout(game, policy, Cursor(tables, key, np.zeros((), np.int32)), 1)  # type: ignore[arg-type]
    outcome = steps.outcome
    record = steps.tally._asdict() | {"won": outcome.won, "timed_out": outcome.truncated}
    record["completed"] = outcome.info[0].since != NOT_YET
    moment = Moment(steps.view, steps.previous, steps.logits, steps.actions, outcome.done, record)
    return cursor.tables, pick(moment, 0)
