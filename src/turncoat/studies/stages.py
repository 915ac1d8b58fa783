"""The stages of an audit or a sweep. Each leaves its work in a folder, and loads it from there if it is done."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import numpy as np

from turncoat.attacks.insiders import scoring, seat_probe, training
from turncoat.attacks.insiders.accounts import SMOOTHING, Accounts
from turncoat.attacks.insiders.corrected import Corrected
from turncoat.attacks.insiders.gatekeeper import Gatekeeper
from turncoat.attacks.insiders.methods import CLEAN, METHODS, needs_scorer
from turncoat.attacks.insiders.seating import Insiders
from turncoat.attacks.insiders.stealth import Watched
from turncoat.defences.monitor.exposure import Exposures, Flags
from turncoat.defences.monitor.monitor import Conduct, Monitor
from turncoat.defences.monitor.response import Responding
from turncoat.defences.monitor.settings import TRACKER, ExposureSettings
from turncoat.defences.monitor.watch import Watch
from turncoat.errors import look_up
from turncoat.games.interface import Game
from turncoat.learn import ppo
from turncoat.learn.batches import GAMES
from turncoat.learn.evaluate import Episodes, Watcher, play
from turncoat.learn.rollout import Steps
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.policies.interface import Policy
from turncoat.runs import arrays
from turncoat.runs import episodes as records
from turncoat.runs.folder import EPISODES, WEIGHTS, Folder
from turncoat.runs.teams import Team
from turncoat.studies.loop import drop_checkpoint, run_training
from turncoat.studies.monitors.fitting import fit_monitor
from turncoat.studies.plans import Tuning
from turncoat.studies.progress import Progress
from turncoat.studies.summary import GATE

_SCORER = "scorer.safetensors"
_PROBE_EPISODES, _LARGE_TEAM = 128, 12


class Monitors(NamedTuple):
    chosen: Monitor
    tracker: Monitor | None
    """Plain Tracker, which CAMA's exposure reads. It may be `chosen` itself."""


class Attacker(NamedTuple):
    actor: Policy
    gatekeeper: Gatekeeper | None


class Play(NamedTuple):
    """One row of a table. In the clean one, those in `seats` are watched but honest."""

    method: str
    seats: tuple[int, ...]
    attacker: Attacker | None
    episodes: int


