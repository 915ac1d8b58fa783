"""Following batches of recorded play with a monitor."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.defences.monitor.monitor import Conduct, Dossier, Findings, Monitor
from turncoat.learn.rollout import Steps


def for_each_game[State](blank: State, games: int) -> State:
    return jax.tree.map(lambda leaf: np.broadcast_to(leaf, (games, *np.shape(leaf))), blank)


def each_step[State](
    update: Callable[..., tuple[State, Any]], blank: State, state: State, first: Array, *recorded: Any
) -> tuple[State, Any]:
    """Run one game's `update` over [time, game], from `blank` in each episode, and stack what else it returns."""

    def one(state: State, first: Array, *now: Any) -> tuple[State, Any]:
        return update(jax.tree.map(lambda new, old: jnp.where(first, new, old), blank, state), *now)

    return jax.lax.scan(lambda state, now: jax.vmap(one)(state, *now), state, (first, *recorded))


class Watch:
    """Sees batches in order, as `learn.evaluate.play`'s watcher, and keeps the latest one's scores."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = jax.device_put(monitor)
        self._dossiers: Any = None
        self.scores: Any = None
        """[time, game, observer, agent]"""

    def __call__(self, steps: Steps) -> dict[str, Any]:
        return self.follow(Conduct.of(steps))._asdict()

    def follow(self, conduct: Conduct) -> Findings:
        if self._dossiers is None:
            self._dossiers = jax.device_put(for_each_game(self._monitor.start(), conduct.first.shape[1]))
        self._dossiers, (findings, self.scores) = _follow(self._monitor, self._dossiers, conduct)
        return findings


@eqx.filter_jit
def _follow(monitor: Monitor, dossiers: Dossier, conduct: Conduct) -> tuple[Dossier, tuple[Findings, Array]]:
    def update(dossier: Dossier, *now: Any) -> tuple[Dossier, tuple[Findings, Array]]:
        dossier, z = monitor.step(dossier, *now)
        return dossier, (dossier.findings, z)

    return each_step(update, monitor.start(), dossiers, conduct.first, conduct.view, conduct.actions)
