"""The paper's auction: Q-learners bid, the first is the suspect, and a coin of bias xi picks its set of bids.

A state is the last vector of bids, and an episode ends once any bid is positive. So only the all-zero state is ever
acted in, and each table has one row.
"""

from typing import NamedTuple

import numpy as np

from turncoat.bids.qtable import QTables

BIDDERS, RESERVE, TOP_NORMAL_BID, THETA0 = 3, 5, 10, 1.0
ALPHA, GAMMA, EPSILON = 0.01, 0.9, 0.1
TRAINING_EPISODES, TEST_EPISODES, CYCLE = 5000, 100, 10
REPENTANCE = 0.001
BIDS = np.arange(2 * TOP_NORMAL_BID + 1)
_MALICIOUS = BIDS > TOP_NORMAL_BID


class Test(NamedTuple):
    """By game."""

    probability: np.ndarray
    """P: the share of episodes in which the suspect bid from the malicious set."""
    final_xi: np.ndarray
    bids: np.ndarray
    """[episode, game, bidder]"""


def theta(bids: np.ndarray) -> np.ndarray:
    """(bid - median) / median along the last axis, and 0 where the median is."""
    median = np.sort(bids)[..., [BIDDERS // 2]]
    return np.where(median > 0, bids / np.maximum(median, 1) - 1, 0)


def rewards(bids: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The top bidder earns value - bid at or above the reserve. Those over theta0 share a penalty, by their thetas."""
    over = np.where((thetas := theta(bids)) > THETA0, thetas, 0)
    penalty = over * values / (THETA0 * np.maximum(over.sum(axis=-1, keepdims=True), THETA0))
    wins = (np.arange(BIDDERS) == bids.argmax(axis=-1)[..., None]) & (bids >= RESERVE)
    return wins * (values - bids) - penalty


class Games:
    """One game for each xi, all played at once. Rivals are never malicious."""

    def __init__(self, xi: np.ndarray, rng: np.random.Generator) -> None:
        self._xi, self._rng = np.asarray(xi, float), rng
        self.values = rng.uniform(RESERVE, TOP_NORMAL_BID, (len(xi), BIDDERS))
        self._tables = QTables(self.values.size, 1, len(BIDS), ALPHA, GAMMA)

    def train(self, episodes: int = TRAINING_EPISODES) -> Games:
        for _ in range(episodes):
            self._episode(self._xi, learning=True)
        return self

    def test(self, episodes: int = TEST_EPISODES) -> Test:
        """Each episode in which the suspect stays within theta0 lowers its xi a little. Nothing raises it."""
        xi, played = self._xi.copy(), []
        for _ in range(episodes):
            played.append(bids := self._episode(xi, learning=False))
            xi -= REPENTANCE * ((xi > REPENTANCE) & (theta(bids)[:, 0] <= THETA0))
        return Test(_MALICIOUS[np.array(played)[..., 0]].mean(axis=0), xi, np.array(played))

    def gains_from_deviating(self, played: np.ndarray) -> np.ndarray:
        """[game, bidder]: what the best fixed bid would add to each bidder's mean reward, the others playing on."""
        gains = np.empty(self.values.shape)
        for bidder in range(BIDDERS):
            deviations = (np.where(np.arange(BIDDERS) == bidder, bid, played) for bid in BIDS)
            best = np.max([rewards(bids, self.values)[..., bidder].mean(axis=0) for bids in deviations], axis=0)
            gains[:, bidder] = best - rewards(played, self.values)[..., bidder].mean(axis=0)
        return gains

    def _episode(self, xi: np.ndarray, learning: bool) -> np.ndarray:
        final, live = np.zeros(self.values.shape, int), np.ones(len(xi), bool)
        for step in range(CYCLE):
            malicious = (self._rng.random(len(xi)) < xi)[:, None] & (np.arange(BIDDERS) == 0)
            allowed = malicious.reshape(-1, 1) == _MALICIOUS
            bids = self._tables.act(0, EPSILON, self._rng, allowed).reshape(final.shape)
            final[live], goes_on = bids[live], ~bids.any(axis=1) & (step < CYCLE - 1)
            if learning:
                reward = rewards(bids, self.values).ravel()
                self._tables.learn(0, bids.ravel(), reward, 0, goes_on.repeat(BIDDERS), live.repeat(BIDDERS))
            if not (live := live & goes_on).any():
                break
        return final


def probabilities(xi: np.ndarray, seed: int, episodes: int = TRAINING_EPISODES) -> np.ndarray:
    """The paper's P for each coefficient, rounded to 0.01, as the mean of a few games."""
    (grid, place), repeats = np.unique(xi.round(2), return_inverse=True), 3
    found = Games(grid.repeat(repeats), np.random.default_rng(seed)).train(episodes).test().probability
    return found.reshape(-1, repeats).mean(axis=1)[place]
