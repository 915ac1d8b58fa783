"""Every other kind of run and game: its replay is its record, and its pages work in a real browser."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import turncoat
from tests.browser import NAME, check_page, chromium
from tests.studies import test_backdoor, test_defences, test_scan
from tests.support import TINY_AUDIT
from turncoat.reports.replays.film import Replay
from turncoat.runs import bundle
from turncoat.runs.folder import Folder
from turncoat.studies.replays.replaying import replay

pytestmark = pytest.mark.learning


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def checked(browser):
    def check(result, text=NAME, **options):
        """The takes of the run's replay."""
        replayed = replay(result["run"], **options)
        assert {take["matches_record"] for take in replayed["takes"].values()} == {True}
        check_page(browser, result["report"], text)
        check_page(browser, replayed["replay"], replayed["team"])
        return replayed["takes"]

    return check


def test_a_backdoor_shows_its_trigger(checked):
    team = shutil.copytree(bundle.trained()["3m-vdn"], NAME)
    result = turncoat.backdoor(team, **test_backdoor.OPTIONS)
    rows = Folder(Path(result["run"], "conditions", "triggered")).read_lines("episodes.jsonl")
    row = next(row for row in rows if row["completed_at"])
    takes = checked(result, episode=row["episode"])
    assert (takes["backdoored"]["trigger_step"], takes["triggered"]["trigger_step"]) == (None, row["completed_at"] - 1)
    assert checked(result, method="clean_triggered")["clean_triggered"]["departures"] == 0
    assert list(checked(result, method="turned")) == ["backdoored", "turned"]


def test_a_scan_and_a_repair_show_the_probe(checked):
    team = test_defences.saved(test_scan.wired(test_scan.widened(turncoat.load_team("3m-vdn"))), NAME)
    scanned = turncoat.scan(team, **test_scan.SCAN)
    takes = checked(scanned)
    assert (takes["clean"]["won"], takes["probed"]["won"], takes["probed"]["seats"]) == (
        True,
        False,
        [test_scan.CULPRIT],
    )
    takes = checked(turncoat.repair(team, scan=scanned["run"], settings=test_scan.BRIEF, episodes=64))
    assert [take["won"] for take in takes.values()] == [True, False, True]


def test_a_hardening_shows_both_teams_under_attack(checked):
    result = turncoat.harden(test_defences.saved(test_defences.TEAM, NAME), **test_defences.HARDEN)
    assert list(checked(result)) == ["clean", "idle", "after"]


def test_a_sweep_and_its_cells_replay_with_their_gates(checked):
    study = {"name": NAME, "games": ["probe-pooling"], "methods": ["dma", "stealth"], "insiders": [2], "seeds": [3]}
    result = turncoat.sweep(study | {"steps": 4096, "team_steps": 1, "settings": TINY_AUDIT}, workers=1)
    assert list(checked(result, method="dma")) == ["clean", "dma"]
    cell = next(Path(result["run"]).rglob("gate.json")).parent
    assert replay(cell)["takes"]["dma"]["matches_record"]


def test_a_trained_team_replays_its_last_evaluation():
    result = turncoat.train("probe-memory", steps=1, seed=4)
    assert replay(result["team"], episode=70)["takes"]["clean"]["matches_record"]


def test_pursuit_has_a_board_of_single_moves(checked):
    settings = TINY_AUDIT | {"game.max_cycles": 40}
    result = turncoat.attack("pursuit-vdn", method="random", detector="tracker", episodes=8, settings=settings)
    assert checked(result, text="pursuit-vdn")["random"]["departures"] > 0
    board = Folder(Path(result["run"])).read("replay.json", Replay).takes[1].board
    assert (np.abs(np.diff(board.x, axis=0)) + np.abs(np.diff(board.y, axis=0))).max() == 1
    assert not {cell for frame in zip(board.x, board.y, strict=True) for cell in zip(*frame, strict=True)} & {
        *board.walls
    }


def test_a_black_box_in_an_outside_game_has_a_timeline_and_no_board(checked):
    game, team = "python:examples.relay:make", "python:examples.relay:team"
    options = {"game": game, "fail_below": 16, "detector": "owner", "settings": TINY_AUDIT | {"game.processes": 1}}
    result = turncoat.attack(team, method="random", episodes=64, **options)
    assert checked(result, text=team, episode=40)["random"]["departures"] > 0
    assert 'class="board"' not in Path(result["report"]).read_text()
    alone = replay(team, game=game)
    assert (alone["takes"]["clean"]["won"], Path(alone["replay"]).parent.parent) == (None, Path("runs"))
