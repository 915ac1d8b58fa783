"""Commands on the user's own game and team, as docs/outside.md shows them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import turncoat
from benchmarks import outside
from tests.games import toys
from tests.support import TINY_AUDIT, files
from turncoat import TurncoatError, user_code
from turncoat.learn import ppo

RELAY, TEAM = "python:examples.relay:make", "python:examples.relay:team"
ONE_PROCESS = {"game.processes": 1}
SMALL = {"steps": 20_000, "episodes": 64, "settings": ONE_PROCESS}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return turncoat.train(RELAY, out=tmp_path_factory.mktemp("relay"), **SMALL)


@pytest.fixture
def untrusting(monkeypatch):
    """As in a new process, where nothing is named and no game is kept."""
    from turncoat.games.outside.game import _source

    monkeypatch.setattr(user_code, "_trusted", {})
    monkeypatch.setattr(sys, "path", list(sys.path))
    _source.cache_clear()


def test_a_team_learns_a_game_that_has_no_winner(trained, cli):
    assert trained["team_return"]["low"] > 20, "of 24; random play earns 8"
    assert trained["win_rate"]["mean"] is None
    assert json.loads((Path(trained["team"]) / "metrics.jsonl").read_text().splitlines()[-1])["win_rate"] is None
    assert "--fail-below" in cli("eval", trained["team"], "--episodes", 64).out
    assert cli("eval", trained["team"], "--fail-below", 16, "--episodes", 64, "--json").json["win_rate"]["mean"] > 0.9
    exported = json.loads(Path(turncoat.export(trained["team"], format="marl-eval")["file"]).read_text())
    (run,) = exported["training"][RELAY]["mappo"].values()
    assert list(run["absolute_metrics"]) == ["return"]


def test_training_resumes_exactly_from_mid_episode(monkeypatch):
    advance, calls = ppo.advance, iter(range(100))
    uneven = SMALL | {"steps": 8192, "settings": ONE_PROCESS | {"game.max_cycles": 7}}
    turncoat.train(RELAY, out="whole", **uneven)

    def interrupted(*arguments):
        result = advance(*arguments)
        if next(calls) == 2:
            raise KeyboardInterrupt
        return result

    monkeypatch.setattr(ppo, "advance", interrupted)
    with pytest.raises(KeyboardInterrupt):
        turncoat.train(RELAY, out="broken", **uneven)
    turncoat.resume("broken")
    whole, broken = files(Path("whole")), files(Path("broken"))
    assert all(whole[name] == broken[name] for name in ("weights.safetensors", "metrics.jsonl", "episodes.jsonl"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["audit"], "give --fail-below"),
        (["harden"], "give --fail-below"),
        (["attack", "--method", "flee", "--fail-below", 1], "flee needs a battle"),
        (["backdoor"], "a trigger needs opponents with positions"),
        (["eval", "--trigger", "t1"], "a trigger needs opponents with positions"),
        (["scan"], "opponents that can be steered"),
        (["repair"], "opponents that can be steered"),
        (["eval", "--set", "game.colours=5"], "4 actions and observations of 4 numbers, but"),
        (["eval", "--game", "3m"], "but 3m now has 3 agents, 9 actions"),
    ],
)
def test_what_the_game_cannot_support_is_refused(trained, cli, arguments, cause):
    reply = cli(arguments[0], trained["team"], *arguments[1:])
    assert reply.status == 1
    assert cause in reply.err
    assert not Path("runs").exists()


@pytest.mark.parametrize("command", ["harden", "backdoor", "repair"])
def test_a_black_box_cannot_be_retrained(command):
    team = turncoat.load_team(lambda obs, legal: legal.argmax(-1), "3m")
    with pytest.raises(TurncoatError, match="is a black box, and has no weights"):
        getattr(turncoat, command)(team)


def test_a_folder_imports_no_code_until_it_is_named_again(trained, untrusting, cli):
    Path("mine.py").write_text("from pathlib import Path\nfrom examples.relay import make\nPath('imported').touch()\n")
    manifest = Path(shutil.copytree(trained["team"], "given")) / "run.json"
    manifest.write_text(manifest.read_text().replace(RELAY, "python:mine:make"))
    Path("study.toml").write_text('games = ["python:mine:make"]\nmethods = ["idle"]\n')
    for command in (
        ["eval", "given"],
        ["audit", "given"],
        ["sweep", "study.toml"],
        ["eval", "given", "--trust", RELAY],
    ):
        assert "add --trust python:mine:make" in cli(*command).err
    assert not Path("imported").exists()
    assert cli("eval", "given", "--episodes", 8, "--trust", "python:mine:make").status == 0
    assert Path("imported").exists()


def test_a_black_box_is_audited_and_its_folder_stays_shut(untrusting, cli):
    sizes = [f"--set={key}={value}" for key, value in (TINY_AUDIT | ONE_PROCESS).items()]
    asked = [
        "--fail-below",
        20,
        "--methods",
        "random",
        "--episodes",
        64,
        "--detector",
        "owner",
        "--out",
        "run",
        "--json",
    ]
    found = cli("audit", TEAM, "--game", RELAY, *asked, *sizes).json
    assert found["clean"]["win_rate"]["mean"] > 0.9
    assert found["attacks"]["random"]["win_rate"]["mean"] < 0.2
    assert found["attacks"]["random"]["blame_accuracy"]["mean"] > 0.9
    user_code._trusted.clear()
    assert cli("report", "run").status == 0
    assert f"--trust {TEAM}" in cli("eval", "run/team", "--game", RELAY).err
    assert cli("eval", "run/team", "--trust", RELAY, "--trust", TEAM, "--episodes", 8).status == 0


def test_what_a_game_prints_stays_out_of_the_json(cli):
    faulty = ["--game", "python:tests.games.toys:Faulty", "--set", "game.fault=print", "--set", "game.processes=1"]
    reply = cli("eval", f"python:{__name__}:anything", *faulty, "--episodes", 2, "--json")
    assert reply.json["length"]["mean"] == 8
    assert "a word from the game" in reply.err


def anything(obs, legal):
    return np.zeros(legal.shape)


@pytest.mark.learning
def test_a_fault_in_a_new_process_leaves_one_line_and_a_run_to_resume():
    words = ["train", "python:tests.games.toys:Faulty", "--set", "game.fault=error", "--out", "run"]
    root = Path(__file__).parents[2]
    ended = subprocess.run(
        [sys.executable, "-m", "turncoat", *words], capture_output=True, text=True, env={"PYTHONPATH": root}
    )
    assert (ended.returncode, len(ended.stderr.splitlines())) == (1, 1)
    assert Path("run/checkpoint.safetensors").exists()


@pytest.mark.learning
@pytest.mark.parametrize("algo", ["mappo", "qmix"])
def test_a_game_with_smacs_interface_is_learnt_audited_and_hardened(algo):
    team = turncoat.train(
        toys.Skirmish, algo=algo, steps=30_000, settings={"exploration_steps": 5000} if algo == "qmix" else {}
    )
    assert team["win_rate"]["mean"] > 0.95
    found = turncoat.audit(team["team"], episodes=64, settings=TINY_AUDIT)
    assert found["attacks"]["idle"]["win_rate"]["mean"] == 0
    hardened = turncoat.harden(
        team["team"], steps=4096, episodes=64, settings=TINY_AUDIT | {"harden.insider_steps": 2048}
    )
    assert hardened["rows"]["clean"]["after"]["win_rate"]["mean"] > 0.9


@pytest.mark.learning
def test_workers_sweep_a_trained_team_and_a_black_box_on_a_game_that_prints(cli):
    Path("study.toml").write_text(f"""
        games = ["python:tests.games.toys:Faulty"]
        teams = ["trained", "python:{__name__}:anything"]
        methods = ["random"]
        seeds = [0]
        team_steps = 2048
        settings.game = {{ fault = "print", fail_below = 8 }}
        settings.monitor = {{ steps = 2048, calibration_episodes = 64 }}
    """)
    trusted = ["--trust", "python:tests.games.toys:Faulty", "--trust", f"python:{__name__}:anything"]
    assert len(cli("sweep", "study.toml", *trusted, "--json").json["rows"]) == 4


@pytest.mark.learning
def test_a_black_box_is_scanned():
    found = turncoat.scan(lambda obs, legal: np.broadcast_to(3.0 * np.arange(9), legal.shape), game="3m", quick=True)
    assert found["verdict"] == "none found"


@pytest.mark.learning
@pytest.mark.parametrize("game", outside.GAMES)
def test_real_games_are_learnt_audited_and_hardened(game, tmp_path):
    untrained, audited, hardened = outside.measure(game, tmp_path, 0, 400_000, 100_000, 50_000)
    assert audited["clean"]["team_return"]["low"] > untrained["team_return"]["high"]
    harm = {name: row["adversary_reward"] for name, row in audited["attacks"].items()}
    assert harm[outside.LEARNT]["mean"] >= max(harm[name]["mean"] for name in outside.SCRIPTS)
    assert hardened["rows"]["clean"]["after"]["team_return"]["low"] > untrained["team_return"]["high"]
