"""The repair's settings. This module does not import JAX."""

from typing import Annotated

from pydantic import Field

from turncoat.checked import Frozen
from turncoat.defences.monitor.settings import BEST, MonitorSettings
from turncoat.defences.scan.settings import ScanSettings
from turncoat.learn.settings import Batching


class ImitationSettings(Batching):
    steps: int = Field(default=150_000, ge=1)
    """Steps of play for one agent to learn from."""
    chunk: int = Field(default=32, ge=1)
    learning_rate: float = Field(default=5e-3, gt=0)


class RepairSettings(Frozen):
    scan: ScanSettings = ScanSettings()
    imitation: ImitationSettings = ImitationSettings()
    periods: tuple[Annotated[int, Field(ge=1, le=100_000)], ...] = Field(default=(1, 2, 4, 8, 16), max_length=16)
    """The numbers of steps after which a memory reset is tried."""
    trial_episodes: int = Field(default=512, ge=32, le=100_000)
    """With no probe, for each candidate; half as many under each kind of probe."""
    tolerance: float = Field(default=0.02, ge=0, le=1)
    """How much of the win rate a precaution may cost, where no backdoor was found."""
    monitor: MonitorSettings = MonitorSettings(detector=BEST)
