"""Where the game puts the units that it creates."""

import math
from functools import cache

from turncoat.errors import TurncoatError
from turncoat.games.battle.maps import Map, Point
from turncoat.games.battle.units import Unit

SLACK = 1 / 16
"""How deeply two units, or a unit and a cliff, may overlap."""
_FARTHEST_NODE = 40


@cache
def formation(battle: Map) -> tuple[Point, ...]:
    """The allies, then the enemies: each on the nearest free node of its own lattice around its origin."""
    placed: list[tuple[Unit, Point]] = []

    def is_free(unit: Unit, point: Point) -> bool:
        return battle.terrain.holds(point, unit.radius - SLACK) and all(
            math.dist(point, there) >= unit.radius + other.radius - SLACK - 1e-6
            for other, there in placed
            if other.flies == unit.flies
        )

    for unit, (x, y) in zip(battle.allies + battle.enemies, battle.origins, strict=True):
        spacing = unit.radius - SLACK / 2
        points = ((x + i * spacing, y + j * spacing) for i, j in _nodes())
        if not (point := next((point for point in points if is_free(unit, point)), None)):
            raise TurncoatError(f"the ground around [{x:g}, {y:g}] has no room for every {unit.name}")
        placed.append((unit, point))
    return tuple(point for _, point in placed)


@cache
def _nodes() -> list[tuple[int, int]]:
    """Nearest first, then anticlockwise from south."""
    span = range(-_FARTHEST_NODE, _FARTHEST_NODE + 1)
    return sorted(
        ((i, j) for i in span for j in span),
        key=lambda node: (node[0] ** 2 + node[1] ** 2, math.atan2(node[0], -node[1]) % math.tau),
    )
