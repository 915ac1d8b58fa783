"""Training and an attack on the GPU, with its batches and with the CPU's, beside the same machine's CPU."""

import os
import sys

import jax

from benchmarks.common import header, percent, row, timed_command
from turncoat.learn.batches import GAMES, HORIZON, on_gpu

COMMANDS = {"": ("train", "8m", "--until-win-rate", 0.95), "attack.ppo.": ("attack", "8m", "--method", "cma")}


def main():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    if not on_gpu():
        print("skipped: JAX sees no GPU; pip install '.[cuda]' on a machine with one")
        sys.exit(0)
    header("Command", "Device", "Seconds", "Win rate")
    card = jax.devices()[0].device_kind
    for group, words in COMMANDS.items():
        narrow = "--set", f"{group}games={GAMES}", "--set", f"{group}horizon={HORIZON}"
        for device, platform, more in ((card, "", ()), (f"{card}, the CPU's batch", "", narrow), ("CPU", "cpu", ())):
            os.environ["JAX_PLATFORMS"] = platform
            run = timed_command(*words, *more)
            wins = run.result.get("attacked", run.result)["win_rate"]
            row(f"`{' '.join(map(str, words))}`", device, f"{run.seconds:.0f}", percent(wins))


if __name__ == "__main__":
    main()
