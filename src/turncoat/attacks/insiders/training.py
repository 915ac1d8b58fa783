"""A method's row, put together for the one PPO."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from turncoat.attacks.insiders import scoring
from turncoat.attacks.insiders.gates import Threshold
from turncoat.attacks.insiders.methods import Method, needs_scorer
from turncoat.attacks.insiders.seating import Insiders
from turncoat.attacks.insiders.settings import USUAL_FREQUENCY, AttackSettings
from turncoat.learn import ppo
from turncoat.policies.actor import Actor
from turncoat.policies.inputs import input_size
from turncoat.policies.networks import Rng


class Training(NamedTuple):
    """Everything that training needs to go on exactly."""

    ppo: ppo.Training
    scoring: scoring.Scoring | None
    quantile: Any
    """The score that the wanted share of the last batch exceeded, for training with the gate on."""

    @property
    def actor(self) -> Actor:
        return self.ppo.learner.actor.model


def new_actor(method: Method, game: Insiders, settings: AttackSettings, rng: Rng, encoder_rng: Rng = None) -> Actor:
    shape = settings.ppo.actor
    features = input_size(shape.inputs, game.spec)
    return Actor(game.spec, shape, rng, method.encoder(features, settings, encoder_rng) if method.encoder else None)


def start(method: Method, game: Insiders, settings: AttackSettings, rng: np.random.Generator) -> Training:
    # Each part draws from its own generator, so that methods start alike in the parts that they share.
    actor_rng, encoder_rng, bonus_rng, scorer_rng = rng.spawn(4)
    actor = new_actor(method, game, settings, actor_rng, encoder_rng)
    bonus = method.bonus(game, settings, bonus_rng) if method.bonus else ppo.NO_BONUS
    return Training(
        ppo.start(game, actor, settings.ppo, rng, bonus),
        scoring.start(game.spec, settings, scorer_rng) if needs_scorer(method) else None,
        np.array(np.finfo(np.float32).min),
    )


def advance(
    method: Method, game: Insiders, training: Training, settings: AttackSettings, progress: float
) -> tuple[Training, ppo.Update]:
    """Play, update the actor and its encoder, then fit the gate's score."""
    if training.scoring is None:
        learnt, update = ppo.advance(game, training.ppo, settings.ppo, progress)
        return training._replace(ppo=learnt), update

    asked, quantile, gate = settings.gate, training.quantile, None
    frequency = USUAL_FREQUENCY if asked.frequency is None else asked.frequency
    if method.gated and asked.in_training:
        threshold = quantile if asked.threshold is None else asked.threshold
        level = 1 - frequency if method.by_coin else threshold
        gate = Threshold(training.actor, training.scoring.scorer.model, level, method.together, method.by_coin)
        game = replace(game, gate=gate)
    learnt, update = ppo.advance(game, training.ppo, settings.ppo, progress)
    assert update.lesson is not None
    fitted, loss = scoring.fit(training.scoring, learnt.learner.actor.model, update.lesson, settings)
    if gate and len(scores := gate.living_scores(update.lesson.steps)):
        quantile = np.array(np.quantile(scores, 1 - frequency), np.float32)
    return Training(learnt, fitted, quantile), update._replace(losses=update.losses | {"gate_loss": float(loss)})
