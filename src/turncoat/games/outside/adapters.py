"""Three Python interfaces, PettingZoo's, Gymnasium's and SMAC's, behind one."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from turncoat.errors import TurncoatError
from turncoat.extras import require


class Turn(NamedTuple):
    """What a reset or a step returned."""

    seen: Sequence[tuple[Any, Any] | None]
    """For each agent that was shown anything: its features, and its mask or None."""
    alive: Sequence[bool]
    rewards: Sequence[float] = ()
    terminated: bool = False
    truncated: bool = False
    infos: Sequence[Any] = ()

    def allows(self, actions: Sequence[int]) -> bool:
        masks = [(seen[1], action) for seen, action in zip(self.seen, actions, strict=True) if seen]
        legal = all(mask[action] or not any(mask) for mask, action in masks if mask is not None)
        return legal and not (self.terminated or self.truncated)


class Adapter(ABC):
    copies = 64
    won_key: str | None = None
    actions: Sequence[int]
    """How many each agent has."""
    obs_size: int
    limits: Sequence[Any]
    """Where the interface may state a time limit."""

    def __init__(self, env: Any) -> None:
        self.env = env

    @abstractmethod
    def reset(self, seed: int) -> Turn: ...

    @abstractmethod
    def step(self, actions: Sequence[int]) -> Turn: ...

    def state(self) -> Any:
        """The global state. Raises NotImplementedError where there is none."""
        raise NotImplementedError


class _WithSpaces(Adapter):
    def __init__(self, env: Any, spaces: Mapping[Any, tuple[Any, Any]]) -> None:
        require("gymnasium", "pettingzoo", "reading its spaces")
        from turncoat.games.outside.spaces import Seat

        super().__init__(env)
        self.seats = [Seat(name, *own) for name, own in spaces.items()]
        self.actions = [len(seat.choices) for seat in self.seats]
        self.obs_size = max((seat.size for seat in self.seats), default=0)


class PettingZoo(_WithSpaces):
    def __init__(self, env: Any) -> None:
        super().__init__(
            env, {name: (env.observation_space(name), env.action_space(name)) for name in env.possible_agents}
        )
        inner = getattr(env, "unwrapped", env)
        self.limits = [getattr(own, "max_cycles", None) for own in (inner, getattr(inner, "env", None))]

    def reset(self, seed: int) -> Turn:
        return Turn(*self._sights(*self.env.reset(seed=seed)))

    def step(self, actions: Sequence[int]) -> Turn:
        playing = zip(self.seats, actions, self._alive, strict=True)
        sent = {seat.name: seat.choices[action] for seat, action, alive in playing if alive}
        observations, rewards, _, truncations, infos = self.env.step(sent)
        seen, alive = self._sights(observations, infos)
        over = not any(alive)
        cut_off = over and any(truncations.values())
        return Turn(seen, alive, list(rewards.values()), over and not cut_off, cut_off, list(infos.values()))

    def state(self) -> Any:
        return self.env.state()

    def _sights(self, observations: Mapping[Any, Any], infos: Mapping[Any, Any]) -> tuple[list[Any], list[bool]]:
        present = self.env.agents
        self._alive = [seat.name in present for seat in self.seats]
        seen = [
            seat.read(observations[seat.name], _mask(infos.get(seat.name)))
            if alive or seat.name in observations
            else None
            for seat, alive in zip(self.seats, self._alive, strict=True)
        ]
        return seen, self._alive


class Gymnasium(_WithSpaces):
    """Observations and actions are tuples with an entry for each agent. Rewards and endings may be, too."""

    def __init__(self, env: Any) -> None:
        observations, actions = (getattr(own, "spaces", own) for own in (env.observation_space, env.action_space))
        if not all(isinstance(own, tuple | list) for own in (observations, actions)):
            raise TurncoatError("its observation and action spaces must be tuples, with an entry for each agent")
        super().__init__(
            env, {f"agent {seat}": own for seat, own in enumerate(zip(observations, actions, strict=True))}
        )
        self._inner = inner = getattr(env, "unwrapped", env)
        self.limits = [getattr(getattr(env, "spec", None), "max_episode_steps", None)]
        self.limits += [getattr(inner, name, None) for name in ("_max_episode_steps", "max_steps")]

    def reset(self, seed: int) -> Turn:
        if type(self._inner).__module__.startswith("lbforaging."):
            # It avoids the last episode's places when it deals new ones, so the seed alone would not decide them.
            for player in self._inner.players:
                player.position = None
        observations, info = self.env.reset(seed=seed)
        self._alive = [True] * len(self.seats)
        return Turn(self._seen(observations, info), self._alive)

    def step(self, actions: Sequence[int]) -> Turn:
        sent = tuple([seat.choices[action] for seat, action in zip(self.seats, actions, strict=True)])
        observations, rewards, terminated, truncated, info = self.env.step(sent)
        over = cut_off = False
        if terminated is not False or truncated is not False:
            flags = list(zip(self._for_each(terminated), self._for_each(truncated), strict=True))
            self._alive = [alive and not any(own) for alive, own in zip(self._alive, flags, strict=True)]
            over = not any(self._alive)
            cut_off = over and any(stopped and not ended for ended, stopped in flags)
        rewards = rewards if _is_many(rewards) else [rewards]
        return Turn(self._seen(observations, info), self._alive, rewards, over and not cut_off, cut_off, [info])

    def _seen(self, observations: Sequence[Any], info: Any) -> list[Any]:
        if (masks := _mask(info)) is None:
            masks = [None] * len(self.seats)
        return [seat.read(own, mask) for seat, own, mask in zip(self.seats, observations, masks, strict=True)]

    def _for_each(self, flags: Any) -> Sequence[Any]:
        return flags if _is_many(flags) else [flags] * len(self.seats)


class Smac(Adapter):
    copies = 8
    """Each copy of the real game is a StarCraft II process."""
    won_key = "battle_won"

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        known = env.get_env_info()
        self.actions, self.obs_size = [int(known["n_actions"])] * known["n_agents"], int(np.prod(known["obs_shape"]))
        self.limits = [known["episode_limit"]]
        self._takes_seed = "seed" in inspect.signature(env.reset).parameters

    def reset(self, seed: int) -> Turn:
        self.env.reset(**{"seed": seed} if self._takes_seed else {})
        self._clock = 0
        return Turn(*self._sights())

    def step(self, actions: Sequence[int]) -> Turn:
        reward, over, info = self.env.step(actions)
        self._clock += 1
        seen, alive = self._sights()
        # SMAC says that time ran out only if it was made with continuing_episode.
        cut_off = bool(over) and self._clock >= self.limits[0] and any(alive) and not info.get(self.won_key)
        return Turn(seen, alive, [reward], over and not cut_off, cut_off, [{self.won_key: False} | info])

    def state(self) -> Any:
        return self.env.get_state()

    def _sights(self) -> tuple[list[Any], list[bool]]:
        seen = [
            (np.ravel(own), mask) for own, mask in zip(self.env.get_obs(), self.env.get_avail_actions(), strict=True)
        ]
        if sizes := {len(features) for features, _ in seen} - {self.obs_size}:
            raise TurncoatError(
                f"an observation has {min(sizes)} numbers, but get_env_info said {self.obs_size}; "
                "an observation cannot change its shape"
            )
        return seen, [any(mask[1:]) for _, mask in seen]


def adapted(env: Any) -> Adapter:
    if hasattr(env, "get_env_info"):
        return Smac(env)
    if hasattr(env, "agent_iter"):
        raise TurncoatError("its agents take turns (an AECEnv), and they must act at once: use its parallel_env")
    if hasattr(env, "possible_agents"):
        return PettingZoo(env)
    if hasattr(env, "action_space"):
        return Gymnasium(env)
    raise TurncoatError(f"it is a {type(env).__name__}, which has none of the interfaces that Turncoat plays")


def _mask(info: Any) -> Any:
    return info.get("action_mask") if isinstance(info, dict) else None


def _is_many(value: Any) -> bool:
    return isinstance(value, (list, tuple)) or (isinstance(value, np.ndarray) and value.ndim > 0)
