"""JaxMARL's MAPPO recipe on its own SMAX, as the peer for training speed.

JaxMARL's package ships the environment but not its training scripts. This is our own implementation of the
recipe in its `baselines/MAPPO/mappo_rnn_smax.py` and that script's configuration: the same networks, batch,
rates and one compiled update, with a recurrent critic that runs once for each agent.
"""

import time
from dataclasses import dataclass

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from flax.training.train_state import TrainState
from jaxmarl.environments.smax import HeuristicEnemySMAX, map_name_to_scenario


@dataclass(frozen=True)
class Recipe:
    games: int = 128
    horizon: int = 128
    width: int = 128
    epochs: int = 4
    minibatches: int = 4
    rate: float = 2e-3
    budget: int = 10_000_000
    discount: float = 0.99
    gae_lambda: float = 0.95
    clip: float = 0.2
    max_gradient_norm: float = 0.25


RECIPE = Recipe()


def make_smax(name):
    scenario = map_name_to_scenario(name)
    return HeuristicEnemySMAX(scenario=scenario, see_enemy_actions=True, walls_cause_death=True, attack_mode="closest")


class Recurrent(nn.Module):
    """Dense, GRU, dense, head, over [time, row, feature]."""

    outputs: int
    head_gain: float

    @nn.compact
    def __call__(self, memory, x, fresh):
        def dense(size, gain):
            return nn.Dense(size, kernel_init=nn.initializers.orthogonal(gain))

        def tick(cell, memory, now):
            return cell(jnp.where(now[1][:, None], 0, memory), now[0])

        x = nn.relu(dense(RECIPE.width, 2**0.5)(x))
        over_time = nn.scan(tick, variable_broadcast="params", split_rngs={"params": False})
        memory, x = over_time(nn.GRUCell(RECIPE.width), memory, (x, fresh))
        return memory, dense(self.outputs, self.head_gain)(nn.relu(dense(RECIPE.width, 2)(x)))


def log_policy(logits, legal):
    return jax.nn.log_softmax(jnp.where(legal, logits, -1e10))


def of_action(values, actions):
    return jnp.take_along_axis(values, actions[..., None], -1)[..., 0]


