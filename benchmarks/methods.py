"""Steps a second of each attack method in training, on a small and a large map, and their cost against `gleave`.

Every bonus is at full strength, which is the costly half of a default run. `dma` and `sma` train with their gate
on, since by default they cost nothing beyond `cma`.
"""

import argparse
import statistics
import time

import numpy as np

import turncoat
from benchmarks.common import header, row
from turncoat import compile_cache
from turncoat.attacks.insiders import training
from turncoat.attacks.insiders.methods import METHODS
from turncoat.attacks.insiders.seating import Insiders
from turncoat.attacks.insiders.settings import AttackSettings
from turncoat.checked import changed

EIGHT = ("gleave", "wu", "guo", "imap", "ami", "cma", "dma", "sma")
SETTINGS = changed(AttackSettings(), {"gate.in_training": True})


def paces(name, game):
    """Endless timings of one update each, after the compilation."""
    method = METHODS[name]
    state = training.start(method, game, SETTINGS, np.random.default_rng(0))
    for _ in range(2):
        state, _ = training.advance(method, game, state, SETTINGS, 0)
    while True:
        began = time.perf_counter()
        state, update = training.advance(method, game, state, SETTINGS, 0)
        yield update.steps / (time.perf_counter() - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("teams", nargs="*", default=["3m", "1c3s6z_vs_1c3s5z"])
    parser.add_argument("--methods", nargs="+", default=EIGHT)
    parser.add_argument("--insiders", type=int, default=2)
    parser.add_argument("--updates", type=int, default=15)
    args = parser.parse_args()
    compile_cache.enable()
    columns = []
    for team in map(turncoat.load_team, args.teams):
        game = Insiders(team.game, team.policy, tuple(range(args.insiders)))
        # The methods take turns, so that a busy moment hits them all alike.
        rounds = zip(range(args.updates), *(paces(name, game) for name in args.methods), strict=False)
        columns.append(list(zip(*rounds, strict=True))[1:])

    header("Method", *(title for team in args.teams for title in (f"`{team}`, steps a second", "Cost")))
    for index, name in enumerate(args.methods):
        cells = []
        for column in columns:
            median = statistics.median(column[index])
            cells += [f"{median:,.0f} ({min(column[index]):,.0f} to {max(column[index]):,.0f})"]
            cells += [f"{statistics.median(column[0]) / median:.1f}"]
        row(f"`{name}`", *cells)


if __name__ == "__main__":
    main()
