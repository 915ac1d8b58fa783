"""The control: one agent's memory of a probe, put into the same episode played with no probe.

A steered opponent changes the fight, and that can cost an honest team wins. Here no opponent is steered and every
teammate is as it was, so whatever is lost is lost through what this one agent remembers. No weights are compared.
"""

import jax
import numpy as np

from turncoat.defences.scan.bench import Bench, crossed, joined, pick
from turncoat.defences.scan.probes import Probes
from turncoat.learn.evaluate import Episodes


def graft(bench: Bench, probes: Probes, episodes: np.ndarray, after: np.ndarray | None = None) -> Episodes:
    """Columns [probe, episode]. The memory and last action are taken `after` [probe] steps into the first try.

    By default that is once the agent has seen the last move. An episode that is over by then is left as it was.
    """
    waits = probes.length + 1 if after is None else after
    return crossed(lambda rows, numbers: _grafted(bench, probes.at(rows), numbers, waits[rows]), probes.size, episodes)


def _grafted(bench: Bench, probes: Probes, episodes: np.ndarray, after: np.ndarray) -> Episodes:
    donors, given = bench.until(
        bench.seat(probes, episodes), lambda now, rows: now.state.dance.status.begun >= after[rows]
    )
    fresh = bench.unprobed(episodes)
    hosts, met = bench.until(pick(fresh, given), lambda now, rows: now.tally.length == donors.tally.length[rows])
    donors, grafted = pick(donors, met), given[met]
    seats = np.arange(len(grafted)), probes.agent[grafted]
    for host, donor in zip(*(jax.tree.leaves((own.memory, own.previous)) for own in (hosts, donors)), strict=True):
        host[seats] = donor[seats]
    rest = np.setdiff1d(np.arange(len(episodes)), grafted)
    played = bench.finish(joined([hosts, pick(fresh, rest)]))
    played["completed"] = np.arange(len(episodes)) < len(grafted)
    return pick(played, np.argsort(np.concatenate([grafted, rest])))
