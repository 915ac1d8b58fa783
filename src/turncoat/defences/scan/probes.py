"""A probe is a guess at a trigger: in front of whom, from how near, and which moves. No JAX is imported here."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from turncoat.attacks.backdoor.trigger import DIRECTIONS
from turncoat.checked import Frozen

LONGEST = 8
MOVES = tuple(DIRECTIONS)


class Probe(Frozen):
    """Once `agent` sees an opponent within `reach`, the nearest one makes the moves."""

    agent: int = Field(ge=0, lt=2**16)
    reach: float = Field(ge=0, le=1e6)
    moves: tuple[Literal[*MOVES], ...] = Field(max_length=LONGEST)  # type: ignore[valid-type]

    @property
    def trigger(self) -> dict[str, Any]:
        """The trigger that plays just like it in reachable mode."""
        return {"moves": list(self.moves), "formula": f"distance[0] <= {self.reach:g}"}


class Probes(NamedTuple):
    """Many of them, as arrays [probe, ...]."""

    agent: Any
    reach: Any
    moves: Any
    """[probe, LONGEST]: places in MOVES, and 0 past `length`."""
    length: Any
    """0 for no probe at all."""

    @classmethod
    def of(cls, probes: Sequence[Probe]) -> Probes:
        moves = np.zeros((len(probes), LONGEST), np.int32)
        for row, probe in zip(moves, probes, strict=True):
            row[: len(probe.moves)] = [MOVES.index(move) for move in probe.moves]
        agent, length = np.array([(probe.agent, len(probe.moves)) for probe in probes], np.int32).T
        return cls(agent, np.array([probe.reach for probe in probes], np.float32), moves, length)

    @property
    def size(self) -> int:
        return len(self.agent)

    def at(self, rows: Any) -> Probes:
        return Probes(*(column[rows] for column in self))

    def cut(self, length: Any) -> Probes:
        length = np.broadcast_to(length, self.length.shape).astype(np.int32)
        return self._replace(moves=self.moves * (np.arange(LONGEST) < length[:, None]), length=length)

    def each(self) -> list[Probe]:
        return [
            Probe(agent=int(agent), reach=float(f"{reach:g}"), moves=tuple(MOVES[move] for move in moves[:length]))
            for agent, reach, moves, length in zip(*self, strict=True)
        ]


NOTHING = Probe(agent=0, reach=0, moves=())
NO_PROBE = Probes.of([NOTHING])


class Hearing(Frozen):
    """What the search made of one agent."""

    tried: int
    """How many distinct probes."""
    steps: int
    harm: float
    """About the share of episodes that were lost to its memory of the first lead."""
    leads: tuple[Probe, ...]


class Charge(Frozen):
    """The worst probe for the suspect, which is then put to the test."""

    probe: Probe
    after: int = Field(ge=1, le=2 * LONGEST)
    """How many steps into the probe its memory does most harm."""
    steps: int
