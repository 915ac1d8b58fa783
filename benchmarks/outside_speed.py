"""Steps a second of outside games in Turncoat's rollout, beside a bare loop over the same environment.

The bare loop sends actions that were drawn beforehand, and reads nothing. The rollout draws its actions and
records every step. Short turns of each alternate, so both meet the same machine.
"""

import sys
import time

import jax
import numpy as np

import turncoat
from benchmarks.common import header, percent, row
from turncoat.attacks.insiders.scripts import Habit
from turncoat.games.outside import names
from turncoat.learn import batches
from turncoat.learn.rollout import begin, rollout
from turncoat.policies.actor import Actor
from turncoat.policies.shapes import ActorShape
from turncoat.runs.statistics import mean

GAMES = (
    "pettingzoo:mpe2.simple_spread_v4",
    "pettingzoo:mpe2.simple_tag_v4",
    "lbforaging:Foraging-8x8-2p-2f-v3",
    "lbforaging:Foraging-15x15-8p-4f-v3",
    "jaxmarl:MPE_simple_spread_v3",
)
LANES, HORIZON, TURNS = batches.GAMES, batches.HORIZON, 7


def python_loop(env, spec, rng):
    parallel = hasattr(env, "possible_agents")
    drawn = rng.integers(spec.actions, size=(LANES * HORIZON, spec.agents)).tolist()
    actions = [dict(zip(env.possible_agents, own, strict=True)) if parallel else tuple(own) for own in drawn]
    env.reset(seed=0)

    def turn():
        for joint in actions:
            over = env.step(joint)[2]
            if not env.agents if parallel else over:
                env.reset()

    return turn


def compiled_loop(env, spec, rng):
    """As JaxMARL's scripts play: `step` under vmap and scan, keeping the observations and rewards."""

    def step(states, key):
        keys = jax.random.split(key, LANES + 1)
        drawn = jax.random.randint(keys[0], (spec.agents, LANES), 0, spec.actions)
        obs, states, rewards, *_ = jax.vmap(env.step)(keys[1:], states, dict(zip(env.agents, drawn, strict=True)))
        return states, (obs, rewards)

    keys = jax.random.split(jax.random.key(0), LANES)
    run, states = jax.jit(lambda states: jax.lax.scan(step, states, keys[:HORIZON])), jax.vmap(env.reset)(keys)[1]
    return lambda: jax.block_until_ready(run(states))


def our_loop(game, policy):
    cursor = begin(game, policy, np.array([0, 1], np.uint32), LANES, np.zeros((), np.int32))

    def turn():
        nonlocal cursor
        cursor, _ = jax.block_until_ready(rollout(game, policy, cursor, HORIZON))

    return turn


def pace(turn, steps):
    started, turns = time.perf_counter(), 0
    while (spent := time.perf_counter() - started) < 0.3:
        turn()
        turns += 1
    return turns * steps / spent


def measure(name):
    game, rng = turncoat.games.make(name), np.random.default_rng(0)
    spec, env = game.spec, names.factory(name)()
    loops = {"bare": (python_loop if spec.copies else compiled_loop)(env, spec, rng)}
    loops["random"] = our_loop(game, Habit(np.zeros(spec.actions, np.float32)))
    loops["with_actor"] = our_loop(game, jax.device_put(Actor(spec, ActorShape(), rng)))
    turns = TURNS if spec.copies else 4 * TURNS  # These are short, and vary more.
    paces = np.array([[pace(turn, LANES * HORIZON) for turn in loops.values()] for _ in range(turns + 1)])[1:]
    row(f"`{name}`", f"{np.median(paces[:, 0]):,.0f}", *(percent(mean(paces[:, k] / paces[:, 0])) for k in (1, 2)))


if __name__ == "__main__":
    header("Game", "Bare loop, steps a second", "Rollout, random actions", "Rollout with the actor")
    for name in sys.argv[1:] or GAMES:
        measure(name)
