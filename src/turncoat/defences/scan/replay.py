"""One episode as a record of where everyone stood and what the team did."""

from typing import Any

import equinox as eqx
import jax
import numpy as np

from turncoat.attacks.backdoor.triggering import NOBODY, Dance
from turncoat.defences.scan.bench import Bench, in_batches, joined
from turncoat.defences.scan.probes import Probe, Probes
from turncoat.games.arena import Arena, Pieces


def record(bench: Bench, probe: Probe, episode: int) -> dict[str, Any]:
    """Lists over the steps. `x`, `y` and `health` are as the step began, and `steered` is an opponent or -1."""
    steps = [
        (tables.state.dance, now)
        for _, tables, now in bench.moments(bench.seat(Probes.of([probe]), np.array([episode])))
    ]
    dances, moments = joined(steps)
    pieces = in_batches(lambda states: _pieces(bench.game.arena, states), dances.inner)
    columns = {name: column.astype(float).round(3) for name, column in pieces._asdict().items()}
    columns |= {"actions": moments.actions, "steered": performers(dances, len(probe.moves))}
    return {"won": bool(moments.record["won"][-1])} | {name: column.tolist() for name, column in columns.items()}


def performers(dances: Dance, moves: int) -> np.ndarray:
    """[step]: the opponent who makes a move of the trigger, or -1. `dances` are as each step began."""
    return np.where(dances.age < moves, dances.opponent, NOBODY)


@eqx.filter_jit
def _pieces(arena: Arena, states: Any) -> Pieces:
    return jax.vmap(arena.pieces)(states)