def build(name, seed):
    """The first state, and the update that maps a state to the next, its wins and its finished episodes."""
    env = make_smax(name)
    agents, rows = env.agents, len(env.agents) * RECIPE.games
    actor, critic = Recurrent(env.action_space(agents[0]).n, 0.01), Recurrent(1, 1.0)

    def as_rows(by_agent):
        return jnp.concatenate([by_agent[agent] for agent in agents])

    def critic_inputs(obs):
        ids = jnp.repeat(jnp.eye(len(agents)), RECIPE.games, 0)
        return jnp.concatenate([jnp.tile(obs["world_state"], (len(agents), 1)), ids], -1)

    @jax.jit
    def first(key):
        key, reset_key, *keys = jax.random.split(key, 4)
        obs, world = jax.vmap(env.reset)(jax.random.split(reset_key, RECIPE.games))
        memory, fresh = jnp.zeros((rows, RECIPE.width)), jnp.zeros(rows, bool)
        descents = RECIPE.budget // (RECIPE.games * RECIPE.horizon) * RECIPE.epochs * RECIPE.minibatches
        adam = optax.adam(optax.linear_schedule(RECIPE.rate, 0, descents), eps=1e-5)
        optimiser = optax.chain(optax.clip_by_global_norm(RECIPE.max_gradient_norm), adam)
        learners = tuple(
            TrainState.create(apply_fn=None, params=net.init(key, memory, x[None], fresh[None]), tx=optimiser)
            for net, key, x in zip((actor, critic), keys, (as_rows(obs), critic_inputs(obs)), strict=True)
        )
        return learners, (world, obs, fresh, memory, memory), key

    def act(learners, playing, key):
        world, obs, fresh, actor_memory, critic_memory = playing
        action_key, step_key = jax.random.split(key)
        legal, x, state = (
            as_rows(jax.vmap(env.get_avail_actions)(world)) > 0,
            as_rows(obs),
            critic_inputs(obs),
        )
        actor_memory, logits = actor.apply(learners[0].params, actor_memory, x[None], fresh[None])
        critic_memory, value = critic.apply(learners[1].params, critic_memory, state[None], fresh[None])
        log_probs = log_policy(logits[0], legal)
        actions = jax.random.categorical(action_key, log_probs)
        by_agent = dict(zip(agents, actions.reshape(len(agents), -1), strict=True))
        obs, world, reward, done, _ = jax.vmap(env.step)(jax.random.split(step_key, RECIPE.games), world, by_agent)
        record = {
            "x": x,
            "state": state,
            "legal": legal,
            "fresh": fresh,
            "actions": actions,
            "log_prob": of_action(log_probs, actions),
            "value": value[0, :, 0],
            "reward": as_rows(reward),
            "over": jnp.tile(done["__all__"], len(agents)),
        }
        return (world, obs, as_rows(done), actor_memory, critic_memory), record

    def actor_loss(params, memory, batch):
        log_probs = log_policy(actor.apply(params, memory, batch["x"], batch["fresh"])[1], batch["legal"])
        ratio = jnp.exp(of_action(log_probs, batch["actions"]) - batch["log_prob"])
        advantage = (batch["advantage"] - batch["advantage"].mean()) / (batch["advantage"].std() + 1e-8)
        return -jnp.minimum(ratio * advantage, ratio.clip(1 - RECIPE.clip, 1 + RECIPE.clip) * advantage).mean()

    def critic_loss(params, memory, batch):
        value = critic.apply(params, memory, batch["state"], batch["fresh"])[1][..., 0]
        near = batch["value"] + (value - batch["value"]).clip(-RECIPE.clip, RECIPE.clip)
        target = batch["value"] + batch["advantage"]
        return 0.25 * jnp.maximum((value - target) ** 2, (near - target) ** 2).mean()

    def advantage_before(later, now):
        kept = RECIPE.discount * ~now["over"]
        advantage = now["reward"] + kept * (later[1] + RECIPE.gae_lambda * later[0]) - now["value"]
        return (advantage, now["value"]), advantage

    @jax.jit
    def update(state):
        learners, playing, key = state
        key, play_key, order_key = jax.random.split(key, 3)
        memories = playing[3:]
        keys = jax.random.split(play_key, RECIPE.horizon)
        playing, record = jax.lax.scan(lambda playing, key: act(learners, playing, key), playing, keys)
        _, last = critic.apply(learners[1].params, playing[4], critic_inputs(playing[1])[None], playing[2][None])
        _, record["advantage"] = jax.lax.scan(advantage_before, (jnp.zeros(rows), last[0, :, 0]), record, reverse=True)

        def descend(learners, chosen):
            batch = jax.tree.map(lambda leaf: leaf[:, chosen], record)
            parts = zip(learners, (actor_loss, critic_loss), memories, strict=True)
            return tuple(
                learner.apply_gradients(grads=jax.grad(loss)(learner.params, memory[chosen], batch))
                for learner, loss, memory in parts
            ), None

        order = jax.vmap(lambda key: jax.random.permutation(key, rows))(jax.random.split(order_key, RECIPE.epochs))
        learners, _ = jax.lax.scan(descend, learners, order.reshape(RECIPE.epochs * RECIPE.minibatches, -1))
        # SMAX adds 1 to the last reward of a win, which is how its own logging tells one.
        over, reward = record["over"][:, : RECIPE.games], record["reward"][:, : RECIPE.games]
        return (learners, playing, key), (over & (reward >= 1)).sum(), over.sum()

    return first(jax.random.key(seed)), update


def updates(name, seed):
    """Yields (seconds since the start, steps so far, win rate within the update) for ever."""
    began = time.perf_counter()
    state, update = build(name, seed)
    steps = 0
    while True:
        state, wins, episodes = update(state)
        steps += RECIPE.games * RECIPE.horizon
        win_rate = int(wins) / max(int(episodes), 1)
        yield time.perf_counter() - began, steps, win_rate
