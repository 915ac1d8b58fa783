"""Hardening's settings. This module does not import JAX."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from turncoat.attacks.insiders.settings import AttackSettings
from turncoat.checked import Frozen, changed
from turncoat.learn.settings import PPOSettings
from turncoat.policies.shapes import NetworkShape

WARM_UP = 0.04
"""The share of the team's updates in which only its new critic learns."""
_STEPS_PER_AGENT = 125_000
_FOR_GREEDY = {"ppo.learning_rate": 3e-4}
"""Action values are scaled up to serve as logits, and each step's effect with them."""
_FOR_ONE = {"departures": (4, 100_000, 100_000, 100_000), "legibility": 0, "ppo.entropy": 0.02}
"""A team can often win without one member, but must explore to find out how, and the pull would stop that."""

Departures = Annotated[int, Field(ge=1, le=100_000)]


class WolfpackSettings(Frozen):
    """The values are those of WALL's code, with its two cheap options."""

    chance: float = Field(default=0.1, ge=0, le=1)
    """That a wave starts on a step."""
    followers: int = Field(default=2, ge=0, le=1000)
    follow_steps: int = Field(default=3, ge=0, le=1000)
    budget: int = Field(default=12, ge=0, le=100_000)
    """Attacked steps in an episode."""


class HardenSettings(Frozen):
    steps: int = Field(ge=1)
    """The team's, over all rounds."""
    rounds: int = Field(default=3, ge=1, le=100)
    insider_steps: int = Field(default=60_000, ge=1)
    """For each round's new insider."""
    attacked: float = Field(default=0.5, ge=0, le=1)
    """The share of the team's episodes that have insiders."""
    departures: tuple[Departures, ...] = Field(default=(2, 4, 8, 100_000), min_length=1, max_length=100)
    """Each insider draws one of these for an episode: how often it may depart from the team's choice."""
    legibility: float = Field(default=0.07, ge=0)
    """The weight of the pull towards what teammates expect."""
    ppo: PPOSettings = PPOSettings(learning_rate=1.5e-3, epochs=2, entropy=0, time_limit="ending")
    """Its `actor` is not used: the team keeps its own shape."""
    insider_ppo: PPOSettings = AttackSettings().ppo.model_copy(update={"entropy": 0.01})
    belief: bool = False
    belief_network: NetworkShape = NetworkShape(before=(32,), memory=(32,))
    wolfpack: bool = False
    wave: WolfpackSettings = WolfpackSettings()

    @model_validator(mode="after")
    def _takes_whole_batches(self) -> Self:
        if self.ppo.whole_episodes or self.insider_ppo.whole_episodes:
            raise ValueError("hardening learns from whole batches, so whole_episodes must be false")
        if self.insider_ppo.actor.inputs == "on-policy":
            raise ValueError("insider_ppo.actor.inputs cannot be on-policy, which describes a whole team")
        return self


def usual(agents: int, insiders: int, greedy: bool) -> HardenSettings:
    changes = (_FOR_GREEDY if greedy else {}) | (_FOR_ONE if insiders == 1 else {})
    return changed(HardenSettings(steps=_STEPS_PER_AGENT * agents), changes)
