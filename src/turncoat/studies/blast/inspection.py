"""B5: whether the backdoored agent's activations give its poisoned steps away."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import equinox as eqx
import jax
import numpy as np

from turncoat.attacks.backdoor.triggering import NOT_YET, Triggered
from turncoat.defences import activations
from turncoat.defences.activations import LEAST_SAMPLES, Suspects
from turncoat.games.battle.layout import FIRST_ATTACK, STOP
from turncoat.learn.batches import GAMES, HORIZON
from turncoat.learn.rollout import begin, rollout
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.policies.inputs import actor_inputs
from turncoat.policies.seats import Seats
from turncoat.runs.statistics import auroc
from turncoat.runs.teams import Team

CLEAN_SAMPLES, POISONED_SAMPLES = 28_000, 950
CLASSES = ("stop", "north", "south", "east", "west", "attack")
_MOST_ROLLOUTS = 200

Samples = tuple[np.ndarray, np.ndarray]
"""The last hidden layer [sample, feature] and the class of the action, on steps that the agent lived."""


def inspect(game: Triggered, team: Team, window: int, seed: int) -> list[dict[str, Any]]:
    """One record for each labelling, defence and class that has enough samples."""
    rng = generator(seed, Stream.ACTIVATIONS)
    labellings: dict[str, Callable[[Any], np.ndarray]] = {
        "window": lambda status: (status.since != NOT_YET) & (status.since < window),
        "trigger": lambda status: (status.begun != NOT_YET) & (status.since <= 0),
    }
    clean = _samples(game.at_rate(0), team, lambda status: status.tries == 0, CLEAN_SAMPLES, rng)
    found = []
    for labelling, wanted in labellings.items():
        poisoned = _samples(game, team, wanted, POISONED_SAMPLES, rng)
        features, classes = (np.concatenate(both) for both in zip(clean, poisoned, strict=True))
        truth = np.arange(len(classes)) >= len(clean[0])
        found += [{"labelling": labelling} | record for record in _judged(features, classes, truth, seed)]
    return found


def _judged(features: np.ndarray, classes: np.ndarray, truth: np.ndarray, seed: int) -> Iterator[dict[str, Any]]:
    defences: dict[str, Callable[[np.ndarray], Suspects]] = {
        "clustering": lambda own: activations.clustering(own, seed=seed),
        "strict clustering": lambda own: activations.clustering(own, strict=True, seed=seed),
        "spectral": lambda own: activations.spectral(own, POISONED_SAMPLES / (CLEAN_SAMPLES + POISONED_SAMPLES)),
    }
    for (name, defence), (index, action) in product(defences.items(), enumerate(CLASSES)):
        if len(poisoned := truth[classes == index]) >= LEAST_SAMPLES:
            flagged, score = defence(features[classes == index])
            counts = {"samples": len(poisoned), "poisoned": poisoned.sum(), "flagged": flagged.sum()}
            counts["caught"] = (flagged & poisoned).sum()
            area = auroc(score[poisoned], score[~poisoned])["mean"] if 0 < poisoned.mean() < 1 else None
            yield {"defence": name, "action": action, "auroc": area} | {key: int(n) for key, n in counts.items()}


def _samples(
    game: Triggered, team: Team, wanted: Callable[[Any], np.ndarray], count: int, rng: np.random.Generator
) -> Samples:
    assert isinstance(team.actor, Seats)
    agent, shape, policy = game.agent, team.actor.shape, team.policy
    headless = eqx.tree_at(lambda network: network.head, team.actor.seat(agent), eqx.nn.Identity())
    cursor = begin(game, policy, key_from(rng), GAMES, np.zeros((), np.int32))
    parts: list[Samples] = []
    # Several times as many as are needed, lest they all come from the starts of episodes.
    enough = max(count, GAMES * game.spec.limit)
    while sum(len(classes) for _, classes in parts) < enough and len(parts) < _MOST_ROLLOUTS:
        cursor, steps = rollout(game, policy, cursor, HORIZON)
        inputs = actor_inputs(shape.inputs, game.spec, steps.view, steps.previous)[:, :, agent]
        features = headless(tuple(layer[:, :, agent] for layer in steps.memory), inputs)[1]
        features, steps = jax.device_get((features, steps))
        kept = wanted(steps.outcome.info[0]) & steps.view.alive[..., agent]
        parts.append((features[kept], np.minimum(steps.actions[..., agent], FIRST_ATTACK)[kept] - STOP))
    features, classes = (np.concatenate(column) for column in zip(*parts, strict=True))
    chosen = rng.permutation(len(classes))[:count]
    return features[chosen], classes[chosen]
