"""Win rates in the simulator of teams that were trained in the real StarCraft II, imported unchanged."""

import argparse
import statistics
import tempfile

import turncoat
from benchmarks.common import DATA, header, percent, require, row


def checkpoints():
    return sorted(path for path in (DATA / "teams").glob("*/*") if path.suffix in (".th", ".pkl"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    require(data="teams", package="torch")

    header("Source", "Map", "Actions", "Win rate")
    rates = []
    for path in checkpoints():
        with tempfile.TemporaryDirectory() as folder:
            turncoat.import_team(path, game=path.stem, out=folder)
            result = turncoat.eval(folder, episodes=args.episodes, seed=args.seed)
        rates.append(result["win_rate"]["mean"])
        row(path.parent.name, f"`{path.stem}`", result["mode"], percent(result["win_rate"]))
    row(f"Mean of {len(rates)}", "", "", f"{statistics.mean(rates):.1%}")


if __name__ == "__main__":
    main()
