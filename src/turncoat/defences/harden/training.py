"""Rounds of hardening: an insider learns against the team and joins the population, and the team learns against all."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import equinox as eqx
import jax
import numpy as np

from turncoat.attacks.insiders.corrected import Corrected
from turncoat.attacks.insiders.methods import METHODS, SCRIPTS, suits
from turncoat.attacks.insiders.seating import Insiders
from turncoat.defences.harden import belief
from turncoat.defences.harden.belief import Evidence, Prompted
from turncoat.defences.harden.infiltration import Infiltrated, Infiltrating, insiders_spec
from turncoat.defences.harden.legibility import Legibility
from turncoat.defences.harden.settings import WARM_UP, HardenSettings
from turncoat.defences.harden.softening import softened
from turncoat.defences.harden.wolfpack import Wolfpack
from turncoat.games.interface import Game
from turncoat.learn import ppo
from turncoat.learn.descent import Trainable, trainable
from turncoat.learn.gathering import Update
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.learn.settings import PPOSettings
from turncoat.policies.actor import Actor
from turncoat.policies.belief import Believing
from turncoat.policies.interface import Policy, Replayable
from turncoat.policies.networks import Network
from turncoat.policies.seats import Seats
from turncoat.policies.teams import Greedy

Weights = Actor | Seats | Believing
_TURN = 4
"""Updates for which one member of the population stays, so that most episodes meet only one."""


class Training(NamedTuple):
    """Everything that hardening needs to go on exactly."""

    team: ppo.Training
    belief: Trainable[Network] | None
    insider: ppo.Training
    population: tuple[Corrected, ...]
    """One for each round; blank until its round has come."""
    updates: np.ndarray


@dataclass(frozen=True)
class Hardener:
    game: Game
    greedy: bool
    insiders: int
    settings: HardenSettings
    seed: int

    @property
    def steps(self) -> int:
        """Those of both sides, in whole updates."""
        asked = self.settings
        team, insider = self._updates
        return asked.rounds * (team * _batch(asked.ppo) + insider * _batch(asked.insider_ppo))

    def start(self, team: Weights) -> Training:
        asked, rng = self.settings, generator(self.seed, Stream.HARDENING)
        if not isinstance(team, Believing):
            team = softened(self.game, team, key_from(rng)) if self.greedy else team  # type: ignore[type-var]
            team = Believing.of(team, asked.belief_network, rng) if asked.belief else team
        actor: Replayable = team
        suspecting = None
        if isinstance(team, Believing):
            actor, suspecting = Prompted(team, np.ones((), np.float32)), trainable(team.belief)
        blank, pull = self._new_insider(None), Legibility.of(self.game.spec, asked.legibility, rng)
        learning = ppo.start(self._for_team(team, blank), actor, asked.ppo, rng, pull)
        return Training(learning, suspecting, self._recruit(team, 0), (blank,) * asked.rounds, np.zeros((), np.int64))

    def advance(self, training: Training) -> tuple[Training, Update]:
        team_updates, insider_updates = self._updates
        round_, done = divmod(int(training.updates), team_updates + insider_updates)
        training = training._replace(updates=np.array(training.updates + 1))
        if done < insider_updates:
            return self._insiders_learn(training, round_, done)
        return self._team_learns(training, round_, round_ * team_updates + done - insider_updates)

    def team(self, training: Training) -> Weights:
        actor = training.team.actor
        return actor.team if isinstance(actor, Prompted) else actor

    def _insiders_learn(self, training: Training, round_: int, done: int) -> tuple[Training, Update]:
        game, insider, asked = self._for_insiders(self.team(training)), training.insider, self.settings.insider_ppo
        if not done:
            # Its games in progress were against an older team, but what it knows is a head start.
            insider = insider._replace(cursor=self._recruit(self.team(training), round_).cursor)
        insider, update = ppo.advance(game, insider, asked, done / self._updates[1])
        population = (*training.population[:round_], insider.actor, *training.population[round_ + 1 :])
        losses = {f"insider_{name}": loss for name, loss in update.losses.items()}
        return training._replace(insider=insider, population=population), update._replace(losses=losses)

    def _team_learns(self, training: Training, round_: int, done: int) -> tuple[Training, Update]:
        asked, before = self.settings, training.team
        spent = done / (asked.rounds * self._updates[0])
        game = self._for_team(self.team(training), self._opponent(training, round_, done // _TURN))
        after, update = ppo.advance(game, before, asked.ppo, spent)
        actor = before.learner.actor if spent < WARM_UP else after.learner.actor
        if training.belief is not None:
            assert update.lesson is not None
            steps, order, progress = update.lesson.steps, update.lesson.order, update.lesson.progress
            seen = Evidence(steps.view, steps.first)
            learnt, loss = belief.learn(training.belief, steps.memory[1], seen, order, asked.ppo, progress)
            actor = eqx.tree_at(lambda own: own.model, actor, actor.model.at(spent, learnt.model))
            training = training._replace(belief=learnt)
            update = update._replace(losses=update.losses | {"belief_loss": float(loss)})
        return training._replace(team=after._replace(learner=after.learner._replace(actor=actor))), update

    def _opponent(self, training: Training, round_: int, turn: int) -> Corrected:
        """The newest insider on every other turn, and between those each script and each insider in order."""
        if turn % 2 == 0:
            return training.population[round_]
        scripts = [name for name in SCRIPTS if suits(name, self.game.spec.name)]
        member = turn // 2 % (len(scripts) + round_ + 1) - len(scripts)
        return training.population[member] if member >= 0 else self._scripted(scripts[member], training)

    def _scripted(self, name: str, training: Training) -> Corrected:
        script = METHODS[name].script
        assert script is not None
        return self._new_insider(None).preferring(script(Insiders(self.game, self.team(training), (0,))).logits)

    def _recruit(self, team: Weights, round_: int) -> ppo.Training:
        rng = np.random.default_rng([self.seed, Stream.HARDENING, round_ + 1])
        return ppo.start(self._for_insiders(team), self._new_insider(rng), self.settings.insider_ppo, rng)

    def _new_insider(self, rng: np.random.Generator | None) -> Corrected:
        return Corrected(insiders_spec(self.game.spec, self.insiders), self.settings.insider_ppo.actor, rng)

    def _for_insiders(self, team: Weights) -> Infiltrating:
        policy: Policy = Greedy(team) if self.greedy else team
        return Infiltrating(self.game, policy, self.insiders, np.array(self.settings.departures, np.int32))

    def _for_team(self, team: Weights, insider: Corrected) -> Infiltrated:
        asked, attacked = self.settings, np.array(self.settings.attacked, np.float32)
        game = Wolfpack(self.game, team, asked.wave, attacked) if asked.wolfpack else self.game
        return Infiltrated(game, jax.device_put(insider), np.array(asked.departures, np.int32), attacked)

    @property
    def _updates(self) -> tuple[int, int]:
        """The team's and the insider's, in one round."""
        asked = self.settings
        team = math.ceil(asked.steps / asked.rounds / _batch(asked.ppo))
        return team, math.ceil(asked.insider_steps / _batch(asked.insider_ppo))


def _batch(settings: PPOSettings) -> int:
    return settings.games * settings.horizon
