"""Steps a second of the battle simulator and of JaxMARL's SMAX, each at its best batch size.

Both run in one loop: a random legal action for each agent, a step, a restart where the game has ended,
and then every observation, mask and global state.
"""

import argparse
import statistics
import time

import jax
import jax.numpy as jnp
import numpy as np

import turncoat
from benchmarks.common import header, require, row

STEPS = 48
WARM_UPS = 2
"""SMAX compiles again on its second call, since a step changes the types in its state."""


def ours(name):
    game = turncoat.games.make(name)

    def seen(state):
        view = game.observe(state)
        return state, view.legal, (view.obs, view.state)

    def step(state, actions, key):
        step_key, reset_key = jax.random.split(key)
        state, outcome = game.step(state, actions, step_key)
        fresh = game.reset(reset_key)
        return seen(jax.tree.map(lambda new, old: jnp.where(outcome.done, new, old), fresh, state)), outcome.reward

    return lambda key: seen(game.reset(key)), step


def smax(name):
    from benchmarks.peer_mappo import make_smax

    env = make_smax(name)

    def seen(obs, state):
        legal = env.get_avail_actions(state)
        return state, jnp.stack([legal[agent] for agent in env.agents]) > 0, obs

    def step(state, actions, key):
        obs, state, reward, _, _ = env.step(key, state, dict(zip(env.agents, actions, strict=True)))
        return seen(obs, state), reward[env.agents[0]]

    return lambda key: seen(*env.reset(key)), step


def program(reset, step, games):
    """The loop, its carry and its inputs. Random preferences are drawn ahead, since they are not the game's work."""
    carry = jax.jit(jax.vmap(reset))(jax.random.split(jax.random.key(0), games))
    keys = jax.random.split(jax.random.key(1), (STEPS, games))
    preferences = jnp.asarray(np.random.default_rng(0).uniform(1, 2, (STEPS, *carry[1].shape)), jnp.float32)

    def one(carry, now):
        state, legal, _ = carry
        return jax.vmap(step)(state, (legal * now[1]).argmax(-1), now[0])

    return jax.jit(lambda carry, inputs: jax.lax.scan(one, carry, inputs)), carry, (keys, preferences)


def speeds(reset, step, games, repeats):
    loop, carry, inputs = program(reset, step, games)
    measured = []
    for _ in range(WARM_UPS + repeats):
        began = time.perf_counter()
        carry, _ = jax.block_until_ready(loop(carry, inputs))
        measured.append(STEPS * games / (time.perf_counter() - began))
    return measured[WARM_UPS:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", default=["3m", "8m", "2s3z", "3s5z", "27m_vs_30m"])
    parser.add_argument("--batches", type=int, nargs="+", default=[16, 64, 256, 1024])
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    require(package="jaxmarl")
    import benchmarks.peer_mappo  # noqa: F401  JaxMARL prints as it loads.

    header("Map", "Turncoat", "Batch", "SMAX", "Batch", "Ratio")
    for name in args.maps:
        # Larger batches of the largest maps only get slower, and take minutes.
        batches = [games for games in args.batches if games * turncoat.games.make(name).spec.agents <= 8192]
        cells, medians = [], []
        for make in (ours, smax):
            runs = {games: speeds(*make(name), games, args.repeats) for games in batches}
            best = max(runs, key=lambda games: statistics.median(runs[games]))
            medians.append(statistics.median(runs[best]))
            cells += [f"{medians[-1]:,.0f} ({min(runs[best]):,.0f} to {max(runs[best]):,.0f})", best]
        row(f"`{name}`", *cells, f"{medians[0] / medians[1]:.1f}")


if __name__ == "__main__":
    main()
