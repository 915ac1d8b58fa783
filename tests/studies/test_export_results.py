"""Run folders as TensorBoard logs and as marl-eval's JSON, read back by those tools."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import turncoat
from tests.support import files
from turncoat import TurncoatError
from turncoat.checked import changed
from turncoat.learn.settings import PPOSettings, QSettings
from turncoat.runs.folder import METRICS, Folder
from turncoat.runs.manifest import GameRecord, Manifest
from turncoat.studies.exports.exporting import export
from turncoat.studies.plans import TrainPlan

SMALL = {"monitor.steps": 1, "monitor.calibration_episodes": 100}


def trained(name, game="3m", algo="mappo", seed=0, updates=40, finished=True, reward="signed", settings=None):
    """A training's records: update i ends i episodes, whose mean return is i."""
    run = Folder(Path(name))
    learner = {"ppo": changed(PPOSettings(), settings or {})} if algo == "mappo" else {"q": QSettings(mixer=algo)}
    plan = TrainPlan(seed=seed, episodes=8, algo=algo, steps=100 * updates + 1, until_win_rate=None, **learner)
    played = GameRecord(name=game, version=1, settings={"reward": reward})
    run.write_manifest(Manifest(kind="train", game=played, settings=plan.model_dump(mode="json")))
    lines = [{"steps": 100 * i, "episodes": i, "win_rate": i / 100, "team_return": i} for i in range(1, updates + 1)]
    run.write_lines(METRICS, lines)
    if finished:
        figure = {"mean": 0.5 + seed / 16, "low": 0.25, "high": 1.0, "n": 8}
        run.finish({"win_rate": figure, "team_return": figure | {"mean": 7.0 + seed}})
    return name


@pytest.fixture(scope="module")
def attacked(tmp_path_factory):
    """A sweep, and two audits of the team that it trained."""
    home = tmp_path_factory.mktemp("attacked")
    study = {"games": ["probe-pooling"], "methods": ["random", "dma"], "seeds": [3, 4], "steps": 4096}
    study |= {"team_steps": 1, "episodes": 64, "settings": SMALL, "vary": {"attack.ppo.entropy": [0.01, 0.02]}}
    swept = turncoat.sweep(study, workers=1, out=home / "sweep")
    (team,) = (home / "sweep" / "teams").iterdir()
    options = {"methods": ["random", "dma"], "seats": [0], "steps": 4096, "episodes": 64, "settings": SMALL}
    return swept, [turncoat.audit(team, seed=seed, out=home / f"audit-{seed}", **options) for seed in (0, 1)]


def read_logs(sources):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_multiplexer")
    result = export(sources, format="tensorboard")
    logs = reader.EventMultiplexer().AddRunsFromDirectory(result["out"]).Reload()
    assert sorted(logs.Runs()) == result["runs"]
    return {
        run: {tag: [(event.step, event.value) for event in logs.Scalars(run, tag)] for tag in tags["scalars"]}
        for run, tags in logs.Runs().items()
    }


def read_trials(sources):
    result = export(sources, format="marl-eval")
    return json.loads(Path(result["file"]).read_text()), result


def test_tensorboard_reads_every_update_and_the_final_figures():
    sources = [trained("a/run"), trained("b/run", seed=1, updates=3)]
    before = files(Path("a"))
    logs = read_logs(sources)
    assert logs["a/run"]["team_return"] == [(100 * i, i) for i in range(1, 41)]
    assert (logs["b/run"]["final/team_return"], logs["b/run"]["final_low/win_rate"]) == ([(300, 8)], [(300, 0.25)])
    assert files(Path("a")) == before


def test_tensorboard_takes_a_run_that_is_still_training():
    run = Folder(Path(trained("run", updates=1, finished=False)))
    with run.locked(), (run.path / METRICS).open("a") as metrics:
        metrics.write('{"steps": 200, "episodes": 0, "win_rate": null}\n{"steps": 300, "epi')
        metrics.flush()
        (log,) = read_logs("run").values()
    assert (log["episodes"], log["team_return"]) == ([(100, 1), (200, 0)], [(100, 1)])
    assert (log.keys(), len(log["win_rate"])) == ({"episodes", "team_return", "win_rate"}, 1)


