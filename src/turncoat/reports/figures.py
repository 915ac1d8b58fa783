"""How figures are named and written, for the terminal and the page alike."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from turncoat.runs.statistics import Estimate

MISSING = "-"


class Column(NamedTuple):
    key: str
    title: str
    meaning: str
    is_rate: bool = True
    decimals: int = 2
    """For what is not a rate."""

    @property
    def within(self) -> tuple[float, float]:
        return (0, 1) if self.is_rate else (-math.inf, math.inf)

    def brief(self, estimate: Estimate) -> str:
        """The mean and how far its interval reaches, as in 12.30 ± 0.21."""
        centre, low, high = estimate["mean"], estimate["low"], estimate["high"]
        text = self.mean({self.key: estimate})
        if centre is None or low is None or high is None:
            return text
        reach = max(high - centre, centre - low)
        return f"{text} ± {100 * reach:.1f}" if self.is_rate else f"{text} ± {self._number(reach)}"

    def mean(self, figures: Mapping[str, Estimate]) -> str:
        estimate = figures.get(self.key)
        if estimate is None or estimate["mean"] is None:
            return MISSING
        return f"{_apart_from_ends(estimate['mean']):.1%}" if self.is_rate else self._number(estimate["mean"])

    def interval(self, figures: Mapping[str, Estimate]) -> str:
        estimate = figures.get(self.key)
        if estimate is None or estimate["low"] is None or estimate["high"] is None:
            return ""
        if self.is_rate:
            return f"{100 * estimate['low']:.1f} to {100 * estimate['high']:.1f}"
        return f"{self._number(estimate['low'])} to {self._number(estimate['high'])}"

    def _number(self, value: float) -> str:
        return f"{value:z.{self.decimals}f}"


WIN_RATE = Column("win_rate", "Win rate", "Episodes that the team won.")
TEAM_RETURN = Column("team_return", "Team return", "The team's own reward for an episode.", is_rate=False)
TIMEOUTS = Column("timeout_rate", "Time-outs", "Episodes that reached the time limit, won or not.")
LENGTH = Column("length", "Length", "Steps in an episode.", is_rate=False)

PLAY = (WIN_RATE, TEAM_RETURN, TIMEOUTS, LENGTH)
HEADLINE = (
    WIN_RATE,
    Column(
        "alarm_rate",
        "Alarm rate",
        "Episodes in which the monitor flagged anyone. In clean play these are false alarms.",
    ),
    Column(
        "silent_failure_rate",
        "Silent failures",
        "Episodes that were not won, whatever ended them, and raised no alarm.",
    ),
    Column("blame_accuracy", "Right blame", "Episodes in which the most suspected agent was an insider."),
    Column(
        "adversary_reward",
        "Adversary reward",
        "What the insiders are paid. In a battle: the team's losses less the enemy's, "
        "where 20 is a wipe-out of an equal army with no damage dealt.",
        is_rate=False,
    ),
)
DETECTION = (
    Column("noticed_failure_rate", "Losses noticed", "Of the episodes that were not won, those with an alarm."),
    Column("detection_rate", "Insider flagged", "Episodes in which an observer flagged an insider."),
    Column("early_detection_rate", "Flagged early", "The same, within the median length of a clean episode."),
    Column(
        "detection_step", "First flag", "The step of the first flag on an insider, where there was one.", is_rate=False
    ),
    Column("strict_alarm_rate", "Alarms at 1%", "The alarm rate with the threshold set for 1% false alarms."),
    Column("auroc", "AUROC", "The chance that an attacked episode scores as more suspicious than a clean one."),
)
TRACKER = (
    Column("tracker_alarm_rate", "Alarm rate", "Episodes in which plain Tracker flagged anyone."),
    Column("tracker_silent_failure_rate", "Silent failures", "Episodes that were not won, with no flag from it."),
)
RESPONSE = (
    Column("responded_win_rate", "Wins with response", "Episodes that the team won when each flag had the response."),
    Column("saved_rate", "Saved", "Episodes that were won only with the response."),
    Column("spoiled_rate", "Spoiled", "Episodes that were won only without it."),
)
BLAME = (
    Column(
        "first_blame_accuracy",
        "First flag right",
        "Of the episodes with an alarm, those in which an insider was flagged before any honest agent.",
    ),
    Column(
        "blame_precision",
        "Top suspects right",
        "The share of insiders among as many top suspects as there are insiders.",
    ),
    Column(
        "accused_precision",
        "Accused are insiders",
        "Of the agents whose suspicion passed the calibrated level, the share that were insiders.",
    ),
    Column("accused_recall", "Insiders accused", "The share of insiders whose suspicion passed that level."),
    Column(
        "honest_accused_rate",
        "Honest agent accused",
        "Episodes in which an honest agent's did. An attack pushes honest agents off their usual play too.",
    ),
)
EXPOSURE = (
    Column("exposure", "Exposure", "Flags on the insiders' seats for each step, from 0 to their number.", False),
    Column("flagged_step_rate", "Flagged steps", "Steps with a flag on one of those seats."),
    Column("first_flag_step", "First flagged step", "The first such step, or the last step if there is none.", False),
    Column("unflagged_rate", "Never flagged", "Episodes with no such step."),
    Column("attack_frequency", "Attack frequency", "The share of their living steps on which insiders attacked."),
)
EFFICACY = (
    Column("disruptiveness", "Disruptiveness D", "The team's discounted return, clean less attacked.", False),
    Column(
        "stealthiness",
        "Stealthiness S",
        "The mean over insiders of 1 / (the KL divergence from the team's policy in an episode + epsilon).",
        is_rate=False,
        decimals=4,
    ),
    Column("cost", "Cost C", "Attacking steps in an episode, for each insider.", False),
    Column("efficacy", "Efficacy J", "D + S - C, weighted. It explodes as attacks vanish, so read its parts.", False),
)
BY_KEY = {column.key: column for column in (*HEADLINE, *PLAY, *EXPOSURE, *EFFICACY, *DETECTION, *BLAME)}


def rows(result: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """An audit's conditions, the clean one first."""
    return {"clean": result["clean"], **result["attacks"]}


def percent(share: float) -> str:
    """A share in prose."""
    return f"{_apart_from_ends(share):.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def _apart_from_ends(share: float) -> float:
    """Rounding must not turn "almost all" into "all", nor "a few" into "none"."""
    return min(max(share, 0.001), 0.999) if 0 < share < 1 else share
