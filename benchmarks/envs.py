"""Steps a second of one environment stepped from Python: through both interfaces, and in a peer.

Every step draws random legal actions, and fetches all observations, masks and the global state. Resets count.
"""

import argparse
import itertools
import statistics
import time

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.common import header, require, row
from benchmarks.simulator import smax
from turncoat.envs import StarCraft2Env, parallel_env

RNG = np.random.default_rng(0)
WARM_UP = 20


def drawn(legal):
    legal = np.asarray(legal)
    return (legal * (1 + RNG.random(legal.shape))).argmax(-1).astype(np.int32)


def through_pettingzoo(env, masks=lambda seen: [own["action_mask"] for own in seen.values()]):
    for episode in itertools.count():
        seen, _ = env.reset(seed=episode)
        while env.agents:
            seen, *_ = env.step(dict(zip(env.agents, drawn(masks(seen)).tolist(), strict=True)))
            yield env.state()


def through_smac(name):
    env = StarCraft2Env(name, seed=0)
    while True:
        env.reset()
        over = False
        while not over:
            _, over, _ = env.step(drawn(env.get_avail_actions()))
            yield env.get_obs(), env.get_state()


def peer_smax(name):
    """One compiled call a step, with the key's split inside it and the agents' observations in one array."""
    reset, step = smax(name)

    @jax.jit
    def advance(state, actions, key):
        key, dice = jax.random.split(key)
        (state, legal, obs), reward = step(state, actions, dice)
        whole = obs.pop("world_state")
        return state, key, (legal, jnp.stack(list(obs.values())), whole, reward)

    key = jax.random.key(0)
    state, legal, _ = reset(key)
    while True:
        state, key, shown = advance(state, drawn(legal), key)
        legal, *_ = map(np.asarray, shown)
        yield


def peer_pursuit():
    from pettingzoo.sisl.pursuit import pursuit

    return through_pettingzoo(pursuit.parallel_env(), lambda seen: np.ones((len(seen), 5)))


def speed(steps, repeats, seconds):
    for _ in range(WARM_UP):
        next(steps)
    rates = []
    for _ in range(repeats):
        count, began = 0, time.perf_counter()
        while (passed := time.perf_counter() - began) < seconds:
            next(steps)
            count += 1
        rates.append(count / passed)
    return f"{statistics.median(rates):,.0f} ({min(rates):,.0f} to {max(rates):,.0f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=["3m", "8m", "27m_vs_30m", "pursuit"])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1)
    args = parser.parse_args()
    require(package="jaxmarl")
    require(package="pettingzoo")
    import benchmarks.peer_mappo  # noqa: F401  JaxMARL prints as it loads.

    def cell(steps):
        return speed(steps, args.repeats, args.seconds)

    header("Game", "`parallel_env`", "`StarCraft2Env`", "Peer", "Its speed")
    for name in args.games:
        ours = cell(through_pettingzoo(parallel_env(name)))
        if name == "pursuit":
            row(f"`{name}`", ours, "", "PettingZoo's Pursuit", cell(peer_pursuit()))
        else:
            row(f"`{name}`", ours, cell(through_smac(name)), "JaxMARL's SMAX", cell(peer_smax(name)))


if __name__ == "__main__":
    main()
