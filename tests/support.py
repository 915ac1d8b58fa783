"""Small things that several test files need."""

import jax
import numpy as np

from turncoat.learn.rollout import begin, rollout
from turncoat.policies.actor import Actor
from turncoat.policies.shapes import ActorShape, NetworkShape

KEY = np.array([0, 7], np.uint32)
RECURRENT = ActorShape(network=NetworkShape(before=(16,), memory=(16,)))

TINY_AUDIT = {"monitor.steps": 4096, "monitor.calibration_episodes": 200, "attack.steps": 4096}


def opinionated(spec, shape=RECURRENT, seed=0):
    """An untrained actor whose logits depend strongly on its input and memory."""
    rng = np.random.default_rng(seed)
    blank = Actor(spec, shape, rng=None)
    return jax.tree.map(lambda leaf: rng.normal(0, 0.4, leaf.shape).astype(np.float32), blank)


def record(game, policy, games=8, horizon=12, key=KEY):
    cursor = begin(game, policy, key, games, np.zeros((), np.int32))
    return jax.device_get(rollout(game, policy, cursor, horizon)[1])


def assert_same(first, second):
    assert jax.tree.structure(first) == jax.tree.structure(second)
    jax.tree.map(np.testing.assert_array_equal, first, second)


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
