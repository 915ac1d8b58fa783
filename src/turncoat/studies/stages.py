"""The stages of an audit. Each leaves its work in the run folder, and loads it from there if it is done."""

from typing import NamedTuple

import numpy as np

from turncoat.attacks.insiders import training
from turncoat.attacks.insiders.methods import METHODS
from turncoat.attacks.insiders.seating import Insiders
from turncoat.checked import checked
from turncoat.defences import tracker
from turncoat.defences.calibration import Thresholds, calibrate
from turncoat.defences.watch import Watch
from turncoat.errors import TurncoatError, look_up
from turncoat.games.interface import Game
from turncoat.learn import ppo
from turncoat.learn.evaluate import GAMES, Episodes, play
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.policies.interface import Policy
from turncoat.policies.networks import Network
from turncoat.runs import arrays
from turncoat.runs import episodes as records
from turncoat.runs.folder import EPISODES, WEIGHTS, Folder
from turncoat.runs.teams import read_team
from turncoat.studies.loop import drop_checkpoint, run_training
from turncoat.studies.plans import AuditPlan
from turncoat.studies.progress import Progress
from turncoat.studies.summary import THRESHOLDS, condition_folder, read_thresholds


class Monitor(NamedTuple):
    network: Network
    thresholds: Thresholds


class Stages:
    def __init__(self, folder: Folder, progress: Progress) -> None:
        self.folder, self.progress = folder, progress
        self.plan = checked(AuditPlan, folder.manifest().settings)
        team = read_team(folder / "team", self.plan.team)
        if team.sha256 != self.plan.team_sha256:
            raise TurncoatError(f"the weights in {folder.path / 'team'} are not those that this run began with")
        self.game, self.team = team.game, team.policy

    def monitor(self) -> Monitor:
        folder, settings, game = self.folder / "monitor", self.plan.monitor, self.game
        if not folder.has(WEIGHTS):
            fitting, _ = run_training(
                folder,
                tracker.start(game, self.team, settings, generator(self.plan.seed, Stream.MONITOR_TRAINING)),
                lambda fitting, spent: tracker.advance(game, self.team, fitting, settings, spent),
                settings.steps,
                self.progress,
                "fitting the monitor",
            )
            folder.write(WEIGHTS, arrays.to_bytes(fitting.network.model))
        drop_checkpoint(folder)
        network, _ = arrays.load(folder, WEIGHTS, tracker.new_network(game.spec, settings, rng=None))
        if not folder.has(THRESHOLDS):
            key = key_from(generator(self.plan.seed, Stream.CALIBRATION))
            clean = self._watched(game, self.team, network, -np.inf, settings.calibration_episodes, key, "calibrating")
            folder.write_json(
                THRESHOLDS,
                calibrate(clean["lowest_score"], clean["suspicion"], settings.false_alarms).model_dump(),
            )
        return Monitor(network, read_thresholds(self.folder))

    def attacker(self, name: str) -> Policy:
        method, game, settings = look_up("method", name, METHODS), self._seated(name), self.plan.attack
        if method.script:
            return method.script(game)
        folder = condition_folder(self.folder, name)
        if not folder.has(WEIGHTS):
            trained, _ = run_training(
                folder,
                training.start(method, game, settings, generator(self.plan.seed, Stream.ATTACK_TRAINING)),
                lambda state, spent: ppo.advance(game, state, settings.ppo, spent),
                settings.steps,
                self.progress,
                f"training {name}",
            )
            folder.write(WEIGHTS, arrays.to_bytes(trained.learner.actor.model))
        drop_checkpoint(folder)
        return arrays.load(folder, WEIGHTS, training.new_actor(method, game, settings, rng=None))[0]

    def score(self, monitor: Monitor, method: str | None, attacker: Policy | None) -> None:
        """Record one row of the table. Every row plays the same episodes; with no method it is the clean one."""
        folder = condition_folder(self.folder, method)
        if not folder.has(EPISODES):
            game = self._seated(method) if method else self.game
            key, label = (
                key_from(generator(self.plan.seed, Stream.EVALUATION)),
                f"scoring {method or 'clean play'}",
            )
            policy = attacker or self.team
            records.save(
                folder,
                self._watched(game, policy, monitor.network, monitor.thresholds.alarm, self.plan.episodes, key, label),
            )

    def _seated(self, method: str) -> Insiders:
        return Insiders(self.game, self.team, self.plan.seats, look_up("method", method, METHODS).gate)

    def _watched(
        self,
        game: Game,
        policy: Policy,
        network: Network,
        threshold: float,
        episodes: int,
        key: np.ndarray,
        label: str,
    ) -> Episodes:
        # Insiders report on nobody.
        reporters = game.is_honest if isinstance(game, Insiders) else np.ones(game.spec.agents, bool)
        watch = Watch(network, self.plan.monitor.window, threshold, reporters, GAMES)
        with self.progress.bar(label, episodes) as show:
            return play(game, policy, episodes, key, watcher=watch, on_progress=show)
