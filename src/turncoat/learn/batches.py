"""How many games play side by side."""

from typing import Any

from turncoat.checked import Frozen, checked
from turncoat.games.interface import Spec
from turncoat.learn.settings import Gathering

GAMES = 64
"""The fast preset's batch, so that training and evaluation share one compiled rollout."""


def lanes(spec: Spec) -> int:
    return spec.copies or GAMES


def fitted[Settings: Frozen](settings: Settings, spec: Spec) -> Settings:
    """A preset, with every learner in it playing no more games at once than `spec` allows, for longer."""
    values: dict[str, Any] = {key: fitted(own, spec) if isinstance(own, Frozen) else own for key, own in settings}
    if isinstance(settings, Gathering) and spec.copies and settings.games > spec.copies:
        longer = 1 if values.get("whole_episodes") else settings.games // spec.copies
        values |= {"games": spec.copies, "horizon": settings.horizon * longer}
    return checked(type(settings), values)
