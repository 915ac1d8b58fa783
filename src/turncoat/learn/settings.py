"""The learners' settings and their presets. This module does not import JAX."""

from typing import Literal, Self

from pydantic import Field, model_validator

from turncoat.checked import Frozen
from turncoat.errors import TurncoatError
from turncoat.policies.shapes import ActorShape, NetworkShape

MOST_STEPS_PER_UPDATE = 2**20


class Gathering(Frozen):
    """How fresh play is gathered and cut up."""

    games: int = Field(default=64, ge=1, le=4096)
    horizon: int = Field(default=32, ge=1, le=4096)
    """Steps of each game for each update."""
    chunk: int = Field(default=16, ge=1)
    """Length of the sequences that batches are made of, and that gradients flow through."""

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.games * self.horizon > MOST_STEPS_PER_UPDATE:
            raise ValueError(f"games times horizon may be {MOST_STEPS_PER_UPDATE:,} at most")
        if self.horizon % self.chunk:
            raise ValueError(f"chunk ({self.chunk}) must divide horizon ({self.horizon})")
        return self

    @property
    def sequences(self) -> int:
        """Those of one update."""
        return self.games * self.horizon // self.chunk


class Batching(Gathering):
    """How fresh play is turned into gradient steps."""

    epochs: int = Field(default=3, ge=1, le=100)
    minibatches: int = Field(default=4, ge=1)
    learning_rate: float = Field(default=2e-3, gt=0)
    anneal: bool = True
    """Lower the rate linearly to 0 over the budget."""
    max_gradient_norm: float = Field(default=1.0, gt=0)

    @model_validator(mode="after")
    def _shares_out(self) -> Self:
        if self.sequences % self.minibatches:
            raise ValueError(
                f"minibatches ({self.minibatches}) must divide the {self.sequences} sequences of an update"
            )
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
        _check_fits(self, limit)


_PAPER_BUFFER_STEPS = 600_000
"""5,000 episodes of 8m. As many of Pursuit would take 20 GB."""
RECURRENT = NetworkShape(before=(64,), memory=(64,))


class QSettings(Gathering):
    """Names that PPO has too mean the same."""

    actor: ActorShape = ActorShape(network=RECURRENT)
    mixer: Literal["vdn", "qmix"] = "vdn"
    mixer_width: int = Field(default=32, ge=1, le=4096)
    hypernet_width: int = Field(default=64, ge=1, le=4096)
    games: int = Field(default=32, ge=1, le=4096)
    chunk: int = Field(default=16, ge=2)
    learning_rate: float = Field(default=2e-3, gt=0)
    anneal: bool = True
    max_gradient_norm: float = Field(default=10.0, gt=0)
    buffer: int = Field(default=2048, ge=1, le=2**24)
    """How many sequences of `chunk` steps a replay buffer holds."""
    batch: int = Field(default=16, ge=1, le=4096)
    """Sequences for each gradient step."""
    mixed_batches: bool = True
    """Where there are several buffers, whether one batch may draw on all of them."""
    gradient_steps: int = Field(default=16, ge=1, le=4096)
    """For each update."""
    target_refresh: int = Field(default=50, ge=1)
    """Gradient steps between copies to the target network."""
    discount: float = Field(default=0.99, ge=0, le=1)
    time_limit: Literal["cut-off", "ending"] = "cut-off"
    td_lambda: float = Field(default=0.7, ge=0, le=1)
    exploration: float = Field(default=0.02, ge=0, le=1)
    """An agent's chance of a random action, to which it falls linearly from 1 over `exploration_steps`."""
    exploration_steps: int = Field(default=100_000, ge=0)
    whole_episodes: bool = False

    @model_validator(mode="after")
    def _holds_an_update(self) -> Self:
        if self.buffer < (least := max(self.batch, self.sequences)):
            raise ValueError(f"buffer ({self.buffer}) must hold a batch and an update's sequences, so at least {least}")
        if self.batch * self.chunk > MOST_STEPS_PER_UPDATE:
            raise ValueError(f"batch times chunk may be {MOST_STEPS_PER_UPDATE:,} at most")
        return self

    def check_fits(self, limit: int) -> None:
        _check_fits(self, limit)


LearnerSettings = PPOSettings | QSettings


def _check_fits(settings: LearnerSettings, limit: int) -> None:
    if settings.whole_episodes and settings.horizon < limit:
        raise TurncoatError(f"whole_episodes needs a horizon of at least {limit}, the game's time limit")


def blast_paper(limit: int, wide: bool = False) -> QSettings:
    """BLAST's Q-learner, with PyMARL's schedule where the paper is silent: one gradient step for each episode."""
    width = 128 if wide else 64
    return QSettings(
        actor=ActorShape(network=NetworkShape(before=(width, width), memory=(width,), after=(64,))),
        games=8,
        horizon=limit,
        chunk=limit,
        whole_episodes=True,
        buffer=_PAPER_BUFFER_STEPS // max(limit, 120),
        batch=32,
        mixed_batches=False,
        gradient_steps=8,
        target_refresh=200,
        td_lambda=0,
        learning_rate=5e-4,
        anneal=False,
        exploration=0.05,
        exploration_steps=50_000,
    )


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
