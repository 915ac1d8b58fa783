"""A sweep of many small cells with a worker on each core, against the same cells in turn."""

import argparse
import json
import os
import statistics
import tempfile
from contextlib import ExitStack

from benchmarks.common import header, require, row, timed
from benchmarks.loopback import Cluster
from turncoat import cores

STUDY = {
    "teams": ["3m"],
    "methods": ["flee", "random", "gleave"],
    "steps": 20_000,
    "settings": {"monitor.steps": 20_000, "monitor.calibration_episodes": 200},
}
SWEEP = """
import hashlib, json, pathlib, sys, turncoat
from turncoat.studies import collector
collector.relax()
study, options = map(json.loads, sys.argv[1:3])
if options.pop("here", False):
    from turncoat.studies.sweeps import jobs
    jobs.known_only_here = lambda rows: "the benchmark keeps these cells in its own process"
swept = turncoat.sweep(study, out=sys.argv[3], **options)
assert not swept["failed"], swept["failed"]
print(json.dumps(hashlib.sha256(pathlib.Path(sys.argv[3], "tables", "cells.csv").read_bytes()).hexdigest()))
"""
IN_TURN = {
    "In turn, in one process free to use every core": {"workers": 1, "here": True},
    "`--workers 1`": {"workers": 1},
}
DEFAULT, RAY = "A worker on each core (the default)", "`--ray`, with a node on loopback for each core"


def sweeps(study, options, repeats):
    """The first run has an empty compile cache, and the others have what it left."""
    with ExitStack() as stack:
        cache = stack.enter_context(tempfile.TemporaryDirectory())
        if options is None:
            cluster = stack.enter_context(Cluster(TURNCOAT_CACHE=cache))
            for _ in cores.available():
                cluster.add_node(cpus=1)
            os.environ |= cluster.access
            options = {"ray": cluster.address}
        arguments = "-c", SWEEP, json.dumps(study), json.dumps(options), "SCRATCH"
        return [timed(*arguments, cache=cache) for _ in range(1 + repeats)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="Each adds four cells.")
    parser.add_argument("--repeats", type=int, default=3, help="Of the run with a warm compile cache.")
    parser.add_argument("--ray", action="store_true", help="Also run through a Ray cluster on loopback.")
    args = parser.parse_args()
    require(package="ray" if args.ray else None)
    study = STUDY | {"seeds": list(range(args.seeds))}
    ways = IN_TURN | {DEFAULT: {}} | ({RAY: None} if args.ray else {})
    runs = {way: sweeps(study, options, args.repeats) for way, options in ways.items()}

    cold = {way: own[0].seconds for way, own in runs.items()}
    repeated = {way: [run.seconds for run in own[1:]] for way, own in runs.items()}
    warm = {way: statistics.median(own) for way, own in repeated.items()}
    header(f"{4 * args.seeds} cells", "Cold, seconds", "Speed-up", "Warm, seconds", "Speed-up", "Same tables")
    for way, own in runs.items():
        gains = [f"{min(times[one] for one in IN_TURN) / times[way]:.2f}" for times in (cold, warm)]
        spread = f"{warm[way]:.1f} ({min(repeated[way]):.1f} to {max(repeated[way]):.1f})"
        same = all(run.result == runs[DEFAULT][0].result for run in own)
        row(way, f"{cold[way]:.1f}", gains[0], spread, gains[1], "yes" if same else "no")


if __name__ == "__main__":
    main()
