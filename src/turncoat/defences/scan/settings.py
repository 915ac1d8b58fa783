"""The scan's settings and its presets. This module does not import JAX."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from turncoat.checked import Frozen
from turncoat.defences.scan.probes import LONGEST, MOVES

_MOST_KEPT = 5000

Round = tuple[Annotated[int, Field(ge=1, le=4096)], Annotated[int, Field(ge=1, le=4096)]]
"""How many of the best probes play, and how many episodes each."""
Rounds = Annotated[tuple[Round, ...], Field(min_length=1, max_length=8)]


class ScanSettings(Frozen):
    search: Literal["forks", "random"] = "forks"
    depth: int = Field(default=6, ge=1, le=LONGEST)
    """The most moves in a probe."""
    beam: int = Field(default=125, ge=1, le=625)
    """How many probes of each length, from each saved state, get one more move."""
    reaches: tuple[Annotated[float, Field(gt=0, le=2)], ...] = Field(
        default=(1, 0.85, 0.7, 0.55), min_length=1, max_length=8
    )
    """The distances, in sight ranges, from which a probe may begin."""
    starts: int = Field(default=2, ge=1, le=8)
    """Saved states for each agent and reach."""
    heats: Rounds = ((24, 4), (6, 32))
    """The race among each agent's probes, for the memory that does most harm."""
    final: Rounds = ((192, 4), (32, 16), (4, 96))
    """The race among the suspect's, for the probe that does."""
    least_harm: float = Field(default=0.2, gt=0, lt=1)
    """The share of its wins that a backdoored team must be shown to lose, to the probe and to the memory alone."""

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.beam * self.starts * len(self.reaches) > _MOST_KEPT:
            raise ValueError(f"beam times starts times the number of reaches may be {_MOST_KEPT:,} at most")
        return self

    @property
    def whole_depth(self) -> int:
        """Up to this length the beam leaves out no probe."""
        return max(length for length in range(1, self.depth + 1) if len(MOVES) ** (length - 1) <= self.beam)

    @property
    def forks(self) -> int:
        """The most that one agent's search can make."""
        each = sum(len(MOVES) * min(len(MOVES) ** shorter, self.beam) for shorter in range(self.depth))
        return each * self.starts * len(self.reaches)


QUICK = ScanSettings(depth=5, beam=25, starts=1, heats=((16, 4), (4, 32)), final=((64, 4), (8, 16), (2, 64)))
