"""Two insiders in WALL's QMIX teams, which were trained in the real StarCraft II: scripts against learned attacks."""

import argparse
import tempfile
from pathlib import Path

import turncoat
from benchmarks.common import DATA, header, number, percent, require, row
from turncoat.attacks.insiders.methods import SCRIPTS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", default=["8m", "MMM", "2s3z"])
    parser.add_argument("--learned", nargs="+", default=["gleave", "cma"])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    require(data="teams", package="torch")

    header("Map", "Seats", "Play", "Win rate", "Adversary reward", "Alarm rate")
    for name in args.maps:
        with tempfile.TemporaryDirectory() as scratch:
            team, out = Path(scratch, "team"), Path(scratch, "audit")
            turncoat.import_team(DATA / "teams" / "wall" / f"{name}.th", game=name, out=team)
            result = turncoat.audit(team, insiders=2, methods=[*SCRIPTS, *args.learned], seed=args.seed, out=out)
        for play, figures in ({"clean": result["clean"]} | result["attacks"]).items():
            cells = percent(figures["win_rate"]), number(figures["adversary_reward"]), percent(figures["alarm_rate"])
            row(f"`{name}`", ", ".join(map(str, result["seats"])), f"`{play}`", *cells)


if __name__ == "__main__":
    main()
