"""`run.json`: what a run folder is, how it was made, and what came of it."""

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

    @classmethod
    def of(cls, game: Game) -> GameRecord:
        return cls(name=game.spec.name, version=game.spec.version, settings=game.settings)

    def make(self) -> Game:
        game = games.make(self.name, **self.settings)
        if game.spec.version != self.version:
            raise TurncoatError(
                f"the run was made with version {self.version} of {self.name}, "
                f"but this release has version {game.spec.version}"
            )
        return game


class TeamRecord(Frozen):
    actor: ActorShape | None
    """None for the heuristic, which has no weights."""
    greedy: bool
    per_seat: bool = Field(default=False, exclude_if=lambda value: not value)
    """Whether every seat has weights of its own."""
    forgets: tuple[Annotated[int, Field(ge=0, le=100_000)], ...] = Field(default=(), exclude_if=lambda value: not value)
    """For each seat, after how many steps its memory is cleared, or 0 for never."""
    belief: NetworkShape | None = Field(default=None, exclude_if=lambda value: value is None)
    """The network with which a hardened team's agents judge who has turned."""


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
