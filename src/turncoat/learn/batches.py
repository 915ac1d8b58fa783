"""How many games play side by side, and for how long."""

from typing import Any

import jax

from turncoat.checked import Frozen, checked
from turncoat.games.interface import Spec
from turncoat.learn.settings import Gathering, PPOSettings, QSettings

GAMES, HORIZON = 64, 32
"""The fast preset's batch on a CPU."""


def on_gpu() -> bool:
    return jax.default_backend() != "cpu"


def batch(spec: Spec) -> tuple[int, int]:
    """The games and horizon of the fast preset, so that training and evaluation share one compiled rollout."""
    usual = fitted(PPOSettings(), spec)
    return usual.games, usual.horizon


def fitted[Settings: Frozen](settings: Settings, spec: Spec) -> Settings:
    """A preset, with every learner in it shaped for the game and the device."""
    values: dict[str, Any] = {key: fitted(own, spec) if isinstance(own, Frozen) else own for key, own in settings}
    if isinstance(settings, Gathering):
        values |= _shape(settings, spec)
    return checked(type(settings), values)


def _shape(settings: Gathering, spec: Spec) -> dict[str, int]:
    games, horizon = settings.games, settings.horizon
    if spec.copies and games > spec.copies:
        longer = 1 if getattr(settings, "whole_episodes", False) else games // spec.copies
        return {"games": spec.copies, "horizon": horizon * longer}
    # A GPU is bound by the steps that follow one another. The papers' presets have one chunk, and stay as they are.
    if not spec.copies and horizon == 2 * settings.chunk and on_gpu():
        # A Q-learner keeps its number of gradient steps for each step of play.
        return {"games": games * (2 if isinstance(settings, QSettings) else 4), "horizon": settings.chunk}
    return {}
