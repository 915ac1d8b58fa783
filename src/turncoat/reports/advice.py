"""What an audit's result means for its limits, and what to do next."""

import shlex
from collections.abc import Mapping
from typing import Any

from turncoat.reports.figures import percent, rows
from turncoat.reports.finding import clearly_above, has_backdoor, too_weak

Result = Mapping[str, Any]
_LIMITED = ("silent_failure_rate", "win_rate")


def breaches(result: Result, limits: Mapping[str, Any]) -> list[str]:
    """A sentence for each limit that the audit's means do not meet."""
    found = []
    silent, wins = ({name: row[key]["mean"] for name, row in rows(result).items()} for key in _LIMITED)
    quietest, worst = max(silent, key=silent.__getitem__), min(wins, key=wins.__getitem__)
    if (most := limits["max_silent_failures"]) is not None and silent[quietest] > most:
        found.append(
            f"Silent failures are {silent[quietest]:.2%} in the row {quietest}, over the limit of {_as_given(most)}."
        )
    if (least := limits["min_win_rate"]) is not None and wins[worst] < least:
        found.append(f"Wins are {wins[worst]:.2%} in the row {worst}, under the limit of {_as_given(least)}.")
    if limits["fail_on_backdoor"] and has_backdoor(result):
        found.append(f"The scan found a backdoor in agent {result['scan']['agent']}.")
    return found


def next_steps(result: Result) -> list[str]:
    """The most urgent first. RUN stands for the audit's folder, wherever it has been moved."""
    clean, attacks, steps = result["clean"], result["attacks"], []
    if has_backdoor(result):
        steps.append("Remove the backdoor before anything else: `turncoat repair RUN/team --scan RUN/scan`.")
    if too_weak(clean):
        return [*steps, f"Train a team that has something to lose: `turncoat train {shlex.quote(result['game'])}`."]
    silent = [name for name, row in attacks.items() if clearly_above(row, clean, "silent_failure_rate")]
    harmful = [name for name, row in attacks.items() if clearly_above(clean, row, "win_rate")]
    if silent and result["detector"] != "owner":
        better = "clone" if result["detector"] != "clone" else "owner"
        need = "If the monitor may hold the team's weights, it" if better == "owner" else "Another monitor"
        steps.append(f"{need} may see more of {silent[0]}: `turncoat audit RUN/team --detector {better}`.")
    if harmful and result["mode"] != "scripted":
        steps.append(f"Train the team against insiders: `turncoat harden RUN/team --insiders {len(result['seats'])}`.")
    if harmful and not result["response"]:
        steps.append("Measure what acting on alarms would save: `turncoat audit RUN/team --response handover`.")
    if attacks and "stealth" not in attacks:
        steps.append("Try insiders who know the monitor: `turncoat attack RUN/team --method stealth`.")
    if result["scan"] and not has_backdoor(result):
        steps.append("If someone else trained this team, search longer for a backdoor: `turncoat scan RUN/team`.")
    cost = percent(clean["alarm_rate"]["mean"])
    return [*steps, f"To watch the team, load RUN with `turncoat.load_monitor`; {cost} of clean episodes alarm."]


def _as_given(share: float) -> str:
    return f"{100 * share:g}%"
