"""Start-up, the compile cache, and time and memory at ten times the usual size."""

import statistics
import tempfile

from benchmarks.common import header, row, timed, timed_command

MONITOR = ("monitor", "8m", "--detector", "tracker", "--set", "monitor.steps=2048")
SIZES = [
    (("eval", "8m", "--episodes"), 1000),
    (("train", "3m", "--steps"), 200_000),
    ((*MONITOR, "--episodes"), 2000),
]


def main():
    header("Command", "Cache", "Seconds", "Peak GB")
    for word in ("--help", "list"):
        runs = [timed("-m", "turncoat", word) for _ in range(5)]
        row(f"`{word}`", "", f"{statistics.median(run.seconds for run in runs):.2f}", f"{runs[0].gigabytes:.2f}")
    for words, usual in SIZES:
        with tempfile.TemporaryDirectory() as cache:
            for state, size in (("empty", usual), ("warm", usual), ("warm", 10 * usual)):
                run = timed_command(*words, size, cache=cache)
                row(f"`{' '.join(words)} {size}`", state, f"{run.seconds:.1f}", f"{run.gigabytes:.2f}")
            if words[0] == "eval":
                run = timed("-c", f"import turncoat; turncoat.eval('8m', episodes={usual})", cache=cache)
                row(f"`turncoat.eval('8m', episodes={usual})`", "warm", f"{run.seconds:.1f}", f"{run.gigabytes:.2f}")


if __name__ == "__main__":
    main()
