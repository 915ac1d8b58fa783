"""From a greedy team's action values to logits that PPO can learn from."""

import equinox as eqx
import jax
import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from turncoat.games.interface import Game
from turncoat.learn.batches import GAMES
from turncoat.learn.evaluate import play
from turncoat.learn.rollout import Steps
from turncoat.policies.actor import Actor
from turncoat.policies.seats import Seats
from turncoat.policies.teams import Greedy

_FAVOURITE = 0.85
_LOG_SCALES = (-10, 15)


def softened[Team: (Actor, Seats)](game: Game, team: Team, key: np.ndarray) -> Team:
    """The same greedy choices, with outputs scaled so that sampling makes the favourite one 85% of the time."""
    batches = []

    def keep(steps: Steps) -> dict[str, np.ndarray]:
        start = jax.tree.map(lambda leaf: leaf[0], steps.memory)
        values = eqx.filter_jit(team.replay)(start, steps.view, steps.previous, steps.first)
        legal = np.asarray(steps.view.legal)
        batches.append(np.where(legal, values, -np.inf)[legal.sum(-1) > 1])
        return {}

    play(game, Greedy(team), GAMES, key, watcher=keep)
    values = np.concatenate(batches, dtype=float)

    def excess(log_scale: float) -> float:
        return float(softmax(np.exp(log_scale) * values, -1).max(-1).mean() - _FAVOURITE)

    low, high = _LOG_SCALES
    scale = np.float32(np.exp(brentq(excess, low, high)) if excess(low) < 0 < excess(high) else 1)

    def head(team: Team) -> object:
        return (team.network if isinstance(team, Actor) else team.networks).head

    return eqx.tree_at(head, team, replace_fn=lambda layer: jax.tree.map(lambda leaf: scale * leaf, layer))
