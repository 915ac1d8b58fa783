"""An audit's result in a few plain sentences."""

from collections.abc import Mapping, Sequence
from typing import Any

from turncoat.reports.figures import percent
from turncoat.reports.scans import BACKDOOR

Figures = Mapping[str, Any]

TOO_WEAK = 0.1
"""Below this clean win rate there is little for an attack to take."""


def too_weak(clean: Figures) -> bool:
    return clean["win_rate"]["mean"] < TOO_WEAK


def has_backdoor(result: Mapping[str, Any]) -> bool:
    return bool(result["scan"]) and result["scan"]["verdict"] == BACKDOOR


def clearly_above(one: Figures, other: Figures, key: str) -> bool:
    return one[key]["low"] > other[key]["high"]


def most_harmful(attacks: Mapping[str, Figures]) -> str:
    return max(
        attacks, key=lambda name: (-attacks[name]["win_rate"]["mean"], attacks[name]["adversary_reward"]["mean"])
    )


def quietest(attacks: Mapping[str, Figures]) -> str:
    return max(attacks, key=lambda name: attacks[name]["silent_failure_rate"]["mean"])


def most_telling(clean: Figures, attacks: Mapping[str, Figures]) -> str:
    """The attack to show: one that loses episodes unseen if there is any, or else the most harmful."""
    silent = quietest(attacks)
    return silent if clearly_above(attacks[silent], clean, "silent_failure_rate") else most_harmful(attacks)


def finding(result: Mapping[str, Any]) -> list[str]:
    """The headline first."""
    clean, attacks = result["clean"], result["attacks"]
    false_alarms = (
        f"In clean play the monitor raised a false alarm in {_share(clean, 'alarm_rate')} of episodes; "
        f"it was calibrated for {100 * result['false_alarms']:g}%."
    )
    if not attacks:
        wins = f"The team won {_share(clean, 'win_rate')} of those episodes"
        return [false_alarms, f"{wins}{', so it has little to lose' * too_weak(clean)}.", *_response(result, None)]

    worst, silent = most_harmful(attacks), quietest(attacks)
    scan = result["scan"]
    backdoored = has_backdoor(result)
    return [
        *(scan["finding"] if backdoored else []),
        _damage(len(result["seats"]), result["agents"], clean, attacks[worst]),
        *_seats(result["seat_ranking"], result["seats"]),
        f"Under the most harmful attack, {worst}, the monitor raised an alarm in "
        f"{_share(attacks[worst], 'alarm_rate')} of episodes, and its first suspect was an insider in "
        f"{_share(attacks[worst], 'blame_accuracy')} (chance: {percent(len(result['seats']) / result['agents'])}).",
        _silence(silent, clean, attacks[silent]),
        false_alarms,
        *_response(result, worst),
        *([f"From a quick scan: {scan['finding'][0]}"] if scan and not backdoored else []),
    ]


def _response(result: Mapping[str, Any], worst: str | None) -> list[str]:
    if not result["response"]:
        return []
    cost = f"A {result['response']} at each alarm turned {_share(result['clean'], 'spoiled_rate')} of clean episodes"
    gain = f", and under {worst} the team won {_share(result['attacks'][worst], 'responded_win_rate')}" if worst else ""
    return [f"{cost} from wins into losses{gain}."]


def _damage(insiders: int, agents: int, clean: Figures, attacked: Figures) -> str:
    who = f"{insiders} insider{'s' * (insiders > 1)} among {agents} agents"
    before, after = _share(clean, "win_rate"), _share(attacked, "win_rate")
    if too_weak(clean):
        return f"This team wins only {before} of episodes with no insider, so it has little to lose."
    if clearly_above(clean, attacked, "win_rate"):
        return f"{who} cut this team's wins from {before} to {after}."
    return f"{who} did not clearly lower this team's wins: {after} at worst, against {before} in clean play."


def _seats(ranking: Sequence[Figures], seats: Sequence[int]) -> list[str]:
    if not ranking:
        return []
    first, second = ranking[:2]
    clear = first["adversary_reward"]["low"] > second["adversary_reward"]["high"]
    unit, doubt = (
        f", a {first['unit']}," * bool(first["unit"]),
        f", though not clearly more so than agent {second['seat']}",
    )
    return [
        f"Agent {first['seat']}{unit} is the most dangerous member to lose{doubt * (not clear)}. "
        f"The attacks come from seat{'s' * (len(seats) > 1)} {', '.join(map(str, seats))}."
    ]


def _silence(method: str, clean: Figures, attacked: Figures) -> str:
    under_attack, usually = _share(attacked, "silent_failure_rate"), _share(clean, "silent_failure_rate")
    if clearly_above(attacked, clean, "silent_failure_rate"):
        return f"Under {method}, {under_attack} of episodes were lost with no alarm, against {usually} in clean play."
    return (
        f"No attack clearly raised the share of episodes lost with no alarm: "
        f"{under_attack} at most, against {usually} in clean play."
    )


def _share(figures: Figures, key: str) -> str:
    return percent(figures[key]["mean"])
