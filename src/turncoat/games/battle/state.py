"""A battle's state. Shapes are for one game; the rules see them with a last axis over games."""

from typing import NamedTuple

from jax import Array

NOBODY = -1
NEVER = 1e6
"""A fuse that is not lit."""


class Units(NamedTuple):
    """One entry for each roster slot. Times are in game loops."""

    x: Array
    y: Array
    health: Array
    shield: Array
    energy: Array
    calm: Array
    """Time since the unit was last hurt."""
    target: Array
    """The slot that it is attacking or healing, or NOBODY."""
    walking: Array
    """Whether it makes for its goal while it has no target."""
    goal_x: Array
    goal_y: Array
    detour: Array
    """Which way it is going round an obstacle: positive to the left. It fades to 0 once the way is clear."""
    drift_x: Array
    """A flyer's velocity, per loop."""
    drift_y: Array
    cooldown: Array
    windup: Array
    """Time for which the attack under way can still be broken off."""
    fuse: Array
    """Time until its next hit lands, or about NEVER."""
    victim: Array
    """The slot that this hit is for."""
    follow_up: Array
    """Whether a second hit comes after this one."""
    aim_x: Array
    """Where the victim stood when the attack began."""
    aim_y: Array

    @property
    def alive(self) -> Array:
        return self.health > 0


class BattleState(NamedTuple):
    units: Units
    enemy_slots: Array
    """[enemy id]: that enemy's place among the roster's enemies. Drawn anew for each episode."""
    last_actions: Array
    """[agent]; -1 before the first step."""
    steps: Array
    over: Array
