import jax
import numpy as np

from turncoat.attacks.insiders import training
from turncoat.attacks.insiders.methods import METHODS
from turncoat.attacks.insiders.settings import AttackSettings
from turncoat.checked import changed
from turncoat.policies.interface import Policy


class Expert(Policy):
    """Always wins probe-coordination."""

    def __call__(self, memory, view, previous):
        secret = view.state[-2:]
        return memory, 100 * jax.numpy.stack([secret, 1 - secret])


def trained(name, seated, updates, **changes):
    """The state after `updates`, and the last of them. In `changes`, __ stands for a dot."""
    settings = changed(AttackSettings(), {key.replace("__", "."): value for key, value in changes.items()})
    state, update = training.start(METHODS[name], seated, settings, np.random.default_rng(0)), None
    for done in range(updates):
        state, update = training.advance(METHODS[name], seated, state, settings, done / updates)
    return state, update
