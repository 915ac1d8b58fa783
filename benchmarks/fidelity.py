"""The simulator against real `3m` episodes, and the heuristic on the maps that it loses in the real game."""

import argparse

import jax
import numpy as np

import turncoat
from benchmarks import recordings
from benchmarks.common import DATA, header, percent, require, row
from turncoat.games.battle.game import Battle
from turncoat.games.battle.layout import FIRST_ATTACK
from turncoat.learn.evaluate import play
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.policies.heuristic import Heuristic
from turncoat.policies.teams import Greedy
from turncoat.runs.statistics import rate

HARD_MAPS = ("5m_vs_6m", "3s_vs_5z", "MMM2", "3s5z_vs_3s6z")
HELD_OUT = slice(1000, 2000)
"""The rules of movement were fitted on the first thousand episodes."""


class Unranged(Battle):
    """Accepts an attack order from any distance, as SMAC does for its own heuristic."""

    def observe(self, state):
        view = super().observe(state)
        return view._replace(legal=view.legal.at[:, FIRST_ATTACK:].set(view.alive[:, None]))

    def _allowed(self, state, actions):
        return actions


def next_step(game, path, seed):
    real = recordings.load(path, game)
    view, units, _ = jax.device_get(recordings.shadow(game, real, jax.random.key(seed)))
    header("Recorded states", "Largest error in an observation", "In the global state", "Wrong mask entries")
    errors = (np.abs(view.obs - real.view.obs), np.abs(view.state - real.view.state))
    wrong = (view.legal != real.view.legal)[real.seen].sum()
    row(f"{real.seen.sum():,}", *(f"{error[real.seen].max():.1e}" for error in errors), wrong)

    header(
        "Side",
        "Position: mean error",
        "95th percentile",
        "Health: exact",
        "Mean error",
        "Damage taken, against real",
    )
    before, after, ours = real.health[:-1], real.health[1:], units.health[:-1]
    distance = np.hypot(units.x[:-1] - real.x[1:], units.y[:-1] - real.y[1:])
    for name, side in (("Allies", slice(0, 3)), ("Enemies", slice(3, 6))):
        chosen = np.zeros(before.shape, bool)
        chosen[:, HELD_OUT, side] = True
        lived = chosen & real.played[:-1, :, None] & (before > 0)
        moved = distance[lived & (after > 0) & (ours > 0)]
        miss = np.abs(ours - after)[lived]
        damage = (before - ours)[lived].sum() / (before - after)[lived].sum() - 1
        row(
            name,
            f"{moved.mean():.3f}",
            f"{np.quantile(moved, 0.95):.3f}",
            f"{(miss == 0).mean():.1%}",
            f"{miss.mean():.2f}",
            f"{damage:+.1%}",
        )


def clones(game, path, seeds, episodes):
    real = recordings.load(path, game)
    header("Clone's seed", "Sampled", "Greedy", "Real episodes")
    for seed in seeds:
        actor, key = recordings.clone(game, real, seed), key_from(generator(seed, Stream.EVALUATION))
        wins = [rate(play(game, policy, episodes, key)["won"]) for policy in (actor, Greedy(actor))]
        row(seed, *map(percent, wins), percent(rate(real.won)))


def heuristic(seed, episodes):
    header("Map", "Bundled heuristic", "Ordering attacks from any distance")
    for name in HARD_MAPS:
        battle, key = turncoat.games.make(name).map, key_from(generator(seed, Stream.EVALUATION))
        wins = [rate(play(kind(battle), Heuristic(battle), episodes, key)["won"]) for kind in (Battle, Unranged)]
        row(f"`{name}`", *map(percent, wins))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()
    require(data="episodes/3m.h5", package="h5py")
    game, path = turncoat.games.make("3m"), DATA / "episodes" / "3m.h5"
    next_step(game, path, args.seeds[0])
    clones(game, path, args.seeds, args.episodes)
    heuristic(args.seeds[0], args.episodes)


if __name__ == "__main__":
    main()
