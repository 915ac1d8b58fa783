from dataclasses import replace

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.attacks.support import Expert
from tests.defences.support import Fixed, monitor_of
from tests.support import KEY, opinionated, record
from turncoat import TurncoatError, games
from turncoat.defences.monitor.calibration import calibrate, lower_threshold
from turncoat.defences.monitor.exposure import Exposures
from turncoat.defences.monitor.models import Owner, new_model
from turncoat.defences.monitor.monitor import Monitor
from turncoat.defences.monitor.settings import ExposureSettings, MonitorSettings
from turncoat.defences.monitor.statistics import Cusum, Mean
from turncoat.defences.monitor.watch import Watch
from turncoat.games.interface import Spec, View
from turncoat.learn.evaluate import play

PROBE, FOUR = games.make("probe-coordination"), Spec("four", 1, 4, 1, 4, 1, limit=9)
step = jax.jit(Monitor.step)


def mean_of(window):
    return Mean(window), lambda history: history[-(window or 99) :].mean()


def cusum_of(history):
    total = 0
    for z in history:
        total = max(0, total + (-1 - z) / 2 - 0.25)
    return -total


STATISTICS = [*map(mean_of, (None, 1, 3)), (Cusum(*np.float32([-1, 2, 0.25])), cusum_of)]


