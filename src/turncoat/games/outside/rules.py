"""What Turncoat must be told about a game that is not its own. This module does not import JAX."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, JsonValue

from turncoat.checked import Frozen, checked

LONGEST = 10_000
_FOR_FACTORY = "env."


class Rules(Frozen):
    fail_below: float | None = Field(default=None, ge=-1e30, le=1e30)
    """An episode with a smaller return counts as lost, and any other as won."""
    won: str | None = None
    """The key of the last step's info that says whether the team won."""
    reward: Literal["sum", "mean"] | None = None
    """How the agents' rewards make the team's."""
    limit: int | None = Field(default=None, ge=1, le=LONGEST)
    copies: Literal[1, 2, 4, 8, 16, 32, 64] | None = None
    """How many environments play side by side."""
    processes: int | None = Field(default=None, ge=1, le=64)
    """How many processes share them. By default there is one for each core."""
    env: dict[str, JsonValue] = Field(default_factory=dict)
    """The factory's arguments."""

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Rules:
        """Keys that are not ours, or that start with `env.`, go to the factory."""
        own = {key: value for key, value in settings.items() if key in cls.model_fields and key != "env"}
        rest = {key.removeprefix(_FOR_FACTORY): value for key, value in settings.items() if key not in own}
        return checked(cls, own | {"env": rest})

    @property
    def settings(self) -> dict[str, Any]:
        passed = {_FOR_FACTORY + key: value for key, value in self.env.items()}
        return self.model_dump(exclude_none=True, exclude={"env"}) | passed
