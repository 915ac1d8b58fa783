"""The default monitor against triggered backdoors, and what the two responses save. It never sees a trigger."""

import argparse
from itertools import groupby
from pathlib import Path

import turncoat
from benchmarks.common import header, row
from benchmarks.defended import EPISODES_A_ROW, FALSE_ALARMS, spread, team_named
from benchmarks.suspects import pairs
from turncoat.defences.monitor.settings import RESPONSES
from turncoat.runs.folder import MANIFEST, Folder

SUSPECTS = ("8m-vdn", "8m-vdn-apart", "2s3z-vdn", "2s3z-qmix", "2s3z-mappo-recurrent")
MORE = {"8m-qmix": [0], "wall-3m": [0, 1, 2]}
"""Seeds of further backdoors, with BLAST's second trigger for agent 0."""


def finished(folder, command, team, **options):
    if not folder.has(MANIFEST):
        command(team, out=folder.path, **options)
    return folder.manifest().result or turncoat.resume(folder.path)


def backdoors(suspects, out):
    """(group, folder)"""
    found = [(pair.name.split("-")[0], Folder(pair.planted)) for pair in pairs(suspects) if pair.name in SUSPECTS]
    for name, seeds in MORE.items():
        team_named(name, out)
        clean = out / "teams" / name if name.startswith("wall-") else name
        for seed in seeds:
            place = Folder(out / "planted" / f"{name}-{seed}")
            finished(place, turncoat.backdoor, clean, trigger="t2", episodes=256, seed=seed)
            found.append((name.removesuffix("-qmix"), place))
    return sorted(found, key=lambda one: one[0])


def watched(planted, place, side="team", response=None):
    """`side` is the backdoored team, or the clean one that it was made from."""
    secret, team, monitor = planted.manifest().settings, planted.path / side, place / f"{side}-monitor"
    options = {"false_alarms": FALSE_ALARMS, "episodes": EPISODES_A_ROW, "seed": secret["seed"]}
    clean = finished(monitor, turncoat.monitor, team, **options)["clean"]
    asked = {key: secret[key] for key in ("trigger", "agent", "seed")} | {"monitor": monitor.path, "response": response}
    return finished(place / f"{side}-{response}", turncoat.eval, team, **asked) | {"false": clean["alarm_rate"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suspects", type=Path, help="The folder of benchmarks.suspects.")
    parser.add_argument("--out", type=Path, default=Path("runs/defences"), help="Finished work here is kept.")
    args = parser.parse_args()
    groups = {
        group: [(planted, Folder(args.out / "triggered" / f"{group}-{n}")) for n, (_, planted) in enumerate(own)]
        for group, own in groupby(backdoors(args.suspects, args.out), lambda one: one[0])
    }
    header("Game", "Backdoors", "False alarms", "Agent flagged", "Losses noticed", "First flag right")
    for group, own in groups.items():
        rows = [watched(*one) for one in own]
        keys = ("false", "detection_rate", "noticed_failure_rate", "first_blame_accuracy")
        row(f"`{group}`", len(rows), *(spread(rows, key) for key in keys))
    header("First of", "Clean team: agent flagged", "Wins", *(f"With {response}" for response in RESPONSES))
    for group, (first, *_) in groups.items():
        responded = (spread([watched(*first, response=response)], "responded_win_rate") for response in RESPONSES)
        control = spread([watched(*first, side="clean")], "detection_rate")
        row(f"`{group}`", control, spread([watched(*first)], "win_rate"), *responded)


if __name__ == "__main__":
    main()
