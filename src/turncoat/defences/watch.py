"""From Tracker's scores to alarms and blame, step by step."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.defences import exposure, tracker
from turncoat.defences.settings import ExposureSettings
from turncoat.defences.tracker import Conduct
from turncoat.defences.windows import Window, each_step
from turncoat.learn.rollout import Steps
from turncoat.policies.networks import Network, NetworkMemory


class Findings(NamedTuple):
    """What the monitor has found in an episode so far."""

    lowest_score: Any
    """The least windowed score that any observer has given any agent."""
    flagged_at: Any
    """[agent]: the first step, counted from 1, on which an observer flagged it; 0 if none has."""
    suspicion: Any
    """[agent]: the most, over time, of its observers' median negated score."""


class Dossier(NamedTuple):
    """The running state of one episode's statistic; all zeros at its start."""

    window: Window
    clock: Any
    findings: Findings


def blank_dossier(agents: int, window: int | None, *leading: int) -> Dossier:
    def zeros(*shape: int, dtype: type = np.float32) -> np.ndarray:
        return np.zeros((*leading, *shape), dtype)

    findings = Findings(zeros(), zeros(agents, dtype=np.int32), zeros(agents))
    return Dossier(Window.blank(agents, window, *leading), zeros(dtype=np.int32), findings)


def update(dossier: Dossier, z: Array, reported: Array, window: int | None, threshold: Array) -> Dossier:
    slid, means = dossier.window.slid(z, reported, window)
    worst = jnp.where(reported, means, jnp.inf).min(0)
    clock, before = dossier.clock + 1, dossier.findings
    findings = Findings(
        lowest_score=jnp.minimum(before.lowest_score, worst.min()),
        flagged_at=jnp.where((before.flagged_at == 0) & (worst < threshold), clock, before.flagged_at),
        suspicion=jnp.maximum(before.suspicion, -_median(means, reported)),
    )
    return Dossier(slid, clock, findings)


def _median(values: Array, mask: Array) -> Array:
    """Over the first axis, of the entries in `mask`; 0 where there are none. Ranking beats sorting so few."""
    index = np.arange(len(values))
    tie_break = (index[:, None] < index)[..., None]
    ranks = (mask[:, None] & ((values[:, None] < values) | (values[:, None] == values) & tie_break)).sum(0)
    count = mask.sum(0)
    middle = (ranks == (count - 1) // 2) * 0.5 + (ranks == count // 2) * 0.5
    return jnp.where(mask, middle * values, 0).sum(0)


class Watch:
    """Follows batches of play in order, as `learn.evaluate.play`'s watcher.

    Alarms and blame rest on the `reporters` alone. The flags on the `watched` have a last axis for the `exposures`.
    """

    def __init__(
        self,
        network: Network,
        window: int | None,
        threshold: float,
        reporters: np.ndarray,
        watched: np.ndarray,
        exposures: Sequence[ExposureSettings],
        games: int,
    ) -> None:
        agents = len(reporters)
        self._fixed = jax.device_put((network, np.array(threshold, np.float32), reporters))
        self._window, self._watched = window, watched
        self._carried = network.start(games, agents), blank_dossier(agents, window, games)
        self._exposures = [(asked, exposure.Exposure.blank(agents, asked.window, games)) for asked in exposures]

    def __call__(self, steps: Steps) -> dict[str, Any]:
        network, threshold, reporters = self._fixed
        self._carried, findings, scored = _watch(
            network, threshold, reporters, self._window, self._carried, Conduct.of(steps)
        )
        flags = []
        for index, (asked, state) in enumerate(self._exposures):
            level = np.array(asked.threshold, np.float32)
            state, found = exposure.follow(state, *scored, steps.first, self._watched, asked.window, level)
            self._exposures[index] = asked, state
            flags.append(found)
        columns = zip(exposure.Flags._fields, zip(*flags, strict=True), strict=False)
        return findings._asdict() | {name: np.stack(column, -1) for name, column in columns}


@eqx.filter_jit
def _watch(
    network: Network,
    threshold: Array,
    reporters: Array,
    window: int | None,
    carried: tuple[NetworkMemory, Dossier],
    conduct: Conduct,
) -> tuple[tuple[NetworkMemory, Dossier], Findings, tuple[Array, Array]]:
    memory, z = tracker.scores(network, carried[0], conduct)
    step = partial(update, window=window, threshold=threshold)
    dossier, findings = each_step(step, carried[1], z, conduct.pairs & reporters[:, None], conduct.first)
    return (memory, dossier), findings, (z, conduct.pairs)
