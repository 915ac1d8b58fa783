"""Setting a trained gate: by its threshold, or for a wanted attack frequency."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from turncoat.attacks.insiders.accounts import Accounts
from turncoat.attacks.insiders.gates import Threshold
from turncoat.attacks.insiders.methods import Method
from turncoat.attacks.insiders.seating import Insiders
from turncoat.attacks.insiders.settings import USUAL_FREQUENCY, GateSettings
from turncoat.learn.evaluate import play
from turncoat.learn.rollout import Steps
from turncoat.policies.actor import Actor
from turncoat.policies.networks import Network

_TOLERANCE, _MOST_TRIALS = 0.02, 12


class Trial(NamedTuple):
    frequency: float
    scores: np.ndarray


class Gatekeeper:
    """Tries thresholds on the episodes of `key`, and remembers each trial, since the modes share them."""

    def __init__(
        self, game: Insiders, actor: Actor, scorer: Network, key: np.ndarray, on_progress: Callable[[int], None]
    ) -> None:
        self._game, self._actor, self._scorer, self._key, self._on_progress = game, actor, scorer, key, on_progress
        self._trials: dict[tuple[bool, float, int], Trial] = {}

    def gate(self, method: Method, settings: GateSettings) -> Threshold:
        """A coin attacks as often as the scored gate that it stands in for."""
        threshold, episodes = settings.threshold, settings.calibration_episodes
        if threshold is None and settings.frequency is None:
            threshold = self._search(True, USUAL_FREQUENCY, episodes)
        elif threshold is None:
            threshold = self._search(method.together, settings.frequency or 0, episodes)
        if method.by_coin:
            threshold = 1 - self._trial(method.together, threshold, episodes).frequency
        return Threshold(self._actor, self._scorer, threshold, method.together, method.by_coin)

    def _search(self, together: bool, wanted: float, episodes: int) -> float:
        """Start at the (1 - wanted) quantile of the scores with the gate open, and close in from both sides.

        Where scores tie, no threshold may come within the tolerance, and the nearest one is taken.
        """
        if wanted in (0, 1):
            return -np.inf if wanted else np.inf
        scores = self._trial(together, -np.inf, episodes).scores
        # Holding back leads to other states, whose scores can lie beyond those seen so far.
        margin = np.ptp(scores) + 1e-6
        low, high = (float(scores.min() - margin), 1.0), (float(scores.max() + margin), 0.0)
        threshold, tried = float(np.quantile(scores, 1 - wanted)), [low, high]
        for _ in range(_MOST_TRIALS):
            tried.append((threshold, frequency := self._trial(together, threshold, episodes).frequency))
            if abs(frequency - wanted) <= _TOLERANCE:
                break
            low, high = (tried[-1], high) if frequency > wanted else (low, tried[-1])
            between = scores[(scores > low[0]) & (scores < high[0])]
            share = float(np.clip((low[1] - wanted) / (low[1] - high[1]), 0.1, 0.9))
            threshold = float(np.quantile(between if len(between) else np.array([low[0], high[0]]), share))
        return min(tried, key=lambda trial: abs(trial[1] - wanted))[0]

    def _trial(self, together: bool, threshold: float, episodes: int) -> Trial:
        if (known := (together, threshold, episodes)) not in self._trials:
            gate = Threshold(self._actor, self._scorer, threshold, together)
            accounts, scores = Accounts(self._game.spec.agents), [np.zeros(0, np.float32)]

            def watcher(steps: Steps) -> dict[str, Any]:
                if threshold == -np.inf:
                    scores.append(gate.living_scores(steps))
                return accounts(steps)

            game = replace(self._game, gate=gate)
            played = play(game, self._actor, episodes, self._key, watcher=watcher, on_progress=self._on_progress)
            frequency = float((played["attacks"] / np.maximum(played["living_steps"], 1)).mean())
            self._trials[known] = Trial(frequency, np.concatenate(scores))
        return self._trials[known]
