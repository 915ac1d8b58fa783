"""What a sweep on a cluster does without one: its refusals, its tasks and its files."""

import socket
import sys
from pathlib import Path

import pytest

import turncoat
from tests.support import files
from turncoat import TurncoatError, user_code
from turncoat.attacks.insiders.methods import METHODS
from turncoat.runs.folder import Folder
from turncoat.runs.manifest import Manifest
from turncoat.studies.sweeps import planning, study
from turncoat.studies.sweeps.jobs import SweepJobs
from turncoat.studies.workers.cluster import parcels
from turncoat.studies.workers.cluster.dispatch import Dispatch
from turncoat.studies.workers.cluster.tasks import ATTEMPTS, Schedule

STUDY = {"games": ["probe-pooling"], "methods": ["random", "gleave", "stealth"], "seeds": [0, 1]}


@pytest.fixture
def closed():
    """A port of our own on which nothing listens."""
    pytest.importorskip("ray")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def planned(**changes):
    plan, sources = planning.plan(study.grids(STUDY | changes), Path(), 0, title="")
    run = Folder(Path("run"))
    for source in sources:
        source.put_in(run)
    run.write_manifest(Manifest(kind="sweep", game=None, settings=plan.model_dump(mode="json")))
    return SweepJobs(run)


def drained(schedule, fails=lambda task: False):
    done = []
    while task := schedule.take(done[-1].kind if done else None):
        schedule.finish(task, dict.fromkeys(task.cells, "no luck") if fails(task) else {})
        done.append(task)
    assert schedule.left == 0
    return done


def test_only_a_cluster_needs_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(TurncoatError, match=r"--ray needs ray; install the extra with: pip install '\.\[ray\]'"):
        turncoat.sweep(STUDY, ray="127.0.0.1:1")
    assert not Path("runs").exists()


def test_a_closed_port_is_named_and_nothing_is_written(closed):
    with pytest.raises(TurncoatError, match=f"^no Ray cluster answers at {closed}: connection refused$"):
        turncoat.sweep(STUDY, ray=closed)
    assert not Path("runs").exists()
    before = files(planned().run.path)
    with pytest.raises(TurncoatError, match="no Ray cluster answers"):
        turncoat.reproduce("cama", quick=True, ray=closed, out="run")
    assert files(Path("run")) == before


@pytest.mark.parametrize("address", ["", "auto", "127.0.0.1", "127.0.0.1:0", "127.0.0.1:70000", "ray://127.0.0.1:1"])
def test_an_address_is_a_host_and_a_port(closed, address):
    with pytest.raises(TurncoatError, match="HOST:PORT"):
        turncoat.sweep(STUDY, ray=address)


def test_only_sweeps_run_on_a_cluster():
    with pytest.raises(TurncoatError, match="run blast without it"):
        turncoat.reproduce("blast", ray="127.0.0.1:1")


def test_what_only_this_process_knows_is_refused(closed, monkeypatch):
    monkeypatch.setitem(METHODS, "mine", None)
    turncoat.register_method("mine", "stands still", like="idle")
    with pytest.raises(TurncoatError, match="the method mine is not built in, so no other process knows it"):
        turncoat.sweep(STUDY | {"methods": ["mine"]}, ray=closed)

    assert planned().portable
    for name in ("probe-pooling", "probe-pooling-mappo"):
        monkeypatch.setattr(user_code, "_trusted", {name: object()})
        assert not planned().portable
        with pytest.raises(TurncoatError, match=f"{name} was given as an object"):
            turncoat.sweep(STUDY, ray=closed)


def test_each_stage_is_done_once_and_after_what_it_needs():
    jobs = planned(vary={"monitor.window": [3, 5]})
    done = drained(Schedule(jobs.tasks()))
    made = [place for task in done for place in task.makes]
    assert len(made) == len(set(made))
    assert {place for place in made if place.startswith("cells/")} == set(jobs.cells)
    assert [task.stage for task in done[:3]] == ["team", "monitor", "monitor"]
    assert all(made.index(need) < made.index(task.makes[0]) for task in done for need in task.needs)


