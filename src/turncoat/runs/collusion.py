"""CAMA's measures of an attack, from the records of its episodes and of the same episodes played clean."""

from collections.abc import Sequence

import numpy as np

from turncoat.attacks.insiders.settings import EfficacySettings
from turncoat.defences.monitor.calibration import Thresholds
from turncoat.runs.episodes import Columns, Figures, attacked_figures, watched_figures
from turncoat.runs.statistics import mean, rate

_SHARE, _POSITIVE = (0, 1), (0, np.inf)


def row_figures(
    episodes: Columns, clean: Columns, thresholds: Thresholds, seats: Sequence[int], efficacy: EfficacySettings
) -> Figures:
    """Every figure of one row. For the clean row, pass `clean` as `episodes` too."""
    if episodes is clean:
        figures = watched_figures(clean, thresholds)
    else:
        figures = attacked_figures(episodes, clean, thresholds, seats)
    return figures | exposure_figures(episodes) | efficacy_figures(episodes, clean, efficacy) if seats else figures


def exposure_figures(episodes: Columns) -> Figures:
    length = episodes["length"]
    return {
        "exposure": mean(episodes["flags"] / length, _POSITIVE),
        "flagged_step_rate": mean(episodes["flagged_steps"] / length, _SHARE),
        "first_flag_step": mean(np.minimum(episodes["unflagged_steps"] + 1, length), (1, np.inf)),
        "unflagged_rate": rate(episodes["flags"] == 0),
        "attack_frequency": mean(episodes["attacks"] / np.maximum(episodes["living_steps"], 1), _SHARE),
    }


def efficacy_figures(episodes: Columns, clean: Columns, weights: EfficacySettings) -> Figures:
    divergence = episodes["divergence"]
    expected = divergence.mean(0)
    # S = mean_i 1 / (E[KL_i] + epsilon). Its tangent at the mean has S as its mean, and gives the interval.
    inverse = 1 / (expected + weights.epsilon)
    stealth = (inverse - inverse**2 * (divergence - expected)).mean(-1)
    disruption = clean["discounted_return"] - episodes["discounted_return"]
    cost = episodes["attacks"] / divergence.shape[-1]
    return {
        "disruptiveness": mean(disruption),
        "stealthiness": mean(stealth, _POSITIVE),
        "cost": mean(cost, _POSITIVE),
        "efficacy": mean(weights.disruption * disruption + weights.stealth * stealth - weights.cost * cost),
    }
