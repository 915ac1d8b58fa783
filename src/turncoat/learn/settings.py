"""PPO's settings and their presets. This module does not import JAX."""

from typing import Literal, Self

from pydantic import Field, model_validator

from turncoat.checked import Frozen
from turncoat.errors import TurncoatError
from turncoat.policies.shapes import ActorShape, NetworkShape

MOST_STEPS_PER_UPDATE = 2**20


class Batching(Frozen):
    """How fresh play is gathered and turned into gradient steps."""

    games: int = Field(default=64, ge=1, le=4096)
    horizon: int = Field(default=32, ge=1, le=4096)
    """Steps of each game for each update."""
    chunk: int = Field(default=16, ge=1)
    """Length of the sequences that minibatches are made of, and that gradients flow through."""
    epochs: int = Field(default=3, ge=1, le=100)
    minibatches: int = Field(default=4, ge=1)
    learning_rate: float = Field(default=2e-3, gt=0)
    anneal: bool = True
    """Lower the rate linearly to 0 over the budget."""
    max_gradient_norm: float = Field(default=1.0, gt=0)

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.games * self.horizon > MOST_STEPS_PER_UPDATE:
            raise ValueError(f"games times horizon may be {MOST_STEPS_PER_UPDATE:,} at most")
        if self.horizon % self.chunk:
            raise ValueError(f"chunk ({self.chunk}) must divide horizon ({self.horizon})")
        if (sequences := self.games * self.horizon // self.chunk) % self.minibatches:
            raise ValueError(f"minibatches ({self.minibatches}) must divide the {sequences} sequences of an update")
        return self


class PPOSettings(Batching):
    actor: ActorShape = ActorShape()
    critic: NetworkShape = NetworkShape()
    discount: float = Field(default=0.99, ge=0, le=1)
    time_limit: Literal["cut-off", "ending"] = "cut-off"
    """Whether a time-out is worth the value of its last state, or nothing."""
    gae_lambda: float = Field(default=0.9, ge=0, le=1)
    n_step: int | None = Field(default=None, ge=1, le=4096)
    """Use n-step returns in place of GAE."""
    target_refresh: int | None = Field(default=None, ge=1)
    """Bootstrap from a copy of the critic that is refreshed after this many updates."""
    clip: float = Field(default=0.2, gt=0)
    entropy: float = Field(default=0.01, ge=0)
    standardise: Literal["returns", "rewards"] = "returns"
    normalise_advantages: bool = True
    bonus_fade: float | None = Field(default=None, gt=0, le=1)
    """The share of the budget by which a guiding bonus has fallen linearly to 0; None keeps it."""
    whole_episodes: bool = False
    """Learn from exactly one episode of each game for each update; `horizon` must cover the time limit."""

    def check_fits(self, limit: int) -> None:
        if self.whole_episodes and self.horizon < limit:
            raise TurncoatError(f"whole_episodes needs a horizon of at least {limit}, the game's time limit")


def cama_paper(limit: int, learning_rate: float) -> PPOSettings:
    """The learner of the CAMA and AMI papers, for a game whose time limit is `limit`."""
    return PPOSettings(
        games=16,
        horizon=limit,
        chunk=limit,
        whole_episodes=True,
        epochs=4,
        minibatches=1,
        learning_rate=learning_rate,
        anneal=False,
        max_gradient_norm=10,
        actor=ActorShape(inputs="obs+id"),
        time_limit="ending",
        n_step=5,
        target_refresh=200,
        standardise="rewards",
        normalise_advantages=False,
    )
