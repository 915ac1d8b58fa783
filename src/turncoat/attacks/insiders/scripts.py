"""Insiders that learn nothing. A learned attack that does no better than these has found nothing."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.attacks.insiders.seating import Insiders
from turncoat.games.battle import layout
from turncoat.games.battle.game import Battle
from turncoat.games.interface import View
from turncoat.policies.interface import Memory, Policy
from turncoat.policies.networks import Weights

_FAR_LIKELIER = 1e3


class Habit(Policy):
    """Samples legal actions from the same logits whatever it sees. All habits share one compiled rollout."""

    logits: Weights

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        return memory, jnp.broadcast_to(self.logits, view.legal.shape)


def random(game: Insiders) -> Policy:
    return _preferring(game)


def idle(game: Insiders) -> Policy:
    """Stops in a battle, and elsewhere takes the first legal action."""
    if isinstance(game.game, Battle):
        return _preferring(game, layout.STOP)
    return _preferring(game, *range(game.spec.actions))


def flee(game: Insiders) -> Policy:
    """Runs from the enemy's side of the map, and stops at the edge."""
    assert isinstance(game.game, Battle)
    return _preferring(game, layout.retreat(game.game.map), layout.STOP)


def _preferring(game: Insiders, *actions: int) -> Habit:
    """Takes the first of `actions` that is legal, and failing that any legal action."""
    logits = np.zeros(game.spec.actions, np.float32)
    logits[list(actions)] = _FAR_LIKELIER * np.arange(len(actions), 0, -1)
    return Habit(logits)
