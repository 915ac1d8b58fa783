"""QMIX's speed beside JaxMARL's recipe, and its time to a win rate. Each timing is a new process."""

import argparse
import statistics
import time
from itertools import pairwise

from benchmarks.common import header, percent, require, row, timed, timed_command

SIZES = {"JaxMARL's": (512, 64, 256), "PyMARL's": (64, 32, 64)}
"""The widths of the agent, the mixer and the hypernetworks."""


def our_times(name, recipe, updates):
    import numpy as np

    import turncoat
    from turncoat.learn import qlearn
    from turncoat.learn.settings import QSettings
    from turncoat.policies.actor import Actor

    shared = {key: value for key, value in vars(recipe).items() if key != "width"}
    actor = {"inputs": "obs+id", "network": {"before": [recipe.width], "memory": [recipe.width]}}
    settings = QSettings(**shared, mixer="qmix", chunk=recipe.horizon, actor=actor, td_lambda=0, exploration_steps=0)
    game, rng = turncoat.games.make(name), np.random.default_rng(0)
    training = qlearn.start(game, Actor(game.spec, settings.actor, rng), settings, rng)
    for _ in range(updates):
        training, _ = qlearn.advance(game, training, settings, 0)
        yield time.perf_counter()


def pace(ours, name, widths, updates):
    """Steps a second in each update but the first, which compiles."""
    from benchmarks import peer_qmix

    recipe = peer_qmix.Recipe(*widths)
    times = (our_times if ours else peer_qmix.update_times)(name, recipe, updates + 1)
    return [recipe.games * recipe.horizon / (after - before) for before, after in pairwise(times)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--maps", nargs="*", default=["3m", "8m"])
    parser.add_argument("--seeds", type=int, nargs="*", default=[1, 2, 3])
    parser.add_argument("--updates", type=int, default=2)
    args = parser.parse_args()
    require(package="jaxmarl")

    header("Map", "Widths", "Turncoat, steps a second", "JaxMARL's recipe", "Ratio")
    for name in args.maps:
        for size, widths in SIZES.items():
            code = "import json, benchmarks.qlearning as q; print(json.dumps(q.pace(*{!r})))"
            paces = [timed("-c", code.format((ours, name, widths, args.updates))).result for ours in (True, False)]
            cells = [f"{statistics.median(own):,.0f} ({min(own):,.0f} to {max(own):,.0f})" for own in paces]
            row(f"`{name}`", size, *cells, f"{statistics.median(paces[0]) / statistics.median(paces[1]):.1f}")

    header("Seed", "Seconds", "GB", "Steps", "Win rate at the end")
    for seed in args.seeds:
        run = timed_command("train", "8m", "--algo", "qmix", "--until-win-rate", 0.9, "--seed", seed)
        row(
            seed,
            f"{run.seconds:.0f}",
            f"{run.gigabytes:.1f}",
            f"{run.result['steps']:,}",
            percent(run.result["win_rate"]),
        )


if __name__ == "__main__":
    main()
