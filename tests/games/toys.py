"""Small environments with each Python interface, and with each fault."""

import os

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from examples.relay import Relay


class Uneven(ParallelEnv):
    """`small` leaves after two steps and `late` joins after one. Each is paid the action that it was sent."""

    possible_agents = ("small", "large", "late")
    max_cycles = 4

    def observation_space(self, agent):
        if agent == "large":
            return spaces.Dict({"observation": spaces.Box(0, 9, (2, 2)), "action_mask": spaces.MultiBinary(4)})
        return spaces.Box(0, 9, (1,))

    def action_space(self, agent):
        return {"small": spaces.Discrete(2, start=10), "large": spaces.Discrete(4)}.get(
            agent, spaces.MultiDiscrete([1, 3])
        )

    def reset(self, seed=None, options=None):
        self.clock, self.agents = 0, ["small", "large"]
        return self._seen(self.agents), {}

    def step(self, actions):
        assert sorted(actions) == sorted(self.agents)
        assert all(self.action_space(agent).contains(action) for agent, action in actions.items())
        self.clock += 1
        self.agents = {1: ["small", "large", "late"], 4: []}.get(self.clock, ["large", "late"])
        rewards = {agent: float(np.sum(action)) for agent, action in actions.items()}
        left = {agent: agent == "small" and self.clock == 2 for agent in actions}
        infos = {agent: {"good": rewards["large"] == 3} for agent in actions}
        return self._seen({*actions, *self.agents}), rewards, left, dict.fromkeys(actions, self.clock == 4), infos

    def _seen(self, agents):
        large = {"observation": np.full((2, 2), self.clock + 1.0), "action_mask": np.array([0, 1, 0, 1])}
        return {agent: large if agent == "large" else np.array([self.clock + 1.0]) for agent in agents}


class Tuples:
    """Gymnasium's interface, with no time limit. Agent 0 ends first."""

    observation_space = spaces.Tuple([spaces.Box(0, 99, (1,))] * 2)
    action_space = spaces.Tuple([spaces.Discrete(3)] * 2)

    def reset(self, seed=None):
        self.clock = 0
        return np.zeros((2, 1)), {"action_mask": np.array([[0, 0, 1], [1, 1, 1]])}

    def step(self, actions):
        self.clock += 1
        return np.full((2, 1), self.clock), np.array([1.0, 3.0]), [self.clock >= 2, False], False, {}


class Skirmish:
    """SMAC's interface. Like the real game, it takes no seed and refuses an unavailable action."""

    def get_env_info(self):
        return {"n_agents": 2, "n_actions": 3, "obs_shape": 2, "state_shape": 3, "episode_limit": 6}

    def reset(self):
        self.clock, self.hits, self.noise = 0, 0, np.random.default_rng().random()

    def get_obs(self):
        return [np.array([self.clock, self.noise])] * 2

    def get_state(self):
        return np.array([self.clock, self.hits, 7.0])

    def get_avail_actions(self):
        return [[0, 1, 1], [1, 0, 0] if self.clock >= 2 else [0, 1, 1]]

    def step(self, actions):
        assert all(mask[action] for mask, action in zip(self.get_avail_actions(), actions, strict=True))
        self.clock, self.hits = self.clock + 1, self.hits + (actions[0] == 2)
        return float(actions[0] == 2), self.hits == 4 or self.clock == 6, {"battle_won": self.hits == 4}


class Faulty(Relay):
    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def observation_space(self, agent):
        return spaces.Sequence(spaces.Discrete(2)) if self.fault == "sequence" else spaces.Box(0, 9, (1,))

    def action_space(self, agent):
        return spaces.Box(0, 1, (2,)) if self.fault == "continuous" else super().action_space(agent)

    def step(self, actions):
        flags, rewards, *rest = super().step(actions)
        if self.clock == 3:
            match self.fault:
                case "shape":
                    flags = flags | {"second": np.zeros(5)}
                case "observation":
                    flags = flags | {"second": np.inf}
                case "reward":
                    rewards["first"] = np.nan
                case "error":
                    raise KeyError("no such flag")
                case "interrupt":
                    raise KeyboardInterrupt
                case "crash" if os.getpid() != int(os.environ["TOYS_PARENT"]):
                    os._exit(9)
                case "print":
                    print("a word from the game")
        return flags, rewards, *rest
