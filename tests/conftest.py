import json
import os
from typing import NamedTuple

import pytest
from hypothesis import settings

from benchmarks.common import DATA
from turncoat import compile_cache
from turncoat.cli.main import run
from turncoat.studies import collector

collector.relax()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ and hasattr(os, "sched_setaffinity"):
    # XLA's threads waste much of their time when workers share cores.
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[int(os.environ["PYTEST_XDIST_WORKER"].removeprefix("gw")) % len(cores)]])


@pytest.fixture(scope="session", autouse=True)
def _compile_cache(tmp_path_factory):
    """One cache for all workers and their subprocesses, apart from the user's own."""
    base = tmp_path_factory.getbasetemp()
    os.environ["TURNCOAT_CACHE"] = str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "compiled")
    compile_cache.enable()


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip(f"real teams and episodes are not in {DATA}; set TURNCOAT_DATA")
    return DATA


class Reply(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return Reply(status, *capsys.readouterr())

    return call
