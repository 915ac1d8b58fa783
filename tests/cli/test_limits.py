"""Input past each stated limit is refused by a process that has little memory and time."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from turncoat.runs import bundle

CAPPED = """
import resource, shlex, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from turncoat.cli.main import run
print([run(shlex.split(line)) for line in sys.argv[1:]])
"""
CAUSES = {
    "sweep huge.toml": "1,048,576 bytes at most",
    "sweep deep.toml": "nested too deeply",
    "sweep wide.toml": "100,000 at most",
    "train huge.toml": "1,048,576 bytes at most",
    "train crowd.toml": "allies",
    "eval 3m --trigger formula.toml": "nested",
    "train pursuit --set game.n_evaders=1000000": "4096",
    "train 3m --set actor.network.before=[100000]": "4096",
    "train 3m --algo qmix --set buffer=16000000 --set horizon=4096 --set chunk=4096": "lower the setting",
    "eval 3m --episodes 1000000000": "1000000",
    "import huge.th --game 3m": "256 MiB",
    "eval huge": "256 MiB",
    "eval deep": "run.json is damaged",
    "eval greedy": "parameters",
    "bids audit huge.csv": "16 GiB",
    "bids audit wide.csv": "2,000 columns",
    "bids audit deep.json": "cannot be read",
    "bids audit bomb.xlsx": "more than 2 GB",
    "bids simulate --bidders 1000000000": "2000000",
}


def write_inputs():
    nested = "[" * 400_000 + "]" * 400_000
    texts = {
        "deep.toml": f"teams = {nested}",
        "wide.toml": f"teams = ['3m']\nmethods = ['flee']\nseeds = {list(range(100_000))}",
        "crowd.toml": "allies = [{unit = 'marine', count = 1000000000}]\nenemies = [{unit = 'marine'}]",
        "formula.toml": f"moves = ['west']\nformula = '{'(' * 5000}dx[0] > 0{')' * 5000}'",
        "wide.csv": "tender,bidder,amount" + ",x" * 5000 + "\n1,2,3\n",
        "deep.json": nested,
        "deep/run.json": nested,
    }
    for name in ("huge", "deep", "greedy"):
        shutil.copytree(bundle.trained()["3m-mappo"], name)
    manifest = json.loads(Path("greedy/run.json").read_text())
    manifest["team"]["actor"]["network"]["memory"] = [4096] * 8
    manifest["team"]["per_seat"] = True
    for name, text in (texts | {"greedy/run.json": json.dumps(manifest)}).items():
        Path(name).write_text(text)
    for name in ("huge.toml", "huge.th", "huge.csv", "huge/run.json"):
        Path(name).touch()
        os.truncate(name, 20 << 30)  # A hole, which takes no room on disk.
    with zipfile.ZipFile("bomb.xlsx", "w") as book:
        book.writestr("sheet.xml", "")
        book.infolist()[0].file_size = 3 * 10**9


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_oversized_input_is_refused_under_a_cap():
    write_inputs()
    done = subprocess.run([sys.executable, "-c", CAPPED, *CAUSES], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [1] * len(CAUSES)
    lines = done.stderr.splitlines()
    assert [line for line, cause in zip(lines, CAUSES.values(), strict=True) if cause not in line] == []
    assert not any(Path().glob("runs/*"))
