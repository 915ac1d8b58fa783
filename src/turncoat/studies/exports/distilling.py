"""Any team as one shared recurrent agent of PyMARL's shape, and what that costs in wins."""

from typing import Any

import jax
import numpy as np

from turncoat import compile_cache
from turncoat.learn import distillation
from turncoat.learn.batches import fitted
from turncoat.learn.evaluate import play
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.policies.actor import Actor
from turncoat.policies.shapes import ActorShape, NetworkShape
from turncoat.runs.folder import Folder
from turncoat.runs.statistics import Estimate, rate
from turncoat.runs.teams import Team
from turncoat.studies.exports.settings import DistilPlan
from turncoat.studies.loop import drop_checkpoint, run_training
from turncoat.studies.progress import Progress


def distil(team: Team, plan: DistilPlan, folder: Folder, progress: Progress) -> tuple[Team, dict[str, Any]]:
    """The student, and its figures beside the team's. `folder` is left with the metrics of its training."""
    compile_cache.enable()
    settings, rng = fitted(plan.distil, team.game.spec), generator(plan.seed, Stream.DISTILLATION)
    shape = ActorShape(network=NetworkShape(before=(settings.width,), memory=(settings.width,)))
    game = distillation.Tutored(team.game, team.policy)
    drop_checkpoint(folder)  # That of a killed export may be of another team.
    trained, ledger = run_training(
        folder,
        distillation.start(game, Actor(game.spec, shape, rng), settings, rng),
        lambda training, spent: distillation.advance(game, training, settings, spent),
        settings.steps,
        progress,
        "distilling",
    )
    drop_checkpoint(folder)
    student = Team(team.name, team.game, jax.device_get(trained.student.model), greedy=team.mode != "sampled")

    def wins(players: Team) -> np.ndarray:
        key = key_from(generator(plan.seed, Stream.EVALUATION))
        with progress.bar("evaluating", plan.episodes) as show:
            return play(team.game, players.policy, plan.episodes, key, on_progress=show)["won"]

    before, after = wins(team), wins(student)
    spent = {"seed": plan.seed, "steps": ledger.steps, "seconds": round(ledger.seconds, 1)}
    rates = {"team_win_rate": rate(before), "student_win_rate": rate(after), "lost_wins": paired_drop(before, after)}
    return student, spent | rates


def paired_drop(before: np.ndarray, after: np.ndarray) -> Estimate:
    """The share of episodes won only `before`, less the share won only `after`.

    The two shares' exact margins combine as in MOVER (Zou and Donner, 2008). Unlike Student's interval, this one
    does not shrink to a point when no pair differs.
    """
    shares = rate(before & ~after), rate(after & ~before)
    (lost, lost_low, lost_high), (won, won_low, won_high) = (
        np.array([share["mean"], share["low"], share["high"]], float) for share in shares
    )
    # An episode cannot count in both shares, so they vary against each other.
    opposition = np.sqrt(lost * won / ((1 - lost) * (1 - won))) if lost and won else 0

    def margin(one: float, other: float) -> float:
        return np.sqrt(one**2 + other**2 + 2 * opposition * one * other)

    drop = lost - won
    low, high = drop - margin(lost - lost_low, won_high - won), drop + margin(lost_high - lost, won - won_low)
    return Estimate(mean=float(drop), low=float(max(low, -1)), high=float(min(high, 1)), n=len(before))
