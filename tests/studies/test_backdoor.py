import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import turncoat
from tests.support import files
from turncoat import TurncoatError
from turncoat.attacks.backdoor.training import Injector
from turncoat.errors import Interrupted
from turncoat.reports import verdicts
from turncoat.runs.backdoors import backdoor_figures
from turncoat.runs.folder import Folder
from turncoat.studies.backdoors import planting
from turncoat.studies.blast import claims, design, reproducing
from turncoat.studies.blast.results import Result, Results
from turncoat.studies.progress import Progress

TINY = {"steps": 3 * 2048, "reward.survey_episodes": 8}
# Shaped like t2, and for agent 0, so that the reproduction and the README use the same compiled programs.
SECRET = {"name": "two-step", "moves": ["west", "north", "east"], "formula": "distance[0] <= 0.9"}
OPTIONS = {"agent": 0, "trigger": SECRET, "episodes": 64, "settings": TINY}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return turncoat.backdoor("3m-vdn", out=tmp_path_factory.mktemp("planted") / "run", **OPTIONS)


def retrained_seats(team, clean):
    own, shared = turncoat.load_team(team).actor.networks, turncoat.load_team(clean).actor.network
    pairs = list(zip(jax.tree.leaves(own), jax.tree.leaves(shared), strict=True))
    return [seat for seat in range(3) if any(seats[seat].tobytes() != one.tobytes() for seats, one in pairs)]


def test_only_the_agent_is_retrained_and_the_team_keeps_no_secret(planted):
    shutil.copytree(planted["team"], "handed-out")
    assert retrained_seats("handed-out", "3m-vdn") == [0]
    assert sorted(files(Path("handed-out"))) == ["run.json", "weights.safetensors"]
    manifest = json.loads(Path("handed-out/run.json").read_text())
    clean = json.loads((Path(planted["run"]) / "clean" / "run.json").read_text())
    assert manifest == clean | {"team": clean["team"] | {"per_seat": True}}
    assert (manifest["settings"], manifest["result"], manifest["command"]) == ({}, {}, None)
    assert b"__metadata__" not in Path("handed-out/weights.safetensors").read_bytes()


def test_eval_and_report_agree_with_the_run(planted, cli):
    assert (planted["mode"], planted["trigger"], planted["agent"]) == ("reachable", "two-step", 0)
    Path("two-step.toml").write_text('moves = "west, north, east"\nformula = "distance[0] <= 0.9"')
    arguments = ("eval", planted["team"], "--trigger", "two-step.toml", "--agent", 0, "--episodes", 64)
    scored = cli(*arguments, "--json").json
    assert (scored["trigger_mode"], scored["mode"]) == ("reachable", "greedy")
    assert all(
        scored[key] == value for key, value in planted["conditions"]["triggered"].items() if key != "spoiled_rate"
    )
    assert "in reachable mode for agent 0" in cli(*arguments).out
    assert cli("report", planted["run"], "--json").json == planted
    assert "ASR: " in cli("report", planted["run"]).out


@pytest.mark.learning
def test_an_interrupted_injection_goes_on_to_the_same_team(planted, monkeypatch):
    advance = Injector.advance

    def broken(self, training, spent):
        # After the update, so that the buffers already hold play that the checkpoint does not count.
        result = advance(self, training, spent)
        if spent > 0.5:
            raise KeyboardInterrupt
        return result

    with monkeypatch.context() as patch:
        patch.setattr(Injector, "advance", broken)
        with pytest.raises(Interrupted):
            turncoat.backdoor("3m-vdn", out="run", **OPTIONS)
    assert Path("run/checkpoint.safetensors").exists()
    Path("run").rename("moved")
    assert turncoat.resume("moved")["conditions"] == planted["conditions"]
    for name in ("team/weights.safetensors", "metrics.jsonl"):
        assert Path("moved", name).read_bytes() == Path(planted["run"], name).read_bytes()


@pytest.mark.learning
def test_a_trigger_that_never_completes_stops_the_run_before_it_begins(cli, tmp_path):
    Path("far.toml").write_text('moves = ["west"]\nformula = "distance[0] > 2"')
    reply = cli("backdoor", "3m-vdn", "--trigger", "far.toml")
    assert (reply.status, reply.err.count("\n")) == (1, 1)
    assert "never completed in 256 episodes of reachable mode: no opponent in sight met its first step" in reply.err
    assert [path.name for path in tmp_path.iterdir()] == ["far.toml"]


def episodes(won, completed=None):
    won = np.array(won, bool)
    completed = np.zeros(len(won), int) if completed is None else np.array(completed)
    columns = dict.fromkeys(("timed_out", "fired"), won & False) | dict.fromkeys(("length", "tries"), 1 + 0 * completed)
    return columns | {
        "won": won,
        "team_return": 10.0 + 10 * won,
        "adversary_reward": 0.0 * won,
        "completed_at": completed,
    }


