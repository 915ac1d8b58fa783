"""What a replay holds. Frame k is the game after k steps, so a take has one more frame than it has steps."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from turncoat.checked import Frozen

NOBODY = -1


class Board(Frozen):
    """The fields of `games.arena.Footage`."""

    kinds: list[str]
    radii: list[float]
    x: list[list[float]]
    y: list[list[float]]
    health: list[list[float]]
    aims: list[list[int]]
    ground: list[tuple[float, float]] = Field(min_length=3)
    walls: list[tuple[int, int]]
    on_grid: bool
    action_names: list[list[str]]


class Watching(Frozen):
    """The monitor's part."""

    statistic: list[list[float]]
    """[step, agent]: its standing, negated so that higher is more suspicious."""
    threshold: float
    flagged_at: list[int]
    """[agent]: the step of its first flag, counted from 1, or 0."""

    @property
    def alarm_step(self) -> int | None:
        return min(filter(None, self.flagged_at), default=None)


class Triggering(Frozen):
    performers: list[int]
    """[step]: the opponent who makes a move of the trigger, or NOBODY."""
    completed_at: int | None
    """The frame in which the agent has seen all of it."""


class Take(Frozen):
    """One playing of the episode."""

    name: str
    title: str
    won: bool | None
    """None in a game that does not say who wins. It decides even where time ran out."""
    timed_out: bool
    returns: list[float] = Field(min_length=1)
    """[step]: the team's return so far."""
    recorded_return: float | None
    """That of the run's own record of this episode, where it has one."""
    alive: list[list[bool]]
    """[step, agent], as the step began."""
    actions: list[list[int]]
    honest: list[list[int]]
    """What the honest policy chose in the same place, with the same dice."""
    seats: tuple[int, ...]
    """The insiders', or the one that a trigger is meant for."""
    board: Board | None
    monitor: Watching | None
    trigger: Triggering | None

    @property
    def steps(self) -> int:
        return len(self.returns)

    @property
    def agents(self) -> int:
        return len(self.actions[0])

    @property
    def departures(self) -> np.ndarray:
        """[step, agent]"""
        return np.not_equal(self.actions, self.honest) & self.alive

    @property
    def matches_record(self) -> bool | None:
        if self.recorded_return is None:
            return None
        return bool(np.isclose(self.returns[-1], self.recorded_return, rtol=1e-5, atol=1e-5))

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        each = self.steps, len(self.actions[0]) if self.actions else 1
        shapes: list[tuple[list, tuple[int, ...]]] = [(own, each) for own in (self.alive, self.actions, self.honest)]
        indices: list[tuple[list, int]] = [(list(self.seats), each[1])]
        if self.monitor:
            shapes += [(self.monitor.statistic, each), (self.monitor.flagged_at, each[1:])]
        if board := self.board:
            pieces, names = len(board.kinds), np.shape(board.action_names)[-1]
            shapes += [(own, (self.steps + 1, pieces)) for own in (board.x, board.y, board.health)]
            shapes += [(board.aims, (self.steps, pieces)), (board.radii, (pieces,))]
            shapes += [(board.action_names, (each[1], names))]
            indices += [(board.aims, pieces), (self.actions, names), (self.honest, names)]
        if self.trigger:
            shapes += [(self.trigger.performers, each[:1])]
        if any(np.shape(values) != shape for values, shape in shapes):
            raise ValueError("its lists do not all have one entry for each step and piece")
        if any(not np.isin(values, range(NOBODY, count)).all() for values, count in indices):
            raise ValueError("it names a piece or an action that is not there")
        return self


class Replay(Frozen):
    team: str
    game: str
    seed: int
    episode: int
    method: str
    chosen: str
    """How the episode was picked, in a sentence."""
    takes: list[Take] = Field(min_length=1)
    """All have the same start and dice."""

    @property
    def steps(self) -> int:
        return max(take.steps for take in self.takes)
