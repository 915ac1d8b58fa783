"""A full disk, a read-only folder, a damaged file and a second command get one line, and harm nothing stored."""

import errno
import os
import random
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

import turncoat
from benchmarks import kills
from tests.support import TINY_AUDIT, files
from turncoat.runs.folder import Folder

TRAIN = ("train", "probe-coordination", "--steps", 4096, "--episodes", 64)
ATTACK = ("--method", "gleave", "--steps", 4096, "--episodes", 64, "--detector", "tracker")
ATTACK += tuple(f"--set={key}={value}" for key, value in TINY_AUDIT.items())


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    return turncoat.train("probe-coordination", steps=4096, episodes=64, out=tmp_path_factory.mktemp("t") / "team")[
        "team"
    ]


def assert_one_line(reply, cause):
    assert (reply.status, reply.out, reply.err.count("\n")) == (1, "", 1), reply.err
    assert cause in reply.err


@pytest.mark.parametrize("kind", ["train", pytest.param("attack", marks=pytest.mark.learning)])
def test_the_disk_may_fill_at_any_write(cli, monkeypatch, team, kind):
    words = [*(TRAIN if kind == "train" else ("attack", team, *ATTACK)), "--out", "run"]
    assert cli(*words).status == 0
    expected, fsync = kills.stored(Path("run")), os.fsync
    for room in count():
        shutil.rmtree("run")
        writes = count()

        def filling(file, room=room, writes=writes):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            fsync(file)

        with monkeypatch.context() as patched:
            patched.setattr(os, "fsync", filling)
            reply = cli(*words)
        if reply.status == 0:
            break
        assert_one_line(reply, "No space left on device")
        assert cli(*(("resume", "run") if Path("run").exists() else words)).status == 0
        assert kills.stored(Path("run")) == expected
    assert room >= 5


def test_a_command_killed_before_its_manifest_can_be_given_again(cli):
    Path("run/team").mkdir(parents=True)
    for name in (".lock", ".starting", ".run.json.partial"):
        Path("run", name).write_text("probe-coordination-mappo")
    assert_one_line(cli(*TRAIN, "--algo", "vdn", "--out", "run"), "already in use")
    assert_one_line(cli("resume", "run"), "give that command again")
    assert cli(*TRAIN, "--out", "run").status == 0
    assert_one_line(cli(*TRAIN, "--out", "run"), "already in use")


def test_a_second_command_is_turned_away(cli, team):
    assert cli("attack", team, *ATTACK, "--out", "run").status == 0
    before = files(Path("run"))
    with Folder(Path("run")).locked():
        for command in ("resume", "report"):
            assert_one_line(cli(command, "run"), "in use by another command")
    assert files(Path("run")) == before


def test_any_damaged_file_is_named_or_not_needed(cli, team):
    expected = cli("attack", team, *ATTACK, "--out", "whole", "--json").json["attacked"]
    whole = Folder(Path("whole"))
    whole.write_manifest(whole.manifest().model_copy(update={"result": None}))
    named = 0
    for name, content in files(whole.path).items():
        for damaged in (content[: len(content) // 2], b"", b"null\n", b"[1]\n", bytes(len(content))):
            shutil.rmtree("run", ignore_errors=True)
            shutil.copytree("whole", "run")
            Path("run", name).write_bytes(damaged)
            before, reply = files(Path("run")), cli("resume", "run", "--json")
            if reply.status:
                assert_one_line(reply, f"run/{name}")
                # The run may have got as far as entering its result.
                assert files(Path("run")) | {"run.json": None} == before | {"run.json": None}
                named += 1
            else:
                assert reply.json["attacked"] == expected, name
    assert named >= 30


def test_a_read_only_folder_is_read_but_not_written(team):
    shutil.copytree(team, "shelf/team")
    subprocess.run(["chmod", "-R", "a-w", "shelf"], check=True)
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def run(*words):
        return subprocess.run([*as_a_user, sys.executable, "-m", "turncoat", *words], capture_output=True, text=True)

    before = files(Path("shelf"))
    assert run("eval", "shelf/team", "--episodes", "64").returncode == 0
    refused = run("bids", "audit", "sample", "--out", "shelf/new")
    assert (refused.returncode, refused.stderr) == (1, "turncoat: shelf/new: Permission denied\n")
    assert files(Path("shelf")) == before
    subprocess.run(["chmod", "-R", "u+w", "shelf"], check=True)


@pytest.mark.learning
@pytest.mark.parametrize("command", kills.COMMANDS)
def test_a_killed_command_goes_on_to_the_same_files(tmp_path, command):
    kills.prepare(tmp_path)
    assert kills.trial(command, tmp_path, 3, random.Random(0))[1] == 0
