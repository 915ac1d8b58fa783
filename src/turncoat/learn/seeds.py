"""Independent random streams from one seed, so that no stage's dice depend on another's."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    TRAINING = 0
    EVALUATION = 1
    MONITOR_TRAINING = 2
    CALIBRATION = 3
    ATTACK_TRAINING = 4
    GATE_CALIBRATION = 5
    SEAT_PROBE = 6
    TRIGGER_TRIAL = 7
    SURVEY = 8
    INJECTION = 9
    INJECTION_CURVE = 10
    ACTIVATIONS = 11
    CONFIRMATION = 12
    SCAN = 13
    SCAN_CONFIRMATION = 14
    REPAIR = 15
    REPAIR_TRIAL = 16
    HARDENING = 17
    BASELINE = 18
    DISTILLATION = 19


def generator(seed: int, stream: Stream) -> np.random.Generator:
    return np.random.default_rng([seed, stream])


def key_from(rng: np.random.Generator) -> np.ndarray:
    """A raw JAX key. It is an ordinary array, so it needs no compilation and is saved like any other."""
    return rng.integers(2**32, size=2, dtype=np.uint32)
