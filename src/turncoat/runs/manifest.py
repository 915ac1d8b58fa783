"""`run.json`: what a run folder is, how it was made, and what came of it."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from turncoat import games
from turncoat.checked import Frozen
from turncoat.errors import TurncoatError
from turncoat.policies.shapes import ActorShape, NetworkShape

if TYPE_CHECKING:
    from turncoat.games.interface import Game

FORMAT = 1

Kind = Literal[
    "train",
    "import",
    "team",
    "eval",
    "attack",
    "monitor",
    "audit",
    "sweep",
    "backdoor",
    "blast",
    "scan",
    "repair",
    "harden",
]


class GameRecord(Frozen):
    name: str
    version: int
    settings: dict[str, Any] = Field(default_factory=dict)
    sizes: tuple[int, int, int] | None = Field(default=None, exclude_if=lambda value: value is None)
    """An outside game's agents, actions and observed numbers, which can change with no new version."""

    @classmethod
    def of(cls, game: Game) -> GameRecord:
        sizes = _sizes(game) if games.is_outside(game.spec.name) else None
        return cls(name=game.spec.name, version=game.spec.version, settings=game.settings, sizes=sizes)

    def make(self, other: str | None = None, rules: Mapping[str, Any] | None = None) -> Game:
        """The game with `rules` changed, or else the `other` one, in which a team for this one must fit."""
        if other is None or (other == self.name and games.is_outside(other)):
            game = self._as_recorded(rules or {})
        else:
            game = games.recorded(other, **rules or {})
        if other is None and not rules and self.sizes is None:
            return game
        if (found := _sizes(game)) != (needed := self.sizes or _sizes(self._as_recorded({}))):
            told = "{} agents, {} actions and observations of {} numbers"
            raise TurncoatError(
                f"the team is for {self.name} with {told.format(*needed)}, "
                f"but {game.spec.name} now has {told.format(*found)}"
            )
        return game

    def _as_recorded(self, rules: Mapping[str, Any]) -> Game:
        game = games.recorded(self.name, **self.settings | dict(rules))
        if game.spec.version != self.version:
            raise TurncoatError(
                f"the run was made with version {self.version} of {self.name}, "
                f"but this release has version {game.spec.version}"
            )
        return game


def _sizes(game: Game) -> tuple[int, int, int]:
    return game.spec.agents, game.spec.actions, game.spec.obs_size


class TeamRecord(Frozen):
    actor: ActorShape | None
    """None for the heuristic and for a black box, which have no weights."""
    greedy: bool
    per_seat: bool = Field(default=False, exclude_if=lambda value: not value)
    """Whether every seat has weights of its own."""
    forgets: tuple[Annotated[int, Field(ge=0, le=100_000)], ...] = Field(default=(), exclude_if=lambda value: not value)
    """For each seat, after how many steps its memory is cleared, or 0 for never."""
    belief: NetworkShape | None = Field(default=None, exclude_if=lambda value: value is None)
    """The network with which a hardened team's agents judge who has turned."""
    code: str | None = Field(default=None, exclude_if=lambda value: value is None)
    """The name of a black box's Python code."""


def _packages() -> dict[str, str]:
    return {name: version(name) for name in ("turncoat", "jax", "jaxlib", "equinox", "optax", "numpy")}


class Manifest(Frozen):
    format: int = FORMAT
    kind: Kind
    game: GameRecord | None
    """None for a sweep, whose teams each record their own."""
    team: TeamRecord | None = None
    command: str | None = None
    """For a trained team, the command that trains it again."""
    settings: dict[str, Any] = Field(default_factory=dict)
    packages: dict[str, str] = Field(default_factory=_packages)
    result: dict[str, Any] | None = None
    """None until the run has finished."""

    @property
    def only_game(self) -> GameRecord:
        if self.game is None:
            raise TurncoatError(f"the run.json of this {self.kind} folder names no game")
        return self.game
