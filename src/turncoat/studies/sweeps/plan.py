"""A sweep in full, as its run folder stores it. This module does not import JAX."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from turncoat.checked import Frozen
from turncoat.runs.folder import EPISODES, Folder
from turncoat.studies.plans import EpisodeCount, MethodName, Seed, Tuning

Place = Annotated[str, Field(pattern=r"^\w[\w-]*(/\w[\w-]*)*$")]
"""A folder within the run. Its name ends in a digest of all that decides its content, so equal work is shared."""


class Victim(Frozen):
    name: str
    game: str
    place: Place
    greedy: bool
    sha256: str | None
    trained_here: bool


class Row(Frozen):
    """One line of a table. Each of its seeds is a cell."""

    grid: str
    victim: Victim
    seats: tuple[int, ...]
    method: MethodName
    varied: dict[str, Any]
    seeds: tuple[Seed, ...] = Field(min_length=1)
    episodes: EpisodeCount
    tuning: str
    learner: MethodName | None
    place: Place
    clean: Place
    monitor: Place
    attacker: Place | None


class Cell(NamedTuple):
    row: Row
    seed: int

    def folder(self, run: Folder, place: str | None = None) -> Folder:
        return run / (place or self.row.place) / f"seed-{self.seed}"

    def finished(self, run: Folder) -> bool:
        return self.folder(run).has(EPISODES)

    @property
    def name(self) -> str:
        return f"{self.row.place}/seed-{self.seed}"


class SweepPlan(Frozen):
    title: str
    paper: Literal["cama"] | None = None
    """Whose claims the report judges."""
    seed: Seed
    """That of the teams and monitors, which all cells share."""
    tunings: dict[str, Tuning]
    rows: tuple[Row, ...]

    @model_validator(mode="after")
    def _has_its_tunings(self) -> Self:
        if any(row.tuning not in self.tunings for row in self.rows):
            raise ValueError("a row names settings that are not there")
        return self

    def cells(self) -> Iterator[Cell]:
        """Each once, however many grids show it."""
        yield from {(row.place, seed): Cell(row, seed) for row in self.rows for seed in row.seeds}.values()
