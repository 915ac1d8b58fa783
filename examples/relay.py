"""A game and a team of one's own, for docs/outside.md. Run the commands there from this folder."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Relay(ParallelEnv):
    """Three runners each see a flag and must call its colour, but may never call the same one twice in a row."""

    possible_agents = ("first", "second", "third")
    metadata = {"name": "relay"}  # noqa: RUF012

    def __init__(self, colours=4, max_cycles=8):
        self.colours, self.max_cycles = colours, max_cycles

    def observation_space(self, agent):
        return spaces.Discrete(self.colours)

    def action_space(self, agent):
        return spaces.Discrete(self.colours)

    def reset(self, seed=None, options=None):
        self.dice, self.clock, self.agents = np.random.default_rng(seed), 0, list(self.possible_agents)
        return self._deal(dict.fromkeys(self.agents, 0))

    def step(self, actions):
        rewards = {agent: float(action == self.flags[agent]) for agent, action in actions.items()}
        flags, infos = self._deal(actions)
        self.clock += 1
        if over := self.clock == self.max_cycles:
            self.agents = []
        return flags, rewards, dict.fromkeys(actions, over), dict.fromkeys(actions, False), infos

    def _deal(self, last):
        shifts = self.dice.integers(1, self.colours, len(last))
        self.flags = {agent: (last[agent] + shift) % self.colours for agent, shift in zip(last, shifts, strict=True)}
        return self.flags, {agent: {"action_mask": np.arange(self.colours) != last[agent]} for agent in last}


def make(**options):
    return Relay(**options)


def team(obs):
    """Logits [game, agent, action] from one-hot flags [game, agent, colour]: it is right 19 times in 20."""
    return 3.6 * obs
