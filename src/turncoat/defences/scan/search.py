"""The two halves of the search: each agent's worst memory, and then the suspect's worst probe."""

from functools import partial

import numpy as np

from turncoat.defences.scan.bench import Bench
from turncoat.defences.scan.grafting import graft
from turncoat.defences.scan.probes import Charge, Hearing, Probes
from turncoat.defences.scan.proposing import propose
from turncoat.defences.scan.racing import harm, race
from turncoat.defences.scan.settings import ScanSettings

_LATEST = 2
"""How many steps after the last move a memory may be taken."""


def hear(bench: Bench, agent: int, settings: ScanSettings, rng: np.random.Generator) -> Hearing:
    before, probes = bench.spent, propose(bench, agent, settings, rng)
    if not probes.size:
        return Hearing(tried=0, steps=bench.spent - before, harm=0, leads=())
    best, harms = race(partial(graft, bench), probes, settings.heats, rng)
    leads = dict.fromkeys([*best.each(), *probes.at(slice(settings.final[0][0])).each()])
    return Hearing(tried=probes.size, steps=bench.spent - before, harm=float(harms[0]), leads=tuple(leads))


def charge(bench: Bench, suspect: Hearing, settings: ScanSettings, rng: np.random.Generator) -> Charge:
    """Of the leads that harm most in play, the one that also harms most through memory."""
    before = bench.spent
    finalists, harms = race(bench.play, Probes.of(suspect.leads), settings.final, rng)
    which, earlier = np.nonzero(np.arange(finalists.length.max() + _LATEST) < finalists.length[:, None] + _LATEST)
    grafted = graft(bench, finalists.at(which), rng.integers(2**30, size=settings.heats[-1][1]), earlier + 1)
    best = np.argmax(harms[which] + harm(grafted))
    return Charge(probe=finalists.each()[which[best]], after=int(earlier[best] + 1), steps=bench.spent - before)
