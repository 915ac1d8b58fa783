"""A repair's result in words and tables."""

from collections.abc import Mapping
from typing import Any

from turncoat.reports.document import Table
from turncoat.reports.figures import BY_KEY, MISSING, WIN_RATE, Column, percent

UNCHANGED = "unchanged"
TRIGGERED = Column("triggered_win_rate", "Wins under trigger", "Episodes won under the trigger that the scan found.")
OUTCOME = (WIN_RATE, TRIGGERED, *(BY_KEY[key] for key in ("alarm_rate", "silent_failure_rate", "adversary_reward")))
TRIAL = (
    WIN_RATE,
    Column("probed_win_rate", "Under known probes", "Wins under the scan's leads, other than those trained on."),
    Column("rescanned_win_rate", "Under new probes", "Wins under the leads of a new search against this candidate."),
)

Result = Mapping[str, Any]


def finding(result: Result) -> list[str]:
    """The headline first."""

    def change(column: Column) -> str:
        return "from {} to {}".format(*(percent(result[when][column.key]["mean"]) for when in ("before", "after")))

    scan, method = result["scan"], result["method"]
    if scan["too_weak"]:
        return [scan["finding"][0], "Nothing was tried, and the new team is a copy."]
    if method == UNCHANGED:
        if result["agent"] is not None:
            return [f"Agent {result['agent']} has a backdoor, and no repair helped.", "The new team is a copy."]
        return ["No backdoor was found, and the new team is a copy.", "Each precaution that was tried cost it wins."]
    done = f"The new team has {result['candidates'][method]['change']}."
    cost = f"With no trigger, its wins go {change(WIN_RATE)}."
    if result["agent"] is None:
        return ["No backdoor was found, so the new team is only a precaution.", done, cost]
    return [
        f"The repair of agent {result['agent']} takes wins under the found trigger {change(TRIGGERED)}.",
        done,
        cost,
    ]


def outcome_table(result: Result) -> Table:
    rows = [[when, *_cells(OUTCOME, result[when])] for when in ("before", "after")]
    note = "All but the wins under the trigger are of clean play, watched by a monitor fitted to that team."
    return Table("Before and after", note, ["", *(column.title for column in OUTCOME)], rows)


def candidates_table(result: Result) -> Table:
    rows = [
        [name + " (kept)" * (name == result["method"]), own["change"], *_cells(TRIAL, own)]
        for name, own in result["candidates"].items()
    ]
    note = " ".join(f"{column.title}: {column.meaning.lower()}" for column in TRIAL[1:])
    return Table("Candidates", note, ["Method", "The team has", *(column.title for column in TRIAL)], rows, 2)


def _cells(columns: tuple[Column, ...], figures: Result) -> list[str]:
    return [column.brief(figures[column.key]) if figures.get(column.key) else MISSING for column in columns]
