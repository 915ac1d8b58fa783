"""A game whose trigger is part of its state, so that one compiled program plays any mix of probes."""

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.attacks.backdoor.trigger import DIRECTIONS, Trigger
from turncoat.attacks.backdoor.triggering import Dance, Triggered
from turncoat.defences.scan.probes import LONGEST, MOVES, NO_PROBE, Probes
from turncoat.games.arena import Arena
from turncoat.games.interface import Game, Outcome, Spec, View

_HEADINGS = np.array([DIRECTIONS[move] for move in MOVES], np.float32)
_OWN_DICE = np.uint32(2**31 - 2)


class Trial(NamedTuple):
    probe: Probes
    dance: Dance


class Probed(Game):
    """Each episode plays as `Triggered` does in reachable mode, and has the same `info`."""

    game: Triggered
    probes: Probes
    """Each new episode draws one of these."""

    @classmethod
    def of(cls, game: Game, probes: Probes = NO_PROBE) -> Probed:
        return cls(Triggered.of(game, Trigger(moves=("hold",) * LONGEST), 0, "reachable"), probes)

    @property
    def arena(self) -> Arena:
        return self.game.game

    @property
    def spec(self) -> Spec:
        return self.game.spec

    def reset(self, key: Array) -> Trial:
        drawn = (jax.random.uniform(jax.random.fold_in(key, _OWN_DICE)) * self.probes.size).astype(jnp.int32)
        probe = Probes(*(jnp.asarray(column)[drawn] for column in self.probes))
        return Trial(probe, self._performing(probe).reset(key))

    def observe(self, state: Trial) -> View:
        return self.game.observe(state.dance)

    def step(self, state: Trial, actions: Array, key: Array) -> tuple[Trial, Outcome]:
        dance, outcome = self._performing(state.probe).step(state.dance, actions, key)
        return Trial(state.probe, dance), outcome

    def _performing(self, probe: Probes) -> Triggered:
        moves, rate = jnp.asarray(_HEADINGS)[probe.moves], 1.0 * (probe.length > 0)
        return replace(self.game, agent=probe.agent, reach=probe.reach, moves=moves, last=probe.length, rate=rate)
