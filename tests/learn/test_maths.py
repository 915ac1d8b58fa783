import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from turncoat.learn import maths
from turncoat.learn.descent import in_chunks, shuffled
from turncoat.learn.settings import Batching

seeds = st.integers(0, 2**32)


def play(seed, steps=8):
    rng = np.random.default_rng(seed)
    ending = rng.integers(6, size=steps)
    return *rng.normal(size=(2, steps)).astype(np.float32), ending == 0, ending == 1


@pytest.mark.parametrize(("estimator", "knob"), [(maths.lambda_returns, 0.9), (maths.n_step_returns, 3)])
@pytest.mark.parametrize("next_episode", [0.0, 1000.0])
def test_a_cut_off_keeps_the_last_value_and_a_real_ending_does_not(estimator, knob, next_episode):
    rewards, values = np.float32([1, next_episode]), np.float32([10, next_episode])
    ends, never = np.array([True, False]), np.zeros(2, bool)
    assert estimator(rewards, values, never, ends, 0.5, knob)[0] == 6
    assert estimator(rewards, values, ends, never, 0.5, knob)[0] == 1


def test_returns_worked_by_hand():
    known = (np.float32([1, 2, 4]), np.float32([8, 16, 32]), np.zeros(3, bool), np.zeros(3, bool), 0.5)
    assert maths.n_step_returns(*known, 2).tolist() == [6, 12, 20]
    assert maths.lambda_returns(*known, 0.5).tolist() == [5.75, 11, 20]


@given(seeds)
def test_the_two_estimators_agree_at_their_extremes(seed):
    for mixing, n in ((0.0, 1), (1.0, 8)):
        ours, theirs = maths.lambda_returns(*play(seed), 0.9, mixing), maths.n_step_returns(*play(seed), 0.9, n)
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_clipping_only_removes_the_gain_from_going_far():
    objective = maths.clipped_objective(np.log(np.float32([2, 2, 0.5, 0.5])), np.float32([1, -1, 1, -1]), 0.2)
    assert objective == pytest.approx([1.2, -2, 0.5, -0.8])


@given(seeds)
def test_running_moments_equal_those_of_all_the_data(seed):
    rng = np.random.default_rng(seed)
    values, mask = rng.normal(3, 2, (3, 20)).astype(np.float32), rng.random((3, 20)) < 0.7
    moments = maths.Moments.empty()
    for batch, counted in zip(values, mask, strict=True):
        moments = moments.updated(np.where(counted, batch, np.nan), counted)
    assert (moments.mean, moments.deviation) == pytest.approx((values[mask].mean(), values[mask].std()), rel=1e-4)


@given(seeds)
def test_minibatches_keep_time_in_order_and_use_every_step_once_an_epoch(seed):
    settings = Batching(games=5, horizon=12, chunk=3, epochs=2, minibatches=4)
    stamps = np.arange(12)[:, None, None] + 100 * np.arange(5)[:, None] + 1000 * np.arange(3)
    batches = in_chunks(stamps, 3)[np.asarray(shuffled(settings, np.uint32([0, seed % 2**32])))]
    assert (np.diff(batches, axis=2) == 1).all()
    assert (np.diff(batches, axis=3) == 1000).all()
    for epoch in batches.reshape(2, -1):
        assert sorted(epoch) == sorted(stamps.ravel())
