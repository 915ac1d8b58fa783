import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from turncoat.defences.monitor.calibration import Thresholds
from turncoat.runs.episodes import attacked_figures
from turncoat.runs.statistics import auroc, mean, mean_of_strata, rate

samples = st.lists(st.integers(-5, 5), min_size=2, max_size=40).map(np.array)


@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_rates_have_the_exact_interval(happened):
    estimate, expected = rate(np.array(happened)), stats.binomtest(sum(happened), len(happened)).proportion_ci()
    assert (estimate["low"], estimate["high"]) == pytest.approx(tuple(expected), abs=1e-9)


@given(samples.filter(np.ptp))
def test_means_have_students_interval(values):
    estimate, expected = mean(values), stats.ttest_1samp(values, 0).confidence_interval()
    assert (estimate["low"], estimate["high"]) == pytest.approx(tuple(expected), abs=1e-9)


@given(samples, samples)
def test_auroc_counts_pairs(higher, lower):
    assert auroc(higher, lower)["mean"] == pytest.approx((np.sign(higher[:, None] - lower).mean() + 1) / 2)


def test_nothing_to_average_is_missing_and_not_zero():
    assert rate(np.array([])) == mean(np.array([])) == {"mean": None, "low": None, "high": None, "n": 0}


def test_an_attacks_figures_worked_by_hand():
    episodes = {
        "won": np.array([True, False, False, False]),
        "timed_out": np.array([False, True, False, False]),
        "length": np.array([10, 60, 20, 20]),
        "team_return": np.zeros(4),
        "adversary_reward": np.zeros(4),
        "lowest_score": np.array([0, -1, -3, -9.0]),
        "flagged_at": np.array([[0, 0, 0], [0, 0, 0], [0, 4, 0], [20, 0, 2]]),
        "suspicion": np.array([[0, 0, 0], [1, 1, 0], [1, 3, 0], [9, 0, 5.0]]),
    }
    clean = {"length": np.array([10, 10]), "lowest_score": np.array([-1, -1.0])}
    figures = attacked_figures(episodes, clean, Thresholds(alarm=-2, strict_alarm=-5, accusation=2), [0])
    expected = {
        "alarm_rate": 0.5,
        "silent_failure_rate": 0.25,
        "strict_alarm_rate": 0.25,
        "blame_accuracy": 0.5,
        "honest_accused_rate": 0.5,
        "accused_precision": 0.25,
        "accused_recall": 0.25,
        "detection_rate": 0.25,
        "early_detection_rate": 0,
        "detection_step": 20,
        "auroc": 0.625,
    }
    assert {name: figures[name]["mean"] for name in expected} == expected


def test_pooled_strata_have_welchs_interval():
    first, second = np.array([1.0, 2, 6]), np.array([4.0, 4.5, 5, 9])
    pooled, welch = mean_of_strata([first, second]), stats.ttest_ind(first, -second, equal_var=False)
    assert (2 * pooled["low"], 2 * pooled["high"]) == pytest.approx(tuple(welch.confidence_interval()))
    assert mean_of_strata([first]) == pytest.approx(mean(first))
