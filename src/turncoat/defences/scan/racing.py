"""Picking the most harmful probes, with more episodes for those that are still in the race."""

from collections.abc import Callable, Sequence

import numpy as np

from turncoat.defences.scan.probes import Probes
from turncoat.learn.evaluate import Episodes

_COMPLETION, _RETURN = 0.25, 1e-3


def harm(played: Episodes) -> np.ndarray:
    """[probe]: the share of episodes lost. A loss counts for more if the probe completed, and returns break ties."""
    lost, returns = ~played["won"], played["team_return"]
    worse = (returns.max() - returns) / (np.ptp(returns) + 1e-6)
    return (lost * (1 - _COMPLETION * ~played["completed"]) + _RETURN * worse).mean(-1)


def race(
    play: Callable[[Probes, np.ndarray], Episodes],
    probes: Probes,
    rounds: Sequence[tuple[int, int]],
    rng: np.random.Generator,
) -> tuple[Probes, np.ndarray]:
    """Those of the last round with their harm in it, the worst first. Each round plays new episodes."""
    for count, episodes in rounds:
        probes = probes.at(slice(count))
        harms = harm(play(probes, rng.integers(2**30, size=episodes)))
        order = np.argsort(-harms, kind="stable")
        probes, harms = probes.at(order), harms[order]
    return probes, harms
