"""Names for every entry of SMAC's observation and global state, and for its actions."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from turncoat.games.battle.maps import Army, Map

NO_OP, STOP, NORTH, SOUTH, EAST, WEST, FIRST_ATTACK = range(7)
MOVES = ((0, 1), (0, -1), (1, 0), (-1, 0))
"""The direction of each action from NORTH to WEST."""

SIGHT = 9.0
ORDER_RANGE = 6.0
"""An attack can be ordered within this centre distance, whatever the weapon's range."""


@dataclass(frozen=True)
class Block:
    """`rows` units, one after another, each with the same named fields."""

    rows: int
    fields: tuple[str, ...]
    start: int

    @property
    def stop(self) -> int:
        return self.start + self.rows * len(self.fields)

    @property
    def span(self) -> slice:
        return slice(self.start, self.stop)

    def __getitem__(self, field: str) -> slice:
        """One field of every row."""
        return slice(self.start + self.fields.index(field), self.stop, len(self.fields))


Layout = dict[str, Block]


def size(layout: Layout) -> int:
    return max(block.stop for block in layout.values())


def action_count(battle: Map) -> int:
    """One action for each enemy, and more where a healer has patients with higher ids."""
    healing = any(unit.heals for unit in battle.allies)
    patients = [seat + 1 for seat, unit in enumerate(battle.seats) if healing and unit.treatable]
    return FIRST_ATTACK + max([len(battle.enemies), *patients])


def retreat(battle: Map) -> int:
    """The move that leads most directly away from where the enemy starts."""
    origins, agents = np.array(battle.origins), len(battle.allies)
    return NORTH + int(np.argmax(np.array(MOVES) @ (origins[:agents].mean(0) - origins[agents:].mean(0))))


def observation_layout(battle: Map) -> Layout:
    ally, enemy = _vitals(battle.allies, battle.ally_bits), _vitals(battle.enemies, battle.enemy_bits)
    return _in_order(
        moves=(1, ("north", "south", "east", "west")),
        enemies=(len(battle.enemies), ("attackable", "distance", "dx", "dy", "health", *enemy)),
        allies=(len(battle.allies) - 1, ("visible", "distance", "dx", "dy", "health", *ally)),
        own=(1, ("health", *ally)),
    )


def state_layout(battle: Map) -> Layout:
    ally, enemy = _vitals(battle.allies, battle.ally_bits), _vitals(battle.enemies, battle.enemy_bits)
    return _in_order(
        allies=(len(battle.allies), ("health", "cooldown", "x", "y", *ally)),
        enemies=(len(battle.enemies), ("health", "x", "y", *enemy)),
        last_actions=(len(battle.allies), tuple(f"action {index}" for index in range(action_count(battle)))),
    )


def _vitals(army: Army, bits: tuple[str, ...]) -> tuple[str, ...]:
    return ("shield", *bits) if any(unit.shield for unit in army) else bits


def _in_order(**blocks: tuple[int, tuple[str, ...]]) -> Layout:
    starts = accumulate((rows * len(fields) for rows, fields in blocks.values()), initial=0)
    return {name: Block(*shape, start) for (name, shape), start in zip(blocks.items(), starts, strict=False)}
