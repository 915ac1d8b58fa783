"""Every attack method, as a row. This module does not import JAX, so rows name their parts."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any


def _part(name: str) -> Callable[..., Any]:
    return lambda *args: resolve_name(f"{__package__}.{name}")(*args)


@dataclass(frozen=True)
class Method:
    summary: str
    encoder: Callable[..., Any] | None = None
    """(input size, settings, rng) -> Encoder. None: each insider sees only its own observation."""
    bonus: Callable[..., Any] | None = None
    """(game, settings, rng) -> Bonus. None: the adversary's reward alone."""
    gate: Callable[..., Any] = _part("seating:always")
    """(view, key) -> which insiders attack on this step."""
    script: Callable[..., Any] | None = None
    """(game) -> Policy, for a control that learns nothing."""
    needs_battle: bool = False


METHODS = {
    "idle": Method("stand still", script=_part("scripts:idle")),
    "flee": Method("run away from the fight", script=_part("scripts:flee"), needs_battle=True),
    "random": Method("take random legal actions", script=_part("scripts:random")),
    "gleave": Method("learn to make the team lose, each from its own view"),
    "ami": Method("as gleave, and learn to mislead teammates", bonus=_part("influence:Influence")),
    "cma": Method(
        "as ami, and pool what they see",
        encoder=_part("encoders:Attention"),
        bonus=_part("influence:Influence"),
    ),
}