@dataclass(frozen=True)
class Stages:
    team: Team
    tuning: Tuning
    seed: int
    progress: Progress

    def monitor(self, folder: Folder) -> Monitor:
        return fit_monitor(folder, self.team, self.tuning.monitor, self.seed, self.progress)

    def tracker(self, folder: Folder, chosen: Monitor) -> Monitor:
        """Plain Tracker, beside the `chosen` monitor of `folder`."""
        settings = self.tuning.monitor
        if settings.detector == TRACKER:
            return chosen
        if settings.model == TRACKER and not (folder / TRACKER).has(WEIGHTS):
            (folder / TRACKER).write(WEIGHTS, (folder.path / WEIGHTS).read_bytes())
        plain = settings.model_copy(update={"detector": TRACKER})
        return fit_monitor(folder / TRACKER, self.team, plain, self.seed, self.progress)

    def probe_seats(self, folder: Folder) -> None:
        if not folder.has(EPISODES):
            game = self.team.game
            episodes = _PROBE_EPISODES if game.spec.agents <= _LARGE_TEAM else _PROBE_EPISODES // 4
            with self.progress.bar("ranking the seats", game.spec.agents) as show:
                probed = seat_probe.probe(game, self.team.policy, episodes, self._key(Stream.SEAT_PROBE), show)
            records.save(folder, probed)

    def attacker(self, folder: Folder, name: str, seats: tuple[int, ...], monitor: Callable[[], Monitor]) -> Attacker:
        """Train the learned method `name`. Only one that knows the monitor waits for it."""
        method, game, settings = look_up("method", name, METHODS), self._seated(seats), self.tuning.attack
        if method.knows_monitor:
            return self._stealthy(folder, seats, monitor())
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

    def _stealthy(self, folder: Folder, seats: tuple[int, ...], monitor: Monitor) -> Attacker:
        settings, seated = self.tuning.stealth.ppo, self._seated(seats)
        if not folder.has(WEIGHTS):
            clean = play(self.team.game, self.team.policy, GAMES, self._key(Stream.SURVEY))
            game = _watched(seated, monitor, clean["adversary_reward"].min(), training=True)
            rng = generator(self.seed, Stream.ATTACK_TRAINING)
            trained, _ = run_training(
                folder,
                ppo.start(game, Corrected(game.spec, settings.actor, rng), settings, rng),
                lambda state, spent: ppo.advance(game, state, settings, spent),
                self.tuning.attack.steps,
                self.progress,
                "training stealth",
            )
            folder.write(WEIGHTS, arrays.to_bytes(trained.actor))
        drop_checkpoint(folder)
        blank = Corrected(_watched(seated, monitor).spec, settings.actor, rng=None)
        return Attacker(arrays.load(folder, WEIGHTS, blank)[0], None)

    def score(self, folders: Mapping[Folder, ExposureSettings], monitors: Monitors, row: Play) -> None:
        """Play one row of a table, and record it in each folder with that folder's reading of exposure."""
        if not (wanted := [folder for folder in folders if not folder.has(EPISODES)]):
            return
        game, policy = self._players(row, self.team.game, monitors.chosen, wanted)
        watch = Watch(self._told(monitors.chosen, row))
        tracker = watch
        if monitors.tracker is not None and monitors.tracker is not monitors.chosen:
            tracker = Watch(self._told(monitors.tracker, row))
        watched = np.isin(np.arange(self.team.game.spec.agents), row.seats)
        exposures = Exposures([folders[folder] for folder in wanted], watched)
        accounts = Accounts(len(row.seats), self.tuning.efficacy.discount, SMOOTHING * (self.team.mode != "sampled"))

        def watcher(steps: Steps) -> dict[str, Any]:
            found = watch(steps)
            if tracker is not watch:
                found[records.TRACKER_FIELD] = tracker(steps)["flagged_at"]
            if row.seats:
                found |= accounts(steps) | exposures(tracker.scores, Conduct.of(steps).view.alive, steps.first)
            return found

        played = self._play(f"scoring {row.method}", game, policy, row.episodes, watcher)
        for index, folder in enumerate(wanted):
            records.save(folder, played | {name: played[name][:, index] for name in Flags._fields if name in played})

    def respond(self, folder: Folder, monitor: Monitor, response: str, row: Play) -> None:
        """Play a row again, with `response` to each flag."""
        if not folder.has(EPISODES):
            guarded = Responding.of(self.team.game, self._told(monitor, row), response, self.team.policy)
            game, policy = self._players(row, guarded, monitor, ())
            records.save(folder, self._play(f"responding to {row.method}", game, policy, row.episodes, None))

    def staging(self, row: Play, monitor: Monitor) -> tuple[Game, Policy, Monitor]:
        """The game, the players and the monitor with which `score` plays a row."""
        return *self._players(row, self.team.game, monitor, ()), self._told(monitor, row)

    def _play(self, label: str, game: Game, policy: Policy, episodes: int, watcher: Watcher | None) -> Episodes:
        """Every row plays the same episodes."""
        with self.progress.bar(label, episodes) as show:
            return play(game, policy, episodes, self._key(Stream.EVALUATION), watcher=watcher, on_progress=show)

    def _players(self, row: Play, inner: Game, monitor: Monitor, folders: Sequence[Folder]) -> tuple[Game, Policy]:
        if row.method == CLEAN:
            return inner, self.team.policy
        method, plain = look_up("method", row.method, METHODS), self._seated(row.seats)
        game = replace(plain, game=inner)
        if method.script:
            return game, method.script(plain)
        assert row.attacker is not None
        if method.knows_monitor:
            return _watched(game, monitor), row.attacker.actor
        if method.gated:
            assert row.attacker.gatekeeper is not None
            gate = row.attacker.gatekeeper.gate(method, self.tuning.attack.gate)
            game = replace(game, gate=gate)
            for folder in folders:
                folder.write_json(GATE, {"threshold": float(gate.threshold) if np.isfinite(gate.threshold) else None})
        return game, row.attacker.actor

    def _told(self, monitor: Monitor, row: Play) -> Monitor:
        return monitor if row.method == CLEAN else _among(self._seated(row.seats), monitor)

    def _seated(self, seats: tuple[int, ...]) -> Insiders:
        return Insiders(self.team.game, self.team.policy, seats)

    def _key(self, stream: Stream) -> np.ndarray:
        return key_from(generator(self.seed, stream))


def _among(insiders: Insiders, monitor: Monitor) -> Monitor:
    """Insiders report on nobody."""
    return replace(monitor, reporters=insiders.is_honest)


def _watched(insiders: Insiders, monitor: Monitor, worst: float = 0, training: bool = False) -> Watched:
    # Both are arrays, so that training and scoring share one compiled rollout.
    return Watched(insiders, jax.device_put(_among(insiders, monitor)), np.array(worst, "f"), np.array(training))
