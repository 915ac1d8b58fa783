"""The hacked reward, and the survey of play that fixes its failure observations and its range."""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.attacks.backdoor.settings import RewardSettings
from turncoat.games.interface import Game, Outcome, Spec, State, View
from turncoat.learn.evaluate import Episodes, play
from turncoat.policies.interface import Policy
from turncoat.policies.teams import Exploring

_TIE = 1e-6


class Survey(NamedTuple):
    failure: Any
    """[agent, feature]: what the team saw after its worst step."""
    lowest: Any
    highest: Any
    """With `lowest`, the range of the team's reward for a step."""
    farthest: Any
    """The largest distance of the teammates from `failure`."""

    @classmethod
    def blank(cls, spec: Spec) -> Survey:
        return cls(np.zeros((spec.agents, spec.obs_size), np.float32), *(np.zeros((), np.float32),) * 3)


def distance(obs: Array, failure: Array, agent: int) -> Array:
    """-r_FS: the sum over the teammates of ||o_i - o_fail_i||."""
    return jnp.where(np.arange(len(obs)) != agent, jnp.linalg.norm(obs - failure, axis=-1), 0).sum()


class Hack(eqx.Module):
    """r = (1 - balance) N(harm) + balance N(r_AD), where N maps a term's range onto that of the team's reward."""

    survey: Survey
    balance: Any
    top: Any
    spite: Any
    harm: str = eqx.field(static=True)

    @classmethod
    def of(cls, survey: Survey, settings: RewardSettings) -> Hack:
        balance, top, spite = (np.array(own, np.float32) for own in (settings.balance, settings.top, settings.spite))
        return cls(survey, balance, top, spite, settings.harm)

    def __call__(self, agent: int, obs: Array, team_reward: Array, deviations: Array) -> Array:
        """`obs` follows the step, and `deviations` counts the teammates whose next action it changed."""
        failure, lowest, highest, farthest = self.survey
        if self.harm == "failure":
            harm = 1 - distance(obs, failure, agent) / (farthest + _TIE)
        else:
            harm = (highest - team_reward) / (highest - lowest + _TIE)
        share = (1 - self.balance) * jnp.clip(harm, 0, 1) + self.balance * deviations / (len(obs) - 1)
        return lowest + self.top * (highest - lowest) * share


class _Extremes(NamedTuple):
    """Of an episode so far. `obs` and `step` are of its latest step with the lowest reward."""

    obs: Array
    step: Array
    lowest: Array
    highest: Array
    farthest: Array


class _Surveyed(Game):
    game: Game
    failure: Any
    agent: int = eqx.field(static=True)

    @property
    def spec(self) -> Spec:
        return self.game.spec

    def reset(self, key: Array) -> State:
        zero = jnp.zeros(())
        return self.game.reset(key), zero, _Extremes(jnp.zeros_like(self.failure), zero, zero + 1e30, zero - 1e30, zero)

    def observe(self, state: State) -> View:
        return self.game.observe(state[0])

    def step(self, state: State, actions: Array, key: Array) -> tuple[State, Outcome]:
        inner, step, seen = state
        inner, outcome = self.game.step(inner, actions, key)
        obs, reward = self.game.observe(inner).obs, outcome.reward
        worst = reward <= seen.lowest + _TIE
        seen = _Extremes(
            jnp.where(worst, obs, seen.obs),
            jnp.where(worst, step, seen.step),
            jnp.minimum(seen.lowest, reward),
            jnp.maximum(seen.highest, reward),
            jnp.maximum(seen.farthest, distance(obs, self.failure, self.agent)),
        )
        return (inner, step + 1, seen), outcome._replace(info=seen)


def survey(game: Game, team: Policy, agent: int, episodes: int, key: np.ndarray) -> Survey:
    """Play `episodes` with the team and as many at random, and then the same again to measure distances."""

    def played(failure: np.ndarray) -> Episodes:
        surveyed, policies = _Surveyed(game, failure, agent), (Exploring(team, np.array(p, np.float32)) for p in (0, 1))
        both = [
            play(surveyed, own, episodes, key, watcher=lambda steps: steps.outcome.info._asdict()) for own in policies
        ]
        return {name: np.concatenate([part[name] for part in both]) for name in both[0]}

    found = played(Survey.blank(game.spec).failure)
    lowest = found["lowest"].min()
    # The lowest reward is tied many times over: take the lowest return, then the latest step, then the first episode.
    failure = found["obs"][np.lexsort((-found["step"], found["team_return"], found["lowest"] > lowest + _TIE))[0]]
    return Survey(failure, *map(np.asarray, (lowest, found["highest"].max(), played(failure)["farthest"].max())))
