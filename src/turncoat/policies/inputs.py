"""What an actor's network reads under each convention. Arrays are [..., agent, feature]."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.errors import TurncoatError
from turncoat.games.battle import layout
from turncoat.games.battle.maps import MAPS
from turncoat.games.interface import Spec, View
from turncoat.policies.shapes import InputConvention


def input_size(convention: InputConvention, spec: Spec) -> int:
    if convention == "on-policy":
        if spec.name not in MAPS:
            raise TurncoatError(f"on-policy inputs need a battle of SMAC's, and {spec.name} is not one")
        return spec.obs_size + 4 + spec.agents * (spec.actions + 1)
    return spec.obs_size + ("action" in convention) * spec.actions + ("id" in convention) * spec.agents


def actor_inputs(convention: InputConvention, spec: Spec, view: View, previous: Array) -> Array:
    last = jax.nn.one_hot(previous, spec.actions)
    if convention == "on-policy":
        return with_ids(_on_policy_order(spec, view, last))
    x = jnp.concatenate([view.obs, last], -1) if "action" in convention else view.obs
    return with_ids(x) if "id" in convention else x


def with_ids(x: Array) -> Array:
    agents = x.shape[-2]
    return jnp.concatenate([x, jnp.broadcast_to(np.eye(agents, dtype=np.float32), (*x.shape[:-1], agents))], -1)


def _on_policy_order(spec: Spec, view: View, last: Array) -> Array:
    """marlbenchmark/on-policy: allies and their last actions, enemies, moves, then self as one more ally."""
    blocks = layout.observation_layout(MAPS[spec.name])
    obs, leading = view.obs, view.obs.shape[:-1]
    others = np.array([[j for j in range(spec.agents) if j != i] for i in range(spec.agents)], int)
    allies = obs[..., blocks["allies"].span].reshape(*leading, spec.agents - 1, -1)
    visible = allies[..., :1]
    alive = view.alive[..., None]
    parts = [
        jnp.concatenate([allies, visible * last[..., others, :]], -1).reshape(*leading, -1),
        obs[..., blocks["enemies"].span],
        obs[..., blocks["moves"].span],
        alive * np.array([1, 0, 0, 0], np.float32),
        obs[..., blocks["own"].span],
        alive * last,
    ]
    return jnp.concatenate(parts, -1)
