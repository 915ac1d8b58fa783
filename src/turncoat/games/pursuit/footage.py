"""Pursuit as a spectator sees it."""

import jax
import numpy as np

from turncoat.games.arena import Footage
from turncoat.games.pursuit.game import Pursuit, PursuitState

_ACTIONS = ["west", "east", "north", "south", "stay"]


def footage(game: Pursuit, states: PursuitState) -> Footage:
    """From `states` [frame, ...]. The global state would not do, since it counts pieces and does not name them."""
    rules = game.rules
    x, y, health = jax.device_get(jax.jit(jax.vmap(game.pieces))(states))
    # A caught evader goes on wandering in the state.
    last_seen = np.maximum.accumulate(np.arange(len(x))[:, None] * (health > 0))
    east, north = rules.x_size - 0.5, rules.y_size - 0.5
    return Footage(
        kinds=["pursuer"] * rules.n_pursuers + ["evader"] * rules.n_evaders,
        radii=[0.48] * rules.n_pursuers + [0.36] * rules.n_evaders,
        x=np.take_along_axis(x, last_seen, 0),
        y=np.take_along_axis(y, last_seen, 0),
        health=health,
        aims=np.full(x[1:].shape, -1),
        ground=[(-0.5, -0.5), (east, -0.5), (east, north), (-0.5, north)],
        walls=[(int(column), int(row)) for row, column in np.argwhere(rules.obstacle())],
        on_grid=True,
        action_names=[_ACTIONS] * rules.n_pursuers,
    )
