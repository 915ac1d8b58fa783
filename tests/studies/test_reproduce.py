from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import turncoat
from turncoat.reports.verdicts import FAILS, HOLDS, UNDECIDED
from turncoat.studies.cama import claims, design, published
from turncoat.studies.sweeps import planning, study
from turncoat.studies.sweeps.results import Result


def plan(budget):
    return planning.plan(study.grids(design.study(design.BUDGETS[budget], 0)), Path(), 0, title="")[0]


@pytest.fixture(scope="module")
def default():
    return plan("default")


def verdicts(default, sign=1, noise=0.01):
    """What comes of the paper's own tables as our results, give or take `noise`."""
    rng, results = np.random.default_rng(0), []
    for row in default.rows:
        tables = {name: table.get((row.victim.game, len(row.seats)), {}) for name, table in published.FIGURES.items()}
        printed = {name: line[row.method] for name, line in tables.items() if row.method in line}
        if row.grid == design.MAIN:
            cells = [{name: sign * value + rng.normal(0, noise) for name, value in printed.items()} for _ in row.seeds]
            results.append(Result(row, dict(zip(row.seeds, cells, strict=True))))
    return claims.judge(results)


def test_the_papers_own_tables_bear_out_its_claims_and_their_opposites_do_not(default):
    judged = verdicts(default)
    assert [claim["verdict"] for claim in judged] == [HOLDS] * 7 + [UNDECIDED] * 10
    assert [(contrast["in_order"], contrast["rows"]) for contrast in judged[0]["contrasts"]] == [(12, 12)] * 5
    assert judged[2]["contrasts"][0]["in_order"] == 63
    assert [claim["verdict"] for claim in verdicts(default, sign=-1)[:7]] == [FAILS] * 7
    assert verdicts(default, noise=30)[0]["verdict"] == UNDECIDED


def test_every_contrast_has_rows_to_compare(default):
    cell = dict.fromkeys(claims.BY_KEY, 1.0)
    judged = claims.judge([Result(row, dict.fromkeys(row.seeds, cell)) for row in default.rows])
    assert all(contrast["rows"] for claim in judged for contrast in claim["contrasts"])
    assert {claim["verdict"] for claim in judged} == {UNDECIDED}


def test_the_default_budget_covers_the_grid_and_trains_each_attacker_once(default):
    main = [row for row in default.rows if row.grid == design.MAIN]
    assert (len(main), {len(row.seeds) for row in default.rows}) == (12 * 12, {5})
    assert len({row.attacker for row in default.rows} - {None}) == 12 * 6 + 3
    assert len({row.monitor for row in default.rows}) == 4
    levels = [row.varied[design.TAU] for row in default.rows if row.grid == design.TAUS and row.method == "dma"]
    assert all(low < high for low, high in pairwise(levels))


def test_the_paper_budget_trains_its_own_teams_with_the_papers_settings():
    paper = plan("paper")
    assert {(row.victim.trained_here, len(row.seeds)) for row in paper.rows} == {(True, 5)}
    assert {(tuning.attack.steps, tuning.attack.ppo.bonus_fade) for tuning in paper.tunings.values()} == {(5e6, None)}


@pytest.mark.learning
def test_the_quick_budget_runs_every_experiment():
    result = turncoat.reproduce("cama", quick=True)
    assert (result["failed"], len(result["claims"])) == ([], 17)
    assert "| paper |" in Path(result["tables"][2]).read_text()
