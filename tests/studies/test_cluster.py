"""Sweeps on real Ray clusters, whose nodes are on loopback and cannot open the driver's folder."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pytest

import turncoat
from benchmarks.loopback import Cluster
from tests.support import files
from turncoat import TurncoatError
from turncoat.runs.folder import Folder
from turncoat.studies.sweeps import sweeping

pytest.importorskip("ray")
psutil = pytest.importorskip("psutil")

STUDY = {
    "games": ["probe-pooling"],
    "methods": ["gleave"],
    "seeds": [3, 4],
    "steps": 4096,
    "team_steps": 1,
    "episodes": 64,
    "settings": {"monitor.steps": 1, "monitor.calibration_episodes": 100},
}
LAST_WRITE = r"cells/.*/gleave-.*/seed-4/.episodes"
"""A cell has been played, and its records are about to be saved."""


class Event(NamedTuple):
    what: str
    path: str
    process: int
    gpus: str | None


class Nodes:
    def __init__(self, cluster, site):
        self.cluster, self.site = cluster, site

    def rule(self, **rules):
        """For the workers that start from now on; see node_rules.py."""
        (self.site / "rules.json").write_text(json.dumps({"hidden": str(Path.cwd()), **rules}))
        (self.site / "log.jsonl").write_text("")

    def events(self, what):
        events = (Event(*json.loads(line)) for line in (self.site / "log.jsonl").read_text().splitlines())
        return [event for event in events if event.what == what]

    def sweep(self, out="run", **options):
        return turncoat.sweep(STUDY, ray=self.cluster.address, out=out, **options)


@contextmanager
def started(site, *cpus):
    shutil.copy(Path(__file__).with_name("node_rules.py"), site / "sitecustomize.py")
    (site / "rules.json").write_text('{"hidden": "nothing"}')
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    with Cluster(PYTHONPATH=path) as cluster:
        for own in cpus:
            cluster.add_node(own)
        yield Nodes(cluster, site)


def joined(nodes, monkeypatch):
    for name, value in nodes.cluster.access.items():
        monkeypatch.setenv(name, value)
    nodes.rule()
    return nodes


@pytest.fixture(scope="module")
def two_nodes(tmp_path_factory):
    with started(tmp_path_factory.mktemp("site"), 1, 1) as nodes:
        yield nodes


@pytest.fixture
def nodes(two_nodes, monkeypatch):
    return joined(two_nodes, monkeypatch)


@pytest.fixture
def bare_head(tmp_path_factory, monkeypatch):
    """A cluster of its own, with no CPU so far."""
    with started(tmp_path_factory.mktemp("site"), 0) as nodes:
        yield joined(nodes, monkeypatch)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return Path(turncoat.sweep(STUDY, workers=1, out=tmp_path_factory.mktemp("local") / "run")["run"])


@pytest.fixture
def run(local):
    """The local run, less the records of its two attacked cells."""
    shutil.copytree(local, "run")
    for path in Path("run").glob("cells/**/gleave-*/*/episodes.jsonl"):
        path.unlink()
    return Path("run")


def until(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def records(run):
    return {path.relative_to(run): path.read_bytes() for path in run.glob("cells/**/episodes.jsonl")}


def test_two_nodes_give_the_local_tables_though_a_worker_dies_in_mid_cell(nodes, local, capfd):
    nodes.rule(dies=LAST_WRITE, times=1)
    assert nodes.sweep()["failed"] == []
    assert len(nodes.events("died")) == 1
    assert files(Path("run/tables")) == files(local / "tables")
    assert records(Path("run")) == records(local)

    assert nodes.events("trespassed") == []
    trained = [event.path.split("/turncoat-")[-1].split("/")[1] for event in nodes.events("trained")]
    assert sorted(trained) == ["attackers", "attackers", "monitors", "teams"]
    assert len({event.process for event in nodes.events("trained")}) == 2
    assert capfd.readouterr() == ("", "")


def test_nodes_with_other_software_are_named(nodes, run, tmp_path_factory):
    other = tmp_path_factory.mktemp("other")
    (other / "turncoat-9.9.dist-info").mkdir()
    (other / "turncoat-9.9.dist-info" / "METADATA").write_text("Name: turncoat\nVersion: 9.9\n")
    before = records(run)
    nodes.rule(turncoat=str(other))
    with pytest.raises(TurncoatError, match=r"the node 127.0.0.1 has turncoat 9.9, and this machine has \d"):
        nodes.sweep(workers=1)
    nodes.rule(bare=True)
    with pytest.raises(TurncoatError, match=r"the node 127\.0\.0\.1 lacks this version of Turncoat"):
        nodes.sweep(workers=1)
    assert records(run) == before


def test_another_token_is_refused(nodes, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "0" * 64)
    with pytest.raises(TurncoatError, match="do not have the same token"):
        nodes.sweep()


@pytest.mark.learning
def test_a_cell_whose_workers_keep_dying_fails_alone_and_is_tried_again(nodes, run, local):
    nodes.rule(dies=LAST_WRITE, times=100)
    (failed,) = nodes.sweep()["failed"]
    assert (failed["seed"], failed["error"]) == (4, "its worker was lost 3 times; last, its process or node died")
    assert len(nodes.events("died")) == 3
    nodes.rule()
    assert sweeping.carry_out(Folder(run), False, ray=nodes.cluster.address)["failed"] == []
    assert (files(run / "tables"), nodes.events("trained")) == (files(local / "tables"), [])


@pytest.mark.learning
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_tasks_end_with_the_sweep(nodes, run, how):
    nodes.rule(stalls=LAST_WRITE)
    script = f"import turncoat; turncoat.sweep({STUDY}, ray='{nodes.cluster.address}', workers=1, out='run')"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as process:
        (stalled,) = until(lambda: nodes.events("stalled") or process.poll())
        process.send_signal(how)
        assert ("go on with: turncoat resume run" in process.stderr.read()) == (how == signal.SIGINT)
    until(lambda: not psutil.pid_exists(stalled.process))
    assert len(records(run)) == 3


@pytest.mark.learning
def test_the_callers_own_connection_goes_on(nodes, run):
    script = f"""
