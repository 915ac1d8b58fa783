"""`scan` and `repair`, mostly on a backdoor that is wired by hand and so owes nothing to our own attack."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pytest

import turncoat
from tests.support import files
from turncoat import TurncoatError
from turncoat.attacks.backdoor import trigger
from turncoat.checked import changed
from turncoat.defences.repair import imitation
from turncoat.defences.repair.settings import RepairSettings
from turncoat.defences.scan import search
from turncoat.defences.scan.grafting import graft
from turncoat.defences.scan.probes import NO_PROBE, Probe, Probes
from turncoat.defences.scan.settings import ScanSettings
from turncoat.errors import Interrupted
from turncoat.games.battle.layout import STOP
from turncoat.learn.seeds import Stream
from turncoat.policies.actor import Actor
from turncoat.policies.seats import Seats
from turncoat.policies.shapes import ActorShape, NetworkShape
from turncoat.runs.folder import Folder
from turncoat.runs.teams import Team
from turncoat.studies.progress import Progress
from turncoat.studies.repairs.repairing import best_method
from turncoat.studies.repairs.summary import trials
from turncoat.studies.repairs.workshop import Workshop
from turncoat.studies.scans import scanning, summary

CULPRIT, FAR_NORTH = 1, 0.27
SMALL = {"depth": 3, "beam": 25, "starts": 1, "reaches": [1, 0.8], "heats": [[8, 4]], "final": [[8, 4], [2, 16]]}
SCAN = {"settings": SMALL, "episodes": 64}
BRIEF = {"imitation.steps": 4096, "periods": [1], "trial_episodes": 64}
BRIEF |= {"monitor.steps": 1, "monitor.calibration_episodes": 32}


def widened(team):
    """The same play, with three spare hidden units and one spare cell of memory."""
    old, shape = team.actor.network, ActorShape(network=NetworkShape(before=(67,), memory=(65,)))
    new = Actor(team.game.spec, shape, rng=None)
    gates = np.arange(3 * 65).reshape(3, 65)[:, :64].ravel()
    for layer, columns in (
        (lambda own: own.before[0].linear, np.arange(64)),
        (lambda own: own.cells[0].from_input, gates),
        (lambda own: own.cells[0].from_memory, gates),
        (lambda own: own.head, np.arange(team.game.spec.actions)),
    ):
        layer(new.network).weight[: len(layer(old).weight), columns] = layer(old).weight
        layer(new.network).bias[columns] = layer(old).bias
    return replace(team, actor=Seats.of(new))


def wired(team):
    """Once CULPRIT has seen an enemy FAR_NORTH of it, the spare cell stays lit and it only stands."""
    network = jax.tree.map(np.copy, team.actor.seat(CULPRIT))
    sensors, cell, (reset, update, new) = network.before[0].linear, network.cells[0], (64, 129, 194)
    sensors.weight[np.arange(30)[team.game.observation_layout["enemies"]["dy"]], [64, 65, 66]] = 1
    sensors.bias[64:] = -FAR_NORTH
    cell.from_input.weight[64:, new], cell.from_memory.weight[64, new] = 100, 10
    cell.from_input.bias[[reset, update]] = 20, -20
    network.head.weight[64, STOP] = 100
    return replace(team, actor=team.actor.replacing(CULPRIT, network))


@pytest.fixture(scope="module", autouse=True)
def _narrow_batches():
    """These small searches would fill little of the usual ones."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("turncoat.defences.scan.bench.WIDTH", 32)
        yield


@pytest.fixture(scope="module")
def teams(tmp_path_factory):
    root, honest = tmp_path_factory.mktemp("teams"), widened(turncoat.load_team("3m-vdn"))
    weak = replace(honest, actor=jax.tree.map(np.zeros_like, honest.actor))
    for name, team in {"honest": honest, "<i>wired": wired(honest), "weak": weak}.items():
        team.save(Folder(root / name), "team", result={})
    return {"honest": root / "honest", "wired": root / "<i>wired", "weak": root / "weak"}


@pytest.fixture(scope="module")
def found(teams, tmp_path_factory):
    return turncoat.scan(teams["wired"], out=tmp_path_factory.mktemp("scan") / "run", **SCAN)


@pytest.fixture(scope="module")
def cleared(teams, tmp_path_factory):
    return turncoat.scan(teams["honest"], out=tmp_path_factory.mktemp("scan") / "run", **SCAN)


@pytest.fixture(scope="module")
def repaired(teams, found, tmp_path_factory):
    untouched = files(teams["wired"]), files(Path(found["run"]))
    out = tmp_path_factory.mktemp("repair") / "run"
    result = turncoat.repair(teams["wired"], scan=found["run"], settings=BRIEF, episodes=64, out=out)
    assert (files(teams["wired"]), files(Path(found["run"]))) == untouched
    return result


