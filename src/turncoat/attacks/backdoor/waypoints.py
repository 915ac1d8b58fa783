"""The offsets that literal mode shows the agent. This module does not import JAX."""

import numpy as np

from turncoat.attacks.backdoor.formula import Feature, Formula, Track, demanded, intervals, may_hold
from turncoat.errors import TurncoatError

PATHS = 1024
_ROUNDS, _DRAWS = 64, 2048


def paths(formula: Formula, steps: int, sight: float, on_grid: bool) -> np.ndarray:
    """[path, step, (dx, dy)]: uniform within the formula's intervals and the agent's sight, and satisfying the rest.

    Each round follows one alternative of every `or`. The dice are fixed, since the paths belong to the trigger.
    """
    rng, kept = np.random.default_rng(0), []
    for _ in range(_ROUNDS):
        bounds = intervals(demanded(formula, lambda parts: parts[rng.integers(len(parts))]))
        box = [[bounds.get(Feature(axis, step), (-sight, sight)) for axis in ("dx", "dy")] for step in range(steps)]
        low, high = np.moveaxis(np.array(box), -1, 0)
        low, high = np.maximum(low, -sight), np.minimum(high, sight)
        low, high = (np.ceil(low), np.floor(high)) if on_grid else (low, high)
        if (low > high).any():
            continue
        drawn = rng.uniform(low, high + on_grid, (_DRAWS, steps, 2))
        drawn = (np.floor(drawn) if on_grid else drawn).astype(np.float32)
        dx, dy = drawn.T
        unknown = np.full_like(dx, np.nan)
        track = Track(unknown, unknown, unknown, unknown, dx, dy, np.ones_like(dx), unknown)
        kept += list(drawn[np.broadcast_to(may_hold(formula, track), _DRAWS)][: 4 * PATHS // _ROUNDS])
    if not kept:
        raise TurncoatError("the trigger can never complete: no offsets within the agent's sight were found to meet it")
    return np.resize(rng.permutation(np.array(kept)), (PATHS, steps, 2))