def test_only_an_attacker_who_knows_the_monitor_waits_for_it():
    schedule = Schedule(planned().tasks())
    team = schedule.take(None)
    assert schedule.take(None) is None
    schedule.finish(team, {})
    monitor, *others = iter(lambda: schedule.take(None), None)
    assert monitor.stage == "monitor"
    assert [(task.stage, "/gleave-" in task.makes[0]) for task in others] == [("attacker", True)] * 2


def test_workers_part_ways_and_keep_to_their_programs():
    schedule = Schedule(planned(insiders=[1, 2], methods=["gleave"]).tasks())
    for _ in ("team", "monitor"):
        schedule.finish(schedule.take(None), {})
    first, second = schedule.take(None), schedule.take(None)
    assert first.kind.seats != second.kind.seats
    assert [schedule.take(task.kind).kind for task in (second, first)] == [second.kind, first.kind]


def test_a_failed_stage_fails_only_the_cells_that_need_it():
    jobs = planned()
    schedule = Schedule(jobs.tasks())
    drained(schedule, lambda task: task.stage == "attacker" and "/gleave-" in task.makes[0])
    assert schedule.failures == {name: "no luck" for name in jobs.cells if "/gleave-" in name}


def test_a_lost_task_has_a_few_attempts():
    jobs = planned()
    schedule = Schedule(jobs.tasks())
    for _ in range(ATTEMPTS):
        assert schedule.failures == {}
        schedule.lose(schedule.take(None), "it died")
    assert (schedule.left, schedule.failures) == (
        0,
        dict.fromkeys(jobs.cells, "its worker was lost 3 times; last, it died"),
    )


def test_a_task_is_sent_its_own_cells_and_files_only():
    jobs = planned()
    task, other = (task for task in jobs.tasks() if task.stage == "attacker" and "/gleave-" in task.makes[0])
    (team,), (own,) = task.needs, task.makes
    for place in (team, own, *other.makes):
        for name in ("weights.safetensors", "metrics.jsonl", ".draft.partial"):
            (jobs.run / place).write(name, b"")
    sent = Dispatch(jobs.run).files(task)
    expected = {f"{team}/run.json", f"{team}/weights.safetensors", f"{own}/weights.safetensors", f"{own}/metrics.jsonl"}
    assert set(sent) == {"run.json", *expected}
    parcels.unpack(node := Folder(Path("node")), sent)
    assert tuple(SweepJobs(node).cells) == task.cells


@pytest.mark.parametrize(
    "names",
    [
        ["gate.json", "episodes.jsonl"],
        ["metrics.jsonl", "checkpoint.safetensors"],
        ["metrics.jsonl", "scorer.safetensors", "weights.safetensors"],
        ["metrics.jsonl", "baseline.safetensors", "weights.safetensors", "thresholds.json"],
        ["metrics.jsonl", "weights.safetensors", "episodes.jsonl", "run.json"],
    ],
)
def test_the_file_that_marks_work_as_done_is_written_last(monkeypatch, names):
    (run := Folder(Path("run")) / "a").write("old", b"")
    written = []
    monkeypatch.setattr(Folder, "write", lambda self, name, content: written.append((name, run.has("old"))))
    parcels.apply(Folder(Path("run")), ["a"], parcels.Changes({f"a/{name}": b"" for name in names[::-1]}, ["a/old"]))
    assert (written, run.has("old")) == ([(name, True) for name in names], False)


@pytest.mark.parametrize(
    "name", ["../out", "cells/a/../../../out", "run.json", "cells/ab/x", "cells/a/.lock", "ROOT/out"]
)
def test_what_comes_back_stays_in_the_folders_of_its_task(tmp_path, name):
    name = name.replace("ROOT", str(tmp_path))
    for changes in (parcels.Changes({"cells/a/x": b"", name: b""}, []), parcels.Changes({}, [name])):
        with pytest.raises(TurncoatError, match="outside the folders of its task"):
            parcels.apply(Folder(Path("run")), ["cells/a"], changes)
    assert files(tmp_path) == {}
