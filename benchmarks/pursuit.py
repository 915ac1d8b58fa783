"""Steps a second of Pursuit, here and in PettingZoo, under random actions and with every observation and state."""

import statistics
import time

import jax
import numpy as np

import turncoat
from benchmarks.common import header, require, row

GAMES, REPEATS = 64, 5
SIZES = {
    "PettingZoo's defaults": {},
    "ten times as large": {"x_size": 51, "y_size": 51, "n_pursuers": 80, "n_evaders": 300},
}


def ours(settings):
    """Whole episodes, with their starts."""
    game = turncoat.games.make("pursuit", **settings)

    def episode(key):
        def step(carry, key):
            state, _ = carry
            state, outcome = game.step(state, jax.random.randint(key, (game.spec.agents,), 0, 5), jax.random.clone(key))
            return (state, game.observe(state)), outcome.reward

        start = game.reset(key)
        # The barrier keeps the compiler from dropping observations that nothing reads.
        kept = lambda carry, key: step(jax.lax.optimization_barrier(carry), key)  # noqa: E731
        return jax.lax.scan(kept, (start, game.observe(start)), jax.random.split(key, game.spec.limit))

    loop = jax.jit(jax.vmap(episode))
    for repeat in range(REPEATS + 1):
        keys, began = jax.random.split(jax.random.key(repeat), GAMES), time.perf_counter()
        jax.block_until_ready(loop(keys))
        if repeat:
            yield GAMES * game.spec.limit / (time.perf_counter() - began)


def pettingzoo(settings):
    from pettingzoo.sisl.pursuit import pursuit

    env, rng = pursuit.parallel_env(**settings), np.random.default_rng(0)
    env.reset(seed=0)
    for _ in range(REPEATS):
        steps, began = 0, time.perf_counter()
        while time.perf_counter() - began < 0.5:
            if not env.agents:
                env.reset()
            env.step(dict(zip(env.agents, rng.integers(5, size=len(env.agents)), strict=True)))
            env.state()
            steps += 1
        yield steps / (time.perf_counter() - began)


def main():
    require(package="pettingzoo")
    header("Settings", "Turncoat", "PettingZoo", "Ratio")
    for name, settings in SIZES.items():
        speeds = [list(tool(settings)) for tool in (ours, pettingzoo)]
        cells = [f"{statistics.median(own):,.0f} ({min(own):,.0f} to {max(own):,.0f})" for own in speeds]
        row(name, *cells, f"{statistics.median(speeds[0]) / statistics.median(speeds[1]):,.0f}")


if __name__ == "__main__":
    main()
