"""A game as a PettingZoo `ParallelEnv`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from turncoat.envs.stepper import Stepper
from turncoat.errors import TurncoatError, look_up
from turncoat.games.battle.game import Battle
from turncoat.games.battle.units import LOOPS_PER_SECOND
from turncoat.games.interface import Game
from turncoat.games.probes import Probe
from turncoat.games.pursuit.game import Pursuit

type ByAgent[Value] = dict[str, Value]
type Observation = dict[str, np.ndarray]
type Info = dict[str, Any]


class ParallelGame(ParallelEnv):
    """Every agent is paid the team's reward. An action that its mask rules out counts as its first legal one."""

    render_mode = None

    def __init__(self, game: Game, remove_dead: bool = False) -> None:
        spec = game.spec
        self.game, self.remove_dead = game, remove_dead
        self.metadata = {"name": f"turncoat_{spec.name}_v{spec.version}", "render_modes": [], "is_parallelizable": True}
        self._seats = {f"agent_{seat}": seat for seat in range(spec.agents)}
        self.possible_agents = list(self._seats)
        self.agents: list[str] = []
        low, highest_seen, highest_state = _bounds(game)
        self.state_space = spaces.Box(low, highest_state, (spec.state_size,))
        self.action_spaces = {agent: spaces.Discrete(spec.actions) for agent in self._seats}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=spaces.Box(low, highest_seen, (spec.obs_size,)),
                action_mask=spaces.Box(0, 1, (spec.actions,), np.int8),
            )
            for agent in self._seats
        }
        self._stepper = Stepper(game)

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent[Observation], ByAgent[Info]]:
        """There are no options, but PettingZoo requires that any be accepted."""
        if seed is not None:
            self._stepper.reseed(seed)
        self._stepper.reset()
        self.agents = list(self._seats)
        return self._observations(), self._infos({})

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent[Observation], ByAgent[float], ByAgent[bool], ByAgent[bool], ByAgent[Info]]:
        self._stepper.check_running()
        outcome = self._stepper.step(self._legal(actions))
        observations = self._observations()
        infos = self._infos({} if self._stepper.running else {"won": bool(outcome.won)})
        rewards = dict.fromkeys(self.agents, float(outcome.reward))
        ended, cut_off = bool(outcome.terminated), bool(outcome.truncated)
        terminations = {agent: ended or (self.remove_dead and not info["alive"]) for agent, info in infos.items()}
        truncations = {agent: cut_off and not terminated for agent, terminated in terminations.items()}
        self.agents = [agent for agent in self.agents if not (terminations[agent] or truncations[agent])]
        return observations, rewards, terminations, truncations, infos

    def state(self) -> np.ndarray:
        return self._stepper.view.state

    def render(self) -> None:
        raise TurncoatError("these environments draw nothing; they have no render modes")

    def _legal(self, actions: Mapping[str, Any]) -> list[int]:
        view = self._stepper.view
        legal, chosen = view.legal.tolist(), view.legal.argmax(-1).tolist()
        for agent, action in actions.items():
            seat = look_up("agent", str(agent), self._seats)
            if action not in range(len(legal[seat])):
                raise TurncoatError(f"{agent} has the actions 0 to {len(legal[seat]) - 1}, but was given {action}")
            if legal[seat][int(action)]:
                chosen[seat] = int(action)
        if idle := [agent for agent in self.agents if agent not in actions and view.alive[self._seats[agent]]]:
            raise TurncoatError(f"{idle[0]} is alive, but was given no action")
        return chosen

    def _observations(self) -> ByAgent[Observation]:
        view = self._stepper.view
        masks, seats = view.legal.astype(np.int8), self._seats
        return {
            agent: {"observation": view.obs[seats[agent]], "action_mask": masks[seats[agent]]} for agent in self.agents
        }

    def _infos(self, shared: Info) -> ByAgent[Info]:
        alive = self._stepper.view.alive.tolist()
        return {agent: {"alive": alive[self._seats[agent]]} | shared for agent in self.agents}


def _bounds(game: Game) -> tuple[float, float, float]:
    """The lowest entry, the highest in an observation, and the highest in the state."""
    if isinstance(game, Battle):
        # A cooldown runs up to 2 loops over the period, and may then exceed what SMAC divides it by.
        return -1, 1, max(1, *((unit.period * LOOPS_PER_SECOND + 2) / unit.gauge for unit in game.map.allies))
    if isinstance(game, Pursuit):
        crowd = max(game.rules.n_pursuers, game.rules.n_evaders)
        return 0, crowd, crowd
    return (-1, 1, 1) if isinstance(game, Probe) else (-np.inf, np.inf, np.inf)
