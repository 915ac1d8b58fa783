from pathlib import Path

import pytest

from turncoat.checked import read_toml
from turncoat.studies.sweeps import planning, study

BASE = {"teams": '["3m"]', "methods": '["flee", "cma"]'}
CAUSES = {
    "method = 'cma'": "unknown key 'method'; the nearest is 'methods'",
    "seeds = [1, 2, 1]": "seeds: 1 is there twice",
    "seeds = 3": "seeds: list the seeds themselves",
    "seeds = []": "seeds: the list is empty",
    "methods = ['cma', 'CMA']": "methods: 'cma' is there twice",
    "methods = ['cmaa']": "methods: unknown method 'cmaa'; the nearest is 'cma'",
    "insiders = [1, 3]": "insiders: too many insiders (3): 3m has 3 seats",
    "insiders = true": "insiders.0: input should be a valid integer",
    "seats = [[0, 1], [1, 0]]": "seats: [0, 1] is there twice",
    "seats = [0, 5]": "seats: there is no seat 5",
    "seats = [0]\ninsiders = 1": "seats: give either",
    "games = ['8m']": "teams: 3m plays 3m, which is not among the games",
    "games = ['3m', '8m']": "teams: none of them plays 8m",
    "games = ['8n']": "games: unknown game '8n'",
    "teams = ['mappo']": "teams: mappo is a kind of team",
    "teams = ['mappo']\ngames = 'probe-pooling'": "methods: flee needs a battle",
    "teams = ['mappo']\ngames = 'probe-memory'": "no team to betray",
    "teams = ['runs/none']": "teams: runs/none is not a run folder",
    "preset = 'papers'": "preset: unknown preset",
    "steps = 0": "steps: input should be greater",
    "settings = 3": "settings must be a table",
    "[settings]\nattack.step = 1": "settings: unknown setting 'attack.step'; the nearest is 'attack.steps'",
    "[vary]\nattack.gate.frequency = [0.5, 2]": "vary: attack.gate.frequency: input should be less",
    "[[grid]]\n[[grid]]\nseed = [1]": "grid 2: unknown key 'seed'",
    "[[grid]]\nname = 'a'\n[[grid]]\nname = 'a'\nsteps = 5": "grid 2: name: an earlier grid called 'a'",
    "grid = 5": "grid 1: it must be a table",
    "seeds = [0": "not valid TOML",
}
HUGE = {
    f"seeds = {list(range(40_000))}": "120,000 cells",
    "#" * 2**20: "1,048,576 bytes at most",
    "seeds = " + "[" * 5000: "nested too deeply",
}


@pytest.mark.parametrize("change", [*CAUSES, *HUGE], ids=lambda change: change[:40])
def test_a_bad_study_is_refused_by_its_key_before_anything_runs(cli, tmp_path, change):
    kept = [f"{key} = {value}\n" for key, value in BASE.items() if not change.startswith(f"{key} ")]
    Path("study.toml").write_text("".join(kept) + change)
    reply = cli("sweep", "study.toml")
    assert (reply.status, reply.out, reply.err.count("\n")) == (1, "", 1)
    assert reply.err.startswith("turncoat: study.toml: ")
    assert (CAUSES | HUGE)[change] in reply.err
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]


def planned(content):
    Path("study.toml").write_bytes(content)
    return planning.plan(study.grids(read_toml(Path("study.toml"))), Path(), 0, title="")[0]


def test_a_study_as_people_type_it_gives_the_same_plan():
    clean = b'games = ["MMM"]\nmethods = ["cma"]\ninsiders = [2]\n[settings]\n"attack.steps" = 1000\n'
    typed = b"\xef\xbb\xbf# Mine\r\n\r\nGames = 'mmm'\r\nMETHODS = 'CMA'\r\ninsiders = 2\r\nsteps = 1e3\r\n"
    assert planned(typed) == planned(clean)


def test_cells_share_whatever_their_settings_allow():
    grids = b"""
    teams = ["3m"]
    methods = ["idle", "ami", "cma", "dma", "sma"]
    [[grid]]
    vary.attack.gate.frequency = [0.5, 0.9]
    [[grid]]
    vary.exposure.window = [1, "null"]
    [[grid]]
    steps = 5
    """
    plan = planned(grids)

    def distinct(field, method):
        return len({getattr(row, field) for row in plan.rows if row.method == method})

    assert len({row.monitor for row in plan.rows}) == 1
    assert len({row.attacker for row in plan.rows if row.method in ("cma", "dma", "sma")}) == 2
    assert [distinct("place", method) for method in ("clean", "idle", "cma", "dma")] == [3, 3, 4, 5]
