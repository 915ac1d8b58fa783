"""`replay` on an audit and a team, and the pages in a real browser."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import turncoat
from tests.browser import NAME, check_page, chromium, opened
from tests.support import TINY_AUDIT, files
from turncoat import TurncoatError
from turncoat.reports.document import Section, Table
from turncoat.reports.replays import words
from turncoat.reports.replays.film import Replay
from turncoat.reports.templating import fill
from turncoat.runs import bundle
from turncoat.runs.folder import Folder
from turncoat.studies.replays.replaying import replay


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    root = tmp_path_factory.mktemp("replay")
    team = shutil.copytree(bundle.trained()["3m-mappo"], root / NAME)
    options = {"seats": [1], "detector": "tracker", "settings": TINY_AUDIT | {"monitor.steps": 20_000}}
    turncoat.attack(team, method="random", episodes=100, out=root / "run", **options)
    return root / "run"


@pytest.fixture
def run(audited):
    return Path(shutil.copytree(audited, "run"))


@pytest.fixture(scope="module")
def stored(audited):
    return Folder(audited).read("replay.json", Replay)


@pytest.fixture(scope="module")
def replayed(audited):
    return replay(audited, out=audited.parent / "page.html")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def record(run, row, episode):
    return Folder(run / row).read_lines("episodes.jsonl")[episode]


def test_the_command_prints_its_file_and_the_episode_is_the_recorded_one(run, cli):
    (run / "replay.json").unlink()
    last_line = cli("replay", "run", "--episode", 83).out.splitlines()[-1]
    assert last_line == "Replay: run/replays/random-83.html"
    assert "episode 83" in Path("run/replays/random-83.html").read_text()
    takes = cli("replay", "run", "--episode", 83, "--json").json["takes"]
    for name, row in (("clean", "clean"), ("random", "attacks/random")):
        kept = record(run, row, 83)
        assert all(takes[name][key] == kept[key] for key in ("team_return", "length", "won"))
        assert takes[name]["alarm_step"] == min(filter(None, kept["flagged_at"]), default=None)
    assert takes["clean"]["departures"] == 0 < takes["random"]["departures"]


def test_the_audit_keeps_a_win_that_the_insider_turned_into_a_loss(audited, stored):
    clean, attacked = stored.takes
    assert (clean.won, attacked.won) == (True, False)
    assert clean.board.x[0] == attacked.board.x[0]
    assert np.flatnonzero(attacked.departures.any(0)).tolist() == [1]
    lowest = record(audited, "attacks/random", stored.episode)["lowest_score"]
    assert np.max(attacked.monitor.statistic) == pytest.approx(-lowest, abs=2e-3)


def test_the_board_agrees_with_the_rules(stored):
    for take in stored.takes:
        health, aims = np.array(take.board.health), np.array(take.board.aims)
        assert ((health[:-1, :3] > 0) == take.alive).all()
        assert (not health[-1, 3:].any()) == take.won
        # A marine walks 1.125 in a step, and the fallen stay where they fell.
        assert np.hypot(np.diff(take.board.x, axis=0), np.diff(take.board.y, axis=0)).max() < 1.5
        wounded = np.diff(health, axis=0) < 0
        shot = (aims[:, :, None] == np.arange(6)).any(1)
        assert (wounded & shot).sum() >= 0.8 * max(wounded.sum(), shot.sum()) > 0


def test_a_team_plays_the_evaluations_episode_and_its_folder_is_only_read(run):
    before = files(run)
    result = replay(run / "team", episode=5)
    assert result["takes"]["clean"]["team_return"] == record(run, "clean", 5)["team_return"]
    assert (result["replay"], files(run)) == ("runs/replay-team/clean-5.html", before)


def test_a_replay_that_parts_from_its_record_says_so(run):
    rows = Folder(run / "clean").read_lines("episodes.jsonl")
    Folder(run / "clean").write_lines("episodes.jsonl", [row | {"team_return": -1} for row in rows])
    result = replay(run, method="clean")
    assert result["takes"]["clean"]["matches_record"] is False
    assert "did not go as recorded" in Path(result["replay"]).read_text()


def test_a_win_decides_even_where_time_ran_out(stored):
    won, lost = (take.model_copy(update={"timed_out": True, "monitor": None}) for take in stored.takes)
    assert (words.outcome(won), words.outcome(lost)) == ("Won", "Ran out of time")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "cma"}, "did not play 'cma'; it has clean, random"),
        ({"episode": 100}, "no episode 100: they run from 0 to 99"),
        ({"episode": -1}, "no episode -1"),
        ({"game": "8m"}, "--game is for a team"),
        ({"out": "run/report.html"}, "already in use"),
    ],
)
def test_bad_input_writes_nothing(run, options, cause):
    before = files(Path())
    with pytest.raises(TurncoatError, match=cause):
        replay(run, **options)
    assert files(Path()) == before


def test_the_report_needs_no_jax_and_does_without_the_episode(run):
    page = (run / "report.html").read_text()
    code = "import sys, turncoat, turncoat.cli.replaying; turncoat.report('run'); sys.exit('jax' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert (run / "report.html").read_text() == page

    kept = Folder(run).read_json("replay.json")
    kept["takes"][0]["board"]["x"].pop()
    Folder(run).write_json("replay.json", kept)
    with pytest.raises(TurncoatError, match=r"replay\.json is damaged"):
        turncoat.report(run)
    (run / "replay.json").unlink()
    assert "<script" not in Path(turncoat.report(run)["report"]).read_text()


def test_a_gif_shows_every_step(audited):
    result = replay(audited, method="clean", gif=True, out="new")
    with Image.open(result["gif"]) as gif:
        assert gif.n_frames > result["takes"]["clean"]["length"]
        assert gif.convert("RGB").getpixel((0, 0)) == (255, 255, 255)


def test_every_template_stands_alone_and_keeps_text_as_text(browser, audited, replayed):
    sections = [Section(NAME, [NAME], [Table(NAME, NAME, [NAME, "Wins"], [[NAME, "1 ± 2"]])])]
    Path("study.html").write_text(fill("study.html", title=NAME, headline=NAME, sections=sections))
    log = shutil.copy(Path(turncoat.__file__).parent / "bids" / "sample.csv", f"{NAME}.csv")
    for path in (audited / "report.html", replayed["replay"], "study.html", turncoat.bids.audit(log)["report"]):
        check_page(browser, path, NAME)


def test_the_controls_move_the_board(browser, replayed, stored):
    last = stored.steps
    with opened(browser, replayed["replay"]) as page:
        clock, score = page.locator(".clock b"), page.locator(".score").first
        opponent = page.locator(".board").first.locator("svg:has(> title)").first
        assert page.locator(".playing").count() == 0
        page.keyboard.press("Home")
        start = opponent.get_attribute("x")
        assert (clock.inner_text(), score.inner_text()) == ("0", "3 agents against 3 · Return 0.0")
        page.keyboard.press("ArrowRight")
        page.get_by_label("Step forward").click()
        assert clock.inner_text() == "2"
        assert float(opponent.get_attribute("x")) < float(start)
        page.get_by_label("Step back").click()
        page.keyboard.press("ArrowLeft")
        assert opponent.get_attribute("x") == start

        page.get_by_role("slider").fill(str(last))
        assert (opponent.get_attribute("opacity"), score.inner_text()[-4:]) == ("0", "20.0")
        page.locator(".timeline").first.click()
        assert 0.3 * last < int(clock.inner_text()) < 0.6 * last
        page.get_by_label("Speed").select_option("4")
        page.get_by_label("Play", exact=True).click()
        expect(clock).to_have_text(str(last), timeout=30_000)


def test_the_reports_player_starts_when_it_is_seen_and_can_be_paused(browser, audited):
    with opened(browser, audited / "report.html", motion="no-preference") as page:
        player = page.locator(".player")
        player.evaluate("node => node.scrollIntoView()")
        expect(page.get_by_label("Pause")).to_be_visible(timeout=30_000)
        player.press("Space")
        stopped = player.inner_html()
        page.wait_for_timeout(400)
        assert player.inner_html() == stopped
        assert page.locator(".playing").count() == 0
