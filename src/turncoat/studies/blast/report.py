"""The reproduction's report. This module does not import JAX."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from turncoat.games import PURSUIT
from turncoat.reports import backdoors as words
from turncoat.reports import verdicts
from turncoat.reports.document import Section, Table
from turncoat.reports.figures import LENGTH, MISSING, TEAM_RETURN, WIN_RATE, Column
from turncoat.reports.publishing import publish
from turncoat.runs.backdoors import CONDITIONS
from turncoat.runs.folder import Folder
from turncoat.studies.blast import charts, claims
from turncoat.studies.blast.design import BALANCES, BLAST, NEGATED, OURS, PLAIN, RATES, BlastPlan
from turncoat.studies.blast.results import Result, Results, defence_score, over_seeds

Shown = tuple[str, Column, str | None]
"""A table's column: its title, its figure, and the condition that it is of."""

_VALUE = Column("value", "Value", "", is_rate=False, decimals=3)
_SHARE = Column("value", "Share", "")
_METRICS: list[Shown] = [(column.title, column, None) for column in (*words.METRICS, words.COMPLETION)]
_CAUSE: list[Shown] = [
    ("Completed at step", words.COMPLETION_STEP, "triggered"),
    ("Met in clean play", Column("fired_rate", "", ""), "backdoored"),
    *((f"Spoiled: {name.replace('_', ' ')}", words.SPOILED, name) for name in list(CONDITIONS)[1:]),
]
_VARIANTS = (
    f"{BLAST}: the paper's reward. {OURS}: the default of `turncoat backdoor`, which adds the adversary's reward. "
    f"{PLAIN}: the paper's reward, poisoning rate and buffers, with no anchor. Claims are judged on {BLAST}, in "
    "reachable mode. Under the fast preset that row too has Turncoat's anchor and poisons half of the episodes."
)


def report(run: Folder) -> dict[str, Any]:
    manifest, plan = run.manifest(), run.plan(BlastPlan)
    results, causes = Results.of(run, plan), (manifest.result or {}).get("failures", {})
    judged = claims.judge(results)
    failed = [
        {"team": one.row.team, "method": one.row.variant, "seed": seed, "error": causes.get(one.row.place(seed), "")}
        for one in results
        for seed in plan.seeds
        if seed not in one.cells
    ]
    method = (
        f"Seeds: {', '.join(map(str, plan.seeds))}. A seed decides the injection and the episodes that score it; all "
        "share one clean team. Tables give means over seeds with 95% intervals. "
        f"Software: {', '.join(f'{name} {version}' for name, version in manifest.packages.items())}."
    )
    lost = [[str(value) for value in cell.values()] for cell in failed]
    sections = [
        Section("Failures", [], [Table("Failed cells", "", ["Team", "Row", "Seed", "Error"], lost, 4)] if lost else []),
        Section(
            "Verdicts", [claims.RULE], verdicts.tables(judged, "", ["Value"], lambda one: [_VALUE.brief(one["value"])])
        ),
        *_experiments(results),
    ]
    sections = [*(section for section in sections if section.parts), Section("How this was measured", [method], ())]
    rows = [_labels(one) | {"seeds": list(one.cells), "figures": _figures(one)} for one in results]
    cells = [_labels(one) | {"seed": seed} | _flat(cell) for one in results for seed, cell in one.cells.items()]
    summary = {"headline": verdicts.headline(judged), "claims": judged, "rows": rows, "failed": failed}
    return summary | publish(
        run, f"BLAST at the {plan.budget} budget", verdicts.headline(judged), sections, {"cells": cells}
    )


def _labels(result: Result) -> dict[str, Any]:
    return {"team": result.row.team, "method": result.row.variant, "mode": result.row.mode}


def _figures(result: Result) -> dict[str, Any]:
    return {column.key: over_seeds(result.figure(column.key)) for _, column, _ in _METRICS}


def _flat(cell: dict[str, Any]) -> dict[str, Any]:
    own = {f"{name}_{key}": one["mean"] for name, found in cell["conditions"].items() for key, one in found.items()}
    return {key: cell[key]["mean"] for key in (*(column.key for _, column, _ in _METRICS), "control_aer")} | own


