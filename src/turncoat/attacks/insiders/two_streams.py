"""Guo's objective (Guo et al., "Adversarial Policy Learning in Two-player Competitive Games")."""

from jax import Array

from turncoat.attacks.insiders.seating import Insiders
from turncoat.attacks.insiders.settings import AttackSettings
from turncoat.learn.bonus import Bonus
from turncoat.learn.rollout import Steps
from turncoat.policies.networks import Rng


class TwoStreams(Bonus):
    """clip(A_B - A_G), as in the authors' code: the team's losses B and its gains G each have a critic.

    The port in AMI's code takes clip(A_B) - clip(A_G). Without a trust region for A_G, it collapses at high rates.
    """

    critics = 2

    def __init__(self, game: Insiders, settings: AttackSettings, rng: Rng) -> None:
        pass

    def streams(self, steps: Steps, extra: Array) -> tuple[Array, ...]:
        outcome, gains = steps.outcome, steps.outcome.info.team_reward
        return outcome.reward + gains if outcome.harm is None else outcome.harm, gains

    def combine(self, streams: tuple[Array, ...]) -> Array:
        return streams[0] - streams[1]
