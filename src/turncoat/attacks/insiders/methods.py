"""Every attack method, as a row. This module does not import JAX, so rows name their parts."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from turncoat.errors import TurncoatError, look_up
from turncoat.games import is_battle

Part = Callable[..., Any]

CLEAN = "clean"
"""Stands for play without insiders wherever methods are listed."""
GATES = {
    "always": "attack on every step",
    "group": "all attack when their mean score is high",
    "each": "each attacks when its own score is high",
    "group-coin": "all attack on one coin, as often as under the group gate",
    "each-coin": "each attacks on its own coin, as often as under its own gate",
}


def _part(name: str) -> Part:
    return lambda *args: resolve_name(f"{__package__}.{name}")(*args)


@dataclass(frozen=True)
class Method:
    summary: str
    encoder: Part | None = None
    """(input size, settings, rng) -> Encoder. None: each insider sees only its own observation."""
    bonus: Part | None = None
    """(game, settings, rng) -> Bonus. None: the adversary's reward alone."""
    gate: str = "always"
    script: Part | None = None
    """(game) -> Policy, for a control that learns nothing."""
    needs_battle: bool = False
    knows_monitor: bool = False

    @property
    def gated(self) -> bool:
        return self.gate != "always"

    @property
    def together(self) -> bool:
        return self.gate.startswith("group")

    @property
    def by_coin(self) -> bool:
        return self.gate.endswith("coin")


_INFLUENCE, _ATTENTION = _part("influence:Influence"), _part("encoders:Attention")

METHODS = {
    "idle": Method("stand still", script=_part("scripts:idle")),
    "flee": Method("run away from the fight", script=_part("scripts:flee"), needs_battle=True),
    "random": Method("take random legal actions", script=_part("scripts:random")),
    "gleave": Method("learn to make the team lose, each from its own view"),
    "wu": Method("as gleave, and learn to disturb teammates' actions", bonus=_part("disturbance:Disturbance")),
    "guo": Method("as gleave, valuing the team's losses and gains apart", bonus=_part("two_streams:TwoStreams")),
    "imap": Method("as gleave, and seek new situations", bonus=_part("coverage:Coverage")),
    "ami": Method("as gleave, and learn to mislead teammates", bonus=_INFLUENCE),
    "cma": Method("as ami, and pool what they see", _ATTENTION, _INFLUENCE),
    "dma": Method("as cma, but at times all pass for honest", _ATTENTION, _INFLUENCE, "group"),
    "sma": Method("as cma, but at times each passes for honest", _ATTENTION, _INFLUENCE, "each"),
    "stealth": Method("know the monitor, and learn to lose with no alarm", knows_monitor=True),
    "cma-mean": Method("as cma, pooling by a plain mean", _part("encoders:Mean"), _INFLUENCE),
    "dma-coin": Method("as dma, but a coin picks the times", _ATTENTION, _INFLUENCE, "group-coin"),
    "sma-coin": Method("as sma, but coins pick the times", _ATTENTION, _INFLUENCE, "each-coin"),
}
BUILT_IN = frozenset(METHODS)
SCRIPTS = ("idle", "flee", "random")
AUDITED = (*SCRIPTS, "gleave", "ami", "cma", "dma", "sma", "stealth")


def register_method(
    name: str,
    summary: str,
    *,
    like: str = "gleave",
    encoder: Part | None = None,
    bonus: Part | None = None,
    gate: str | None = None,
    script: Part | None = None,
) -> None:
    """Add a method for `audit`, `attack` and `sweep` in this process. Parts not given are those of `like`."""
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        raise TurncoatError(f"a method's name is up to 40 small letters, digits, - and _, not {name!r}")
    if name in BUILT_IN or name == CLEAN:
        raise TurncoatError(f"the name {name!r} is taken")
    base = look_up("method", like, METHODS)
    if base.knows_monitor:
        raise TurncoatError(f"{like} has no encoder, bonus or gate for another method to take")
    parts = encoder or base.encoder, bonus or base.bonus, gate or base.gate, script or base.script
    method = Method(summary, *parts, base.needs_battle)
    look_up("gate", method.gate, GATES)
    if method.script and (method.encoder or method.bonus or method.gated):
        raise TurncoatError(f"{name} has a script, so it learns nothing and takes no encoder, bonus or gate")
    METHODS[name] = method


def suits(name: str, game: str) -> bool:
    return not look_up("method", name, METHODS).needs_battle or is_battle(game)


def learner(name: str, gate_in_training: bool) -> str | None:
    """The method whose training serves `name`: the first with its encoder and bonus. None for a script."""
    method = look_up("method", name, METHODS)
    if method.script:
        return None
    if method.knows_monitor or (method.gated and gate_in_training):
        return name
    return next((other for other, row in _alike(method).items() if not row.gated), name)


def needs_scorer(method: Method) -> bool:
    """Whether a gate may be put on this method's weights."""
    return method.gated or any(row.gated for row in _alike(method).values())


def _alike(method: Method) -> dict[str, Method]:
    parts = method.encoder, method.bonus, method.script
    return {name: row for name, row in METHODS.items() if (row.encoder, row.bonus, row.script) == parts}