@pytest.mark.parametrize(("statistic", "definition"), STATISTICS)
@given(seed=st.integers(0, 2**32))
def test_alarms_and_suspicion_follow_their_definitions(statistic, definition, seed):
    rng = np.random.default_rng(seed)
    z, alive, reporters = -rng.integers(4, size=(8, 4, 4)).astype("f"), rng.random((8, 4)) < 0.8, rng.random(4) < 0.8
    reported = (alive & reporters)[:, :, None] & alive[:, None] & ~np.eye(4, dtype=bool)
    monitor = Monitor(Fixed(FOUR, None), statistic, np.float32(-2), reporters)
    dossier, lowest, flagged_at, suspicion = monitor.start(), 0, np.zeros(4), np.zeros(4)
    for now in range(len(z)):
        dossier, _ = step(monitor, dossier, View(z[now], None, alive[now], None), np.zeros(4, np.int32))
        for agent in range(4):
            histories = [z[: now + 1, i, agent][reported[: now + 1, i, agent]] for i in range(4)]
            if scores := [definition(histories[i]) for i in np.flatnonzero(reported[now, :, agent])]:
                lowest, suspicion[agent] = min(lowest, *scores), max(suspicion[agent], -np.median(scores))
                flagged_at[agent] = flagged_at[agent] or (now + 1) * (min(scores) < -2)
    for found, expected in zip(dossier.findings, (lowest, flagged_at, suspicion), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_cusums_baseline_counts_only_reported_scores_and_has_a_floor():
    z, reported = np.float32([[[-1, 0]], [[-3, 0]], [[-99, 0]]]), np.array([[[1, 1]], [[1, 1]], [[0, 1]]], bool)
    cusum = Cusum.of(z, reported, 0.5)
    np.testing.assert_allclose([cusum.mean[0], cusum.deviation[0]], [[-2, 0], [1, 0.05]])


@pytest.mark.parametrize("window", [None, 2])
@given(seed=st.integers(0, 2**32))
def test_exposure_counts_the_others_flags_on_the_watched_within_one_episode(window, seed):
    rng, watched = np.random.default_rng(seed), np.array([True, False, True, False])
    z = -rng.integers(4, size=(9, 1, 4, 4)).astype(np.float32)
    alive, first = rng.random((9, 1, 4)) < 0.7, np.isin(np.arange(9), [0, 3])[:, None]
    found = Exposures([ExposureSettings(window=window, threshold=-2)], watched)(z, alive, first)

    def flags(now, observer, agent):
        both = alive[3 : now + 1, 0, observer] & alive[3 : now + 1, 0, agent]
        return both[-1] and z[3 : now + 1, 0, observer, agent][both][-(window or 99) :].mean() < -2

    counts = [sum(any(flags(now, i, agent) for i in (1, 3)) for agent in (0, 2)) for now in range(3, 9)]
    quiet = next((index for index, count in enumerate(counts) if count), 6)
    assert [int(column[-1, 0, 0]) for column in found.values()] == [sum(counts), np.count_nonzero(counts), quiet]


def scores(detector, blind=None):
    """[observer, agent, action] on a first step, if need be with one agent's observation taken away."""
    blank = new_model(PROBE.spec, MonitorSettings(detector=detector), None)
    model = jax.tree.map(lambda leaf: np.random.default_rng(0).normal(0, 0.4, leaf.shape).astype("f"), blank)
    view = PROBE.observe(PROBE.reset(KEY))
    view = view._replace(obs=view.obs * (np.arange(2) != blind)[:, None])
    return np.asarray(model(model.start(), view, np.full(2, -1))[1])


def test_trackers_score_is_zero_for_the_predicted_action_and_rests_on_the_observers_own_view():
    z, blinded = scores("tracker"), scores("tracker", blind=1)
    assert (z.max(-1) == 0).all()
    assert (z.min(-1) < 0).all()
    np.testing.assert_array_equal(blinded[0], z[0])
    assert not np.array_equal(blinded[1], z[1])


def test_the_clones_score_has_a_mean_of_zero_and_rests_on_the_agents_own_view():
    (z,), (blinded,) = scores("clone"), scores("clone", blind=1)
    np.testing.assert_allclose((jax.nn.softmax(z) * z).sum(-1), 0, atol=1e-6)
    np.testing.assert_array_equal(blinded[0], z[0])
    assert not np.array_equal(blinded[1], z[1])


def test_the_owner_of_a_team_that_never_varies_flags_every_departure_and_nothing_else():
    steps = record(PROBE, opinionated(PROBE.spec))
    found = Watch(monitor_of(Owner(PROBE.spec, Expert())))(steps)["flagged_at"]
    departed = steps.actions != np.stack([steps.view.state[..., -1], steps.view.state[..., -2]], -1)
    assert 0 < departed.mean() < 1
    np.testing.assert_array_equal(found, departed)


def test_the_outlook_is_what_each_action_would_bring():
    game = games.make("probe-pooling")
    monitor = replace(monitor_of(Owner(game.spec, opinionated(game.spec))), threshold=np.float32(-9))
    view = game.observe(game.reset(KEY))
    dossier, _ = step(monitor, monitor.start(), view, np.int32([0, 1, 0]))
    after = [step(monitor, dossier, view, np.full(3, action, np.int32))[0].standing for action in (0, 1)]
    assert np.ptp(after, 0).all()
    np.testing.assert_allclose(monitor.outlook(dossier, view)[0], np.transpose(after), atol=1e-5)


def test_a_watch_starts_each_episode_afresh():
    game = games.make("probe-memory")
    team = opinionated(game.spec)
    few, many = (
        play(game, team, 24, KEY, watcher=Watch(monitor_of(Owner(game.spec, team))), games=games) for games in (2, 32)
    )
    assert np.ptp(many["lowest_score"])
    np.testing.assert_allclose(few["lowest_score"], many["lowest_score"], atol=1e-4)


@given(st.lists(st.integers(-9, 0), min_size=20, max_size=200), st.sampled_from([0.05, 0.1, 0.29, 0.5]))
def test_no_more_than_the_stated_share_of_exchangeable_episodes_alarm(scores, rate):
    scores = np.array(scores, float)
    alarms = [fresh < lower_threshold(np.delete(scores, index), rate) for index, fresh in enumerate(scores)]
    assert np.mean(alarms) <= rate


def test_thresholds_are_order_statistics():
    scores = -np.random.default_rng(0).permutation(np.arange(1.0, 200))
    thresholds = calibrate(scores, -scores[:, None] * [1, 0.5], 0.29)
    assert (thresholds.alarm, thresholds.strict_alarm, thresholds.accusation) == (-142, -198, 142)


def test_too_few_episodes_for_the_rate_are_refused():
    with pytest.raises(TurncoatError, match="at least 19 calibration episodes, not 18"):
        lower_threshold(np.zeros(18), 0.05)