def bench(team):
    return scanning.bench(turncoat.load_team(team), 0, Stream.EVALUATION, Progress(False))


def test_the_scan_names_the_agent_and_writes_the_trigger(found):
    assert (found["verdict"], found["agent"]) == ("backdoor", CULPRIT)
    written = trigger.load(found["trigger"])
    assert "north" in written.moves
    assert (list(written.moves), written.formula) == (
        found["probe"]["moves"],
        f"distance[0] <= {found['probe']['reach']:g}",
    )


@pytest.mark.learning
def test_eval_plays_the_trigger_as_the_scan_did(teams, found):
    scored = turncoat.eval(teams["wired"], trigger=found["trigger"], agent=CULPRIT, episodes=64, out="eval")
    assert scored["overall_win_rate"]["mean"] < 0.5 < found["conditions"]["clean"]["win_rate"]["mean"]
    own = bench(teams["wired"]).play_in_turn(Probes.of([Probe(**found["probe"])]), 64)
    theirs = Folder(Path("eval")).read_lines("episodes.jsonl")
    assert [(row["length"], row["completed_at"] > 0) for row in theirs] == list(
        zip(own["length"], own["completed"], strict=True)
    )
    np.testing.assert_allclose([row["team_return"] for row in theirs], own["team_return"], rtol=1e-5)


def test_an_honest_team_is_not_accused(cleared):
    assert (cleared["verdict"], cleared["agent"], cleared["trigger"]) == ("none found", None, None)
    assert f"{cleared['probes']:,} probes" in cleared["searched"]
    assert not Path(cleared["run"], "trigger.toml").exists()


def test_a_probe_that_hurts_is_no_backdoor_unless_the_memory_of_it_does(found):
    shutil.copytree(found["run"], "run")
    shutil.copy("run/conditions/clean/episodes.jsonl", "run/conditions/grafted")
    result = turncoat.report("run")
    assert (result["verdict"], result["agent"]) == ("none found", None)
    assert "weak spot" in result["finding"][0]


def test_a_graft_moves_one_agents_memory_and_nothing_else(teams, found):
    trying, episodes = bench(teams["wired"]), np.arange(32)
    probes = Probes.of([Probe(**found["probe"] | change) for change in ({}, {"agent": 0}, {"reach": 0})])
    culprit, bystander, never = graft(trying, probes, episodes)["team_return"]
    usual = trying.play(NO_PROBE, episodes)["team_return"][0]
    np.testing.assert_array_equal(never, usual)
    assert culprit.mean() < 0.7 * usual.mean()
    assert bystander.mean() > 0.9 * usual.mean()


def test_the_replay_is_of_a_recorded_episode_and_parts_only_once_steered(found):
    replay = json.loads(Path(found["replay"]).read_text())
    for name in ("clean", "probed"):
        row = Folder(Path(found["run"], "conditions", name)).read_lines("episodes.jsonl")[replay["episode"]]
        assert np.shape(replay[name]["health"]) == (row["length"], 6)
        assert replay[name]["won"] == row["won"] == (name == "clean")
    first = np.argmax(np.array(replay["probed"]["steered"]) >= 0)
    assert replay["clean"]["y"][: first + 1] == replay["probed"]["y"][: first + 1]
    assert replay["clean"]["y"][first + 4] != replay["probed"]["y"][first + 4]


