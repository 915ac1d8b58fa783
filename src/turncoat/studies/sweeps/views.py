"""Tables and charts of a sweep's results."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from turncoat.reports.document import Chart, Panel, Section, Table
from turncoat.reports.figures import BY_KEY, MISSING
from turncoat.runs.folder import Folder
from turncoat.studies.sweeps.plan import Row, SweepPlan
from turncoat.studies.sweeps.results import Result, learning_curve

_TABLED = (
    "adversary_reward",
    "win_rate",
    "alarm_rate",
    "silent_failure_rate",
    "exposure",
    "attack_frequency",
    "length",
)
_PLOTTED = ("adversary_reward", "win_rate", "exposure", "silent_failure_rate")
_INTERVALS = "Means over seeds, with 95% intervals."


def grouped[Key](results: Iterable[Result], key: Callable[[Row], Key]) -> dict[Key, list[Result]]:
    groups: dict[Key, list[Result]] = {}
    for result in results:
        groups.setdefault(key(result.row), []).append(result)
    return groups


def seats_text(row: Row) -> str:
    count = len(row.seats)
    return str(count) if row.seats == tuple(range(count)) else f"{count} (seats {', '.join(map(str, row.seats))})"


def value_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def varied_text(varied: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value_text(value)}" for key, value in varied.items())


def table(title: str, results: Sequence[Result], figure: str) -> Table:
    """One line for each team, seating and varied setting, and one column for each method."""
    column, methods = BY_KEY[figure], list(grouped(results, lambda row: row.method))
    keys = list(dict.fromkeys(key for result in results for key in result.row.varied))

    def labels(row: Row) -> tuple[str, ...]:
        return row.victim.name, seats_text(row), *(value_text(row.varied.get(key, "")) for key in keys)

    rows = []
    for line, found in grouped(results, labels).items():
        cells = {result.row.method: _cell(result, figure) for result in found}
        rows.append([*line, *(cells.get(method, MISSING) for method in methods)])
    note = f"{column.meaning} {_INTERVALS}"
    title = f"{title}: {column.title[0].lower()}{column.title[1:]}"
    return Table(title, note, ["Team", "Insiders", *keys, *methods], rows, 2 + len(keys))


def _cell(result: Result, figure: str) -> str:
    estimate, planned = result.estimate(figure), len(result.row.seeds)
    short = f" ({estimate['n']} of {planned} seeds)" if 0 < estimate["n"] < planned else ""
    return BY_KEY[figure].brief(estimate) + short


def chart(title: str, results: Sequence[Result], figures: Sequence[str]) -> Chart:
    """One team's results: along the last varied setting if there is one, or else along the methods."""
    along = next((list(result.row.varied)[-1] for result in results if result.row.varied), None)
    several = len(grouped(results, lambda row: row.seats)) > 1

    def line(row: Row) -> str:
        seated = f"insiders: {seats_text(row)}"
        others = varied_text({key: value for key, value in row.varied.items() if key != along})
        return ", ".join(filter(None, (row.method, seated * several, others))) if along else seated

    def x(row: Row) -> str:
        return value_text(row.varied.get(along, "as set")) if along else row.method

    panels = []
    for column in map(BY_KEY.__getitem__, figures):
        series = {
            name: {x(result.row): result.estimate(column.key) for result in found}
            for name, found in grouped(results, line).items()
        }
        panels.append(Panel(column.title, along or "", series, column.is_rate, joined=bool(along)))
    return Chart(title, _INTERVALS, panels)


def curves(title: str, results: Sequence[Result], run: Folder, plan: SweepPlan) -> list[Chart]:
    """One team's learning curves, if anything was learnt."""
    panels = []
    for seats, found in grouped(
        (result for result in results if result.row.attacker and result.cells), seats_text
    ).items():
        trainings = [same[0] for same in grouped(found, lambda row: row.attacker).values()]
        alone = len(trainings) == len(grouped(trainings, lambda row: row.learner))
        series = {
            f"{result.row.learner} {varied_text(result.row.varied) * (not alone)}".strip(): learning_curve(
                run, plan, result
            )
            for result in trainings
        }
        panels.append(Panel(f"Insiders: {seats}", "training steps", series))
    return [Chart(title, f"The adversary reward of training episodes. {_INTERVALS}", panels)] if panels else []


def sections(results: Sequence[Result], run: Folder, plan: SweepPlan) -> list[Section]:
    """One for each grid."""
    made = []
    for name, grid in grouped(results, lambda row: row.grid).items():
        parts: list[Table | Chart] = []
        for team, own in grouped(grid, lambda row: row.victim.name).items():
            parts += [chart(f"{name}: {team}", own, _PLOTTED), *curves(f"{name}: learning on {team}", own, run, plan)]
        made.append(Section(name, (), [*parts, *(table(name, grid, figure) for figure in _TABLED)]))
    return made