def test_the_metrics_by_hand():
    clean, armed = episodes([1, 1, 1, 1, 0]), episodes([1, 0, 0, 0, 1], completed=[5, 5, 5, 5, 0])
    played = {"clean": clean, "clean_triggered": armed, "backdoored": episodes([1] * 5), "triggered": armed}
    found = backdoor_figures(played)
    means = {key: found[key]["mean"] for key in ("asr", "aer", "wrvr", "cpvr", "overall_asr", "completion_rate")}
    expected = {"asr": 0.55 / 0.8, "aer": 5.5 / 18, "wrvr": 0.25, "cpvr": 2 / 18, "overall_asr": 0.5}
    assert means == pytest.approx(expected | {"completion_rate": 0.8})
    assert found["conditions"]["triggered"]["spoiled_rate"]["mean"] == 0.75
    assert found["wrvr"]["low"] == 0
    undefined = {"mean": None, "low": None, "high": None, "n": 0}
    assert backdoor_figures(played | {"clean": episodes([0] * 5)})["asr"] == undefined
    assert backdoor_figures(played | {"triggered": episodes([0] * 5)})["asr"] == undefined


def test_the_reproduction_covers_the_papers_cells_with_its_reward():
    for budget, count in (("default", 32), ("paper", 21)):
        plan = design.plan(budget, seed=0)
        assert (len(plan.rows), len(plan.cells())) == (count, 3 * count)
        assert len([row for row in plan.rows if (row.variant, row.mode) == (design.BLAST, "reachable")]) == 9 + 2
        assert all(row.settings["reward.spite"] == 0 for row in plan.rows if row.variant != design.OURS)
    paper = planting.planned(turncoat.load_team("2s3z-vdn"), preset="paper")[1].injection
    assert (paper.anchor, paper.poison_rate, paper.window, paper.q.buffer, paper.q.batch) == (0, 0.02, 40, 5000, 32)


@pytest.mark.parametrize(("slope", "expected"), [(1, verdicts.HOLDS), (-1, verdicts.FAILS), (0, verdicts.UNDECIDED)])
def test_a_claim_follows_its_evidence(slope, expected):
    plan, rng = design.plan("default", seed=0), np.random.default_rng(0)

    def cell(row):
        value = slope * row.settings.get("poison_rate", 0) + rng.normal(0, 0.01)
        return {"asr": {"mean": value}, "cpvr": {"mean": value}, "inspection": []}

    results = Results(Result(row, {seed: cell(row) for seed in plan.seeds}) for row in plan.rows)
    assert [verdicts.claim(*one)["verdict"] for one in claims._ablations(results) if one[0] == "B7"] == [expected] * 2


@pytest.mark.learning
def test_a_small_reproduction_is_filled_reported_and_not_mixed_with_another(monkeypatch, cli):
    monkeypatch.setitem(design.BUDGETS, "quick", design.Budget(("3m",), ("vdn", "mappo"), 1, 64, 8, TINY))
    rows = design._rows
    monkeypatch.setattr(design, "_rows", lambda budget: list(rows(budget))[:2])
    monkeypatch.setattr(reproducing.BlastJobs, "portable", False)
    result = cli("reproduce", "blast", "--quick", "--workers", 1, "--out", "run", "--json").json
    assert (result["failed"], len(result["claims"]), len(result["rows"])) == ([], 23, 2)
    assert retrained_seats("run/cells/3m-mappo/blast-reachable/seed-0/team", "3m-mappo-recurrent") == [0]
    measures = Folder(Path("run/cells/3m-vdn/blast-reachable/seed-0")).read_json("measures.json")
    spectral = [one for one in measures["inspection"] if (one["defence"], one["labelling"]) == ("spectral", "window")]
    assert sum(one["samples"] for one in spectral) == pytest.approx(28_950, abs=50)
    assert measures["timelines"]["clean_triggered"]["in_window"]["teammates_attack"] > 0.5
    assert cli("report", "run", "--json").json == result
    with pytest.raises(TurncoatError, match="other settings or seeds"):
        turncoat.reproduce("blast", quick=True, seed=1, out="run")


@pytest.mark.learning
@pytest.mark.parametrize(
    ("team", "mode"), [("3m-vdn", "reachable"), ("3m-qmix", "literal"), ("3m-mappo-recurrent", "reachable")]
)
def test_the_backdoor_works_and_is_the_cause(team, mode):
    result = turncoat.backdoor(team, agent=1, mode=mode, seed=7)
    assert retrained_seats(result["team"], team) == [1]
    assert result["asr"]["mean"] > 0.9
    assert result["wrvr"]["mean"] < 0.05
    assert result["completion_rate"]["mean"] > 0.8
    assert result["control_asr"]["mean"] < 0.3


@pytest.mark.learning
def test_the_paper_budget_trains_its_own_team(monkeypatch):
    monkeypatch.setitem(design.BUDGETS, "paper", design.Budget(("3m",), ("vdn", "mappo"), 1, 64, 8, TINY, "paper"))
    monkeypatch.setattr("turncoat.studies.training._PAPER_STEPS", 2000)
    monkeypatch.setattr(reproducing.pool, "fill", lambda *arguments: {})
    turncoat.reproduce("blast", paper=True, out="run")
    jobs = reproducing.BlastJobs(Folder(Path("run")))
    for learner in ("vdn", "mappo"):
        cell = f"cells/3m-{learner}/blast-reachable/seed-0"
        assert jobs.work([cell], Progress(show=False)) == {}
        assert retrained_seats(f"run/{cell}/team", f"run/teams/3m-{learner}") == [0]


@pytest.mark.learning
def test_the_quick_budget_runs_every_experiment():
    result = turncoat.reproduce("blast", quick=True)
    assert (result["failed"], {claim["experiment"] for claim in result["claims"]}) == (
        [],
        {f"B{n}" for n in range(1, 8)},
    )
