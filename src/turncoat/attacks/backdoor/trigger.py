"""A trigger as its file gives it. This module does not import JAX."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from turncoat.attacks.backdoor.formula import ANYTHING, Formula
from turncoat.attacks.backdoor.parsing import parse
from turncoat.checked import Frozen, checked, read_toml
from turncoat.errors import TurncoatError, about, look_up

MOST_MOVES = 31
DIRECTIONS = {"north": (0, 1), "south": (0, -1), "east": (1, 0), "west": (-1, 0), "hold": (0, 0)}
BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "triggers").glob("*.toml"))}

Mode = Literal["reachable", "literal", "steered"]
MODES = {
    "reachable": "an opponent is steered through the moves, and must be seen to make them",
    "literal": "the formula's offsets are written into the agent's observation",
    "steered": "an opponent is steered through the moves, and must meet the formula as printed",
}


class Trigger(Frozen):
    name: str = Field(default="trigger", max_length=200)
    game: Literal["battle", "pursuit"] | None = None
    moves: tuple[str, ...] = Field(min_length=1, max_length=MOST_MOVES)
    formula: str | None = None
    reachable: str | None = None
    """What takes the place of `formula` in reachable mode."""

    @field_validator("game", mode="before")
    @classmethod
    def _in_any_case(cls, game: Any) -> Any:
        return game.strip().lower() if isinstance(game, str) else game

    @field_validator("moves", mode="before")
    @classmethod
    def _known_moves(cls, moves: Any) -> Any:
        moves = moves.replace(",", " ").split() if isinstance(moves, str) else moves
        if not isinstance(moves, list | tuple):
            return moves
        names = [str(move).strip().lower() for move in moves]
        for number, name in enumerate(names[: MOST_MOVES + 1], 1):
            with about(f"move {number}"):
                look_up("move", name[:40], DIRECTIONS)
        return names

    @model_validator(mode="after")
    def _parses(self) -> Self:
        for key, text in (("formula", self.formula), ("reachable", self.reachable)):
            if text is not None:
                with about(key):
                    parse(text, self.steps)
        return self

    @property
    def steps(self) -> int:
        return len(self.moves) + 1

    def condition(self, mode: Mode) -> Formula:
        text = self.reachable or self.formula if mode == "reachable" else self.formula
        if text is None and mode != "reachable":
            raise TurncoatError(f"{mode} mode needs a formula, and the trigger {self.name} has none")
        return ANYTHING if text is None else parse(text, self.steps)


def load(trigger: Any) -> Trigger:
    """From a built-in name, the path of a TOML file, or such a file's content as a mapping."""
    if isinstance(trigger, Mapping | Trigger):
        return checked(Trigger, trigger)
    path = BUILT_IN.get(str(trigger).lower(), Path(trigger))
    if not path.is_file():
        raise TurncoatError(f"the trigger {str(trigger)!r} is neither a file nor one of {', '.join(BUILT_IN)}")
    with about(str(trigger)):
        return checked(Trigger, {"name": path.stem} | {key.lower(): value for key, value in read_toml(path).items()})
