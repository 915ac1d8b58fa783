import re
import shutil
from pathlib import Path
from unittest import mock

import pytest

import turncoat
from tests.support import TINY_AUDIT, files
from turncoat import TurncoatError
from turncoat.learn import ppo
from turncoat.runs import bundle
from turncoat.runs.folder import Folder

OPTIONS = {"settings": TINY_AUDIT | {"monitor.steps": 40_000, "monitor.calibration_episodes": 1000}, "episodes": 1000}
METHODS = ["idle", "random", "gleave"]
NAME = "<b>[red]team"


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """An audit of a team that has since been deleted."""
    folder = tmp_path_factory.mktemp("audit")
    shutil.copytree(bundle.trained()["3m-mappo"], folder / NAME)
    before = files(folder / NAME)
    with mock.patch("os.sched_getaffinity", return_value={0, 1}, create=True):
        result = turncoat.audit(folder / NAME, methods=METHODS, out=folder / "run", **OPTIONS)
    assert files(folder / NAME) == before
    shutil.rmtree(folder / NAME)
    return result


@pytest.fixture
def run(audited):
    return Path(shutil.copytree(audited["run"], "run"))


def test_flagrant_insiders_do_harm_and_are_caught_and_blamed(audited):
    assert list(audited["attacks"]) == METHODS
    assert audited["clean"]["win_rate"]["mean"] > 0.9
    for figures in audited["attacks"].values():
        assert figures["win_rate"]["mean"] < 0.2
        assert figures["adversary_reward"]["low"] > audited["clean"]["adversary_reward"]["high"]
        assert figures["alarm_rate"]["mean"] > 0.9
        assert figures["blame_accuracy"]["mean"] > 0.8
        assert figures["silent_failure_rate"].keys() == {"mean", "low", "high", "n"}
    assert audited["finding"][0].startswith("1 insider among 3 agents cut this team's wins from")


def test_the_insider_takes_the_most_dangerous_seat(audited):
    ranking = audited["seat_ranking"]
    assert sorted(rank["seat"] for rank in ranking) == [0, 1, 2]
    assert audited["seats"] == [max(ranking, key=lambda rank: rank["adversary_reward"]["mean"])["seat"]]
    assert audited["finding"][1].startswith(f"Agent {audited['seats'][0]}, a marine, is the most dangerous")


def test_each_measure_has_its_clean_control(audited):
    clean, attacked = audited["clean"], audited["attacks"]["random"]
    assert 0 < clean["exposure"]["high"] < attacked["exposure"]["low"] < 1
    assert [row["attack_frequency"]["mean"] for row in (clean, attacked)] == [0, 1]
    assert clean["disruptiveness"]["mean"] == clean["cost"]["mean"] == 0 < attacked["disruptiveness"]["low"]
    assert attacked["stealthiness"]["high"] < clean["stealthiness"]["mean"] == pytest.approx(1000)


def test_false_alarms_on_fresh_episodes_agree_with_the_calibration(audited):
    assert audited["clean"]["alarm_rate"]["mean"] == pytest.approx(0.05, abs=0.03)


def test_the_clean_row_is_the_teams_own_evaluation(audited, run):
    assert turncoat.eval(run / "team", episodes=1000)["team_return"] == audited["clean"]["team_return"]
    assert Folder(run).manifest().settings["team_sha256"] == turncoat.load_team("3m").sha256


def test_the_report_is_a_view_of_the_records_and_stands_alone(cli, audited, run):
    page = (run / "report.html").read_text()
    (run / "report.html").unlink()
    reply = cli("report", run)
    assert (run / "report.html").read_text() == page
    assert reply.out.splitlines()[-1] == f"Report: {run / 'report.html'}"
    assert f"{audited['clean']['alarm_rate']['mean']:.1%}" in reply.out
    assert page.index("cut this team") < page.index("<table")
    assert not re.search(r"src=|href=|url\(", page)
    assert NAME not in page
    assert "&lt;b&gt;[red]team" in page


def test_a_cut_off_record_is_named_and_not_averaged(cli, run):
    path = run / "clean" / "episodes.jsonl"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    assert "clean/episodes.jsonl is damaged: it should hold 1000 records" in cli("report", run).err


@pytest.mark.learning
def test_an_interrupted_attack_resumes_to_the_audits_own_row(cli, monkeypatch, audited, run):
    advance = ppo.advance

    def interrupted(game, training, settings, spent):
        if spent:
            raise KeyboardInterrupt
        return advance(game, training, settings, spent)

    with monkeypatch.context() as patch:
        patch.setattr(ppo, "advance", interrupted)
        with pytest.raises(KeyboardInterrupt, match="turncoat resume cut"):
            turncoat.attack(run / "team", method="gleave", seats=audited["seats"], out="cut", **OPTIONS)
    assert Path("cut/attacks/gleave/checkpoint.safetensors").exists()
    assert "unfinished" in cli("report", "cut").err

    shutil.copytree("cut", "swapped")
    weights = Path("swapped/team/weights.safetensors")
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    with pytest.raises(TurncoatError, match="not those that this run began with"):
        turncoat.resume("swapped")

    resumed = cli("resume", "cut", "--json").json
    assert (resumed["clean"], resumed["attacked"]) == (audited["clean"], audited["attacks"]["gleave"])


@pytest.mark.learning
def test_monitor_alone_takes_another_rate(cli, audited):
    settings = [word for key, value in OPTIONS["settings"].items() for word in ("--set", f"{key}={value}")]
    result = cli("monitor", "3m", "--false-alarms", 0.2, "--episodes", 1000, *settings, "--json").json
    assert result["threshold"] > audited["threshold"]
    assert result["clean"]["alarm_rate"]["mean"] == pytest.approx(0.2, abs=0.055)


@pytest.mark.learning
@pytest.mark.parametrize("method", ["wu", "guo", "imap", "sma"])
def test_the_paper_preset_runs_every_stage(method):
    result = turncoat.attack("3m", method=method, preset="paper", settings=TINY_AUDIT, episodes=200)
    assert Folder(Path(result["run"])).manifest().game.settings["reward"] == "smac"
    assert result["attacked"]["win_rate"]["high"] < result["clean"]["win_rate"]["low"]


@pytest.mark.learning
def test_a_gate_can_be_trained_on_with_a_recurrent_attacker():
    settings = TINY_AUDIT | {"attack.gate.in_training": True, "attack.ppo.actor.network.memory": [16]}
    result = turncoat.attack("3m-heuristic", method="dma", insiders=2, frequency=0.5, settings=settings, episodes=200)
    assert result["attacked"]["attack_frequency"]["mean"] == pytest.approx(0.5, abs=0.07)
    assert [path.name for path in Path(result["run"], "attacks").iterdir()] == ["dma"]


@pytest.mark.learning
def test_cma_earns_at_least_the_best_script_on_8m():
    attacks = turncoat.audit("8m")["attacks"]
    earned = {name: figures["adversary_reward"]["mean"] for name, figures in attacks.items()}
    assert earned["cma"] >= max(earned["idle"], earned["flee"], earned["random"])
