"""A study file: what it may say, and reading it. This module does not import JAX."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, model_validator

from turncoat.checked import Frozen, checked
from turncoat.errors import TurncoatError, about, unknown
from turncoat.studies.plans import EpisodeCount, Seed

_DEEPEST = 8


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _seatings(value: Any) -> Any:
    """`[0, 3]` is one seating."""
    value = _listed(value)
    return [value] if value and all(isinstance(seat, int) for seat in value) else value


def _distinct(values: tuple) -> tuple:
    if not values:
        raise ValueError("the list is empty")
    seen = set()
    for value in values:
        if (spelled := repr(sorted(value) if isinstance(value, tuple) else value)) in seen:
            raise ValueError(f"{spelled} is there twice")
        seen.add(spelled)
    return values


def _not_a_count(value: Any) -> Any:
    if isinstance(value, int):
        raise ValueError("list the seeds themselves, such as [0, 1, 2]")
    return value


_DISTINCT, _LISTED = AfterValidator(_distinct), BeforeValidator(_listed)


class Grid(Frozen):
    """Every combination of its lists is a cell."""

    name: str = Field(default="results", min_length=1, max_length=80)
    games: Annotated[tuple[str, ...], _LISTED, _DISTINCT] = ()
    teams: Annotated[tuple[str, ...], _LISTED, _DISTINCT] = ()
    methods: Annotated[tuple[Annotated[str, AfterValidator(str.lower)], ...], _LISTED, _DISTINCT]
    insiders: Annotated[tuple[StrictInt, ...], _LISTED, _DISTINCT] = ()
    seats: Annotated[tuple[tuple[StrictInt, ...], ...], BeforeValidator(_seatings), _DISTINCT] = ()
    seeds: Annotated[tuple[Seed, ...], BeforeValidator(_not_a_count), _DISTINCT] = (0, 1, 2)
    episodes: EpisodeCount = 256
    steps: int | None = Field(default=None, ge=1)
    team_steps: int | None = Field(default=None, ge=1)
    preset: str = "fast"
    greedy: bool | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    vary: dict[str, Annotated[tuple[Any, ...], _LISTED, _DISTINCT]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not self.games and not self.teams:
            raise ValueError("teams: name the teams, or the games")
        if self.insiders and self.seats:
            raise ValueError("seats: give either seats or insiders")
        return self


def grids(study: Mapping[str, Any]) -> list[Grid]:
    """The study's `[[grid]]` tables, each filled in from the top level; or the top level alone."""
    shared = _tidied(study, "grid")
    if not (tables := _listed(shared.pop("grid", []))):
        return [checked(Grid, shared)]
    found = []
    for number, table in enumerate(tables, 1):
        with about(f"grid {number}"):
            own = _tidied(table)
            replaced = ("seats", "insiders") if own.keys() & {"seats", "insiders"} else ()
            inherited = {key: value for key, value in shared.items() if key not in replaced}
            merged = {key: shared.get(key, {}) | own.get(key, {}) for key in ("settings", "vary")}
            found.append(checked(Grid, {"name": f"grid {number}"} | inherited | own | merged))
    return found


def _tidied(table: Any, *also: str) -> dict[str, Any]:
    if not isinstance(table, Mapping):
        raise TurncoatError("it must be a table of keys and values")
    tidy: dict[str, Any] = {}
    for spelled, value in table.items():
        if (key := spelled.lower()) not in (known := (*Grid.model_fields, *also)):
            raise unknown("key", spelled, known)
        if key in tidy:
            raise TurncoatError(f"{key} is there twice")
        if key in ("settings", "vary") and not isinstance(value, Mapping):
            raise TurncoatError(f"{key} must be a table")
        tidy[key] = _dotted(value) if key in ("settings", "vary") else value
    return tidy


def _dotted(table: Mapping[str, Any], *prefix: str) -> dict[str, Any]:
    """TOML reads `a.b = 1` as tables within tables, and has no null but the word."""
    if len(prefix) > _DEEPEST:
        raise TurncoatError(f"{'.'.join(prefix)} is nested too deeply")
    flat: dict[str, Any] = {}
    for key, value in table.items():
        path = (*prefix, key.lower())
        if isinstance(value, Mapping):
            entries = _dotted(value, *path)
        elif isinstance(value, list):
            entries = {".".join(path): [None if entry == "null" else entry for entry in value]}
        else:
            entries = {".".join(path): None if value == "null" else value}
        if twice := flat.keys() & entries.keys():
            raise TurncoatError(f"{min(twice)} is there twice")
        flat |= entries
    return flat
