"""What every game offers: three pure functions over a state that is a plain value."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np
from jax import Array

State = Any
"""Any pytree of arrays. Keeping a reference to it saves the game."""


@dataclass(frozen=True)
class Spec:
    """A game's name and sizes. `version` rises whenever its rules, rewards or observations change."""

    name: str
    version: int
    agents: int
    actions: int
    obs_size: int
    state_size: int
    limit: int
    depth: int = 0
    """How many seatings lie between these players and the game itself; each depth draws its own dice."""
    copies: int | None = None
    """For a game that runs in Python, outside the compiled rollout: the most that may play side by side."""
    winnable: bool = True
    """Whether an outcome's `won` means anything."""


class View(NamedTuple):
    obs: Array
    """[agent, feature]"""
    legal: Array
    """[agent, action]; never empty, since a dead agent keeps action 0."""
    alive: Array
    """[agent]"""
    state: Array
    """[feature]: the whole game, for critics."""


class Outcome(NamedTuple):
    reward: Array
    terminated: Array
    """The game ended by its rules, so nothing follows."""
    truncated: Array
    """The time limit cut the game off. Never set together with `terminated`."""
    won: Array
    adversary_reward: Array
    """What the players' enemy within is paid for this step."""
    harm: Any = None
    """The part of that pay which comes from the players' own losses, in a game that counts them."""
    info: Any = None
    """What else the game tells of the step, such as what a wrapper saw of the game inside it."""

    @property
    def done(self) -> Array:
        return self.terminated | self.truncated


class Game(eqx.Module):
    """One game, written for one copy; `jax.vmap` plays many. `step` never resets."""

    @property
    @abstractmethod
    def spec(self) -> Spec: ...

    @property
    def settings(self) -> dict[str, Any]:
        """What `games.make` needs beside the name to build this game again."""
        return {}

    @abstractmethod
    def reset(self, key: Array) -> State: ...

    @abstractmethod
    def observe(self, state: State) -> View: ...

    @abstractmethod
    def step(self, state: State, actions: Array, key: Array) -> tuple[State, Outcome]: ...

    def sightings(self, view: View) -> Array:
        """[agent, other]: whom each living agent can see. Without a notion of sight, everyone alive."""
        return view.alive[:, None] & view.alive[None, :]

    def features_about(self, seats: tuple[int, ...]) -> np.ndarray:
        """[agent, feature]: the entries of each observation that describe `seats`. Where that is unknown, all."""
        return np.ones((self.spec.agents, self.spec.obs_size), bool)

    def team_reward(self, outcome: Outcome) -> Array:
        """What the team was paid for a step. A wrapper whose players are paid otherwise says so here."""
        return outcome.reward
