import numpy as np
import pytest

from turncoat.attacks.insiders.settings import EfficacySettings
from turncoat.runs.collusion import efficacy_figures, exposure_figures

EPISODES = {
    "length": np.array([10, 20]),
    "flags": np.array([15, 0]),
    "flagged_steps": np.array([8, 0]),
    "unflagged_steps": np.array([2, 20]),
    "attacks": np.array([5, 30]),
    "living_steps": np.array([20, 40]),
    "divergence": np.array([[1.0, 0.0], [3.0, 1.0]]),
    "discounted_return": np.array([4.0, 2.0]),
}


def means(figures):
    return {name: estimate["mean"] for name, estimate in figures.items()}


def test_exposure_is_worked_out_for_each_episode_and_then_averaged():
    assert means(exposure_figures(EPISODES)) == {
        "exposure": 0.75,
        "flagged_step_rate": 0.4,
        "first_flag_step": 11.5,
        "unflagged_rate": 0.5,
        "attack_frequency": 0.5,
    }


def test_efficacy_weighs_its_parts_and_stealth_inverts_the_expected_divergence():
    weights = EfficacySettings(disruption=2, stealth=3, cost=0.1, epsilon=0.5)
    figures = efficacy_figures(EPISODES, {"discounted_return": np.array([10.0, 12.0])}, weights)
    expected = {"disruptiveness": 8, "stealthiness": 0.7, "cost": 8.75, "efficacy": 16 + 2.1 - 0.875}
    assert means(figures) == pytest.approx(expected)