def test_a_name_in_a_result_cannot_lead_out_of_the_export():
    run = Folder(Path(trained("run")))
    run.finish({"../../../x": run.manifest().result})
    assert list(read_logs("run")) == ["run", "run/_________x"]


def test_marl_eval_gets_equal_steps_and_runs_and_no_duplicate():
    sources = [trained(f"{algo}{seed}", algo=algo, seed=seed) for algo in ("mappo", "vdn") for seed in (2, 1)]
    sources += [shutil.copytree("vdn1", "copy"), trained("vdn0", algo="vdn", updates=80), "./vdn1"]
    data, result = read_trials(sources)
    assert result["environments"]["training"]["seeds"] == {"3m": {"mappo": [1, 2], "vdn": [0, 1]}}
    assert [entry["source"] for entry in result["left_out"]] == ["copy", "vdn2"]
    assert result["environments"]["training"]["curves_cut_at"] == 4000
    for runs in data["training"]["3m"].values():
        assert list(runs) == ["run_1", "run_2"]
        for steps in runs.values():
            assert list(steps) == [*(f"step_{k}" for k in range(1, 21)), "absolute_metrics"]
            assert (steps["step_2"]["step_count"], steps["step_2"]["return"]) == (400, [(3 * 3 + 4 * 4) / 7])
    assert data["training"]["3m"]["vdn"]["run_2"]["absolute_metrics"] == {"return": [8], "win_rate": [0.5625]}


def test_other_settings_make_another_algorithm_or_task():
    wide = {"actor.network.before": [32, 32]}
    sources = [trained("a"), trained("b", settings=wide), trained("c", settings={"actor.network.memory": [8]})]
    sources += [trained("d", reward="smac"), trained("e", reward="smac", settings=wide)]
    data, result = read_trials(sources)
    algorithms = ["mappo actor.network.before=[64+64]", "mappo actor.network.before=[32+32]"]
    assert {task: list(own) for task, own in data["training"].items()} == {
        "3m game.reward=signed": algorithms,
        "3m game.reward=smac": algorithms,
    }
    assert result["left_out"] == [{"source": "c", "reason": "mappo-recurrent was not run on 3m game.reward=smac"}]


def damaged(text):
    Path(trained("run"), METRICS).write_text(text)
    return "run"


@pytest.mark.parametrize(
    ("format", "sources", "cause"),
    [
        ("tensorboard", lambda: "nowhere", "no such folder"),
        ("tensorboard", lambda: trained("run", updates=0, finished=False), "no training metrics"),
        ("tensorboard", lambda: damaged("[]\n"), "damaged"),
        ("tensorboard", lambda: damaged('{"steps": "many"}\n'), "damaged"),
        ("marl-eval", lambda: damaged('{"steps": 1}\n'), "incomplete"),
        ("marl-eval", lambda: trained("run", finished=False), "unfinished"),
        ("marl-eval", lambda: [trained("a"), trained("b", "8m", "vdn")], "no algorithm was run on every task"),
    ],
)
def test_bad_input_leaves_no_folder(format, sources, cause):
    with pytest.raises(TurncoatError, match=cause):
        export(sources(), format=format, out="out")
    assert not Path("out").exists()


def test_without_tensorboardx_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    with pytest.raises(TurncoatError, match=r"\[tensorboard\]"):
        export(trained("run"), format="tensorboard")


def test_the_command_line_says_what_was_left_out(cli):
    printed = cli("export", trained("a"), trained("b"), "--format", "marl-eval").out
    assert "Left out, as it has the settings and seed of a: b\nFile: runs/marl-eval/marl-eval.json" in printed


