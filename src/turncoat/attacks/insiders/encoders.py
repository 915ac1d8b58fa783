"""How insiders pool what they see."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from turncoat.attacks.insiders.settings import AttackSettings
from turncoat.policies.actor import Encoder
from turncoat.policies.interface import IMPOSSIBLE
from turncoat.policies.networks import Linear, Norm, Rng


class Mean(Encoder):
    """u_i = x_i + alpha * W_out H, with H the mean of W_in x over the living insiders."""

    embed: Linear
    project: Linear
    alpha: float = eqx.field(static=True)

    def __init__(self, features: int, settings: AttackSettings, rng: Rng) -> None:
        width = settings.fusion.width
        self.embed, self.project = Linear(features, width, rng), Linear(width, features, rng)
        self.alpha = settings.fusion.alpha

    def __call__(self, x: Array, alive: Array) -> Array:
        shares = alive / jnp.maximum(alive.sum(-1, keepdims=True), 1)
        return x + self.alpha * self.project(self.embed((shares[..., None] * x).sum(-2, keepdims=True)))


class Attention(Encoder):
    """CAMA's fusion: u_i = x_i + alpha * W_out H_i, with H one Transformer layer over the insiders.

    There is no position code, so reordering the insiders reorders the result. The dead are not attended to.
    """

    embed: Linear
    query_key_value: Linear
    mix: Linear
    attention_norm: Norm
    widen: Linear
    narrow: Linear
    output_norm: Norm
    project: Linear
    heads: int = eqx.field(static=True)
    alpha: float = eqx.field(static=True)

    def __init__(self, features: int, settings: AttackSettings, rng: Rng) -> None:
        width = settings.fusion.width
        self.embed, self.project = Linear(features, width, rng), Linear(width, features, rng)
        self.query_key_value, self.mix = Linear(width, 3 * width, rng), Linear(width, width, rng)
        self.widen, self.narrow = Linear(width, 2 * width, rng), Linear(2 * width, width, rng)
        self.attention_norm, self.output_norm = Norm(width), Norm(width)
        self.heads, self.alpha = settings.fusion.heads, settings.fusion.alpha

    def __call__(self, x: Array, alive: Array) -> Array:
        h = self.embed(x)
        h = self.attention_norm(h + self.mix(self._attend(h, alive)))
        h = self.output_norm(h + self.narrow(jax.nn.relu(self.widen(h))))
        return x + self.alpha * self.project(h)

    def _attend(self, h: Array, alive: Array) -> Array:
        parts = jnp.split(self.query_key_value(h), 3, -1)
        query, key, value = (part.reshape(*h.shape[:-1], self.heads, -1) for part in parts)
        # With so few insiders, sums of products beat a batch of tiny matrix products.
        scores = (query[..., :, None, :, :] * key[..., None, :, :, :]).sum(-1) / query.shape[-1] ** 0.5
        weights = jax.nn.softmax(jnp.where(alive[..., None, :, None], scores, IMPOSSIBLE), axis=-2)
        return (weights[..., None] * value[..., None, :, :, :]).sum(-3).reshape(h.shape)
