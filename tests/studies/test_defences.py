"""`harden`, `stealth`, saved monitors and an audit's limits, on a probe that compiles quickly."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import turncoat
from tests.support import TINY_AUDIT, files, opinionated
from turncoat import TurncoatError, games
from turncoat.defences.harden.training import Hardener
from turncoat.policies.actor import Actor
from turncoat.policies.belief import Believing
from turncoat.policies.shapes import ActorShape
from turncoat.runs.folder import Folder
from turncoat.runs.teams import Team

GAME = games.make("probe-pooling")
TEAM = Team("mine", GAME, opinionated(GAME.spec, ActorShape()), greedy=False)
SMALL = {"settings": TINY_AUDIT, "episodes": 200, "insiders": 2}
HARDEN = SMALL | {"steps": 8192, "belief": True, "wolfpack": True, "methods": ["idle"], "detector": "owner"}
HARDEN["settings"] = TINY_AUDIT | {"harden.rounds": 2, "harden.insider_steps": 1}


def saved(team, path):
    team.save(Folder(Path(path)), "team", result={})
    return Path(path)


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    return saved(TEAM, tmp_path_factory.mktemp("team") / "mine")


@pytest.fixture(scope="module")
def audited(team):
    options = {"methods": ["stealth"], "seats": [0, 1], "response": "handover", "false_alarms": 0.2}
    return turncoat.audit(team, out=team.parent / "audit", max_silent_failures=0, **options, **SMALL)


@pytest.fixture(scope="module")
def hardened(team):
    before = files(team)
    result = turncoat.harden(team, out=team.parent / "harden", **HARDEN)
    assert files(team) == before
    return result


def test_an_audit_puts_tracker_beside_its_monitor_and_ends_with_what_to_do(audited):
    page = Path(audited["report"]).read_text()
    assert audited["detector"] == "clone"
    assert {"tracker_alarm_rate", "first_blame_accuracy", "saved_rate"} <= audited["attacks"]["stealth"].keys()
    assert re.findall("<h2>(.*)</h2>", page)[-1] == "What to do next"
    assert re.search(r"<svg.*>[^<]*stealth[^<]*</text>", page, re.DOTALL)


def test_a_breached_limit_fails_the_command_after_its_result(cli, audited):
    reply = cli("resume", audited["run"], "--json")
    assert (reply.status, json.loads(reply.out)["passed"]) == (3, False)
    assert re.fullmatch(r"turncoat: Silent failures are .* over the limit of 0%\.\n", reply.err)

    run = Folder(Path(shutil.copytree(audited["run"], "run")))
    worst = max(row["silent_failure_rate"]["mean"] for row in (audited["clean"], audited["attacks"]["stealth"]))
    for limits, status in (({"max_silent_failures": worst}, 0), ({"min_win_rate": 1}, 3)):
        run.write_manifest(run.manifest().model_copy(update={"settings": run.manifest().settings | {"limits": limits}}))
        assert cli("resume", "run").status == status


def test_a_saved_monitor_finds_the_same_live_on_recordings_and_in_an_evaluation(audited, team):
    monitor = turncoat.load_monitor(audited["run"], team=team)
    rng, episodes, live = np.random.default_rng(0), [], []
    for length in [40, *rng.integers(1, 4, 69)]:
        seen = rng.random((length, 3, 7)), np.ones((length, 3, 2)), rng.integers(2, size=(length, 3))
        episodes.append(dict(zip(("obs", "legal", "actions"), seen, strict=True)))
        watch = monitor.start()
        live.append([watch.step(*now) for now in zip(*seen, strict=True)][-1])
    assert 0 < sum(verdict.alarm for verdict in live) < 70
    for one, other in zip(monitor.review(episodes), live, strict=True):
        assert (one.alarm_step, set(one.flagged)) == (other.alarm_step, set(other.flagged))
        assert one.suspicion == pytest.approx(other.suspicion, rel=1e-3, abs=1e-3)
    found = turncoat.eval(team, monitor=audited["run"], response="handover", episodes=200)
    assert all(found[key] == audited["clean"][key] for key in ("silent_failure_rate", "responded_win_rate"))


def test_a_monitor_names_the_team_game_or_array_that_it_is_not_for(cli, audited, team):
    other = saved(replace(TEAM, actor=opinionated(GAME.spec, ActorShape(), seed=1)), "other")
    for words, cause in (
        (["3m"], "for the game probe-pooling, and 3m-mappo plays 3m"),
        ([other], "for the team mine, and other has other weights"),
        ([saved(replace(TEAM, forgets=(0, 2, 0)), "reset")], "reset clears its memory at other times"),
        ([team, "--greedy"], "for sampled actions, not greedy ones"),
        ([team, "--response", "handover", "--trusted", "3m"], "the trusted team plays 3m"),
    ):
        assert cause in cli("eval", *words, "--monitor", audited["run"]).err
    assert "holds no monitor" in cli("eval", team, "--monitor", team).err
    watch, good = turncoat.load_monitor(audited["run"]).start(), {"obs": np.zeros((3, 7)), "legal": np.ones((3, 2))}
    for change, cause in (
        ({"obs": np.zeros((8, 80))}, r"obs has the shape \[8, 80\], but this monitor is for probe-pooling"),
        ({"obs": np.full((3, 7), np.nan)}, "not finite"),
        ({"actions": [0, 1, 2]}, "from 0 to 1"),
        ({"actions": "left"}, "array of numbers"),
    ):
        with pytest.raises(TurncoatError, match=cause):
            watch.step(**good | {"actions": [0, 0, 0]} | change)


def test_hardening_writes_a_new_team_and_judges_both(cli, hardened):
    team = turncoat.load_team(hardened["team"])
    assert isinstance(team.actor, Believing)
    assert team.actor.adviser.head.weight.any()
    assert hardened["after"] == turncoat.report(Path(hardened["run"], "after"))["attacks"]["idle"]
    assert hardened["before"].keys() >= {"win_rate", "adversary_reward", "alarm_rate", "silent_failure_rate"}
    assert cli("report", hardened["run"]).out.startswith("Against a newly trained idle")


@pytest.mark.learning
def test_interrupted_hardening_resumes_to_the_same_team(monkeypatch, team, hardened):
    advance = Hardener.advance

    def interrupted(self, training):
        if training.updates == 4:
            raise KeyboardInterrupt
        return advance(self, training)

    with monkeypatch.context() as patch:
        patch.setattr(Hardener, "advance", interrupted)
        with pytest.raises(KeyboardInterrupt, match="turncoat resume cut"):
            turncoat.harden(team, out="cut", **HARDEN)
    assert turncoat.resume("cut")["rows"] == hardened["rows"]
    assert turncoat.load_team("cut/team").sha256 == turncoat.load_team(hardened["team"]).sha256


def test_a_team_with_nothing_to_lose_is_not_hardened(cli):
    game = games.make("probe-coordination")
    reply = cli("harden", saved(Team("weak", game, Actor(game.spec, ActorShape(), None), greedy=True), "weak"))
    assert "too weak to lose anything" in reply.err
    assert not Path("runs").exists()


@pytest.mark.learning
def test_hardening_wins_back_a_fight_with_a_unit_to_spare():
    result = turncoat.harden("4m_vs_3m", insiders=1, methods=["gleave"], seed=7)
    assert result["after"]["win_rate"]["low"] > result["before"]["win_rate"]["high"] + 0.25
    assert result["rows"]["clean"]["after"]["win_rate"]["mean"] > 0.97


@pytest.mark.learning
def test_the_clone_halves_what_stealth_gets_past_tracker():
    tracker, clone = (
        turncoat.attack("8m", method="stealth", detector=detector, seed=7)["attacked"]["silent_failure_rate"]
        for detector in ("tracker", "clone")
    )
    assert tracker["low"] > max(0.2, 2 * clone["high"])
