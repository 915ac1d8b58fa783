"""A cheap test of which member matters most: one seat at a time follows each script."""

from collections.abc import Callable
from itertools import product
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.attacks.insiders.methods import METHODS, SCRIPTS, suits
from turncoat.attacks.insiders.scripts import Habit
from turncoat.attacks.insiders.seating import Insiders
from turncoat.games.interface import Game, View
from turncoat.learn.evaluate import Episodes, play
from turncoat.policies.interface import Memory, Policy


class OneRogue(Policy):
    """The team, but for one seat. That is an array, so every seat and script shares one compiled rollout."""

    team: Policy
    habit: Habit
    seat: Any

    def start(self) -> Memory:
        return self.team.start()

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        memory, logits = self.team(memory, view, previous)
        return memory, jnp.where(np.arange(len(logits))[:, None] == self.seat, self.habit.logits, logits)


def probe(game: Game, team: Policy, episodes: int, key: np.ndarray, on_progress: Callable[[int], None]) -> Episodes:
    """The same `episodes` for each seat and script, with the columns `seat` and `script`. Progress counts seats."""
    parts = []
    for seat, name in product(range(game.spec.agents), SCRIPTS):
        if (script := METHODS[name].script) and suits(name, game.spec.name):
            on_progress(seat)
            rogue = OneRogue(team, script(Insiders(game, team, (seat,))), np.int32(seat))
            labels = {"seat": np.full(episodes, seat), "script": np.full(episodes, name)}
            parts.append(labels | play(game, rogue, episodes, key))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
