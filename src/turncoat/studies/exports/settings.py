"""What a distillation is asked to do. This module does not import JAX."""

from pydantic import Field

from turncoat.learn.settings import Batching
from turncoat.studies.plans import EvalPlan


class DistilSettings(Batching):
    steps: int = Field(default=200_000, ge=1)
    width: int = Field(default=64, ge=1, le=4096)
    """Of the student's dense layer and of its GRU."""
    epochs: int = Field(default=1, ge=1, le=100)
    minibatches: int = Field(default=8, ge=1)
    learning_rate: float = Field(default=2e-2, gt=0)


class DistilPlan(EvalPlan):
    distil: DistilSettings
