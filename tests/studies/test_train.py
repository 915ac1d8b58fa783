import json
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

import turncoat
from tests.support import files
from turncoat import TurncoatError
from turncoat.learn import ppo
from turncoat.runs.folder import Folder

GAME, UPDATE = "probe-memory", 64 * 32
LEARNED = ("weights.safetensors", "metrics.jsonl", "episodes.jsonl")


def learned(folder):
    return [files(Path(folder))[name] for name in LEARNED]


def test_the_shortest_run_saves_a_team_that_evaluates_as_it_did(cli):
    trained = cli("train", GAME, "--steps", 1, "--episodes", 7, "--json").json
    assert (trained["steps"], trained["team"]) == (UPDATE, str(Path(f"runs/{GAME}-mappo")))
    again = cli("eval", trained["team"], "--episodes", 7, "--out", "again", "--json").json
    assert again.items() <= trained.items()
    records = Folder(Path("again")).read_lines("episodes.jsonl")
    assert [record["episode"] for record in records] == list(range(7))
    assert np.mean([record["won"] for record in records]) == again["win_rate"]["mean"]
    assert cli("eval", trained["team"], "--greedy", "--json").json["mode"] == "greedy"


def test_the_recorded_command_trains_the_same_team_and_another_seed_does_not(cli):
    options = {"steps": 2 * UPDATE, "recurrent": True, "settings": {"actor.inputs": "obs+id"}}
    for seed in (3, 4):
        turncoat.train(GAME, seed=seed, out=f"seed-{seed}", **options)
    assert cli(*shlex.split(Folder(Path("seed-3")).manifest().command)[1:], "--out", "again").status == 0
    assert learned("again") == learned("seed-3")
    assert all(ours != theirs for ours, theirs in zip(learned("seed-4"), learned("seed-3"), strict=True))


def test_training_stops_at_the_wanted_win_rate_or_says_that_it_did_not(cli):
    result = turncoat.train("probe-coordination", until_win_rate=0.9, steps=100 * UPDATE)
    assert result["reached_win_rate"]
    assert result["steps"] < 20 * UPDATE
    assert result["win_rate"]["mean"] > 0.9
    assert "budget ran out" in cli("train", GAME, "--steps", 1, "--until-win-rate", 0.99).out


@pytest.mark.learning
def test_a_q_learner_stops_only_when_its_latest_weights_win_too(monkeypatch):
    checks = iter([False, False])
    monkeypatch.setattr("turncoat.studies.loop.Ledger.reached", lambda *_: True)
    monkeypatch.setattr("turncoat.studies.training.shows", lambda *_: next(checks, True))
    result = turncoat.train(GAME, algo="qmix", until_win_rate=0.9, settings={"gradient_steps": 2})
    assert (result["steps"], result["reached_win_rate"]) == (2 * 32 * 32, True)


def test_an_update_without_a_finished_episode_logs_no_mean():
    turncoat.train(GAME, steps=256, settings={"horizon": 2, "chunk": 2}, out="run")
    first, second = Folder(Path("run")).read_lines("metrics.jsonl")
    assert (first["episodes"], first["win_rate"], first["team_return"]) == (0, None, None)
    assert (second["episodes"], type(second["win_rate"])) == (64, float)


@pytest.mark.parametrize(
    ("stop", "algo"),
    [
        (signal.SIGINT, "mappo"),
        (signal.SIGKILL, "mappo"),
        (signal.SIGINT, "qmix"),
    ],
)
@pytest.mark.learning
def test_a_stopped_run_resumes_elsewhere_to_the_very_same_team(cli, stop, algo):
    arguments = ["train", GAME, "--algo", algo, "--recurrent", "--steps", str(60 * UPDATE)]
    arguments += ["--set", "gradient_steps=2"] * (algo == "qmix")
    assert cli(*arguments, "--out", "whole").status == 0
    command, metrics = [sys.executable, "-m", "turncoat", *arguments, "--out", "cut"], Path("cut/metrics.jsonl")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (metrics.exists() and metrics.stat().st_size):
            time.sleep(0.01)
        process.send_signal(stop)
        said = process.stderr.read()
    if stop == signal.SIGINT:
        assert process.returncode == 130
        assert said.splitlines()[-1] == "turncoat: interrupted; go on with: turncoat resume cut"
        assert Path("cut/checkpoint.safetensors").exists()
    assert "unfinished" in cli("eval", "cut").err

    shutil.move("cut", "moved")
    assert cli("resume", "moved", "--json").json["steps"] == 60 * UPDATE
    assert learned("moved") == learned("whole")
    assert not Path("moved/checkpoint.safetensors").exists()


def test_an_interrupt_during_the_last_save_loses_nothing(monkeypatch):
    write, interrupts = Folder.write, [KeyboardInterrupt]

    def interrupted_once(folder, name, content):
        if name == "checkpoint.safetensors" and interrupts:
            raise interrupts.pop()
        write(folder, name, content)

    monkeypatch.setattr(Folder, "write", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        turncoat.train(GAME, steps=UPDATE, out="run")
    assert Path("run/checkpoint.safetensors").exists()


def test_a_nan_stops_the_run_at_its_update_and_keeps_the_last_good_checkpoint(monkeypatch):
    advance = ppo.advance

    def poisoned(game, training, settings, spent):
        if training.learner.updates == 2:
            critics = jax.tree.map(lambda leaf: leaf * np.nan if leaf.ndim else leaf, training.learner.critics)
            training = training._replace(learner=training.learner._replace(critics=critics))
        return advance(game, training, settings, spent)

    with monkeypatch.context() as patch:
        patch.setattr(ppo, "advance", poisoned)
        with pytest.raises(TurncoatError, match="diverged at update 3"):
            turncoat.train(GAME, steps=4 * UPDATE, out="run")
    turncoat.resume("run")
    turncoat.train(GAME, steps=4 * UPDATE, out="whole")
    assert learned("run") == learned("whole")


def test_the_paper_preset_uses_smacs_reward(monkeypatch):
    monkeypatch.setattr("turncoat.studies.training.carry_out", lambda *_: None)
    turncoat.train("3m", preset="paper", out="run")
    manifest = json.loads(Path("run/run.json").read_text())
    assert (manifest["game"]["settings"]["reward"], manifest["settings"]["ppo"]["games"]) == ("smac", 16)


@pytest.mark.learning
@pytest.mark.parametrize(("game", "recurrent"), [("3m", False), ("3m", True), ("8m", False)])
def test_a_team_learns_to_win_a_battle(game, recurrent):
    assert turncoat.train(game, recurrent=recurrent, until_win_rate=0.95)["win_rate"]["mean"] >= 0.93


@pytest.mark.learning
@pytest.mark.parametrize("algo", ["vdn", "qmix"])
def test_a_q_learning_team_learns_to_win_a_battle(algo):
    result = turncoat.train("3m", algo=algo, until_win_rate=0.9, steps=400_000)
    assert (result["mode"], result["win_rate"]["mean"] >= 0.9) == ("greedy", True)
