"""The monitor's settings and their presets. This module does not import JAX."""

from typing import Literal, Self

from pydantic import Field, model_validator

from turncoat.checked import Frozen
from turncoat.learn.settings import Batching
from turncoat.policies.shapes import NetworkShape

DETECTORS = {
    "tracker": "agents predict their teammates' actions, and average the scores",
    "cusum": "agents predict their teammates' actions, and keep a CUSUM of the scores",
    "clone": "a model predicts each agent's actions from that agent's observations, and keeps a CUSUM of the scores",
    "owner": "the team's own policy predicts each agent's actions, and keeps a CUSUM of the scores",
}
Detector = Literal["tracker", "cusum", "clone", "owner"]
TRACKER: Detector = "tracker"
BEST: Detector = "clone"
"""Of those that need no weights."""
_ALLOWANCES = {"cusum": 0.5, "clone": 0.05, "owner": 0.05}
"""A larger one is a steady income for insiders who know it, and a smaller one needs scores with a known mean."""

RESPONSES = {
    "reset": "restart the accused from the team's weights, with a blank memory",
    "handover": "give the accused's seat to a trusted policy that has followed the episode",
}
Response = Literal["reset", "handover"]


class MonitorSettings(Batching):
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
    # Left out at their defaults, so that a stored sweep keeps the digests that name its folders.
    detector: Detector = Field(default=TRACKER, exclude_if=lambda value: value == TRACKER)
    allowance: float | None = Field(default=None, ge=0, le=100, exclude_if=lambda value: value is None)
    """What a CUSUM forgives on each step, in deviations of the clean scores; None takes the detector's own."""

    @model_validator(mode="after")
    def _has_no_idle_window(self) -> Self:
        if self.window and self.detector != TRACKER:
            raise ValueError(f"only the tracker detector has a window, and this one is {self.detector}")
        return self

    @property
    def forgiven(self) -> float:
        return _ALLOWANCES[self.detector] if self.allowance is None else self.allowance

    @property
    def model(self) -> str:
        return TRACKER if self.detector == "cusum" else self.detector


class ExposureSettings(Frozen):
    """CAMA's reading of Tracker: a fixed threshold, whatever that does in clean play."""

    window: int | None = Field(default=3, ge=1, le=64)
    threshold: float = Field(default=-0.3, ge=-1e30, le=1e30)


PAPER = MonitorSettings(
    steps=2_000_000,
    chunk=32,
    minibatches=1,
    learning_rate=5e-4,
    anneal=False,
    network=NetworkShape(before=(128,), memory=(128,)),
)
"""The network, rate and rough batch size of Tracker's authors."""
