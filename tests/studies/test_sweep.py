import csv
import os
import re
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
from turncoat.attacks.insiders.methods import METHODS
from turncoat.runs.statistics import mean
from turncoat.studies.workers import pool

NAME = r"=1+1 <b>|$\input{x}_"
STUDY = f"""
name = '{NAME}'
games = ["probe-pooling"]
methods = ["random", "cma", "dma"]
insiders = [2]
seeds = [3, 4]
steps = 30_000
team_steps = 1
[settings]
monitor.steps = 1
monitor.calibration_episodes = 100
"""


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "study.toml").write_text(STUDY)
    return turncoat.sweep(folder / "study.toml", workers=2, out=folder / "run")


@pytest.fixture
def run(swept):
    Path("study.toml").write_text(STUDY)
    return Path(shutil.copytree(swept["run"], "run"))


def stamps(run, pattern):
    return {path: path.stat().st_mtime_ns for path in run.rglob(pattern)}


def test_figures_are_means_over_seeds_and_cells_share_their_work(swept, run):
    rows = {row["method"]: row["figures"] for row in swept["rows"]}
    assert (list(rows), swept["failed"]) == (["clean", "random", "cma", "dma"], [])
    assert rows["cma"]["win_rate"]["mean"] < rows["dma"]["win_rate"]["mean"] < rows["clean"]["win_rate"]["mean"]
    with (run / "tables" / "cells.csv").open() as file:
        wins = np.array([float(cell["win_rate"]) for cell in csv.DictReader(file) if cell["method"] == "random"])
    assert wins[0] != wins[1]
    assert rows["random"]["win_rate"] == mean(wins, (0, 1)) | {"deviation": wins.std(ddof=1)}
    trained = [len(list((run / part).rglob("weights.safetensors"))) for part in ("teams", "monitors", "attackers")]
    assert trained == [1, 1, 2]


def test_the_users_text_stays_text_in_every_table(run):
    assert f"'{NAME}" in (run / "tables" / "results.csv").read_text()
    assert r"=1+1 \<b\>\|\$\\input{x}\_" in (run / "tables" / "tables.md").read_text()
    assert r"\textbar{}\$\textbackslash{}input\{x\}\_" in (run / "tables" / "tables.tex").read_text()
    page = (run / "report.html").read_text()
    assert "=1+1 &lt;b&gt;" in page
    assert not re.search(r'src="(?!data:)|href="(?!#)|<script', page)
    assert {path.suffix for path in (run / "plots").iterdir()} == {".png", ".pdf"}


def test_the_report_is_written_again_from_the_records(cli, run):
    before = files(run)
    for part in ("tables", "plots"):
        shutil.rmtree(run / part)
    assert "8 of 8 cells finished" in cli("report", run).out
    assert files(run) == before


def test_a_study_can_grow_in_its_folder_but_not_drop_results(cli, run):
    before = stamps(run, "episodes.jsonl")
    Path("study.toml").write_text(STUDY.replace('"dma"]', '"dma", "sma"]'))
    assert len(cli("sweep", "study.toml", "--out", run, "--json").json["rows"]) == 5
    assert stamps(run, "episodes.jsonl").items() > before.items()
    assert len(stamps(run / "attackers", "weights.safetensors")) == 2

    Path("study.toml").write_text(STUDY.replace("30_000", "31_000"))
    before = files(run)
    assert "choose another --out" in cli("sweep", "study.toml", "--out", run).err
    assert files(run) == before


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.learning
def test_a_killed_sweep_goes_on_to_the_same_tables(cli, swept, how):
    Path("study.toml").write_text(STUDY)
    command = [sys.executable, "-m", "turncoat", "sweep", "study.toml", "--workers", "1"]
    run = Path("runs/sweep-study")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not any(path.stat().st_size for path in run.glob("attackers/**/metrics.jsonl")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        process.send_signal(how)
        said = process.stderr.read()
    assert "Traceback" not in said
    assert ("turncoat resume runs/sweep-study" in said) == (how == signal.SIGINT)
    assert "unfinished" in cli("report", run).err

    before = stamps(run, "episodes.jsonl")
    assert cli(*(("resume", run) if how == signal.SIGINT else command[3:])).status == 0
    assert stamps(run, "episodes.jsonl").items() > before.items()
    assert files(run / "tables") == files(Path(swept["run"]) / "tables")


def test_a_failed_cell_spares_the_others_and_is_tried_again(cli, monkeypatch, run):
    def broken(game):
        raise RuntimeError("no\nluck")

    monkeypatch.setitem(METHODS, "mine", None)
    turncoat.register_method("mine", "breaks", script=broken)
    Path("study.toml").write_text(STUDY.replace('"random"', '"mine", "idle", "random"'))
    reply = cli("sweep", "study.toml", "--out", run)
    assert (reply.status, reply.out.splitlines()[0]) == (1, "10 of 12 cells finished.")
    assert reply.err.endswith("2 of the cells failed, the first mine on probe-pooling-mappo: RuntimeError: no luck\n")
    assert "RuntimeError: no luck" in (run / "report.html").read_text()

    del METHODS["mine"]
    with pytest.raises(TurncoatError, match="mine is not built in"):
        turncoat.resume(run)
    turncoat.register_method("mine", "stands still", like="idle")
    mended = turncoat.resume(run)
    assert (mended["failed"], mended["rows"][1]["figures"]) == ([], mended["rows"][2]["figures"])


def test_a_worker_that_dies_fails_its_own_job_only(monkeypatch, run):
    if jax.default_backend() != "cpu":
        pytest.skip("on a GPU, cells run in threads")
    for path in run.glob("cells/**/random-*/*/episodes.jsonl"):
        path.unlink()
    fates = iter([signal.SIGKILL, 0])
    monkeypatch.setattr(pool.cores, "pin", lambda process, core: os.kill(process, next(fates)))
    (failed,) = turncoat.sweep("study.toml", workers=1, out=run)["failed"]
    assert (failed["method"], failed["seed"], failed["error"]) == ("random", 3, "its worker stopped with status -9")
    assert "(1 of 2 seeds)" in (run / "tables" / "tables.md").read_text()