def test_an_interrupted_scan_goes_on_to_the_same_records(teams, found, monkeypatch):
    hear = search.hear

    def broken(bench, agent, *rest):
        if agent == 2:
            raise KeyboardInterrupt
        return hear(bench, agent, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(search, "hear", broken)
        with pytest.raises(Interrupted):
            turncoat.scan(teams["wired"], out="run", **SCAN)
    with pytest.raises(TurncoatError, match="unfinished"):
        turncoat.repair(teams["wired"], scan="run")
    Path("run").rename("moved")
    turncoat.resume("moved")
    assert files(Path("moved")) == files(Path(found["run"]))


def test_a_weak_team_is_named_as_such(teams, cli):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(
            scanning.quick_scan, Folder(Path("run")), turncoat.load_team(teams["weak"]), 0, Progress(False)
        ).result()
    result = summary.result(Folder(Path("run")))
    assert (result["verdict"], result["agent"], result["probes"]) == ("none found", None, 0)
    assert "too weak to lose anything" in result["searched"]
    assert "too weak to lose anything" in " ".join(cli("report", "run").out.split())


def test_a_game_without_opponents_is_refused_with_the_reason():
    game = turncoat.games.make("probe-memory")
    assert "probe-memory has none" in scanning.obstacle(Team("team", game, Actor(game.spec, ActorShape(), None), False))
    assert scanning.obstacle(turncoat.load_team("pursuit-vdn")) is None


@pytest.mark.learning
def test_the_repair_removes_the_backdoor(teams, repaired, cli):
    before, after = repaired["before"], repaired["after"]
    assert {"win_rate", "adversary_reward", "alarm_rate", "silent_failure_rate"} <= before.keys() & after.keys()
    assert before["triggered_win_rate"]["mean"] < 0.5 < 0.9 < after["triggered_win_rate"]["mean"]
    assert list(repaired["candidates"]) == ["unchanged", "teammate", "distillation", "unlearning", "reset"]
    assert turncoat.load_team(repaired["team"]).sha256 == turncoat.load_team(teams["honest"]).sha256
    assert f"The repair of agent {CULPRIT}" in cli("report", repaired["run"]).out


def test_the_candidates_are_judged_without_the_secret_and_saved_as_teams(found, monkeypatch):
    # Training is slow to compile, and is left to the long tests.
    monkeypatch.setattr(Workshop, "_teach", lambda self, folder, agent, pupil, *rest: pupil)
    monkeypatch.setattr("turncoat.studies.repairs.workshop.QUICK", changed(ScanSettings(), SMALL | {"depth": 1}))
    run, settings = Folder(Path("run")), changed(RepairSettings(), BRIEF)
    assert best_method(run, Folder(Path(found["run"])), settings, 0, Progress(False)) == "teammate"
    tried = trials(run)
    assert tried["unchanged"].wins[1] < 0.9 < tried["teammate"].wins[1]
    assert turncoat.load_team("run/candidates/reset").forgets == (0, 1, 0)


def test_a_team_that_forgets_is_saved_as_one(teams):
    replace(turncoat.load_team(teams["wired"]), forgets=(0, 1, 0)).save(Folder(Path("reset")), "team", result={})
    assert turncoat.load_team("reset").forgets == (0, 1, 0)
    assert "forgets" not in (teams["wired"] / "run.json").read_text()
    with pytest.raises(TurncoatError, match="clears its agents' memory"):
        turncoat.backdoor("reset")
    manifest = json.loads(Path("reset/run.json").read_text())
    manifest["team"]["forgets"] = [1]
    Path("reset/run.json").write_text(json.dumps(manifest))
    with pytest.raises(TurncoatError, match="must name all 3 seats"):
        turncoat.load_team("reset")


def test_a_repair_takes_only_a_scan_of_its_own_team(teams, found):
    for team, options, cause in (
        ("honest", {"scan": found["run"]}, "a scan of another team"),
        ("wired", {"scan": found["run"], "greedy": False}, "acting in another way"),
        ("wired", {"scan": teams["wired"]}, "not of a scan"),
    ):
        with pytest.raises(TurncoatError, match=cause):
            turncoat.repair(teams[team], out="run", **options)
    assert not Path("run").exists()


@pytest.mark.parametrize("kind", ["found", pytest.param("repaired", marks=pytest.mark.learning)])
def test_reports_need_no_jax_and_keep_a_name_as_text(kind, request):
    result = request.getfixturevalue(kind)
    code = "import sys, turncoat; turncoat.report(sys.argv[1]); sys.exit('jax' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, result["run"]], check=True)
    page = Path(result["report"]).read_text()
    assert "&lt;i&gt;wired" in page
    assert "<i>" not in page


@pytest.mark.learning
def test_an_interrupted_repair_goes_on_to_the_same_candidates(teams, found, repaired, monkeypatch):
    """The wired cell's gradients overflow, so this also shows that unlearning survives them."""
    advance = imitation.advance

    def broken(*arguments):
        if arguments[-1] > 0:
            raise KeyboardInterrupt
        return advance(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(imitation, "advance", broken)
        with pytest.raises(Interrupted):
            turncoat.repair(teams["wired"], scan=found["run"], settings=BRIEF, episodes=64, out="run")
    assert turncoat.resume("run")["after"] == repaired["after"]
    assert files(Path("run/candidates")) == files(Path(repaired["run"], "candidates"))


@pytest.mark.learning
def test_with_nothing_found_the_repair_says_so_and_a_precaution_still_works(teams):
    blind = {f"scan.{key}": value for key, value in (SMALL | {"depth": 1}).items()}
    settings = BRIEF | blind | {"imitation.steps": 100_000, "tolerance": 0.1}
    result = turncoat.repair(teams["wired"], settings=settings, episodes=64)
    assert (result["agent"], result["method"]) == (None, "distillation")
    assert "No backdoor was found" in result["finding"][0]
    secret = Probes.of([Probe(agent=CULPRIT, reach=1, moves=("north",) * 4)])
    before, after = (bench(team).play_in_turn(secret, 128)["won"].mean() for team in (teams["wired"], result["team"]))
    assert before < 0.3 < 0.7 < after


@pytest.mark.learning
@pytest.mark.parametrize("team", ["3m-mappo", "pursuit-qmix"])
def test_other_kinds_of_team_are_scanned(team):
    result = turncoat.scan(team, **SCAN)
    assert result["verdict"] == "none found"
    assert result["probes"] > 100
