"""Win rates of the bundled teams, on episodes that played no part in making them."""

import argparse

import turncoat
from benchmarks.common import header, number, percent, row
from turncoat.runs import bundle
from turncoat.runs.folder import Folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("teams", nargs="*", default=list(bundle.trained()))
    args = parser.parse_args()
    header("Team", "Training steps", "Win rate", "Return")
    for name in args.teams:
        path = bundle.trained()[name]
        result = turncoat.eval(name, episodes=args.episodes, seed=args.seed)
        row(
            f"`{name}`",
            f"{Folder(path).manifest().result['steps']:,}",
            percent(result["win_rate"]),
            number(result["team_return"]),
        )


if __name__ == "__main__":
    main()
