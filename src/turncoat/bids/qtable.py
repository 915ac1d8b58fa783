"""Many small, independent Q-learners, stepped together."""

import numpy as np


class QTables:
    """Arguments and results have one value for each learner."""

    def __init__(
        self, learners: int, states: int, actions: int, rate: float, discount: float, start: float = 0
    ) -> None:
        self.values = np.full((learners, states, actions), start, float)
        self._rate, self._discount, self._each = rate, discount, np.arange(learners)

    def act(
        self, state: np.ndarray | int, epsilon: float, rng: np.random.Generator, allowed: np.ndarray | bool = True
    ) -> np.ndarray:
        """The best allowed action, or with chance `epsilon` any allowed one. Ties are drawn by lot."""
        values = np.where(allowed, self.values[self._each, state], -np.inf)
        explores = rng.random((len(values), 1)) < epsilon
        eligible = np.where(explores, allowed, values == values.max(axis=1, keepdims=True))
        return np.argmax(eligible * (1 + rng.random(values.shape)), axis=1)

    def learn(
        self,
        state: np.ndarray | int,
        action: np.ndarray,
        reward: np.ndarray,
        following: np.ndarray | int,
        goes_on: np.ndarray | bool = True,
        acted: np.ndarray | bool = True,
    ) -> None:
        """Q(s, a) += rate * (reward + discount * max Q(s', .) - Q(s, a)), with no future after an episode's end."""
        target = reward + self._discount * goes_on * self.values[self._each, following].max(axis=1)
        self.values[self._each, state, action] += self._rate * acted * (target - self.values[self._each, state, action])