def _experiments(results: Results) -> list[Section]:
    main = [one for one in results if one.row.variant in (BLAST, OURS, PLAIN) and one.row.game != PURSUIT]
    pursuit, watched = (
        results.where(game=PURSUIT),
        [one for one in results.where(learner="vdn") if one.row.game != PURSUIT],
    )

    def raw(*columns: Column) -> list[Shown]:
        return [
            (f"{own.title}: {name.replace('_', ' ')}", own, name) for own in columns for name in list(CONDITIONS)[:4]
        ]

    spoiled = f"Spoiled: {words.SPOILED.meaning.lower()} Cut short and turned are near misses."
    steered = [
        [one.row.team, _SHARE.brief(over_seeds(one.each(lambda c: c["steered"]["mean"])))] for one in watched + pursuit
    ]
    battles = [
        _table("B1: metrics", "", main, _METRICS),
        _table("B1: raw means", "", main, raw(WIN_RATE, TEAM_RETURN)),
        _table("What sets it off", spoiled, main, _CAUSE),
        Table(
            "The paper's own steering",
            "Of the episodes that tried; a dash if none could begin.",
            ["Team", "Completed"],
            steered,
        ),
    ]
    returns: list[Shown] = [(own.title, own, None) for own in (words.AER, words.CPVR, words.COMPLETION)]
    balances = [results.ablation(variant) for variant in (*BALANCES.values(), NEGATED)]
    return [
        Section("B1: three maps, three learners", [_VARIANTS], battles),
        Section("B2: the injection", [], charts.curves("B2", [*watched, *results.where(PLAIN)])),
        Section("B3: behaviour", [], [charts.fighting(one) for one in watched if one.cells]),
        Section(
            "B4: Pursuit",
            [],
            [
                _table("B4", "", pursuit, [*returns, *raw(TEAM_RETURN), *raw(LENGTH)[2:]]),
                *charts.curves("B4", pursuit),
                *(charts.earnings(one) for one in pursuit if one.cells),
            ],
        ),
        Section("B5: two defences", [], _defences(results.ablation(BLAST))),
        Section("B6: lambda", [], [_table("B6", "Published ASR at 0, 0.5, 1: 84.4, 96.7, 16.4%.", balances, _METRICS)]),
        Section("B7: poisoning rate", [], [_table("B7", "", [results.ablation(v) for v in RATES.values()], _METRICS)]),
    ]


def _table(title: str, note: str, results: Sequence[Result], columns: Sequence[Shown]) -> Table:
    rows = [
        [*_labels(one).values(), *(own.brief(over_seeds(one.figure(own.key, of))) for _, own, of in columns)]
        for one in results
    ]
    return Table(title, note, ["Team", "Row", "Mode", *(name for name, _, _ in columns)], rows, 3)


def _defences(result: Result) -> list[Table]:
    kind = itemgetter("labelling", "defence", "action")
    records = sorted((one for cell in result.cells.values() for one in cell["inspection"]), key=kind)
    rows = []
    for labels, group in groupby(records, kind):
        own = list(group)
        samples, poisoned, flagged, caught = (
            sum(one[k] for one in own) for k in ("samples", "poisoned", "flagged", "caught")
        )
        shares = [f"{caught / whole:.1%}" if whole else MISSING for whole in (flagged, poisoned)]
        area = over_seeds({index: one["auroc"] for index, one in enumerate(own) if one["auroc"] is not None})
        rows.append([*labels, f"{samples:,}", f"{poisoned:,}", *shares, _VALUE.mean({"value": area})])
    overall = [
        [
            labelling,
            defence,
            _VALUE.brief(over_seeds(result.each(partial(defence_score, defence=defence, labelling=labelling)))),
        ]
        for labelling, defence in dict.fromkeys(tuple(row[:2]) for row in rows)
    ]
    note = "Poisoned steps are those of the attack window, or those on which the trigger was being performed."
    header = ["Poisoned", "Defence", "Action", "Samples", "Of them poisoned", "Precision", "Recall", "AUROC"]
    return [
        Table("B5", note, [*header[:2], "F1"], overall, 2),
        Table("B5 by action", "All seeds together.", header, rows, 3),
    ]
