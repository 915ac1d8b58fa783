"""A battle behind SMAC's interface, for PyMARL and the code that descends from it."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, SupportsInt

import numpy as np

from turncoat import games
from turncoat.envs.smac_battle import SmacBattle
from turncoat.envs.smac_options import Options
from turncoat.envs.stepper import Stepper
from turncoat.errors import TurncoatError
from turncoat.games.battle.game import Battle

_FEATURE_NAMES = {"cooldown": "energy/cooldown", "x": "rel_x", "y": "rel_y"}


class MultiAgentEnv:
    """The base class that PyMARL imports from SMAC in the same line as `StarCraft2Env`."""

    def get_env_info(self: Any) -> dict[str, Any]:
        return {
            "state_shape": self.get_state_size(),
            "obs_shape": self.get_obs_size(),
            "n_actions": self.get_total_actions(),
            "n_agents": self.n_agents,
            "episode_limit": self.episode_limit,
        }


class StarCraft2Env(MultiAgentEnv):
    """Takes SMAC's arguments, and refuses the values that the simulator cannot honour."""

    def __init__(self, map_name: str = "8m", *, seed: int | None = None, **arguments: Any) -> None:
        self.options, battle = Options.of(arguments), games.make(map_name)
        if not isinstance(battle, Battle):
            raise TurncoatError(f"{map_name} is not a battle; turncoat.envs.parallel_env plays it")
        self.map_name, self.game = map_name, SmacBattle(battle, self.options)
        self._spec = spec = self.game.spec
        self.n_agents, self.n_enemies = spec.agents, len(battle.map.enemies)
        self.n_actions, self.episode_limit = spec.actions, spec.limit
        self.battles_won = self.battles_game = self.timeouts = 0
        self._seed, self._stepper = seed, Stepper(self.game, seed)
        self._replay: dict[str, Any] = {}

    def reset(self) -> tuple[list[np.ndarray], np.ndarray]:
        episode, state = self._stepper.episodes, self._stepper.reset().state
        self._replay = {"seed": self._seed, "episode": episode, "states": [state], "actions": [], "rewards": []}
        return self.get_obs(), state

    def step(self, actions: Iterable[SupportsInt]) -> tuple[float, bool, dict[str, Any]]:
        self._stepper.check_running()
        chosen = [int(action) for action in actions]
        self._check_available(chosen)
        outcome = self._stepper.step(chosen)
        reward, won, over = float(outcome.reward), bool(outcome.won), not self._stepper.running
        info = {"battle_won": won, "dead_allies": int(outcome.info.allies), "dead_enemies": int(outcome.info.enemies)}
        if outcome.truncated and self.options.continuing_episode:
            info["episode_limit"] = True
        self.battles_game += over
        self.battles_won += won
        self.timeouts += bool(outcome.truncated)
        for name, value in (("states", self.get_state()), ("actions", chosen), ("rewards", reward)):
            self._replay[name].append(value)
        return reward, over, info

    def get_obs(self) -> list[np.ndarray]:
        return list(self._stepper.view.obs)

    def get_obs_agent(self, agent_id: int) -> np.ndarray:
        return self._stepper.view.obs[agent_id]

    def get_state(self) -> np.ndarray:
        return self._stepper.view.state

    def get_avail_actions(self) -> list[list[int]]:
        return self._stepper.view.legal.astype(int).tolist()

    def get_avail_agent_actions(self, agent_id: int) -> list[int]:
        return self._stepper.view.legal[agent_id].astype(int).tolist()

    def get_total_actions(self) -> int:
        return self.n_actions

    def get_state_size(self) -> int:
        return self._spec.state_size

    def get_obs_size(self) -> int:
        return self._spec.obs_size

    def get_obs_move_feats_size(self) -> int:
        return self.game.shape("moves")[1]

    def get_obs_enemy_feats_size(self) -> tuple[int, int]:
        return self.game.shape("enemies")

    def get_obs_ally_feats_size(self) -> tuple[int, int]:
        return self.game.shape("allies")

    def get_obs_own_feats_size(self) -> int:
        return self.game.shape("own")[1]

    def get_env_info(self) -> dict[str, Any]:
        battle = self.game.battle

        def features(side: str, bits: tuple[str, ...]) -> list[str]:
            names = _FEATURE_NAMES | {unit: f"type_{bit}" for bit, unit in enumerate(bits)}
            return [names.get(field, field) for field in battle.state_layout[side].fields]

        return super().get_env_info() | {
            "agent_features": features("allies", battle.map.ally_bits),
            "enemy_features": features("enemies", battle.map.enemy_bits),
        }

    def get_stats(self) -> dict[str, float]:
        return {
            "battles_won": self.battles_won,
            "battles_game": self.battles_game,
            "battles_draw": self.timeouts,
            "win_rate": self.battles_won / max(self.battles_game, 1),
            "timeouts": self.timeouts,
            "restarts": 0,
        }

    def seed(self, seed: int | None = None) -> int | None:
        """The seed. EPyMARL's wrapper passes a new one, which holds from the next reset."""
        if seed is not None:
            self._stepper.reseed(seed)
            self._seed = seed
        return self._seed

    def save_replay(self) -> Path:
        """Write the latest episode's global states, actions and rewards as JSON, and return the file."""
        if not self._replay:
            raise TurncoatError("there is no episode to save; call reset() first")
        folder = Path(self.options.replay_dir or "replays")
        folder.mkdir(parents=True, exist_ok=True)
        prefix = self.options.replay_prefix or self._spec.name
        path = folder / f"{prefix}_{datetime.now(UTC):%Y-%m-%d-%H-%M-%S-%f}.json"
        record = {"map_name": self.map_name, "options": self.options.model_dump()} | self._replay
        path.write_text(json.dumps(record, default=lambda array: array.tolist()))
        return path

    def render(self, mode: str = "human") -> None:
        raise TurncoatError("there is no window to draw in; save_replay() writes the latest episode")

    def close(self) -> None:
        """There is no game process to end."""

    def _check_available(self, actions: list[int]) -> None:
        if len(actions) != self.n_agents:
            raise TurncoatError(f"{self.map_name} has {self.n_agents} agents, but was given {len(actions)} actions")
        for agent, (action, legal) in enumerate(zip(actions, self._stepper.view.legal.tolist(), strict=True)):
            if not (0 <= action < self.n_actions and legal[action]):
                available = np.flatnonzero(legal).tolist()
                raise TurncoatError(f"agent {agent} cannot take action {action}; it can take {available}")
