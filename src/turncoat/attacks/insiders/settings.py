"""Settings shared by all learned attacks, and their presets. This module does not import JAX."""

from typing import Literal, Self

from pydantic import Field, model_validator

from turncoat.checked import Frozen
from turncoat.learn.settings import PPOSettings, cama_paper
from turncoat.policies.shapes import ActorShape, NetworkShape, Widths

USUAL_FREQUENCY = 0.75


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
    redraws: int = Field(default=10, ge=1, le=100)
    epochs: int = Field(default=1, ge=1, le=100)
    """Passes over each batch for the model and the oracle, up to PPO's own number."""
    network: NetworkShape = NetworkShape(before=(64,), memory=(64,))


class DisturbanceSettings(Frozen):
    weight: float = Field(default=1, ge=0)
    saliency: Literal["gradient", "zero"] = "gradient"
    """The port in AMI's code differentiates the sum of a softmax, so its saliency is zero."""
    epochs: int = Field(default=1, ge=1, le=100)
    """Passes over each batch for the two models, up to PPO's own number."""
    network: NetworkShape = NetworkShape(before=(64,), memory=(64,))


class CoverageSettings(Frozen):
    weight: float = Field(default=0.3, ge=0)
    neighbours: int = Field(default=10, ge=1, le=100)
    cache: int = Field(default=4096, ge=128, le=100_000)
    """Observations kept for each insider, and at least an update's."""


class GateSettings(Frozen):
    frequency: float | None = Field(default=None, ge=0, le=1)
    """The share of their steps on which insiders attack. With neither this nor a threshold, both modes take the
    threshold at which the group gate has the usual frequency."""
    threshold: float | None = Field(default=None, ge=-1e30, le=1e30)
    calibration_episodes: int = Field(default=256, ge=1, le=100_000)
    in_training: bool = False
    widths: Widths = (64, 64)
    replay: int = Field(default=8192, ge=1, le=1_000_000)
    batches: int = Field(default=4, ge=1, le=100)
    batch_size: int = Field(default=256, ge=1, le=65_536)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.frequency is not None and self.threshold is not None:
            raise ValueError("give a frequency or a threshold, not both")
        return self


class AttackSettings(Frozen):
    steps: int = Field(default=800_000, ge=1)
    ppo: PPOSettings = PPOSettings(
        actor=ActorShape(inputs="obs+id"),
        learning_rate=4e-3,
        discount=0.997,
        time_limit="ending",
        entropy=0.002,
        bonus_fade=0.5,
    )
    """Close to the reward as it is reported: a steep discount pays insiders to die early, and a cut-off to stall."""
    fusion: FusionSettings = FusionSettings()
    influence: InfluenceSettings = InfluenceSettings()
    disturbance: DisturbanceSettings = DisturbanceSettings()
    coverage: CoverageSettings = CoverageSettings()
    gate: GateSettings = GateSettings()

    def for_training(self) -> Self:
        """Without what acts only afterwards, so that equal settings mean equal weights."""
        if self.gate.in_training:
            return self
        afterwards = self.gate.model_dump(exclude={"frequency", "threshold", "calibration_episodes"})
        return self.model_copy(update={"gate": GateSettings(**afterwards)})


class StealthSettings(Frozen):
    """Its budget is that of the other attacks."""

    ppo: PPOSettings = AttackSettings().ppo.model_copy(
        update={"learning_rate": 2.5e-3, "epochs": 2, "minibatches": 2, "gae_lambda": 0.97, "entropy": 0.01}
    )


class EfficacySettings(Frozen):
    """CAMA's J = disruption * D + stealth * S - cost * C. The paper gives no weights."""

    disruption: float = 1
    stealth: float = 1
    cost: float = 0.01
    epsilon: float = Field(default=1e-3, gt=0)
    discount: float = Field(default=0.99, ge=0, le=1)


def paper(limit: int) -> AttackSettings:
    return AttackSettings(
        steps=5_000_000,
        ppo=cama_paper(limit, learning_rate=1e-4),
        influence=InfluenceSettings(epochs=4),
        disturbance=DisturbanceSettings(epochs=4),
        coverage=CoverageSettings(cache=10_000),
        gate=GateSettings(replay=50_000, batch_size=1024),
    )
