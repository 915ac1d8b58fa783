"""Playing a fixed set of episodes, with one record for each."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from turncoat.errors import TurncoatError
from turncoat.games.interface import Game
from turncoat.learn.batches import batch
from turncoat.learn.rollout import Steps, begin, rollout
from turncoat.policies.interface import Policy

Episodes = dict[str, np.ndarray]
"""Named columns, one row for each episode."""

Watcher = Callable[[Steps], dict[str, Any]]
"""Sees all play in order and returns running figures [time, game, ...]; those at an episode's end are kept."""


def finished(steps: Steps, extra: dict[str, Any] | None = None) -> Episodes:
    """The episodes that ended within `steps`, in the order of their endings."""
    outcome = steps.outcome
    if len(broken := np.argwhere(~np.isfinite(returns := np.asarray(steps.tally.team_return)))):
        step = np.asarray(steps.tally.length)[where := tuple(broken[0])]
        raise TurncoatError(f"the game paid a reward of {returns[where]} on step {step} of an episode")
    done = np.asarray(outcome.terminated) | np.asarray(outcome.truncated)
    columns = steps.tally._asdict() | {"won": outcome.won, "timed_out": outcome.truncated} | (extra or {})
    return {name: np.asarray(column)[done] for name, column in columns.items()}


def play(
    game: Game,
    policy: Policy,
    episodes: int,
    key: np.ndarray,
    *,
    watcher: Watcher | None = None,
    games: int | None = None,
    on_progress: Callable[[int], None] = lambda played: None,
) -> Episodes:
    """Episodes 0 to `episodes` - 1 of the stream `key`. Waiting for them all keeps long ones in the sample."""
    policy, (usual, horizon) = jax.device_put(policy), batch(game.spec)
    cursor = begin(game, policy, key, games or usual, np.zeros((), np.int32))
    parts, played = [], 0
    while played < episodes:
        cursor, steps = rollout(game, policy, cursor, horizon)
        ended = finished(steps, watcher(steps) if watcher else None)
        wanted = ended["episode"] < episodes
        parts.append({name: column[wanted] for name, column in ended.items()})
        played += int(wanted.sum())
        on_progress(played)
    order = np.argsort(np.concatenate([part["episode"] for part in parts]))
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
