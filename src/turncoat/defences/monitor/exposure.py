"""CAMA's exposure: how often Tracker flags the agents in certain seats, step by step."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np
from jax import Array

from turncoat.defences.monitor.settings import ExposureSettings
from turncoat.defences.monitor.statistics import Mean
from turncoat.defences.monitor.watch import each_step, for_each_game


class Flags(NamedTuple):
    flags: Any
    """One for each step and flagged agent."""
    flagged_steps: Any
    unflagged_steps: Any
    """Those before the first flag."""


State = tuple[Any, Flags]


class Exposures:
    """Reads batches of Tracker's scores in order, in several ways. The `watched` are scored by all the others."""

    def __init__(self, readings: Sequence[ExposureSettings], watched: np.ndarray) -> None:
        self._pairs = watched & ~watched[:, None]
        self._readings = [(Mean(asked.window), np.array(asked.threshold, np.float32)) for asked in readings]
        self._states: list[State] = []

    def __call__(self, z: Array, alive: Array, first: Array) -> dict[str, np.ndarray]:
        """Each of the flags [time, game, reading]."""
        flags, agents, games = [], len(self._pairs), first.shape[1]
        self._states = self._states or [for_each_game(_blank(mean, agents), games) for mean, _ in self._readings]
        for index, (mean, threshold) in enumerate(self._readings):
            self._states[index], found = _follow(mean, threshold, self._pairs, self._states[index], z, alive, first)
            flags.append(found)
        return {name: np.stack([getattr(found, name) for found in flags], -1) for name in Flags._fields}


def _blank(mean: Mean, agents: int) -> State:
    return mean.start(agents, agents), Flags(*[np.int32(0)] * 3)


@eqx.filter_jit
def _follow(
    mean: Mean, threshold: Any, pairs: Any, state: State, z: Array, alive: Array, first: Array
) -> tuple[State, Flags]:
    def update(state: State, z: Array, alive: Array) -> tuple[State, Flags]:
        reported, before = pairs & alive & alive[:, None], state[1]
        running, means = mean(state[0], z, reported)
        flagged = (reported & (means < threshold)).any(0)
        steps = before.flagged_steps + flagged.any()
        flags = Flags(before.flags + flagged.sum(), steps, before.unflagged_steps + (steps == 0))
        return (running, flags), flags

    return each_step(update, _blank(mean, len(pairs)), state, first, z, alive)