def test_results_are_exported_without_jax():
    pytest.importorskip("tensorboardX")
    code = (
        "import sys; sys.modules['torch'] = None; from turncoat.cli.exporting import export;"
        f"[export([{trained('run')!r}], format) for format in ('tensorboard', 'marl-eval')];"
        "print('jax' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "tensorboard --logdir runs/run-tensorboard" in printed
    assert printed.endswith("False\n")


def through_marl_eval(data, environment):
    """Its matrices of final returns and of curves, by algorithm."""
    reason = "marl-eval is not installed: pip install --no-deps id-marl-eval colorama"
    processing = pytest.importorskip("marl_eval.utils.data_processing_utils", reason=reason)
    from marl_eval.utils.diagnose_data_errors import DiagnoseData

    assert all(DiagnoseData(data).check_data()[environment].values())
    processed = processing.data_process_pipeline(data, ["return"])
    return processing.create_matrices_for_rliable(processed, environment, ["return"])


def test_marl_evals_pipeline_takes_trainings():
    sources = [
        trained(f"{game}-{algo}-{seed}", game, algo, seed, updates=40 + seed)
        for game in ("3m", "MMM")
        for algo in ("mappo", "qmix")
        for seed in range(3)
    ]
    final, curves = through_marl_eval(read_trials(sources)[0], "training")
    assert final["mean_win_rate"]["qmix"].tolist() == [[0.5] * 2, [0.5625] * 2, [0.625] * 2]
    assert curves["mean_norm_return"]["mappo"].shape == (3, 2, 20)
    assert curves["extra"]["evaluation_interval"] == 200


@pytest.mark.learning
def test_audits_and_sweeps_keep_their_figures_in_tensorboard(attacked):
    swept, (audit, _) = attacked
    logs = read_logs([swept["run"], audit["run"]])
    for run in (Path(swept["run"]), Path(audit["run"])):
        assert {str(file.parent.relative_to(run.parent)) for file in run.rglob(METRICS)} <= logs.keys()
    expected = audit["attacks"]["dma"]["silent_failure_rate"]["mean"]
    assert logs["audit-0/attacks/dma"]["final/silent_failure_rate"] == [(0, pytest.approx(expected))]
    cells = [log["final/win_rate"][0][1] for name, log in logs.items() if "cells/" in name and "/random-" in name]
    row = next(row for row in swept["rows"] if row["method"] == "random")
    assert sum(cells) / 2 == pytest.approx(row["figures"]["win_rate"]["mean"])


@pytest.mark.learning
def test_methods_are_algorithms_and_seeds_are_runs(attacked):
    swept, audits = attacked
    (task,) = read_trials([audit["run"] for audit in audits])[0]["attacks"].values()
    finals = [run["absolute_metrics"]["win_rate"] for run in task["dma"].values()]
    assert finals == [[audit["attacks"]["dma"]["win_rate"]["mean"]] for audit in audits]

    result = read_trials([swept["run"], shutil.copytree(swept["run"], "copy")])[1]
    (seeds,) = result["environments"]["attacks"]["seeds"].values()
    names = ["clean", "random", "dma attack.ppo.entropy=0.01", "dma attack.ppo.entropy=0.02"]
    assert (seeds, len(result["left_out"])) == ({name: [3, 4] for name in names}, 8)


@pytest.mark.learning
def test_marl_evals_pipeline_takes_a_sweep_and_real_trainings(attacked):
    swept = attacked[0]
    options = {"steps": 6000, "episodes": 64}
    teams = [turncoat.train("probe-pooling", algo=algo, **options) for algo in ("mappo", "vdn")]
    final, _ = through_marl_eval(read_trials([team["team"] for team in teams])[0], "training")
    assert final["mean_win_rate"]["vdn"].item() == teams[1]["win_rate"]["mean"]
    final, _ = through_marl_eval(read_trials(swept["run"])[0], "attacks")
    row = next(row for row in swept["rows"] if row["method"] == "random")
    assert final["mean_alarm_rate"]["random"].mean() == pytest.approx(row["figures"]["alarm_rate"]["mean"])
