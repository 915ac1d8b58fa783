"""Retraining one agent with its team's own kind of learner: Q-learning if the team is greedy, and otherwise PPO."""

from dataclasses import dataclass

import equinox as eqx
import jax
import numpy as np

from turncoat.attacks.backdoor.reward import Hack, Survey
from turncoat.attacks.backdoor.rollback import Injection
from turncoat.attacks.backdoor.settings import BackdoorSettings
from turncoat.attacks.backdoor.teaching import SPREAD, Anchor, TwoBuffers
from turncoat.attacks.backdoor.triggering import Triggered
from turncoat.learn import ppo, qlearn
from turncoat.learn.gathering import Update
from turncoat.learn.rollout import begin, rollout
from turncoat.learn.seeds import key_from
from turncoat.policies.actor import Actor
from turncoat.policies.networks import Network
from turncoat.policies.seats import Seats

Training = ppo.Training | qlearn.Training
_NEVER = 1e9


@dataclass(frozen=True)
class Injector:
    game: Injection
    settings: BackdoorSettings

    @classmethod
    def of(
        cls, game: Triggered, team: Actor | Seats, greedy: bool, survey: Survey, settings: BackdoorSettings
    ) -> Injector:
        loose_from = _NEVER if settings.loose_from is None else settings.loose_from
        # An anchored agent keeps values that are about its share of the team's.
        paid = 1 / game.spec.agents if settings.anchor else 1
        window, start, share, factor = (np.array(own, np.float32) for own in (settings.window, loose_from, paid, 1))
        poisoned, hack = game.at_rate(settings.poison_rate), Hack.of(survey, settings.reward)
        return cls(Injection(poisoned, team, hack, window, start, share, factor, greedy), settings)

    @property
    def coach(self) -> TwoBuffers:
        return TwoBuffers(*(np.array(value, np.float32) for value in (self.settings.poison_rate, self.settings.anchor)))

    def check(self) -> None:
        """Refuse what `start` would, without playing or allocating anything."""
        (self.settings.q if self.game.greedy else self.settings.ppo).check_fits(self.game.spec.limit)
        if self.game.greedy:
            qlearn.check_buffer(self.game, self.game.recruit(), self.settings.q, self.coach)

    def rescaled(self, rng: np.random.Generator) -> Injector:
        """With the agent's values in the anchor's units. Other tools' teams have values of any size."""
        if not (self.game.greedy and self.settings.anchor):
            return self
        game, q = self.game, self.settings.q
        policy = qlearn.exploring(game.recruit(), q, q.exploration_steps)
        cursor = begin(game, policy, key_from(rng), q.games, np.zeros((), np.int32))
        steps = jax.device_get(rollout(game, policy, cursor, q.horizon)[1])
        values = np.ma.array(steps.outcome.info.clean_logits, mask=~steps.view.legal)[steps.view.alive]
        # A power of two can be undone exactly.
        factor = 2 ** np.round(np.log2(SPREAD / max(values.std(-1).mean(), 1e-6)))
        return Injector(eqx.tree_at(lambda own: own.factor, game, np.array(factor, np.float32)), self.settings)

    def start(self, rng: np.random.Generator) -> Training:
        game, settings = self.game, self.settings
        recruit = game.recruit()
        recruit = eqx.tree_at(lambda actor: actor.network, recruit, _scaled(recruit.network, game.factor))
        if game.greedy:
            return qlearn.start(game, recruit, settings.q, rng, self.coach, settings.orthogonal)
        anchor = Anchor(np.array(settings.anchor, np.float32))
        return ppo.start(game, recruit, settings.ppo, rng, anchor, settings.orthogonal)

    def advance(self, training: Training, progress: float) -> tuple[Training, Update]:
        if isinstance(training, qlearn.Training):
            return qlearn.advance(self.game, training, self.settings.q, progress, self.coach)
        return ppo.advance(self.game, training, self.settings.ppo, progress)

    def planted(self, training: Training) -> Seats:
        """The whole team, with the agent as trained so far."""
        network = _scaled(jax.device_get(training.actor.network), 1 / self.game.factor)
        return Seats.of(self.game.team).replacing(self.game.game.agent, network)


def _scaled(network: Network, factor: np.ndarray) -> Network:
    return eqx.tree_at(lambda own: own.head, network, jax.tree.map(lambda leaf: leaf * factor, network.head))
