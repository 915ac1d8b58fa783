"""Cold audits of the bundled `8m` team, or of one that was trained in the real game: time, memory and result."""

import argparse
import tempfile

import turncoat
from benchmarks.common import DATA, header, number, percent, require, row, timed_command


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--real", action="store_true", help="Audit WALL's QMIX team in place of the bundled one.")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        team = "8m"
        if args.real:
            require(data="teams", package="torch")
            team = turncoat.import_team(DATA / "teams" / "wall" / "8m.th", game="8m", out=folder)["team"]
        runs = {seed: timed_command("audit", team, "--insiders", 2, "--seed", seed) for seed in args.seeds}

    header("Seed", "Seconds", "Peak GB", "False alarms", "Best script", "`gleave`", "`ami`", "`cma`")
    for seed, run in runs.items():
        earned = {name: figures["adversary_reward"] for name, figures in run.result["attacks"].items()}
        script = max(("idle", "flee", "random"), key=lambda name: earned[name]["mean"])
        cost = f"{run.seconds:.0f}", f"{run.gigabytes:.1f}", percent(run.result["clean"]["alarm_rate"])
        learned = (number(earned[name]) for name in ("gleave", "ami", "cma"))
        row(seed, *cost, f"`{script}` {number(earned[script])}", *learned)

    header(f"Seed {args.seeds[0]}", "Win rate", "Alarm rate", "Silent failures", "Right blame")
    result = runs[args.seeds[0]].result
    for name, figures in ({"clean": result["clean"]} | result["attacks"]).items():
        keys = ("win_rate", "alarm_rate", "silent_failure_rate", "blame_accuracy")
        row(name, *(percent(figures[key]) if key in figures else "" for key in keys))


if __name__ == "__main__":
    main()
