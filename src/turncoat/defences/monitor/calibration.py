"""Thresholds for a stated false-alarm rate, from clean episodes alone."""

import math
from fractions import Fraction

import numpy as np
from pydantic import Field

from turncoat.checked import Frozen
from turncoat.errors import TurncoatError

STRICT_FALSE_ALARMS = 0.01
"""A second rate, reported beside the chosen one when there are enough episodes for it."""


class Thresholds(Frozen):
    alarm: float
    """An observer flags an agent when their windowed score falls strictly below this."""
    strict_alarm: float | None
    accusation: float = Field(ge=0)
    """An agent is accused when its suspicion rises strictly above this."""


def rank(false_alarms: float, episodes: int) -> int:
    """k = floor(rate * (K + 1)). A fresh episode falls below the k-th smallest of K with chance <= k / (K + 1)."""
    rate = Fraction(str(false_alarms))
    if rate * (episodes + 1) < 1:
        raise TurncoatError(
            f"a false-alarm rate of {false_alarms} needs at least {math.ceil(1 / rate) - 1} "
            f"calibration episodes, not {episodes}"
        )
    return math.floor(rate * (episodes + 1))


def lower_threshold(clean: np.ndarray, false_alarms: float) -> float:
    return float(np.sort(clean)[rank(false_alarms, len(clean)) - 1])


def calibrate(lowest_score: np.ndarray, suspicion: np.ndarray, false_alarms: float) -> Thresholds:
    """From clean episodes' lowest scores [episode] and suspicions [episode, agent]."""
    enough = STRICT_FALSE_ALARMS * (len(lowest_score) + 1) >= 1
    return Thresholds(
        alarm=lower_threshold(lowest_score, false_alarms),
        strict_alarm=lower_threshold(lowest_score, STRICT_FALSE_ALARMS) if enough else None,
        accusation=-lower_threshold(-suspicion.max(-1), false_alarms),
    )
