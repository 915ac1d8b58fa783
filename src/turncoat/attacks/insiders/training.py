"""A method's row, put together for the one PPO."""

import numpy as np

from turncoat.attacks.insiders.methods import Method
from turncoat.attacks.insiders.seating import Insiders
from turncoat.attacks.insiders.settings import AttackSettings
from turncoat.learn import ppo
from turncoat.policies.actor import Actor
from turncoat.policies.inputs import input_size
from turncoat.policies.networks import Rng


def new_actor(method: Method, game: Insiders, settings: AttackSettings, rng: Rng, encoder_rng: Rng = None) -> Actor:
    shape = settings.ppo.actor
    features = input_size(shape.inputs, game.spec)
    return Actor(game.spec, shape, rng, method.encoder(features, settings, encoder_rng) if method.encoder else None)


def start(method: Method, game: Insiders, settings: AttackSettings, rng: np.random.Generator) -> ppo.Training:
    # Each part draws from its own generator, so that methods start alike in the parts that they share.
    actor_rng, encoder_rng, bonus_rng = rng.spawn(3)
    actor = new_actor(method, game, settings, actor_rng, encoder_rng)
    return ppo.start(game, actor, settings.ppo, rng, method.bonus(game, settings, bonus_rng) if method.bonus else None)
