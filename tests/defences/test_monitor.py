import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import opinionated, record
from turncoat import TurncoatError, games
from turncoat.defences import exposure, tracker, watch
from turncoat.defences.calibration import calibrate, lower_threshold
from turncoat.defences.settings import TrackerSettings

update = jax.jit(watch.update, static_argnums=3)


@pytest.mark.parametrize("window", [None, 1, 3])
@given(seed=st.integers(0, 2**32))
def test_alarms_and_suspicion_follow_their_definitions(window, seed):
    rng = np.random.default_rng(seed)
    z = -rng.integers(4, size=(8, 4, 4)).astype(np.float32)
    reported = (rng.random(z.shape) < 0.7) & ~np.eye(4, dtype=bool)
    dossier, lowest, flagged_at, suspicion = watch.blank_dossier(4, window), 0, np.zeros(4), np.zeros(4)
    for now in range(len(z)):
        dossier = update(dossier, z[now], reported[now], window, np.float32(-2))
        for agent in range(4):
            histories = [z[: now + 1, i, agent][reported[: now + 1, i, agent]] for i in range(4)]
            means = [histories[i][-(window or 99) :].mean() for i in np.flatnonzero(reported[now, :, agent])]
            if means:
                lowest, suspicion[agent] = min(lowest, *means), max(suspicion[agent], -np.median(means))
                flagged_at[agent] = flagged_at[agent] or (now + 1) * (min(means) < -2)
    for found, expected in zip(dossier.findings, (lowest, flagged_at, suspicion), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("window", [None, 2])
@given(seed=st.integers(0, 2**32))
def test_exposure_counts_the_others_flags_on_the_watched_within_one_episode(window, seed):
    rng, watched = np.random.default_rng(seed), np.array([True, False, True, False])
    z = -rng.integers(4, size=(9, 1, 4, 4)).astype(np.float32)
    pairs, first = rng.random(z.shape) < 0.5, np.isin(np.arange(9), [0, 3])[:, None]
    blank = exposure.Exposure.blank(4, window, 1)
    _, found = exposure.follow(blank, z, pairs, first, watched, window, np.array(-2, np.float32))

    def flags(now, observer, agent):
        history = z[3 : now + 1, 0, observer, agent][pairs[3 : now + 1, 0, observer, agent]]
        return pairs[now, 0, observer, agent] and history[-(window or 99) :].mean() < -2

    counts = [sum(any(flags(now, i, agent) for i in (1, 3)) for agent in (0, 2)) for now in range(3, 9)]
    quiet = next((index for index, count in enumerate(counts) if count), 6)
    assert [int(column[-1, 0]) for column in found] == [sum(counts), np.count_nonzero(counts), quiet]


def test_a_score_is_zero_for_the_predicted_action_and_rests_on_the_observers_own_view():
    game = games.make("probe-coordination")
    network = tracker.new_network(game.spec, TrackerSettings(), np.random.default_rng(0))
    conduct = tracker.Conduct.of(record(game, opinionated(game.spec)))

    def scores(**changes):
        return np.asarray(tracker.scores(network, network.start(8, 2), conduct._replace(**changes))[1])

    z, other = scores(), scores(actions=1 - conduct.actions)
    assert (np.maximum(z, other) == 0).all()
    assert (np.minimum(z, other) < 0).all()
    blinded = scores(obs=conduct.obs * np.float32([[1], [0]]))
    np.testing.assert_array_equal(blinded[:, :, 0], z[:, :, 0])
    assert not np.array_equal(blinded[:, :, 1], z[:, :, 1])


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
