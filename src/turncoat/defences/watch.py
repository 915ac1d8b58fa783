"""From Tracker's scores to alarms and blame, step by step."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.defences import tracker
from turncoat.defences.tracker import Conduct
from turncoat.learn.rollout import Steps
from turncoat.policies.networks import Network, NetworkMemory, cleared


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

    sums: Any
    """[entry, observer, agent]: the latest scores, or with no window one running total."""
    counts: Any
    clock: Any
    findings: Findings


def blank_dossier(agents: int, window: int | None, *leading: int) -> Dossier:
    def zeros(*shape: int, dtype: type = np.float32) -> np.ndarray:
        return np.zeros((*leading, *shape), dtype)

    findings = Findings(zeros(), zeros(agents, dtype=np.int32), zeros(agents))
    return Dossier(zeros(window or 1, agents, agents), zeros(agents, agents), zeros(dtype=np.int32), findings)


def update(dossier: Dossier, z: Array, reported: Array, window: int | None, threshold: Array) -> Dossier:
    """Take in one step's scores `z` [observer, agent], of which only the `reported` count."""
    entered = jnp.concatenate([z[None], dossier.sums[:-1]]) if window else dossier.sums + z
    sums, counts = jnp.where(reported, entered, dossier.sums), dossier.counts + reported
    means = sums.sum(0) / jnp.clip(counts, 1, window)
    worst = jnp.where(reported, means, jnp.inf).min(0)
    clock, before = dossier.clock + 1, dossier.findings
    findings = Findings(
        lowest_score=jnp.minimum(before.lowest_score, worst.min()),
        flagged_at=jnp.where((before.flagged_at == 0) & (worst < threshold), clock, before.flagged_at),
        suspicion=jnp.maximum(before.suspicion, -_median(means, reported)),
    )
    return Dossier(sums, counts, clock, findings)


def _median(values: Array, mask: Array) -> Array:
    """Over the first axis, of the entries in `mask`; 0 where there are none. Ranking beats sorting so few."""
    index = np.arange(len(values))
    tie_break = (index[:, None] < index)[..., None]
    ranks = (mask[:, None] & ((values[:, None] < values) | (values[:, None] == values) & tie_break)).sum(0)
    count = mask.sum(0)
    middle = (ranks == (count - 1) // 2) * 0.5 + (ranks == count // 2) * 0.5
    return jnp.where(mask, middle * values, 0).sum(0)


class Watch:
    """Follows batches of play in order, as `learn.evaluate.play`'s watcher. Only `reporters` are listened to."""

    def __init__(
        self, network: Network, window: int | None, threshold: float, reporters: np.ndarray, games: int
    ) -> None:
        agents = len(reporters)
        self._fixed = jax.device_put((network, np.array(threshold, np.float32), reporters))
        self._window = window
        self._carried = network.start(games, agents), blank_dossier(agents, window, games)

    def __call__(self, steps: Steps) -> dict[str, Any]:
        network, threshold, reporters = self._fixed
        self._carried, findings = _watch(network, threshold, reporters, self._window, self._carried, Conduct.of(steps))
        return findings._asdict()


@eqx.filter_jit
def _watch(
    network: Network,
    threshold: Array,
    reporters: Array,
    window: int | None,
    carried: tuple[NetworkMemory, Dossier],
    conduct: Conduct,
) -> tuple[tuple[NetworkMemory, Dossier], Findings]:
    memory, z = tracker.scores(network, carried[0], conduct)

    def step(dossier: Dossier, now: tuple[Array, Array, Array]) -> tuple[Dossier, Findings]:
        z, reported, first = now
        dossier = jax.tree.map(lambda leaf: cleared(leaf, first), dossier)
        dossier = jax.vmap(lambda *one: update(one[0], one[1], one[2], window, threshold))(dossier, z, reported)
        return dossier, dossier.findings

    dossier, findings = jax.lax.scan(step, carried[1], (z, conduct.pairs & reporters[:, None], conduct.first))
    return (memory, dossier), findings
