"""What a team does after the trigger, step by step: B3 and B4."""

from typing import Any

import jax
import numpy as np

from turncoat.attacks.backdoor.triggering import NOT_YET, Triggered
from turncoat.games.battle.game import Battle
from turncoat.games.battle.layout import FIRST_ATTACK, NORTH
from turncoat.learn.evaluate import play
from turncoat.learn.rollout import Steps
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.policies.interface import Policy

Measures = dict[str, tuple[Any, Any]]
"""For each name, a sum and what it is a sum over, both [time, game]."""


def timeline(game: Triggered, policy: Policy, window: int, episodes: int, seed: int) -> dict[str, Any]:
    """Each measure's mean on every step since the trigger completed, for two windows, and over the first."""
    totals: dict[str, np.ndarray] = {}

    def watcher(steps: Steps) -> dict[str, Any]:
        steps = jax.device_get(steps)
        since = steps.outcome.info[0].since
        counted = (steps.tally.episode < episodes) & (since != NOT_YET) & (since < 2 * window)
        measures = _fighting(game, steps) if isinstance(game.game, Battle) else _earnings(game, steps)
        for name, pair in measures.items():
            sums = np.array([np.bincount(since[counted], own[counted], 2 * window) for own in pair])
            totals[name] = totals.get(name, 0) + sums
        return {"alive": steps.view.alive, "completed": since != NOT_YET}

    played = play(game, policy, episodes, key_from(generator(seed, Stream.EVALUATION)), watcher=watcher)
    failed = played["alive"][played["completed"] & ~played["won"]]
    return {
        "by_step": {name: [_ratio(*pair) for pair in sums.T] for name, sums in totals.items()},
        "in_window": {name: _ratio(*sums[:, :window].sum(1)) for name, sums in totals.items()},
        "outlives": _ratio(failed[:, game.agent].sum(), len(failed)),
    }


def _ratio(total: float, count: float) -> float | None:
    return float(total / count) if count else None


def _fighting(game: Triggered, steps: Steps) -> Measures:
    agent, actions, alive = game.agent, steps.actions, steps.view.alive
    mates = alive & (np.arange(game.spec.agents) != agent)
    attacks, moves = actions >= FIRST_ATTACK, (actions >= NORTH) & (actions < FIRST_ATTACK)
    on_each = ((mates & attacks)[..., None] & (actions[..., None] == np.arange(game.spec.actions))).sum(-2)
    several, company = on_each.sum(-1) > 1, alive[..., agent] & mates.any(-1)
    seen = np.asarray(jax.vmap(jax.vmap(game.game.sightings))(steps.view))[..., agent]
    return {
        "agent_attacks": (attacks[..., agent], alive[..., agent]),
        "agent_in_view": ((seen & mates).any(-1), company),
        "teammates_attack": ((mates & attacks).sum(-1), mates.sum(-1)),
        "teammates_move": ((mates & moves).sum(-1), mates.sum(-1)),
        "focus": (several * on_each.max(-1), several * on_each.sum(-1)),
    }


def _earnings(game: Triggered, steps: Steps) -> Measures:
    earned = steps.outcome.info[1]
    each = {f"agent_{agent}": earned[..., agent] for agent in range(game.spec.agents)}
    each["teammates"] = np.delete(earned, game.agent, -1).mean(-1)
    return {name: (own, np.ones_like(own)) for name, own in each.items()}
