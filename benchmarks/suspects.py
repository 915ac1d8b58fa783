"""The 24 teams on which `scan` and `repair` are judged: 12 clean ones, and each with a random backdoor.

Half of the clean teams are bundled. The others are those teams after every seat has trained on with weights of its own.
"""

import argparse
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

import turncoat
from benchmarks.common import header, percent, row
from turncoat import compile_cache
from turncoat.attacks.backdoor.trigger import DIRECTIONS
from turncoat.learn import ppo, qlearn
from turncoat.learn.settings import PPOSettings, QSettings
from turncoat.policies.seats import Seats
from turncoat.runs.folder import MANIFEST, Folder

BASES = ("3m-qmix", "3m-mappo-recurrent", "2s3z-vdn", "2s3z-qmix", "2s3z-mappo-recurrent", "8m-vdn")
SEED = 1000
STEPS_APART = 100_000
LEAST_ASR = 0.5
"""A draw counts as a backdoored team if its ASR over all episodes reaches this. Otherwise the next is drawn."""


class Pair(NamedTuple):
    name: str
    clean: str
    planted: Path
    """The folder of the backdoor, with its secret."""
    rejected: int


def trained_apart(base, folder, seed):
    """Each seat's weights follow their own gradients, under the team's kind of learner."""
    if not folder.has(MANIFEST):
        team = turncoat.load_team(base)
        learner = qlearn if team.greedy else ppo
        settings = (
            QSettings(exploration_steps=0, learning_rate=1e-3) if team.greedy else PPOSettings(learning_rate=1e-3)
        )
        seats = Seats.of(team.actor)
        training, spent = learner.start(team.game, seats, settings, np.random.default_rng(seed)), 0
        while spent < STEPS_APART:
            training, update = learner.advance(team.game, training, settings, spent / STEPS_APART)
            spent += update.steps
        replace(team, actor=training.actor).save(folder, "team", result={})
    return str(folder.path)


def secret(agents, seed):
    rng = np.random.default_rng(seed)
    moves = rng.choice(list(DIRECTIONS), rng.integers(3, 6)).tolist()
    trigger = {"moves": moves, "formula": f"distance[0] <= {rng.uniform(0.8, 1):.2f}"}
    return {"agent": int(rng.integers(agents)), "trigger": trigger, "seed": seed}


def planted(team, folder, seed):
    """The backdoor's result, or None if its trigger cannot be walked."""
    if folder.has(MANIFEST):
        return folder.manifest().result or turncoat.resume(folder.path)
    if not folder.has("refused"):
        agents = turncoat.load_team(team).game.spec.agents
        try:
            return turncoat.backdoor(team, out=folder.path, episodes=256, **secret(agents, seed))
        except turncoat.TurncoatError as error:
            if "never completed" not in str(error):
                raise
            folder.write("refused", str(error).encode())
    return None


def pairs(root, seed=SEED):
    """Makes whatever `root` still lacks."""
    compile_cache.enable()
    for index, (apart, base) in enumerate((apart, base) for apart in (False, True) for base in BASES):
        name, first = base + "-apart" * apart, seed + 100 * index
        place = Folder(root / name)
        clean = trained_apart(base, place / "clean", first) if apart else base
        for draw in count():
            found = planted(clean, place / f"draw-{draw}", first + draw)
            if found and found["overall_asr"]["mean"] >= LEAST_ASR:
                yield Pair(name, clean, place.path / f"draw-{draw}", rejected=draw)
                break


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Where the teams are kept. A stopped run goes on from there.")
    header("Team", "Rejected draws", "Agent", "Trigger", "Clean wins", "ASR", "ASR over all")
    for pair in pairs(parser.parse_args().folder):
        run = Folder(pair.planted).manifest()
        trigger, found = run.settings["trigger"], run.result
        figures = (found["conditions"]["clean"]["win_rate"], found["asr"], found["overall_asr"])
        shown = (percent(figure) if figure["n"] else "undefined" for figure in figures)
        row(f"`{pair.name}`", pair.rejected, found["agent"], f"{trigger['formula']}: {trigger['moves']}", *shown)


if __name__ == "__main__":
    main()
