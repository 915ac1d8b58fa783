"""JaxMARL's QMIX recipe on its own SMAX, as the peer for Q-learning speed.

Our own implementation of `baselines/QLearning/qmix_rnn.py` with `ql_rnn_smax.yaml`, which its package does not ship:
the same networks, batch and single compiled update. It learns from the first update, and plays no test episodes.
"""

import time
from dataclasses import dataclass

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from flax.training.train_state import TrainState

from benchmarks.peer_mappo import make_smax, of_action


@dataclass(frozen=True)
class Recipe:
    width: int = 512
    mixer_width: int = 64
    hypernet_width: int = 256
    games: int = 16
    horizon: int = 128
    batch: int = 32
    gradient_steps: int = 8
    buffer: int = 256
    """JaxMARL keeps 5,000 sequences. The size does not bear on the pace."""


class Agent(nn.Module):
    width: int
    actions: int

    @nn.compact
    def __call__(self, memory, x, fresh):
        def tick(cell, memory, now):
            return cell(jnp.where(now[1][:, None], 0, memory), now[0])

        over_time = nn.scan(tick, variable_broadcast="params", split_rngs={"params": False})
        memory, x = over_time(nn.GRUCell(self.width), memory, (nn.relu(nn.Dense(self.width)(x)), fresh))
        return memory, nn.Dense(self.actions)(x)


class Mixer(nn.Module):
    width: int
    hidden: int

    @nn.compact
    def __call__(self, values, state):
        def hyper(hidden, outputs):
            return nn.Dense(outputs)(nn.relu(nn.Dense(hidden)(state)))

        values = jnp.moveaxis(values, 0, -1)
        first = jnp.abs(hyper(self.hidden, values.shape[-1] * self.width)).reshape(*values.shape, self.width)
        mixed = nn.elu(values[..., None, :] @ first + nn.Dense(self.width)(state)[..., None, :])
        return (mixed @ jnp.abs(hyper(self.hidden, self.width))[..., None])[..., 0, 0] + hyper(self.width, 1)[..., 0]


def build(name, recipe):
    env = make_smax(name)
    names, count = env.agents, len(env.agents)
    agent, mixer = Agent(recipe.width, env.action_space(names[0]).n), Mixer(recipe.mixer_width, recipe.hypernet_width)
    each_agent = jax.vmap(agent.apply, (None, 0, 0, None))

    def inputs(obs):
        own = jnp.stack([obs[name] for name in names])
        return jnp.concatenate([own, jnp.broadcast_to(jnp.eye(count)[:, None], (*own.shape[:2], count))], -1)

    def best(values, legal):
        return jnp.where(legal, values, -1e10).argmax(-1)

    def play(params, key):
        def step(carry, key):
            memory, obs, fresh, state = carry
            coin_key, action_key, step_key = jax.random.split(key, 3)
            x, masks = inputs(obs), jax.vmap(env.get_avail_actions)(state)
            legal = jnp.stack([masks[name] for name in names]) > 0
            memory, values = each_agent(params["agent"], memory, x[:, None], fresh[None])
            random = jax.random.categorical(action_key, jnp.where(legal, 0, -jnp.inf))
            actions = jnp.where(jax.random.uniform(coin_key, random.shape) < 0.05, random, best(values[:, 0], legal))
            keys, joint = jax.random.split(step_key, recipe.games), dict(zip(names, actions, strict=True))
            after, state, reward, done, _ = jax.vmap(env.step)(keys, state, joint)
            own = jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), (x, legal, actions))
            return (memory, after, done["__all__"], state), (*own, obs["world_state"], fresh, 10 * reward[names[0]])

        reset_key, key = jax.random.split(key)
        obs, state = jax.vmap(env.reset)(jax.random.split(reset_key, recipe.games))
        carry = jnp.zeros((count, recipe.games, recipe.width)), obs, jnp.zeros(recipe.games, bool), state
        played = jax.lax.scan(step, carry, jax.random.split(key, recipe.horizon))[1]
        return jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), played)

    def loss(params, target, batch):
        x, legal, actions, state, fresh, reward = jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), batch)
        x, legal, actions = (jnp.moveaxis(own, 2, 0) for own in (x, legal, actions))
        memory = jnp.zeros((count, recipe.batch, recipe.width))
        values, judged = (each_agent(own["agent"], memory, x, fresh)[1] for own in (params, target))
        later = mixer.apply(target["mixer"], of_action(judged, best(values, legal)), state)
        returns = reward[:-1] + 0.99 * ~fresh[1:] * later[1:]
        return ((mixer.apply(params["mixer"], of_action(values, actions), state)[:-1] - returns) ** 2).mean()

    def update(learner, target, buffer, number):
        play_key, sample_key = jax.random.split(jax.random.key(number))
        place, held = number * recipe.games % recipe.buffer, jnp.minimum((number + 1) * recipe.games, recipe.buffer)
        played = play(learner.params, play_key)
        buffer = jax.tree.map(lambda old, new: jax.lax.dynamic_update_slice_in_dim(old, new, place, 0), buffer, played)

        def descend(learner, rows):
            batch = jax.tree.map(lambda leaf: leaf[rows], buffer)
            return learner.apply_gradients(grads=jax.grad(loss)(learner.params, target, batch)), None

        rows = jax.random.randint(sample_key, (recipe.gradient_steps, recipe.batch), 0, held)
        learner = jax.lax.scan(descend, learner, rows)[0]
        return learner, jax.lax.cond(number % 10 == 0, lambda: learner.params, lambda: target), buffer

    key = jax.random.key(0)
    obs = jax.vmap(env.reset)(key[None])[0]
    params = {
        "agent": agent.init(key, jnp.zeros((1, recipe.width)), inputs(obs)[:1], jnp.zeros((1, 1), bool)),
        "mixer": mixer.init(key, jnp.zeros((count, 1)), obs["world_state"]),
    }
    optimiser = optax.chain(optax.clip_by_global_norm(10), optax.radam(5e-5))
    shapes = jax.eval_shape(play, params, key)
    buffer = jax.tree.map(lambda leaf: jnp.zeros((recipe.buffer, *leaf.shape[1:]), leaf.dtype), shapes)
    learner = TrainState.create(apply_fn=None, params=params, tx=optimiser).replace(step=jnp.zeros((), jnp.int32))
    return (learner, params, buffer), jax.jit(update, donate_argnums=2)


def update_times(name, recipe, updates):
    carry, update = build(name, recipe)
    for number in range(updates):
        carry = jax.block_until_ready(update(*carry, number))
        yield time.perf_counter()
