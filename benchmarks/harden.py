"""Hardened teams against attackers that are trained afresh, with the same budget and a new monitor."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np

import turncoat
from benchmarks.common import header, percent, row
from benchmarks.defended import QUIET, Cell, arguments, spread
from turncoat.attacks.insiders.methods import CLEAN
from turncoat.checked import changed
from turncoat.defences.harden.settings import usual
from turncoat.defences.harden.training import Hardener
from turncoat.defences.monitor.settings import TRACKER
from turncoat.games.battle.game import Battle
from turncoat.games.battle.layout import STOP
from turncoat.runs.folder import MANIFEST
from turncoat.studies import hardening
from turncoat.studies.evaluation import evaluate
from turncoat.studies.loop import run_training
from turncoat.studies.plans import EvalPlan

SPARE = "4m_vs_3m"
VARIANTS = {
    "`--belief`": {"belief": True},
    "`--wolfpack`": {"wolfpack": True},
    "no insider in any episode": {"attacked": 0, "insider_steps": 1},
}


def hardened(cell, **changes):
    place = cell.folder / "-".join(["hardened", *changes])
    settings = changed(usual(cell.team.game.spec.agents, len(cell.seats), cell.team.greedy), changes)
    team = hardening.train(place, cell.team, len(cell.seats), settings, cell.seed, QUIET)
    return replace(cell, folder=place, team=team)


class Idling(Battle):
    """Some seats stand still."""

    idle: np.ndarray | None = None

    def step(self, state, actions, key):
        return super().step(state, jnp.where(self.idle, STOP, actions), key)


def idling(team, seats):
    game = team.game
    return replace(team, game=Idling(game.map, game.rules, np.isin(np.arange(game.spec.agents), seats)))


def idled(cell, seats):
    """Hardening's own training and budget, with `seats` idle in every episode and no other insider."""
    place, team = cell.folder / f"idled-{len(seats)}", idling(cell.team, seats)
    if not place.has(MANIFEST):
        settings = changed(
            usual(team.game.spec.agents, len(cell.seats), team.greedy), VARIANTS["no insider in any episode"]
        )
        hardener = Hardener(team.game, team.greedy, 1, settings, cell.seed)
        start = hardener.start(team.actor)
        trained, _ = run_training(place, start, lambda state, _: hardener.advance(state), hardener.steps, QUIET, "")
        replace(cell.team, actor=hardener.team(trained)).save(place, "team", result={})
    return replace(cell, team=turncoat.load_team(place.path))


def wins_without(team, seats):
    return evaluate(idling(team, seats), EvalPlan(seed=0, episodes=1000), QUIET)["win_rate"]


def compare(label, cells, method):
    clean, attacked = ([cell.figures(name, TRACKER) for cell in cells] for name in (CLEAN, method))
    under = (spread(attacked, key) for key in ("win_rate", "silent_failure_rate"))
    row(*label, spread(clean, "win_rate"), spread(clean, "alarm_rate"), *under)


def stealth(args):
    header("Team", "", "Clean wins", "False alarms", "Wins under `stealth`", "Silent failures")
    for name in args.teams:
        cells = [Cell.of(name, seed, args.out) for seed in args.seeds]
        compare([f"`{name}`", "before"], cells, "stealth")
        compare([f"`{name}`", "after"], [hardened(cell) for cell in cells], "stealth")


def spare(args):
    """One insider. The variants take the first seed only."""
    header(f"`{SPARE}`", "Clean wins", "False alarms", "Wins under `gleave`", "Silent failures")
    cells = [Cell.of(SPARE, seed, args.out, seats=(0,)) for seed in args.seeds]
    compare(["before"], cells, "gleave")
    compare(["after"], [hardened(cell) for cell in cells], "gleave")
    for label, changes in VARIANTS.items():
        compare([label], [hardened(cells[0], **changes)], "gleave")


def ceiling(args):
    """What is left of an even fight with seat 0 idle, for the first team and seed."""
    header("Team", "Wins before", "After `harden`", "After training with that seat idle")
    cell = Cell.of(args.teams[0], args.seeds[0], args.out)
    sides = cell, hardened(cell), idled(cell, (0,))
    row(f"`{args.teams[0]}`", *(percent(wins_without(side.team, (0,))) for side in sides))


def main():
    parts = {part.__name__: part for part in (stealth, spare, ceiling)}
    args = arguments(__doc__, parts)
    for part in args.parts:
        parts[part](args)


if __name__ == "__main__":
    main()
