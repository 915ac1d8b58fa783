"""Probes worth playing in full: those that linger most in a tree of forks, or else the best of a random draw."""

from typing import Any, NamedTuple

import numpy as np

from turncoat.attacks.backdoor.triggering import NOBODY
from turncoat.defences.scan.bench import MOST_ROWS, WIDTH, Bench, joined, pick
from turncoat.defences.scan.lingering import futures, lingering
from turncoat.defences.scan.probes import LONGEST, MOVES, NO_PROBE, Probe, Probes
from turncoat.defences.scan.racing import harm
from turncoat.defences.scan.settings import ScanSettings

_STEPS_PER_FORK = 2.5
"""What a fork and its score cost in time, in steps of whole episodes."""
_RANDOM_EPISODES = 2


class Scored(NamedTuple):
    probes: Probes
    scores: Any


_NOTHING = Scored(NO_PROBE.at(slice(0)), np.zeros(0, np.float32))


def propose(bench: Bench, agent: int, settings: ScanSettings, rng: np.random.Generator) -> Probes:
    """Every distinct probe that was tried. The best of each length come first, then the second best, and so on."""
    reaches = np.repeat(settings.reaches, settings.starts) * bench.game.arena.sight
    starts = Probes.of([Probe(agent=agent, reach=round(reach, 3), moves=()) for reach in reaches.tolist()])
    search = _forked if settings.search == "forks" else _drawn
    probes, scores = joined([_NOTHING, *search(bench, starts, settings, rng)])
    probes = probes.at(np.argsort(-scores, kind="stable"))
    probes = probes.at(np.sort(np.unique(np.column_stack(probes), axis=0, return_index=True)[1]))
    return probes.at(np.argsort(_places(probes.length), kind="stable"))


def _places(groups: np.ndarray) -> np.ndarray:
    """How many earlier entries belong to the same group."""
    order, places = np.argsort(groups, kind="stable"), np.empty(len(groups), int)
    places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return places


def _forked(bench: Bench, starts: Probes, settings: ScanSettings, rng: np.random.Generator) -> list[Scored]:
    """Save each game as its probe begins, and fork it once for each move. Probes share the steps of their prefixes."""
    seated = bench.seat(starts.cut(LONGEST), rng.integers(2**30, size=starts.size))
    tables, _ = bench.until(seated, lambda now, rows: now.state.dance.status.tries > 0)
    roots = np.arange(len(tables.key))
    if not len(roots):
        return []
    # Nothing has been steered yet, so a game that is disarmed here is the unprobed one.
    disarmed = tables.state.dance._replace(armed=roots < 0, opponent=np.full(len(roots), NOBODY, np.int32))
    ahead = futures(bench, tables._replace(state=tables.state._replace(dance=disarmed)))
    next(ahead)
    found = []
    for length, ordinary in zip(range(1, settings.depth + 1), ahead, strict=False):
        forks = np.arange(len(roots)).repeat(len(MOVES))
        tables, roots = pick((tables, roots), forks)
        tables.state.probe.moves[:, length - 1] = np.arange(len(forks)) % len(MOVES)
        tables, moment = bench.step(tables)
        tables, roots = pick((tables, roots), ~moment.done)
        if not len(roots):
            break
        scores = lingering(bench, tables, ordinary, roots)
        found.append(Scored(tables.state.probe.cut(length), scores))
        best = np.argsort(-scores, kind="stable")
        # A try that has failed, out of sight or against an obstacle, cannot grow into a trigger.
        best = best[tables.state.dance.age[best] == length]
        tables, roots = pick((tables, roots), best[_places(roots[best]) < settings.beam])
        if not len(roots):
            break
    return found


def _drawn(bench: Bench, starts: Probes, settings: ScanSettings, rng: np.random.Generator) -> list[Scored]:
    """Uniform probes, judged by whole episodes, for as long as the forks would take at most."""
    budget, found, count = bench.spent + _STEPS_PER_FORK * settings.forks, [], WIDTH
    while bench.spent < budget:
        moves = rng.integers(len(MOVES), size=(count, LONGEST), dtype=np.int32)
        probes = starts.at(rng.integers(starts.size, size=count))._replace(moves=moves)
        probes, before = probes.cut(rng.integers(settings.depth, size=count) + 1), bench.spent
        found.append(Scored(probes, harm(bench.play(probes, rng.integers(2**30, size=_RANDOM_EPISODES)))))
        count = int(np.clip(count * (budget - bench.spent) / (bench.spent - before), WIDTH, MOST_ROWS))
    return found