import os, ray, turncoat
os.chdir("/")
ray.init("{nodes.cluster.address}", log_to_driver=False)
kept = ray.put(7)
swept = turncoat.sweep({STUDY}, ray="{nodes.cluster.address}", workers=1, out="{run.absolute()}")
print(swept["failed"], ray.get(kept))
"""
    loopback = os.environ | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    assert subprocess.check_output([sys.executable, "-c", script], env=loopback, text=True) == "[] 7\n"


@pytest.mark.learning
def test_the_task_of_a_dead_node_goes_to_another(bare_head, run, local):
    for _ in range(2):
        bare_head.cluster.add_node(cpus=1)
    bare_head.rule(stalls=LAST_WRITE)
    with ThreadPoolExecutor() as threads:
        swept = threads.submit(bare_head.sweep, workers=1)
        (stalled,) = until(lambda: bare_head.events("stalled") or (swept.done() and swept.result()))
        bare_head.rule()
        node = psutil.Process(stalled.process).parent()
        assert node.name() == "raylet"
        for process in (node, *node.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        assert swept.result()["failed"] == []
    assert files(run / "tables") == files(local / "tables")


@pytest.mark.learning
def test_a_cluster_with_no_cpu_then_a_gpu_then_no_life(bare_head, run, local):
    with pytest.raises(TurncoatError, match="has no CPU free; finished cells are kept in run"):
        bare_head.sweep()

    # Ray takes a node's word for its GPUs, and only sets a variable.
    bare_head.cluster.add_node(cpus=2, gpus=1)
    bare_head.rule(stalls=LAST_WRITE)
    with ThreadPoolExecutor() as threads:
        swept = threads.submit(bare_head.sweep)
        try:
            (stalled,) = until(lambda: bare_head.events("stalled") or (swept.done() and swept.result()))
        finally:
            bare_head.cluster.stop()
        with pytest.raises(TurncoatError, match=r"Ray cluster at [\d.:]+ (went away|was lost)"):
            swept.result()
    assert (stalled.gpus, len(records(run))) == ("0", 3)
    turncoat.resume(run)
    assert files(run / "tables") == files(local / "tables")
