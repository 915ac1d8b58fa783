"""What distilling a team into PyMARL's agent costs in wins and in time."""

import argparse
import tempfile
import time

import numpy as np

from benchmarks.common import header, percent, row
from turncoat.runs.statistics import mean
from turncoat.studies.exports.exporting import export

TEAMS = ["8m-heuristic", "8m-mappo", "2s3z-mappo", "2s3z-qmix"]


def distilled(team, seed):
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        result = export(team, format="pymarl", distil=True, seed=seed, out=out)
        return result["distillation"], time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("teams", nargs="*", default=TEAMS)
    args = parser.parse_args()
    header("Team", "Team wins", "Student wins", "Loss in wins", "Loss by seed", "Seconds")
    for name in args.teams:
        runs, seconds = zip(*(distilled(name, seed) for seed in args.seeds), strict=True)
        team, student, lost = (
            np.array([run[figure]["mean"] for run in runs])
            for figure in ("team_win_rate", "student_win_rate", "lost_wins")
        )
        row(
            f"`{name}`",
            f"{team.mean():.1%}",
            f"{student.mean():.1%}",
            percent(mean(lost)) if len(runs) > 1 else f"{lost[0]:.1%}",
            ", ".join(f"{own:.2%}" for own in lost),
            # The median leaves out the first seed's compilation.
            f"{np.median(seconds):.0f}",
        )


if __name__ == "__main__":
    main()
