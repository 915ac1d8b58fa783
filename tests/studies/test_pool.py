"""The local workers' queue."""

import json
from pathlib import Path

from tests.studies.test_cluster_parts import planned
from turncoat import user_code
from turncoat.runs.folder import Folder
from turncoat.studies.progress import Progress
from turncoat.studies.workers import pool


def test_cells_are_put_off_while_another_worker_fits_their_monitor():
    jobs = planned(games=["3m"], teams=["heuristic"], methods=["flee"])
    job = jobs.pending()[0]
    with (jobs.run / jobs.plan.rows[0].monitor).locked():
        assert jobs.work(job, Progress(show=False)) == {}
    assert jobs.pending()[0] == job


def test_a_worker_does_other_jobs_before_it_comes_back_to_cells_that_were_put_off():
    given, done = [], set()

    class Jobs:
        portable = False
        finished = done.__contains__

        def pending(self):
            return [["waits", "fails", "quick"], ["other"]]

        def work(self, job, progress):
            given.append(job)
            done.update(set(job) - {"fails"} - (set() if "other" in done else {"waits"}))
            return {"fails": "no luck"} if "fails" in job else {}

    assert pool.fill(Folder(Path()), Jobs(), 1, False) == {"fails": "no luck"}
    assert given == [["waits", "fails", "quick"], ["other"], ["waits"]]


def test_a_local_worker_trusts_what_its_sweep_trusts(monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import atexit, json, pathlib\n"
        "from turncoat import user_code\n"
        "atexit.register(lambda: pathlib.Path('trusted.json').write_text(json.dumps(user_code.trusted())))\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(user_code, "_trusted", {"python:my_team:act": None})
    jobs = planned()
    worker = pool.Worker(jobs.run, jobs, pool.cores.available()[0])
    (jobs.run.path / jobs.plan.rows[0].victim.place / "run.json").unlink()
    assert "not a run folder" in str(worker.work(jobs.pending()[0]))
    worker.close()
    assert json.loads(Path("trusted.json").read_text()) == ["python:my_team:act"]
