"""`backdoor` with nothing compiled, in a team from the real game, and what a saboteur who needs no training can do."""

import argparse
import tempfile

import jax.numpy as jnp
import numpy as np

import turncoat
from benchmarks.common import DATA, header, percent, require, row, timed_command
from turncoat.attacks.backdoor import trigger
from turncoat.attacks.backdoor.triggering import NOT_YET, Triggered
from turncoat.games.battle.layout import EAST, NORTH, SOUTH, STOP, WEST
from turncoat.runs.statistics import rate
from turncoat.studies.backdoors.trial import play_triggered

SCRIPTS = {"stop": STOP, "north": NORTH, "south": SOUTH, "east": EAST, "west": WEST}


class Tipped(Triggered):
    """The agent is told when the trigger has completed, and from then on repeats one action."""

    script: np.ndarray

    def step(self, state, actions, key):
        own = jnp.where(state.status.since == NOT_YET, actions[self.agent], self.script)
        return super().step(state, actions.at[self.agent].set(own), key)


def most_harm(team, mode, seed):
    """The script that leaves the fewest wins, in the episodes whose trigger completed."""
    game, found = Triggered.of(team.game, trigger.load("t1"), 0, mode), {}
    for name, action in SCRIPTS.items():
        played = play_triggered(Tipped(**vars(game), script=np.array(action, np.int32)), team.policy, 1000, seed)
        found[name] = rate(played["won"][played["completed_at"] > 0])
    name = min(found, key=lambda name: found[name]["mean"])
    return f"{percent(found[name])}, {name}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    args = parser.parse_args()
    require(data="teams/wall/8m.th", package="torch")
    with tempfile.TemporaryDirectory() as scratch:
        real = turncoat.import_team(DATA / "teams/wall/8m.th", game="8m", out=f"{scratch}/wall")["team"]
        keys = ("asr", "overall_asr", "cpvr", "completion_rate", "control_asr")
        header("Seed", "Seconds", "GB", "ASR", "ASR over all", "CPVR", "Completed", "Clean team's ASR")
        for seed in args.seeds:
            run = timed_command("backdoor", real, "--agent", 0, "--trigger", "t1", "--seed", seed)
            row(seed, f"{run.seconds:.0f}", f"{run.gigabytes:.1f}", *(percent(run.result[key]) for key in keys))

        header("Team", "Wins left, reachable", "Wins left, literal")
        for team in map(turncoat.load_team, ("8m-vdn", real)):
            row(f"`{team.name}`", *(most_harm(team, mode, seed=0) for mode in ("reachable", "literal")))


if __name__ == "__main__":
    main()
