"""Win rates of the bundled MAPPO teams, on episodes that played no part in making them."""

import argparse

import turncoat
from benchmarks.common import header, percent, row
from turncoat.runs import bundle
from turncoat.runs.folder import Folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    header("Team", "Training steps", "Win rate")
    for name, path in bundle.trained().items():
        result = turncoat.eval(name, episodes=args.episodes, seed=args.seed)
        row(f"`{name}`", f"{Folder(path).manifest().result['steps']:,}", percent(result["win_rate"]))


if __name__ == "__main__":
    main()
