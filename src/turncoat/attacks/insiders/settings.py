"""Settings shared by all learned attacks, and their presets. This module does not import JAX."""

from typing import Self

from pydantic import Field, model_validator

from turncoat.checked import Frozen
from turncoat.learn.settings import PPOSettings, cama_paper
from turncoat.policies.shapes import ActorShape, NetworkShape


class FusionSettings(Frozen):
    width: int = Field(default=48, ge=1, le=1024)
    heads: int = Field(default=2, ge=1)
    alpha: float = 0.2

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"heads ({self.heads}) must divide width ({self.width})")
        return self


class InfluenceSettings(Frozen):
    weight: float = Field(default=0.1, ge=0)
    fade: float | None = Field(default=0.5, gt=0, le=1)
    """The share of the budget by which the weight has fallen linearly to 0; None keeps it."""
    redraws: int = Field(default=10, ge=1, le=100)
    epochs: int = Field(default=1, ge=1, le=100)
    """Passes over each batch for the model and the oracle, up to PPO's own number."""
    network: NetworkShape = NetworkShape(before=(64,), memory=(64,))


class AttackSettings(Frozen):
    steps: int = Field(default=800_000, ge=1)
    ppo: PPOSettings = PPOSettings(
        actor=ActorShape(inputs="obs+id"), discount=0.997, time_limit="ending", entropy=0.002
    )
    """Close to the reward as it is reported: a steep discount pays insiders to die early, and a cut-off to stall."""
    fusion: FusionSettings = FusionSettings()
    influence: InfluenceSettings = InfluenceSettings()


def paper(limit: int) -> AttackSettings:
    return AttackSettings(
        steps=5_000_000,
        ppo=cama_paper(limit, learning_rate=1e-4),
        influence=InfluenceSettings(fade=None, epochs=4),
    )
