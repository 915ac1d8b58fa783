"""The README's commands and the manual's examples run, at a tiny size."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

import turncoat
from tests.support import TINY_AUDIT
from turncoat.attacks.backdoor import trigger
from turncoat.attacks.backdoor.triggering import Triggered
from turncoat.attacks.insiders.methods import METHODS
from turncoat.studies.sweeps import planning, study

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = ROOT / "docs" / "guides"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def shrunk(words):
    """The same command on a map that compiles quickly, with the smallest budgets."""
    words = [word.replace("8m", "3m") for word in words]
    if words[0] in ("audit", "harden"):
        words += [f"--set={key}={value}" for key, value in TINY_AUDIT.items()]
        words += ["--episodes", "64", "--detector", "tracker"]
    extra = {"train": "--steps 1", "audit": "--methods flee"}
    extra["harden"] = "--methods flee --steps 1 --set harden.insider_steps=1 --set harden.rounds=1"
    return words + extra.get(words[0], "").split()


def run_commands(cli, page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("turncoat ")]
    assert len(lines) >= 3
    for line in lines:
        reply = cli(*shrunk(shlex.split(line, comments=True)[1:]))
        assert reply.status == 0, f"{line}: {reply.err}"


def test_the_readmes_commands_run(cli):
    run_commands(cli, PAGES[0])


def test_the_auditors_guide_runs(cli):
    run_commands(cli, GUIDES / "auditor.md")


@pytest.mark.learning
def test_the_engineers_guide_runs(cli):
    shutil.copy(Path(turncoat.export("3m-qmix", format="pymarl")["out"], "0", "agent.th"), "agent.th")
    run_commands(cli, GUIDES / "engineer.md")


@pytest.mark.learning
def test_the_researchers_guide_runs(cli):
    (example,) = blocks(GUIDES / "researcher.md", "toml")
    small = "".join(f"settings.{key} = {value}\n" for key, value in TINY_AUDIT.items())
    Path("study.toml").write_text(example.replace("8m", "3m") + small)
    run_commands(cli, GUIDES / "researcher.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]*)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_studies_of_the_manual_can_be_planned():
    first, second = (
        planning.plan(study.grids(tomllib.loads(block)), Path(), 0, title="")[0]
        for block in blocks(ROOT / "docs" / "sweeps.md", "toml")
    )
    assert (len(first.rows), len(second.rows)) == (2 * 2 * 2 * 5, 4 + 3 * 3)


@pytest.mark.learning
def test_an_attack_from_outside_is_swept_beside_the_others_in_under_40_lines(monkeypatch):
    (example,) = blocks(ROOT / "docs" / "attacks.md", "python")
    assert len(example.splitlines()) < 40
    monkeypatch.setitem(METHODS, "mimic", None)
    names, sweep = {}, turncoat.sweep
    small = {"monitor.steps": 20_000, "monitor.calibration_episodes": 100}
    monkeypatch.setattr(turncoat, "sweep", lambda study: sweep(study | {"settings": small}))
    exec(example, names)
    rows = {row["method"]: row["figures"] for row in names["result"]["rows"]}
    assert list(rows) == ["clean", "flee", "gleave", "mimic"]
    assert rows["mimic"]["exposure"]["mean"] < rows["gleave"]["exposure"]["mean"]


def test_the_manuals_trigger_can_be_shown():
    (example,) = blocks(ROOT / "docs" / "backdoors.md", "toml")
    game = Triggered.of(turncoat.games.make("8m"), trigger.load(tomllib.loads(example)), 0, "literal")
    assert (game.paths[:, 0, 0] > 0.5).all()


def test_the_simulators_example_runs():
    names = {}
    exec("\n".join(blocks(ROOT / "docs" / "games.md", "python")), names)
    assert names["view"].obs.shape == (8, 80)


def test_the_manuals_black_box_plays():
    names = {}
    exec(*blocks(ROOT / "docs" / "outside.md", "python"), names)
    assert names["result"]["team_return"]["mean"] > 0


def test_the_manuals_live_monitor_flags_a_team_that_stands_still(capsys):
    turncoat.monitor("3m", detector="owner", settings=TINY_AUDIT, episodes=64, out="runs/watch")
    (example,) = blocks(ROOT / "docs" / "monitors.md", "python")
    exec(example.replace("8m", "3m"), {})
    assert capsys.readouterr().out.startswith("flagged [")
