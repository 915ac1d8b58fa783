"""A monitor in its folder: the model's weights, a CUSUM's baseline and the thresholds."""

from dataclasses import replace

import numpy as np

from turncoat.defences.monitor import fitting
from turncoat.defences.monitor.calibration import calibrate
from turncoat.defences.monitor.models import Model, Owner, new_model
from turncoat.defences.monitor.monitor import Monitor
from turncoat.defences.monitor.settings import TRACKER, MonitorSettings
from turncoat.defences.monitor.statistics import Cusum, Mean, Statistic
from turncoat.defences.monitor.watch import Watch
from turncoat.learn.evaluate import play
from turncoat.learn.rollout import Steps
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.runs import arrays
from turncoat.runs.folder import WEIGHTS, Folder
from turncoat.runs.teams import Team
from turncoat.studies.loop import drop_checkpoint, run_training
from turncoat.studies.progress import Progress
from turncoat.studies.summary import THRESHOLDS, read_thresholds

_BASELINE, _BASELINE_EPISODES = "baseline.safetensors", 512


def fit_monitor(folder: Folder, team: Team, settings: MonitorSettings, seed: int, progress: Progress) -> Monitor:
    """Do whatever the folder lacks. The model, the baseline and the thresholds each have clean play of their own."""
    game, policy = team.game, team.policy
    if settings.model != "owner" and not folder.has(WEIGHTS):
        fitted, _ = run_training(
            folder,
            fitting.start(game, policy, settings, generator(seed, Stream.MONITOR_TRAINING)),
            lambda state, spent: fitting.advance(game, policy, state, settings, spent),
            settings.steps,
            progress,
            f"fitting the {settings.model} monitor",
        )
        folder.write(WEIGHTS, arrays.to_bytes(fitted.network.model))
    drop_checkpoint(folder)
    if settings.detector != TRACKER and not folder.has(_BASELINE):
        model = _model(folder, team, settings)
        folder.write(_BASELINE, arrays.to_bytes(_baseline(team, model, settings.forgiven, seed, progress)))
    if not folder.has(THRESHOLDS):
        episodes, key = settings.calibration_episodes, key_from(generator(seed, Stream.CALIBRATION))
        watch = Watch(_monitor(folder, team, settings, -np.inf))
        with progress.bar("calibrating", episodes) as show:
            clean = play(game, policy, episodes, key, watcher=watch, on_progress=show)
        thresholds = calibrate(clean["lowest_score"], clean["suspicion"], settings.false_alarms)
        folder.write_json(THRESHOLDS, thresholds.model_dump())
    return read_monitor(folder, team, settings)


def read_monitor(folder: Folder, team: Team, settings: MonitorSettings) -> Monitor:
    return _monitor(folder, team, settings, read_thresholds(folder).alarm)


def _monitor(folder: Folder, team: Team, settings: MonitorSettings, threshold: float) -> Monitor:
    model = _model(folder, team, settings)
    statistic: Statistic = Mean(settings.window)
    if settings.detector != TRACKER:
        statistic, _ = arrays.load(folder, _BASELINE, _blank_cusum(model))
    return Monitor(model, statistic, np.array(threshold, np.float32), np.ones(model.spec.agents, bool))


def _model(folder: Folder, team: Team, settings: MonitorSettings) -> Model:
    if settings.model == "owner":
        return Owner(team.game.spec, team.policy)
    blank = new_model(team.game.spec, settings, rng=None)
    return replace(blank, network=arrays.load(folder, WEIGHTS, blank.network)[0])


def _blank_cusum(model: Model) -> Cusum:
    nothing = np.zeros((1, model.observers, model.spec.agents))
    return Cusum.of(nothing, nothing > 0, allowance=0)


def _baseline(team: Team, model: Model, allowance: float, seed: int, progress: Progress) -> Cusum:
    everyone = np.ones(model.spec.agents, bool)
    watch, batches = Watch(Monitor(model, _blank_cusum(model), np.array(-np.inf, np.float32), everyone)), []

    def keep_scores(steps: Steps) -> dict[str, np.ndarray]:
        watch(steps)
        batches.append((np.asarray(watch.scores), model.reported(np.asarray(steps.view.alive), everyone)))
        return {}

    with progress.bar("measuring clean scores", _BASELINE_EPISODES) as show:
        key = key_from(generator(seed, Stream.BASELINE))
        play(team.game, team.policy, _BASELINE_EPISODES, key, watcher=keep_scores, on_progress=show)
    z, reported = (np.reshape(own, (-1, model.observers, len(everyone))) for own in zip(*batches, strict=True))
    return Cusum.of(z, reported, allowance)
