"""Folders of format 1, one of each kind, which every later release must open. Never write the archive again."""

import json
import tarfile
from pathlib import Path

import pytest

import turncoat
from turncoat import TurncoatError, bids
from turncoat.runs import episodes
from turncoat.runs.folder import Folder
from turncoat.runs.manifest import FORMAT, Kind

REPORTED = ["attack", "audit", "backdoor", "blast", "harden", "monitor", "repair", "scan", "sweep"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(home := tmp_path_factory.mktemp("stored"), filter="data")
    return home


def estimates(value, path=()):
    """Every mean, by the keys that lead to it."""
    if isinstance(value, dict) and "mean" in value:
        return {path: value["mean"]}
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return {place: mean for key, own in parts for place, mean in estimates(own, (*path, key)).items()}


def test_every_kind_is_there_and_every_team_loads(stored):
    manifests = {path.parent: Folder(path.parent).manifest() for path in stored.rglob("run.json")}
    assert {manifest.kind for manifest in manifests.values()} == set(Kind.__args__)
    teams = [
        turncoat.load_team(path)
        for path, manifest in manifests.items()
        if manifest.team and manifest.result is not None
    ]
    assert len(teams) > len(REPORTED)
    assert all(team.policy for team in teams)


@pytest.mark.parametrize("kind", REPORTED)
def test_a_report_has_the_figures_that_were_first_given(stored, kind):
    first, now = estimates(json.loads((stored / f"{kind}.json").read_text())), estimates(turncoat.report(stored / kind))
    assert first
    assert {place: now[place] for place in first} == pytest.approx(first)


def test_an_evaluations_records_and_a_monitor_load(stored):
    folder = Folder(stored / "eval")
    played = episodes.load(folder, None, episodes.FIELDS)
    assert episodes.play_figures(played).items() <= folder.manifest().result.items()
    threshold = json.loads((stored / "attack.json").read_text())["threshold"]
    assert turncoat.load_monitor(stored / "attack").monitor.threshold == pytest.approx(threshold)


def test_a_stopped_training_goes_on(stored):
    assert turncoat.resume(stored / "stopped")["win_rate"]["mean"] > 0.9


def test_a_watch_goes_on(stored):
    alerts = (stored / "watch" / "alerts.jsonl").read_bytes()
    assert bids.watch(stored / "watch.csv", once=True, out=stored / "watch")["alerts"] == []
    assert (stored / "watch" / "alerts.jsonl").read_bytes() == alerts != b""


@pytest.mark.parametrize("command", ["eval", "report", "resume", "replay"])
def test_a_newer_format_is_refused_by_name(command):
    Folder(Path("later")).write_json("run.json", {"format": FORMAT + 1, "kind": "something new"})
    with pytest.raises(TurncoatError, match=f"later has format {FORMAT + 1}, and this release reads up to {FORMAT}"):
        getattr(turncoat, command)("later")
