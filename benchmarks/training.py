"""Training speed beside JaxMARL's MAPPO recipe. Each timing is a new process with nothing compiled."""

import argparse
import statistics
import time
from itertools import islice, pairwise

from benchmarks.common import header, percent, require, row, timed, timed_command

WIN_RATE = 0.95
TIMED_UPDATES = 3
WARM_UPS = 2
"""The peer compiles again on its second update."""


def peer_settings():
    """JaxMARL's network and batch, as Turncoat's settings."""
    from benchmarks.peer_mappo import RECIPE
    from turncoat.learn.settings import PPOSettings

    network = dict.fromkeys(("before", "memory", "after"), (RECIPE.width,))
    shared = ("games", "horizon", "epochs", "minibatches", "gae_lambda", "max_gradient_norm")
    values = {name: getattr(RECIPE, name) for name in shared}
    return PPOSettings(**values, chunk=RECIPE.horizon, entropy=0, actor={"network": network}, critic=network)


def our_pace(name):
    import numpy as np

    import turncoat
    from turncoat.learn import ppo
    from turncoat.policies.actor import Actor

    game, settings, rng = turncoat.games.make(name), peer_settings(), np.random.default_rng(0)
    training, times = ppo.start(game, Actor(game.spec, settings.actor, rng), settings, rng), []
    for _ in range(WARM_UPS + TIMED_UPDATES):
        training, update = ppo.advance(game, training, settings, 0)
        times.append(time.perf_counter())
    return [update.steps / (after - before) for before, after in pairwise(times[WARM_UPS - 1 :])]


def peer_pace(name):
    from benchmarks.peer_mappo import updates

    marks = islice(updates(name, seed=0), WARM_UPS - 1, WARM_UPS + TIMED_UPDATES)
    return [(after[1] - before[1]) / (after[0] - before[0]) for before, after in pairwise(marks)]


def peer_race(name, seed, patience):
    """Until one update's episodes reach the win rate, or `patience` seconds have passed."""
    from benchmarks.peer_mappo import updates

    return next(mark for mark in updates(name, seed) if mark[2] >= WIN_RATE or mark[0] > patience)


def call(function, *arguments):
    name = function.__name__
    return timed("-c", f"import json, benchmarks.training as t; print(json.dumps(t.{name}(*{arguments!r})))")


def our_race(name, seed):
    run = timed_command("train", name, "--until-win-rate", WIN_RATE, "--seed", seed)
    row(
        "Turncoat", f"`{name}`", seed, f"{run.seconds:.0f}", f"{run.result['steps']:,}", percent(run.result["win_rate"])
    )
    return run.seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument(
        "--patience", type=float, default=15, help="Stop the peer at this multiple of our slowest time."
    )
    args = parser.parse_args()
    require(package="jaxmarl")

    header("Map", "Turncoat, steps a second", "JaxMARL's recipe", "Ratio")
    for name in ("3m", "8m"):
        paces = [call(pace, name).result for pace in (our_pace, peer_pace)]
        cells = [f"{statistics.median(pace):,.0f} ({min(pace):,.0f} to {max(pace):,.0f})" for pace in paces]
        row(f"`{name}`", *cells, f"{statistics.median(paces[0]) / statistics.median(paces[1]):.1f}")

    header("Tool", "Map", "Seed", "Seconds", "Steps", "Win rate at the end")
    slowest = max(our_race("3m", seed) for seed in args.seeds)
    peer = call(peer_race, "3m", args.seeds[0], args.patience * slowest)
    seconds, (_, steps, win_rate) = peer.seconds, peer.result
    took = f"{seconds:.0f}" if win_rate >= WIN_RATE else f"stopped at {seconds:.0f}"
    row("JaxMARL's recipe", "`3m`", args.seeds[0], took, f"{steps:,}", f"{win_rate:.1%}")
    for seed in args.seeds:
        our_race("8m", seed)


if __name__ == "__main__":
    main()
