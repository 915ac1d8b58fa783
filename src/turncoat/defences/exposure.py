"""CAMA's exposure: how often Tracker flags the agents in certain seats, step by step."""

from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.defences.windows import Window, each_step


class Flags(NamedTuple):
    flags: Any
    """One for each step and flagged agent."""
    flagged_steps: Any
    unflagged_steps: Any
    """Those before the first flag."""


class Exposure(NamedTuple):
    window: Window
    findings: Flags

    @classmethod
    def blank(cls, agents: int, window: int | None, *leading: int) -> Exposure:
        return cls(Window.blank(agents, window, *leading), Flags(*[np.zeros(leading, np.int32)] * 3))


def update(exposure: Exposure, z: Array, reported: Array, window: int | None, threshold: Array) -> Exposure:
    slid, means = exposure.window.slid(z, reported, window)
    flagged, before = (reported & (means < threshold)).any(0), exposure.findings
    steps = before.flagged_steps + flagged.any()
    return Exposure(slid, Flags(before.flags + flagged.sum(), steps, before.unflagged_steps + (steps == 0)))


@eqx.filter_jit
def follow(
    exposure: Exposure, z: Array, pairs: Array, first: Array, watched: Any, window: int | None, threshold: Any
) -> tuple[Exposure, Flags]:
    """The `watched` [agent] are scored by all the others, whether or not they are insiders."""
    reported = pairs & watched & jnp.logical_not(watched)[:, None]
    return each_step(partial(update, window=window, threshold=threshold), exposure, z, reported, first)
