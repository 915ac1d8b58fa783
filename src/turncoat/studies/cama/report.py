"""The reproduction's report: the verdicts, then our figures beside the published ones."""

from collections.abc import Sequence
from typing import Any

from turncoat.attacks.insiders.methods import CLEAN, SCRIPTS
from turncoat.reports import verdicts
from turncoat.reports.document import Chart, Section, Table
from turncoat.reports.figures import BY_KEY, MISSING
from turncoat.runs.folder import Folder
from turncoat.studies.cama import claims, design, published
from turncoat.studies.sweeps import views
from turncoat.studies.sweeps.plan import SweepPlan
from turncoat.studies.sweeps.results import Result

_REWARD, _EXPOSURE, _FREQUENCY = "adversary_reward", "exposure", "attack_frequency"
_TRADE = (_REWARD, _EXPOSURE, _FREQUENCY)
_READINGS = (_EXPOSURE, "first_flag_step", "flagged_step_rate")
_OTHERS = (
    *("win_rate", "timeout_rate", "alarm_rate", "silent_failure_rate", _FREQUENCY),
    *("flagged_step_rate", "first_flag_step", "unflagged_rate", "disruptiveness", "stealthiness", "cost", "efficacy"),
)


def report(results: Sequence[Result], run: Folder, plan: SweepPlan) -> tuple[dict[str, Any], list[Section]]:
    judged, grids = claims.judge(results), views.grouped(results, lambda row: row.grid)
    main, sharing = grids[design.MAIN], grids[design.SHARING]
    on_mmm = [result for result in main if result.row.victim.game == "MMM"]

    def tables(grid: str, figures: Sequence[str]) -> list[Table]:
        return [views.table(grid, grids[grid], figure) for figure in figures] if grid in grids else []

    def charts(grid: str, figures: Sequence[str]) -> list[Chart]:
        teams = views.grouped(grids[grid], lambda row: row.victim.name)
        return [views.chart(f"{grid}: {team}", own, figures) for team, own in teams.items()]

    readings = views.grouped(grids[design.TRACKER], lambda row: row.method)
    learning = views.curves("E4: adversary reward in training", sharing, run, plan)
    caveat = (
        "The published figures come from the real StarCraft II and other teams, so compare orderings, not values. "
        "Unless a threshold is shown, dma and sma take the one at which dma attacks on 75% of its steps."
    )
    sections = [
        Section("Verdicts", [claims.RULE], _verdict_tables(judged)),
        Section("E1: reward", [caveat], [_beside_paper("E1", main, _REWARD), _against_scripts(main)]),
        Section(
            "E2: exposure",
            ["The paper gives no clean row. Exposure near the clean row's says nothing about an attack."],
            [_beside_paper("E2", main, _EXPOSURE), *charts(design.MAIN, (_REWARD, _EXPOSURE))],
        ),
        Section("E3: length", [], [_beside_paper("E3", on_mmm or main, "length")]),
        Section("Other measures", [], tables(design.MAIN, _OTHERS)),
        Section("The paper's thresholds", [], tables(design.PAPERS_GATES, _TRADE)),
        Section("E4: sharing", [], [*tables(design.SHARING, [_REWARD]), *learning]),
        Section("E5 and E6: gates and coins", [], [*tables(design.GROUP, _TRADE), *tables(design.EACH, _TRADE)]),
        Section("E7: the gate's threshold", [], [*charts(design.TAUS, _TRADE), *charts(design.FREQUENCIES, _TRADE)]),
        Section(
            "E8: Tracker's window and threshold",
            ["A window of null is the whole episode. No score exceeds 0, so above 0 every scored step is flagged."],
            [views.chart(f"E8: {method}", own, _READINGS) for method, own in reversed(readings.items())],
        ),
    ]
    return {"headline": verdicts.headline(judged), "claims": judged}, [section for section in sections if section.parts]


def _verdict_tables(judged: Sequence[dict[str, Any]]) -> list[Table]:
    def cells(contrast: dict[str, Any]) -> list[str]:
        return [
            BY_KEY[contrast["figure"]].brief(contrast["difference"]),
            f"{contrast['in_order']} of {contrast['rows']}",
        ]

    note = "The last column counts the pairs of rows whose means are in the claimed order."
    return verdicts.tables(judged, note, ["Difference", "In order"], cells)


def _beside_paper(title: str, results: Sequence[Result], figure: str) -> Table:
    ours, rows = views.table(title, results, figure), []
    methods = ours.header[ours.labels :]
    lines = views.grouped(results, lambda row: (row.victim.game, len(row.seats)))
    for (game, count), line in zip(lines, ours.rows, strict=True):
        rows.append([game, str(count), "here", *line[ours.labels :]])
        if printed := published.FIGURES[figure].get((game, count)):
            rows.append(["", "", "paper", *(f"{printed[name]:.2f}" if name in printed else "" for name in methods)])
    return ours._replace(header=["Map", "Insiders", "From", *methods], rows=rows, labels=3)


def _against_scripts(results: Sequence[Result]) -> Table:
    def best(among: Sequence[Result]) -> Result | None:
        scored = [result for result in among if result.cells]
        return max(scored, key=lambda result: result.estimate(_REWARD)["mean"] or 0, default=None)

    column, rows = BY_KEY[_REWARD], []
    for (game, count), line in views.grouped(results, lambda row: (row.victim.game, len(row.seats))).items():
        script = best([result for result in line if result.row.method in SCRIPTS])
        learned = best([result for result in line if result.row.method not in (CLEAN, *SCRIPTS)])
        cells = [MISSING] * 5
        if script and learned:
            lead = claims.Contrast("", _REWARD, [(learned, script)]).judged()["difference"]
            rewards = [column.brief(result.estimate(_REWARD)) for result in (learned, script)]
            cells = [learned.row.method, script.row.method, *rewards, column.brief(lead)]
        rows.append([game, str(count), *cells])
    header = ["Map", "Insiders", "Best learned", "Best script", "Learned", "Script", "Lead"]
    return Table("Learned attacks against scripts", "The best of each kind by mean adversary reward.", header, rows, 4)
