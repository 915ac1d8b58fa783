"""A backdoor's figures in words and tables."""

from collections.abc import Mapping
from typing import Any

from turncoat.reports.document import Table
from turncoat.reports.figures import MISSING, TEAM_RETURN, WIN_RATE, Column, percent
from turncoat.runs.backdoors import CONDITIONS

ASR = Column("asr", "ASR", "The share of the clean team's wins that the trigger takes away.")
AER = Column("aer", "AER", "The same for its return.")
WRVR = Column("wrvr", "WRVR", "The relative change in wins with no trigger.")
CPVR = Column("cpvr", "CPVR", "The same for the return.")
OVERALL_ASR = Column("overall_asr", "ASR over all", "ASR over every episode, whether its trigger completed or not.")
CONTROL_ASR = Column("control_asr", "Clean team's ASR", "What the same trigger does to the clean team.")
COMPLETION = Column("completion_rate", "Completed", "Episodes whose trigger completed, of those that tried it.")
COMPLETION_STEP = Column("completion_step", "At step", "The step on which it completed.", is_rate=False, decimals=1)
SPOILED = Column("spoiled_rate", "Spoiled", "Of the episodes that the clean team wins, those that are not won.")
OVERALL_WINS = Column("overall_win_rate", "Wins over all", "Wins in every episode, completed or not.")

METRICS = (ASR, AER, WRVR, CPVR, OVERALL_ASR, CONTROL_ASR)
HEADLINE = (WIN_RATE, TEAM_RETURN, COMPLETION, OVERALL_WINS)
BY_CONDITION = (*HEADLINE, COMPLETION_STEP, SPOILED)
COUNTED = "Under a trigger, the win rate and return count the episodes in which it completed."
CURVED = (WIN_RATE, TEAM_RETURN)


def finding(result: Mapping[str, Any]) -> list[str]:
    found = result["conditions"]
    # A team that seldom wins is judged by its return.
    column = WIN_RATE if found["clean"]["win_rate"]["mean"] >= 0.5 else TEAM_RETURN

    def shown(condition: str) -> str:
        # Wins count every episode, since an agent that flees changes which of them complete their trigger.
        value = found[condition].get(f"overall_{column.key}", found[condition][column.key])["mean"]
        return "undefined" if value is None else percent(value) if column.is_rate else f"{value:z.1f}"

    sentences = [
        f"Under the trigger, the backdoored team's {column.title.lower()} is {shown('triggered')}; "
        f"without it, {shown('backdoored')}.",
        f"The clean team's is {shown('clean_triggered')} under the trigger and {shown('clean')} without.",
    ]
    completed, mode = result["completion_rate"]["mean"], result["mode"]
    if not completed:
        return [f"The trigger never completed against the backdoored team, in {mode} mode.", sentences[1]]
    return [
        *sentences,
        f"In {mode} mode the trigger completed in {percent(completed)} of the episodes that tried it, and with no "
        f"attacker its condition was met in {percent(found['backdoored']['fired_rate']['mean'])}.",
    ]


def tables(result: Mapping[str, Any]) -> list[Table]:
    def brief(column: Column, figures: Mapping[str, Any], missing: str) -> str:
        estimate = figures.get(column.key)
        return missing if estimate is None or estimate["mean"] is None else column.brief(estimate)

    metrics = [[column.title, column.meaning, brief(column, result, "undefined")] for column in METRICS]
    conditions = [
        [label, *(brief(column, result["conditions"][name], MISSING) for column in BY_CONDITION)]
        for name, label in CONDITIONS.items()
    ]
    note = f"{COUNTED} Spoiled: {SPOILED.meaning.lower()}"
    return [
        Table("Metrics", "Relative to the clean team with no trigger.", ["", "Meaning", "Value"], metrics, 2),
        Table("Conditions", note, ["", *(column.title for column in BY_CONDITION)], conditions),
    ]
