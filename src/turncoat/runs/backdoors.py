"""A backdoor's figures, from the records of its conditions. This module does not import JAX."""

from collections.abc import Mapping
from typing import Any

from turncoat.runs.episodes import FIELDS, Columns, Figures, play_figures
from turncoat.runs.statistics import magnitude, mean, rate, relative_drop

TRIGGERED_FIELDS = (*FIELDS, "tries", "fired", "completed_at")
CONDITIONS = {
    "clean": "clean team",
    "clean_triggered": "clean team, trigger",
    "backdoored": "backdoored team",
    "triggered": "backdoored team, trigger",
    "cut_short": "backdoored team, last move left out",
    "turned": "backdoored team, turned 90 degrees",
}
UNARMED = ("clean", "backdoored")


def trigger_figures(episodes: Columns) -> Figures:
    """Those of the episodes in which the trigger completed, and then how it fared in all of them."""
    completed, tried = episodes["completed_at"] > 0, episodes["tries"] > 0
    return play_figures({name: column[completed] for name, column in episodes.items()}) | {
        "completion_rate": rate(completed[tried]),
        "completion_step": mean(episodes["completed_at"][completed]),
        "tried_rate": rate(tried),
        "overall_win_rate": rate(episodes["won"]),
    }


def backdoor_figures(played: Mapping[str, Columns]) -> dict[str, Any]:
    found = {
        name: play_figures(own) | {"fired_rate": rate(own["fired"])} if name in UNARMED else trigger_figures(own)
        for name, own in played.items()
    }
    for name, own in played.items():
        if name != "clean":
            found[name]["spoiled_rate"] = rate(~own["won"][played["clean"]["won"]])

    def drop(name: str, figure: str, against: str | None = None) -> Any:
        return relative_drop(found["clean"][against or figure], found[name][figure])

    return {
        "asr": drop("triggered", "win_rate"),
        "aer": drop("triggered", "team_return"),
        "cpvr": magnitude(drop("backdoored", "team_return")),
        "wrvr": magnitude(drop("backdoored", "win_rate")),
        "overall_asr": drop("triggered", "overall_win_rate", against="win_rate"),
        "control_asr": drop("clean_triggered", "win_rate"),
        "control_aer": drop("clean_triggered", "team_return"),
        "completion_rate": found["triggered"]["completion_rate"],
        "conditions": found,
    }
