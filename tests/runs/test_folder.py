"""Run folders and the teams in them."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import turncoat
from tests.support import assert_same, files, opinionated
from turncoat import TurncoatError
from turncoat.runs import bundle
from turncoat.runs.folder import Folder, new_folder
from turncoat.runs.teams import Team


@pytest.fixture
def team():
    game = turncoat.games.make("3m")
    team = Team("mine", game, opinionated(game.spec), greedy=True)
    team.save(Folder(Path("mine")), "team", result={})
    return team


def edit_manifest(change):
    path = Path("mine/run.json")
    manifest = json.loads(path.read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))


def test_a_moved_team_loads_whole(team):
    shutil.move("mine", "elsewhere")
    loaded = turncoat.load_team("elsewhere")
    assert_same(loaded.actor, team.actor)
    assert (loaded.game, loaded.mode, loaded.sha256) == (team.game, "greedy", team.sha256)


DAMAGE = {
    "newer format": (lambda: edit_manifest(lambda m: m.update(format=99)), "has format 99.*upgrade"),
    "game version": (lambda: edit_manifest(lambda m: m["game"].update(version=0)), "version 0 of 3m.*version 1"),
    "another game": (lambda: edit_manifest(lambda m: m["game"].update(name="8m")), r"\[42, 16\].*\[102, 16\]"),
    "unknown key": (lambda: edit_manifest(lambda m: m.update(colour="red")), "run.json is damaged: colour"),
    "unfinished": (lambda: edit_manifest(lambda m: m.update(result=None)), "turncoat resume mine"),
    "manifest cut off": (lambda: os.truncate("mine/run.json", 50), "run.json is damaged"),
    "manifest nested": (lambda: Path("mine/run.json").write_text("[" * 10**6), "run.json is damaged"),
    "weights cut off": (lambda: os.truncate("mine/weights.safetensors", 2000), "cut off"),
    "weights gone": (lambda: Path("mine/weights.safetensors").unlink(), "weights.safetensors is missing"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_or_mismatched_team_is_refused_with_the_cause(team, kind):
    damage, cause = DAMAGE[kind]
    damage()
    with pytest.raises(TurncoatError, match=cause):
        turncoat.load_team("mine")


def test_a_failed_write_leaves_the_old_file(monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    folder = Folder(Path("run"))
    folder.write("file", b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        folder.write("file", b"new")
    assert files(folder.path) == {"file": b"old"}


def test_a_run_that_fails_before_its_manifest_leaves_nothing():
    def fail():
        with new_folder("run", "unused") as folder:
            (folder / "team").write("weights", b"")
            raise TurncoatError("failed")

    with pytest.raises(TurncoatError, match="failed"):
        fail()
    assert not Path("run").exists()


def test_default_folders_are_numbered_and_a_folder_has_one_user():
    with new_folder(None, "audit") as first, new_folder(None, "audit") as second:
        assert (first.path, second.path) == (Path("runs/audit"), Path("runs/audit-2"))
        with pytest.raises(TurncoatError, match="in use by another command"), first.locked():
            pass


BUNDLED = ["3m", "8m", "2s3z", "MMM", "1c3s5z", "1c3s6z_vs_1c3s5z"]


@pytest.mark.parametrize("name", BUNDLED)
def test_bundled_teams_load_and_record_their_command(name):
    team = turncoat.load_team(name)
    assert (team.name, team.game.spec.name, team.mode) == (f"{name}-mappo", name, "sampled")
    assert Folder(bundle.trained()[team.name]).manifest().command.startswith(f"turncoat train {name} ")
    assert np.any(team.actor.network.head.weight)


WITH_MEMORY = [f"{name}-{kind}" for name in BUNDLED[:3] for kind in ("vdn", "qmix", "mappo-recurrent")]


@pytest.mark.parametrize("name", [*WITH_MEMORY, "pursuit-vdn", "pursuit-qmix"])
def test_bundled_teams_for_backdoors_have_memory(name):
    team = turncoat.load_team(name)
    assert (team.actor.shape.network.memory, team.greedy) == ((64,), "mappo" not in name)


@pytest.mark.parametrize(
    "name", [*BUNDLED[:1], *(pytest.param(name, marks=pytest.mark.learning) for name in BUNDLED[1:] + WITH_MEMORY)]
)
def test_bundled_teams_win(name):
    assert turncoat.eval(name, seed=1)["win_rate"]["low"] >= 0.9
