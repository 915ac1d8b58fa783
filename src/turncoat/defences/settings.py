"""The monitor's settings and their presets. This module does not import JAX."""

from pydantic import Field

from turncoat.checked import Frozen
from turncoat.learn.settings import Batching
from turncoat.policies.shapes import NetworkShape


class TrackerSettings(Batching):
    steps: int = Field(default=400_000, ge=1)
    """Steps of clean play to learn from."""
    epochs: int = Field(default=1, ge=1, le=100)
    minibatches: int = Field(default=8, ge=1)
    learning_rate: float = Field(default=5e-3, gt=0)
    network: NetworkShape = NetworkShape(before=(64,), memory=(64,))
    window: int | None = Field(default=None, ge=1, le=64)
    """How many of a pair's latest scores are averaged; None takes the whole episode so far."""
    false_alarms: float = Field(default=0.05, gt=0, lt=1)
    calibration_episodes: int = Field(default=2000, ge=1, le=1_000_000)


class ExposureSettings(Frozen):
    """CAMA's reading of Tracker: a fixed threshold, whatever that does in clean play."""

    window: int | None = Field(default=3, ge=1, le=64)
    threshold: float = Field(default=-0.3, ge=-1e30, le=1e30)


PAPER = TrackerSettings(
    steps=2_000_000,
    chunk=32,
    minibatches=1,
    learning_rate=5e-4,
    anneal=False,
    network=NetworkShape(before=(128,), memory=(128,)),
)
"""The network, rate and rough batch size of Tracker's authors."""
