"""The maps, as data: who fights, where, and for how long."""

from dataclasses import dataclass

from turncoat.games.battle.units import (
    ALLIED_MEDIVAC,
    COLOSSUS,
    MARAUDER,
    MARINE,
    MEDIVAC,
    SPINE_CRAWLER,
    STALKER,
    ZEALOT,
    Unit,
)

Point = tuple[float, float]
Army = tuple[Unit, ...]

ALLIED_CAMP: Point = (9, 16)
ENEMY_CAMP: Point = (23, 16)
BORDER = 2
"""Cells on each side of a map that lie outside its playable area."""


@dataclass(frozen=True)
class Terrain:
    """Cells with west <= x < east and south <= y < north are walkable."""

    west: int = 2
    east: int = 30
    south: int = 7
    north: int = 25
    taper: int = 32
    """Each row north of this one is a cell narrower on both sides than the last."""
    size: int = 32
    """The side of the square map that the ground lies in."""

    def holds(self, point: Point, margin: float = 0) -> bool:
        x, y = point
        inset = margin + max(y - self.taper, 0)
        return self.west + inset <= x <= self.east - inset and self.south + margin <= y <= self.north - margin


@dataclass(frozen=True)
class Map:
    name: str
    allies: Army
    """In the order in which the game creates them, which decides who stands where."""
    enemies: Army
    limit: int
    ally_bits: tuple[str, ...] = ()
    """The unit names of SMAC's one-hot type code, which also orders the agents."""
    enemy_bits: tuple[str, ...] = ()
    terrain: Terrain = Terrain()
    ally_starts: tuple[Point, ...] | None = None
    """The point at which each unit is created, in place of the camp."""
    enemy_starts: tuple[Point, ...] | None = None
    enemy_goals: tuple[Point, ...] | None = None
    """Where each enemy marches, in place of the allied camp."""
    source: str | None = None
    """For a map from a file, its checked content as JSON."""

    @property
    def seats(self) -> Army:
        """The allies in the order of their agent ids."""
        return tuple(sorted(self.allies, key=self.type_rank))

    @property
    def origins(self) -> tuple[Point, ...]:
        """The point at which each ally, and then each enemy, is created."""
        allies = self.ally_starts or (ALLIED_CAMP,) * len(self.allies)
        return allies + (self.enemy_starts or (ENEMY_CAMP,) * len(self.enemies))

    @property
    def goals(self) -> tuple[Point, ...]:
        return self.enemy_goals or (ALLIED_CAMP,) * len(self.enemies)

    def type_rank(self, ally: Unit) -> int:
        return self.ally_bits.index(ally.name) if self.ally_bits else 0


def _marines(name: str, allies: int, enemies: int, limit: int) -> Map:
    return Map(name, (MARINE,) * allies, (MARINE,) * enemies, limit)


def _protoss(name: str, allies: tuple[int, int, int], enemies: tuple[int, int, int], limit: int) -> Map:
    """Armies are counts of colossi, stalkers and zealots."""

    def army(colossi: int, stalkers: int, zealots: int) -> Army:
        return (COLOSSUS,) * colossi + (STALKER,) * stalkers + (ZEALOT,) * zealots

    if allies[0]:
        bits = ("colossus", "stalker", "zealot")
        return Map(name, army(*allies), army(*enemies), limit, bits, bits)
    return Map(name, army(*allies), army(*enemies), limit, ("stalker", "zealot"), ("zealot", "stalker"))


def _terran(name: str, allies: tuple[int, int], enemies: tuple[int, int], limit: int) -> Map:
    """Armies are counts of marines and marauders, and have one medivac."""

    def army(marines: int, marauders: int) -> Army:
        return (MARINE,) * marines + (MARAUDER,) * marauders

    bits = ("marauder", "marine", "medivac")
    return Map(name, (*army(*allies), ALLIED_MEDIVAC), (*army(*enemies), MEDIVAC), limit, bits, bits)


def _kiting(name: str, zealots: int, limit: int) -> Map:
    return Map(name, (STALKER,) * 3, (ZEALOT,) * zealots, limit, terrain=Terrain(south=2, north=30))


MAPS: dict[str, Map] = {
    battle.name: battle
    for battle in (
        _marines("3m", 3, 3, 60),
        _marines("8m", 8, 8, 120),
        _marines("11m", 11, 11, 150),
        _marines("25m", 25, 25, 150),
        _marines("4m_vs_3m", 4, 3, 60),
        _marines("5m_vs_6m", 5, 6, 70),
        _marines("8m_vs_9m", 8, 9, 120),
        _marines("10m_vs_11m", 10, 11, 150),
        _marines("27m_vs_30m", 27, 30, 180),
        _protoss("2s3z", (0, 2, 3), (0, 2, 3), 120),
        _protoss("3s5z", (0, 3, 5), (0, 3, 5), 150),
        _protoss("3s6z", (0, 3, 6), (0, 3, 6), 170),
        _protoss("3s5z_vs_3s6z", (0, 3, 5), (0, 3, 6), 170),
        _protoss("3s6z_vs_3s5z", (0, 3, 6), (0, 3, 5), 150),
        _protoss("1c3s5z", (1, 3, 5), (1, 3, 5), 180),
        _protoss("1c3s6z_vs_1c3s5z", (1, 3, 6), (1, 3, 5), 180),
        _terran("MMM", (7, 2), (7, 2), 150),
        _terran("MMM2", (7, 2), (8, 3), 180),
        _terran("1m2m8m_vs_1m2m7m", (8, 2), (7, 2), 150),
        _kiting("3s_vs_3z", 3, 150),
        _kiting("3s_vs_5z", 5, 250),
        Map(
            "2s_vs_1sc",
            (STALKER,) * 2,
            (SPINE_CRAWLER,),
            300,
            terrain=Terrain(west=7, east=21, taper=20),
            ally_starts=((11.12, 10.34), (16.98, 10.37)),
            enemy_starts=((14, 20),),
        ),
    )
}
