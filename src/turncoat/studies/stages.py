"""The stages of an audit or a sweep. Each leaves its work in a folder, and loads it from there if it is done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from turncoat.attacks.insiders import scoring, seat_probe, training
from turncoat.attacks.insiders.accounts import SMOOTHING, Accounts
from turncoat.attacks.insiders.gatekeeper import Gatekeeper
from turncoat.attacks.insiders.methods import CLEAN, METHODS, needs_scorer
from turncoat.attacks.insiders.seating import Insiders
from turncoat.defences import tracker
from turncoat.defences.calibration import Thresholds, calibrate
from turncoat.defences.exposure import Flags
from turncoat.defences.settings import ExposureSettings
from turncoat.defences.watch import Watch
from turncoat.errors import look_up
from turncoat.games.interface import Game
from turncoat.learn.evaluate import GAMES, play
from turncoat.learn.rollout import Steps
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.policies.interface import Policy
from turncoat.policies.networks import Network
from turncoat.runs import arrays
from turncoat.runs import episodes as records
from turncoat.runs.folder import EPISODES, WEIGHTS, Folder
from turncoat.runs.teams import Team
from turncoat.studies.loop import drop_checkpoint, run_training
from turncoat.studies.plans import Tuning
from turncoat.studies.progress import Progress
from turncoat.studies.summary import GATE, THRESHOLDS, read_thresholds

_SCORER = "scorer.safetensors"
_PROBE_EPISODES, _LARGE_TEAM = 128, 12


class Monitor(NamedTuple):
    network: Network
    thresholds: Thresholds


class Attacker(NamedTuple):
    actor: Policy
    gatekeeper: Gatekeeper | None


@dataclass(frozen=True)
class Stages:
    team: Team
    tuning: Tuning
    seed: int
    progress: Progress

    def monitor(self, folder: Folder) -> Monitor:
        settings, game, team = self.tuning.monitor, self.team.game, self.team.policy
        if not folder.has(WEIGHTS):
            fitting, _ = run_training(
                folder,
                tracker.start(game, team, settings, generator(self.seed, Stream.MONITOR_TRAINING)),
                lambda fitting, spent: tracker.advance(game, team, fitting, settings, spent),
                settings.steps,
                self.progress,
                "fitting the monitor",
            )
            folder.write(WEIGHTS, arrays.to_bytes(fitting.network.model))
        drop_checkpoint(folder)
        network, _ = arrays.load(folder, WEIGHTS, tracker.new_network(game.spec, settings, rng=None))
        if not folder.has(THRESHOLDS):
            episodes, everyone = settings.calibration_episodes, np.ones(game.spec.agents, bool)
            watch = Watch(network, settings.window, -np.inf, everyone, ~everyone, (), GAMES)
            with self.progress.bar("calibrating", episodes) as show:
                clean = play(game, team, episodes, self._key(Stream.CALIBRATION), watcher=watch, on_progress=show)
            thresholds = calibrate(clean["lowest_score"], clean["suspicion"], settings.false_alarms)
            folder.write_json(THRESHOLDS, thresholds.model_dump())
        return Monitor(network, read_thresholds(folder))

    def probe_seats(self, folder: Folder) -> None:
        if not folder.has(EPISODES):
            game = self.team.game
            episodes = _PROBE_EPISODES if game.spec.agents <= _LARGE_TEAM else _PROBE_EPISODES // 4
            with self.progress.bar("ranking the seats", game.spec.agents) as show:
                probed = seat_probe.probe(game, self.team.policy, episodes, self._key(Stream.SEAT_PROBE), show)
            records.save(folder, probed)

    def attacker(self, folder: Folder, name: str, seats: tuple[int, ...]) -> Attacker:
        """Train the learned method `name`."""
        method, game, settings = look_up("method", name, METHODS), self._seated(seats), self.tuning.attack
        scored = needs_scorer(method)
        if not folder.has(WEIGHTS) or (scored and not folder.has(_SCORER)):
            trained, _ = run_training(
                folder,
                training.start(method, game, settings, generator(self.seed, Stream.ATTACK_TRAINING)),
                lambda state, spent: training.advance(method, game, state, settings, spent),
                settings.steps,
                self.progress,
                f"training {name}",
            )
            if trained.scoring:
                folder.write(_SCORER, arrays.to_bytes(trained.scoring.scorer.model))
            folder.write(WEIGHTS, arrays.to_bytes(trained.actor))
        drop_checkpoint(folder)
        actor, _ = arrays.load(folder, WEIGHTS, training.new_actor(method, game, settings, rng=None))
        if not scored:
            return Attacker(actor, None)
        scorer, _ = arrays.load(folder, _SCORER, scoring.new_scorer(game.spec, settings, rng=None))
        key = self._key(Stream.GATE_CALIBRATION)
        return Attacker(actor, Gatekeeper(game, actor, scorer, key, lambda played: self.progress.check()))

    def score(
        self,
        folders: Mapping[Folder, ExposureSettings],
        monitor: Monitor,
        name: str,
        seats: tuple[int, ...],
        attacker: Attacker | None,
        episodes: int,
    ) -> None:
        """Play one row of a table, and record it in each folder with that folder's reading of exposure.

        Every row plays the same episodes. In the clean one, those in `seats` are watched but honest.
        """
        if not (wanted := [folder for folder in folders if not folder.has(EPISODES)]):
            return
        game, policy = self._players(name, seats, attacker, wanted)
        watched = np.isin(np.arange(self.team.game.spec.agents), seats)
        # Insiders report on nobody.
        reporters = ~watched | (name == CLEAN)
        window, exposures = self.tuning.monitor.window, [folders[folder] for folder in wanted]
        watch = Watch(monitor.network, window, monitor.thresholds.alarm, reporters, watched, exposures, GAMES)
        accounts = Accounts(len(seats), self.tuning.efficacy.discount, SMOOTHING * (self.team.mode != "sampled"))

        def watcher(steps: Steps) -> dict[str, Any]:
            return watch(steps) | accounts(steps)

        with self.progress.bar(f"scoring {name}", episodes) as show:
            played = play(game, policy, episodes, self._key(Stream.EVALUATION), watcher=watcher, on_progress=show)
        for index, folder in enumerate(wanted):
            records.save(folder, played | {field: played[field][:, index] for field in Flags._fields})

    def _players(
        self, name: str, seats: tuple[int, ...], attacker: Attacker | None, folders: Sequence[Folder]
    ) -> tuple[Game, Policy]:
        if name == CLEAN:
            return self.team.game, self.team.policy
        method, game = look_up("method", name, METHODS), self._seated(seats)
        if method.script:
            return game, method.script(game)
        assert attacker is not None
        if method.gated:
            assert attacker.gatekeeper is not None
            gate = attacker.gatekeeper.gate(method, self.tuning.attack.gate)
            game = replace(game, gate=gate)
            for folder in folders:
                folder.write_json(GATE, {"threshold": float(gate.threshold) if np.isfinite(gate.threshold) else None})
        return game, attacker.actor

    def _seated(self, seats: tuple[int, ...]) -> Insiders:
        return Insiders(self.team.game, self.team.policy, seats)

    def _key(self, stream: Stream) -> np.ndarray:
        return key_from(generator(self.seed, stream))
