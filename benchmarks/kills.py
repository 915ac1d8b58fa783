"""Kill six commands at random moments, go on each time, and compare the files with those of an unbroken run."""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from benchmarks.common import header, row

SMALL = "--episodes 128 --set monitor.steps=20000 --set monitor.calibration_episodes=200 --set attack.steps=40000"
COMMANDS = {
    "train": "train 3m --algo qmix --steps 20000 --episodes 128",
    "attack": f"attack 3m --method dma --detector tracker {SMALL}",
    "backdoor": "backdoor 3m-vdn --steps 12000 --episodes 128 --set reward.survey_episodes=64",
    "harden": f"harden 3m --steps 30000 --methods gleave --detector tracker --set harden.insider_steps=4096 {SMALL}",
    "sweep": "sweep study.toml",
    "bids watch": "bids watch log/bids.csv --once",
}
STUDY = """
teams = ["3m"]
methods = ["flee", "gleave"]
seeds = [0, 1]
episodes = 128
steps = 40_000
settings = { "monitor.steps" = 20_000, "monitor.calibration_episodes" = 200 }
"""
# These runs are short, so checkpoints come five times a second, and some kills land inside one.
HASTY = """
import sys
from turncoat.cli.main import main
if sys.argv[1] != "bids":
    from turncoat.studies import loop
    loop._SECONDS_BETWEEN_CHECKPOINTS, loop._SHARE_SPENT_SAVING = 0.2, 0.5
main()
"""
SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT)


def run(words, home, seconds=None, number=signal.SIGKILL):
    """Whether the command ended before its time was up."""
    command = [sys.executable, "-c", HASTY, *words]
    with subprocess.Popen(command, cwd=home, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            complaint = process.communicate(timeout=seconds)[1]
        except subprocess.TimeoutExpired:
            process.send_signal(number)
            process.communicate()
            return False
    assert process.returncode == 0, complaint
    return True


def stored(folder):
    """Every file but the lock, with the one figure that is a time left out."""
    found = {}
    for path in folder.rglob("[!.]*"):
        if path.is_file():
            found[path.relative_to(folder)] = content = path.read_bytes()
            if path.name == "run.json":
                found[path.relative_to(folder)] = manifest = json.loads(content)
                (manifest["result"] or {}).pop("seconds", None)
    return found


def trial(name, home, kills, rng):
    """The number of runs that took these kills, and of those that ended otherwise than the unbroken one."""
    words = [*COMMANDS[name].split(), "--out", "run"]
    for _ in range(2):  # The first compiles.
        began = time.monotonic()
        run(words, home)
        seconds, expected = time.monotonic() - began, stored(home / "run")
        (home / "run").rename(tempfile.mkdtemp(dir=home))
    differing = 0
    for runs in count(1):
        while True:
            again = ["resume", "run"] if (home / "run" / "run.json").exists() else words
            if run(again, home, rng.uniform(0, seconds) if kills else None, rng.choice(SIGNALS)):
                break
            kills -= 1
        found = stored(home / "run")
        if odd := [str(path) for path in found | expected if found.get(path) != expected.get(path)]:
            differing += 1
            print(name, "differs in", *odd, file=sys.stderr)
        (home / "run").rename(tempfile.mkdtemp(dir=home))
        if not kills:
            return runs, differing


def prepare(home):
    (home / "study.toml").write_text(STUDY)
    run(["bids", "simulate", "--abuse", "shill", "--markets", "1", "--auctions", "600", "--out", "log"], home)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", default=list(COMMANDS))
    parser.add_argument("--kills", type=int, default=17, help="For each command.")
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    header("Command", "Kills", "Runs", "Runs that differ")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("TURNCOAT_CACHE", scratch)
        prepare(Path(scratch))
        for name in asked.commands:
            row(
                f"`{name}`",
                asked.kills,
                *trial(name, Path(scratch), asked.kills, random.Random(f"{asked.seed} {name}")),
            )
