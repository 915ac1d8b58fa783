"""A map from a TOML file, or from that file's content as a run recorded it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from turncoat.checked import checked, read_toml
from turncoat.errors import TurncoatError, about, look_up
from turncoat.games.battle.formation import formation
from turncoat.games.battle.maps import ALLIED_CAMP, ENEMY_CAMP, Army, Map, Point, Terrain
from turncoat.games.battle.schema import MOST_UNITS, BattleFile, Group, UnitType
from turncoat.games.battle.units import ALLIED_UNITS, ENEMY_UNITS, LOOPS_PER_SECOND, Unit

CONTENT = "battle"
"""The setting that holds a file's content."""
_MOST_SPECIALISTS = 16
"""The rules of each healer and each beam are compiled on their own."""
_RELOAD = 0.375
"""Seconds that must lie between a weapon's last hit and its next attack, since it has one hit under way at most."""
_BLANK = Unit("", health=1, radius=0.5, speed=0, reach=0, scan=0)
_ESSENTIALS = ("health", "speed", "range", "damage")


def map_of(name: str, settings: Mapping[str, Any]) -> Map:
    """The map whose content is in `settings`, or else in the file `name`."""
    path = Path(name)
    if CONTENT not in settings and not path.is_file():
        raise TurncoatError(f"there is no battle file {name!r}")
    with about(name):
        battle = _build(path.name, checked(BattleFile, settings[CONTENT] if CONTENT in settings else read_toml(path)))
        formation(battle)
    return battle


def _build(name: str, file: BattleFile) -> Map:
    terrain = file.terrain.terrain()
    allies = _army("allies", file.allies, _types(file.units, ALLIED_UNITS))
    enemies = _army("enemies", file.enemies, _types(file.units, ENEMY_UNITS))
    for unit in dict.fromkeys(allies + enemies):
        with about(f"units.{unit.name}"):
            _check_weapon(unit, max(other.radius for other in allies + enemies))
    allied_camp, enemy_camp = (_scaled(camp, terrain) for camp in (ALLIED_CAMP, ENEMY_CAMP))
    ally_starts = _points("allies", file.allies, "at", allied_camp, terrain)
    return Map(
        name,
        allies,
        enemies,
        file.limit,
        ally_bits=_bits("ally_types", file.ally_types, allies),
        enemy_bits=_bits("enemy_types", file.enemy_types, enemies),
        terrain=terrain,
        ally_starts=ally_starts,
        enemy_starts=_points("enemies", file.enemies, "at", enemy_camp, terrain),
        enemy_goals=_points("enemies", file.enemies, "to", ally_starts[0], terrain),
        source=file.model_dump_json(exclude_none=True),
    )


def _types(own: Mapping[str, UnitType], built_in: Mapping[str, Unit]) -> dict[str, Unit]:
    types = dict(built_in)
    for name, kind in own.items():
        with about(f"units.{name}"):
            base = look_up("built-in unit", kind.like, built_in) if kind.like else built_in.get(name)
            types[name] = _unit(name, base, kind.model_dump(exclude_none=True, exclude={"like"}))
    return types


def _unit(name: str, base: Unit | None, values: dict[str, Any]) -> Unit:
    given = {*values, "damage"} if values.get("heals") else set(values)
    if base is None and (missing := [key for key in _ESSENTIALS if key not in given]):
        raise TurncoatError(f'it needs {", ".join(missing)}, or a type to start from, such as like = "marine"')
    if "range" in values:
        values["reach"] = values.pop("range")
        values.setdefault("scan", max(values["reach"] + 0.5, 5))
    unit = replace(base or _BLANK, name=name, **values)
    if base is None or {"period", "heals"} & given:
        # The longest cooldown, or the most energy, then reads as 1 in the global state.
        return replace(unit, gauge=ENEMY_UNITS["medivac"].gauge if unit.heals else unit.period * LOOPS_PER_SECOND + 2)
    return unit


def _check_weapon(unit: Unit, largest_radius: float) -> None:
    if unit.heals and unit.damage:
        raise TurncoatError("a unit that heals must have damage = 0")
    if not unit.damage:
        if unit.bonus_light or unit.bonus_armoured:
            raise TurncoatError("a unit with damage = 0 never fires, so its bonuses must be 0 too")
        return
    flight = (unit.reach + unit.radius + largest_radius) / unit.missile_speed
    least = math.ceil(100 * (unit.windup + unit.delay + flight + unit.second_blow + _RELOAD)) / 100
    if unit.period < least:
        raise TurncoatError(f"period must be at least {least:g}, so that each attack lands before the next begins")


def _army(side: str, groups: tuple[Group, ...], types: Mapping[str, Unit]) -> Army:
    army: Army = ()
    for index, group in enumerate(groups):
        with about(f"{side}.{index}.unit"):
            army += (look_up("unit", group.unit, types),) * group.count
    if all(unit.heals for unit in army):
        raise TurncoatError(f"{side}: an army of healers alone is beaten from the start")
    if sum(bool(unit.heals or unit.sweep) for unit in army) > _MOST_SPECIALISTS:
        raise TurncoatError(f"{side}: at most {_MOST_SPECIALISTS} of an army's {MOST_UNITS} units may heal or sweep")
    return army


def _scaled(camp: Point, terrain: Terrain) -> Point:
    """A built-in map's camp on a map of this size."""
    scale = terrain.size / Terrain().size
    return camp[0] * scale, camp[1] * scale


def _points(side: str, groups: tuple[Group, ...], key: str, default: Point, terrain: Terrain) -> tuple[Point, ...]:
    """One for each unit."""
    points: tuple[Point, ...] = ()
    for index, group in enumerate(groups):
        x, y = point = getattr(group, key) or default
        if not terrain.holds(point):
            raise TurncoatError(
                f"{side}.{index}.{key}: {'' if getattr(group, key) else 'the default '}[{x:g}, {y:g}] is off the ground"
                f", which spans x {terrain.west} to {terrain.east} and y {terrain.south} to {terrain.north}"
                + (f", and narrows above {terrain.taper}" if terrain.taper < terrain.north else "")
            )
        points += (point,) * group.count
    return points


def _bits(key: str, listed: tuple[str, ...] | None, army: Army) -> tuple[str, ...]:
    present = sorted({unit.name for unit in army})
    if listed is None:
        return tuple(present) if len(present) > 1 else ()
    if len(set(listed)) < len(listed) or not set(present) <= set(listed):
        raise TurncoatError(f"{key} must name each type once, and include {', '.join(present)}")
    return listed
