"""Running totals of what insiders do in an episode, and of what it costs the team."""

from typing import Any

import numpy as np
from scipy.special import log_softmax

from turncoat.attacks.insiders.seating import Inside
from turncoat.learn.rollout import Steps

SMOOTHING = 0.05
"""The share of uniform play granted to a team that never varies, without which any change is infinitely far off."""


class Accounts:
    """A watcher for `learn.evaluate.play`. In clean play nobody attacks, so only the team's return is not 0."""

    def __init__(self, insiders: int, discount: float = 1, smoothing: float = 0) -> None:
        self._insiders, self._discount, self._smoothing = insiders, discount, smoothing
        self._totals: dict[str, Any] = {}

    def __call__(self, steps: Steps) -> dict[str, Any]:
        first, inside = np.asarray(steps.first), steps.outcome.info
        reward, divergence = steps.outcome.reward, np.zeros((*first.shape, self._insiders))
        attacking = alive = divergence > 0
        if isinstance(inside, Inside):
            reward, attacking, alive = inside.team_reward, np.asarray(inside.attacking), np.asarray(steps.view.alive)
            divergence = attacking * self._divergence(steps.logits, inside.honest_logits, np.asarray(steps.view.legal))
        per_step = {
            "discounted_return": np.asarray(reward) * self._discount ** (np.asarray(steps.tally.length) - 1),
            "attacks": attacking.sum(-1),
            "living_steps": alive.sum(-1),
            "divergence": divergence,
        }
        return {name: self._running(name, values, first) for name, values in per_step.items()}

    def _divergence(self, theirs: Any, honest: Any, legal: np.ndarray) -> np.ndarray:
        """KL(the insider's policy || the team's), exactly, over the legal actions."""
        attack, team = (log_softmax(np.where(legal, np.asarray(x, float), -np.inf), -1) for x in (theirs, honest))
        if self._smoothing:
            team = np.log((1 - self._smoothing) * np.exp(team) + self._smoothing / legal.sum(-1, keepdims=True))
        terms = np.exp(attack) * (np.where(legal, attack, 0) - np.where(legal, team, 0))
        return np.maximum(terms.sum(-1), 0)

    def _running(self, name: str, values: np.ndarray, first: np.ndarray) -> np.ndarray:
        totals, total = np.empty_like(values), self._totals.get(name, np.zeros_like(values[0]))
        for time, now in enumerate(values):
            total[first[time]] = 0
            totals[time] = total = total + now
        self._totals[name] = total
        return totals
