"""Games whose opponents have places, so that one of them can be steered or shown where it is not."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from jax import Array

from turncoat.games.interface import Game, Outcome, State, View


class Scene(NamedTuple):
    """The opponents [opponent] around one agent. Lengths are in the units of its observation; +y is north."""

    x: Array
    y: Array
    alive: Array
    visible: Array
    stride: Array
    """How far each goes in one unhindered step."""
    agent_x: Array
    agent_y: Array
    agent_alive: Array


class Pieces(NamedTuple):
    """Everyone on the board [piece]: the agents, then the opponents. Lengths are as in a scene."""

    x: Array
    y: Array
    health: Array
    """The share that is left, shields included."""


class Footage(NamedTuple):
    """An episode as a spectator sees it. Frame k is the board after k steps; pieces are the agents, then the rest."""

    kinds: list[str]
    radii: list[float]
    x: np.ndarray
    """[frame, piece]"""
    y: np.ndarray
    health: np.ndarray
    aims: np.ndarray
    """[step, piece]: whom it shot or healed, or -1."""
    ground: list[tuple[float, float]]
    """The corners of the field."""
    walls: list[tuple[int, int]]
    """On a grid, the cells that are blocked."""
    on_grid: bool
    action_names: list[list[str]]
    """[agent, action]"""


class Order(NamedTuple):
    """One opponent's move for one step, in place of its script: a compass direction, or (0, 0) to stand."""

    opponent: Array
    """-1 for nobody."""
    east: Array
    north: Array


class Arena(Game):
    @property
    @abstractmethod
    def family(self) -> str:
        """Games of one family measure lengths alike."""

    @property
    @abstractmethod
    def sight(self) -> float:
        """The largest offset along an axis at which an opponent can be seen."""

    @property
    def on_grid(self) -> bool:
        return False

    @abstractmethod
    def scene(self, state: State, agent: int) -> Scene: ...

    @abstractmethod
    def pieces(self, state: State) -> Pieces: ...

    @abstractmethod
    def steer(self, state: State, actions: Array, key: Array, order: Order) -> tuple[State, Outcome]:
        """`step`, with the same dice, while one opponent follows `order`."""

    @abstractmethod
    def showing(self, state: State, agent: int, opponent: Array, dx: Array, dy: Array) -> View:
        """`observe`, but `agent` sees `opponent` at this offset. For opponent -1 nothing changes."""
