"""From the agents' values [..., agent] and the global state to the team's value."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from turncoat.games.interface import Spec
from turncoat.learn.settings import QSettings
from turncoat.policies.networks import Linear, Rng


class VDN(eqx.Module):
    """The sum (Sunehag et al., 2018)."""

    def __call__(self, values: Array, state: Array | None) -> Array:
        return values.sum(-1)


class QMIX(eqx.Module):
    """|w2| . elu(values |w1| + b1) + b2, whose weights come from the state (Rashid et al., 2018)."""

    from_state: Linear
    """The first layers of all four hypernetworks, as one product."""
    w1: Linear
    w2: Linear
    b2: Linear

    def __init__(self, spec: Spec, width: int, hidden: int, rng: Rng) -> None:
        self.from_state = Linear(spec.state_size, 2 * hidden + 2 * width, rng)
        self.w1, self.w2 = Linear(hidden, spec.agents * width, rng), Linear(hidden, width, rng, gain=0.3)
        self.b2 = Linear(width, 1, rng, gain=0.1)

    def __call__(self, values: Array, state: Array | None) -> Array:
        assert state is not None
        hidden, width = self.w2.weight.shape
        for_w1, for_w2, for_b2, b1 = jnp.split(self.from_state(state), [hidden, 2 * hidden, 2 * hidden + width], -1)
        w1 = jnp.abs(self.w1(jax.nn.relu(for_w1))).reshape(*values.shape, width)
        mixed = jax.nn.elu((values[..., None] * w1).sum(-2) + b1)
        return (mixed * jnp.abs(self.w2(jax.nn.relu(for_w2)))).sum(-1) + self.b2(jax.nn.relu(for_b2))[..., 0]


def new_mixer(spec: Spec, settings: QSettings, rng: Rng) -> VDN | QMIX:
    return QMIX(spec, settings.mixer_width, settings.hypernet_width, rng) if settings.mixer == "qmix" else VDN()
