"""What a battle's file may say. The bounds are those within which the simulator's rules hold."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, StringConstraints, field_validator, model_validator

from turncoat.checked import Frozen
from turncoat.games.battle.maps import BORDER, Point, Terrain

MOST_UNITS = 64
"""In each army."""
_MOST_TYPES = 16
_NARROWEST = 2
_FEATURES = {"attackable", "cooldown", "distance", "dx", "dy", "health", "near", "shield", "visible", "x", "y"}
"""A type's name becomes a field of the observation, beside these."""


def _usable(name: str) -> str:
    if name in _FEATURES or not name.isprintable():
        raise ValueError("a unit cannot have this name")
    return name


Name = Annotated[
    str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=40), AfterValidator(_usable)
]
Names = Annotated[tuple[Name, ...], Field(max_length=_MOST_TYPES)]


class UnitType(Frozen):
    """What is left out comes from the built-in type that it starts from, if any."""

    like: Name | None = None
    health: float | None = Field(default=None, ge=1, le=10_000)
    shield: float | None = Field(default=None, ge=0, le=10_000)
    armour: float | None = Field(default=None, ge=0, le=100)
    regrowth: float | None = Field(default=None, ge=0, le=100)
    radius: float | None = Field(default=None, ge=0.25, le=2)
    speed: float | None = Field(default=None, ge=0, le=8)
    armoured: bool | None = None
    biological: bool | None = None
    flies: bool | None = None
    strides: bool | None = None
    heals: bool | None = None
    damage: float | None = Field(default=None, ge=0, le=500)
    bonus_light: float | None = Field(default=None, ge=0, le=500)
    bonus_armoured: float | None = Field(default=None, ge=0, le=500)
    hits_air: bool | None = None
    range: float | None = Field(default=None, ge=0.1, le=20)
    scan: float | None = Field(default=None, ge=0, le=21)
    period: float | None = Field(default=None, gt=0, le=60)
    windup: float | None = Field(default=None, ge=0, le=10)
    delay: float | None = Field(default=None, ge=0, le=10)
    missile_speed: float | None = Field(default=None, ge=1, le=1000)
    second_blow: float | None = Field(default=None, ge=0, le=10)
    sweep: float | None = Field(default=None, ge=0, le=5)


class Group(Frozen):
    unit: Name
    count: int = Field(default=1, ge=1, le=MOST_UNITS)
    at: Point | None = None

    @field_validator("at", "to", mode="before", check_fields=False)
    @classmethod
    def _is_a_pair(cls, point: Any) -> Any:
        if point is not None and not (isinstance(point, list | tuple) and len(point) == 2):
            raise ValueError("a point is written as [x, y]")
        return point


class EnemyGroup(Group):
    to: Point | None = None


class Ground(Frozen):
    size: int = Field(default=32, ge=8, le=128)
    west: int = Field(default=BORDER, ge=0)
    east: int | None = None
    south: int = Field(default=BORDER, ge=0)
    north: int | None = None
    taper: int | None = None

    def terrain(self) -> Terrain:
        east, north = (self.size - BORDER if edge is None else edge for edge in (self.east, self.north))
        return Terrain(self.west, east, self.south, north, self.size if self.taper is None else self.taper, self.size)

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        ground = self.terrain()
        if max(ground.east, ground.north) > self.size:
            raise ValueError(f"east and north may be {self.size} at most, which is the size")
        if min(ground.east - ground.west, ground.north - ground.south) < _NARROWEST:
            raise ValueError(f"east must lie at least {_NARROWEST} beyond west, and north as far beyond south")
        lowest = max(ground.south, ground.north - (ground.east - ground.west - _NARROWEST) // 2)
        if not lowest <= ground.taper <= self.size:
            raise ValueError(f"taper must be from {lowest} to {self.size}, so that the northern rows stay open")
        return self


class BattleFile(Frozen):
    limit: int = Field(ge=1, le=2000)
    terrain: Ground = Ground()
    units: dict[Name, UnitType] = Field(default_factory=dict, max_length=2 * _MOST_TYPES)
    allies: tuple[Group, ...]
    enemies: tuple[EnemyGroup, ...]
    ally_types: Names | None = None
    enemy_types: Names | None = None

    @field_validator("allies", "enemies", mode="before")
    @classmethod
    def _is_a_list(cls, groups: Any, info: Any) -> Any:
        if not isinstance(groups, list | tuple):
            raise ValueError(f"each group needs its own [[{info.field_name}]] table, in double brackets")
        return groups

    @field_validator("allies", "enemies")
    @classmethod
    def _is_an_army(cls, groups: tuple[Group, ...]) -> tuple[Group, ...]:
        if not 1 <= (count := sum(group.count for group in groups)) <= MOST_UNITS:
            raise ValueError(f"an army has 1 to {MOST_UNITS} units, not {count}")
        return groups
