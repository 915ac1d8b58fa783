"""The seven unit types, from the game's balance data. Times are game seconds of 16 loops."""

from dataclasses import dataclass, replace

LOOPS_PER_SECOND = 16


@dataclass(frozen=True)
class Unit:
    name: str
    health: float
    radius: float
    speed: float
    reach: float
    """Range of the weapon or the healing beam, edge to edge."""
    scan: float
    """How far an enemy unit looks for a target, edge to edge."""
    shield: float = 0
    armour: float = 0
    armoured: bool = False
    """Every other unit here is light."""
    biological: bool = False
    flies: bool = False
    strides: bool = False
    """Walks over ground units, and collides with those that fly."""
    heals: bool = False
    regrowth: float = 0
    """Health regained a second."""
    damage: float = 0
    bonus_light: float = 0
    bonus_armoured: float = 0
    hits_air: bool = False
    period: float = 1
    windup: float = 0
    delay: float = 0
    """From the end of the wind-up to the first hit, apart from a missile's flight."""
    missile_speed: float = float("inf")
    second_blow: float = 0
    """From the first hit to the second; 0 for weapons that hit once."""
    sweep: float = 0
    """Half the length of the line that a beam burns through its target."""
    gauge: float = 1
    """What SMAC divides the cooldown (in loops) or the energy by in the global state."""

    @property
    def melee(self) -> bool:
        return self.reach < 1

    @property
    def treatable(self) -> bool:
        return self.biological and not self.heals

    def can_hit(self, other: Unit) -> bool:
        return self.hits_air or not other.flies


# fmt: off
MARINE = Unit(
    "marine", health=45, radius=0.375, speed=2.25, reach=5, scan=5.5, biological=True,
    damage=6, hits_air=True, period=0.8608, windup=0.05, gauge=15,
)
MARAUDER = Unit(
    "marauder", health=125, radius=0.5625, speed=2.25, reach=6, scan=6.5, armour=1, armoured=True,
    biological=True, damage=10, bonus_armoured=10, period=1.5, missile_speed=20, gauge=25,
)
MEDIVAC = Unit(
    "medivac", health=150, radius=0.75, speed=2.5, reach=4, scan=6, armour=1, armoured=True,
    flies=True, heals=True, gauge=200,
)
STALKER = Unit(
    "stalker", health=80, shield=80, radius=0.625, speed=2.9531, reach=6, scan=6.5, armour=1, armoured=True,
    damage=13, bonus_armoured=5, hits_air=True, period=1.87, windup=0.167, missile_speed=18.75, gauge=35,
)
ZEALOT = Unit(
    "zealot", health=100, shield=50, radius=0.5, speed=2.25, reach=0.1, scan=5, armour=1, biological=True,
    damage=8, period=1.2, second_blow=0.28, gauge=22,
)
COLOSSUS = Unit(
    "colossus", health=200, shield=150, radius=1, speed=2.25, reach=7, scan=7.5, armour=1, armoured=True,
    strides=True, damage=10, bonus_light=5, period=1.5, windup=0.083, delay=0.25, second_blow=0.25,
    sweep=1.25, gauge=24,
)
SPINE_CRAWLER = Unit(
    "spine crawler", health=300, radius=0.875, speed=0, reach=7, scan=7, armour=2, armoured=True,
    regrowth=0.2734, damage=25, bonus_armoured=5, period=1.85, windup=0.333, delay=0.25, gauge=30,
)
# fmt: on

ALLIED_MEDIVAC = replace(MEDIVAC, speed=2.75)
"""SMAC's maps make the players' medivac faster than the enemy's."""

ENEMY_UNITS = {unit.name: unit for unit in (MARINE, MARAUDER, MEDIVAC, STALKER, ZEALOT, COLOSSUS, SPINE_CRAWLER)}
ALLIED_UNITS = ENEMY_UNITS | {ALLIED_MEDIVAC.name: ALLIED_MEDIVAC}
