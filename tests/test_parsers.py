"""Whatever is done to a good file, each reader gives a result or one clear line."""

import copy
import json
import tempfile
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bids.support import findings
from tests.bids.test_ocds import RELEASES
from turncoat import TurncoatError, games, load_team
from turncoat.attacks.backdoor import trigger
from turncoat.checked import changed, read_toml
from turncoat.cli import options
from turncoat.runs import bundle
from turncoat.studies.plans import Tuning
from turncoat.studies.sweeps import planning, study

ROOT = Path(__file__).parents[1]
ODD = [None, True, -1, 0, 3, 2**70, 0.5, 1e308, "", " ", "8m", "null", "../x", "\0", "é\n"]
VALUES = st.recursive(
    st.sampled_from(ODD) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "name", ""]), inner, max_size=2),
    max_leaves=3,
)
MANY = settings(max_examples=150)


def places(value):
    for key, own in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(own)


@st.composite
def edited(draw, document):
    """One entry, at any depth, is gone or holds something else."""
    document = copy.deepcopy(document)
    parent, key = draw(st.randoms(use_true_random=True)).choice(list(places(document)))
    if draw(st.integers(0, 4)):
        parent[key] = draw(VALUES)
    else:
        del parent[key]
    return document


@st.composite
def garbled(draw, content):
    """One stretch of bytes is replaced."""
    start = draw(st.integers(0, len(content)))
    patch = draw(st.binary(max_size=4) | st.text(',;"\n\r\t{}[]:=.-e0', max_size=4).map(str.encode))
    return content[:start] + patch + content[start + draw(st.sampled_from([0, 1, 5, len(content)])) :]


@contextmanager
def result_or_one_line():
    try:
        yield
    except TurncoatError as error:
        assert 0 < len(str(error)) < 600  # noqa: PT017


STUDY = {
    "games": ["3m"],
    "teams": ["heuristic"],
    "methods": ["flee", "dma"],
    "seats": [[0], [1, 2]],
    "settings": {"monitor": {"steps": 100}},
    "grid": [{"name": "a", "seeds": [1], "steps": 5, "vary": {"attack.gate.frequency": [0.5]}}],
}
BATTLE = (ROOT / "examples" / "ambush.toml").read_bytes()
TRIGGER = Path(trigger.__file__).with_name("triggers") / "t2.toml"
BIDS = [
    {
        "tender": n // 3,
        "bidder": f"firm {n % 5}",
        "amount": 100.5 + n,
        "date": f"2020-01-{n // 3 + 13}",
        "won": n % 3 == 0,
    }
    for n in range(12)
]
CSV = "\n".join(",".join(map(str, row)) for row in [BIDS[0], *(bid.values() for bid in BIDS)]).encode()


@MANY
@given(edited(STUDY))
def test_studies(content):
    with result_or_one_line():
        assert planning.plan(study.grids(content), Path(), 0, title="")[0].rows


@MANY
@given(edited(tomllib.loads(TRIGGER.read_text())))
def test_triggers(content):
    with result_or_one_line():
        assert trigger.load(content).moves


@MANY
@given(edited(tomllib.loads(BATTLE.decode())))
def test_battles(content):
    with result_or_one_line():
        assert games.make("mine.toml", battle=content).spec.agents


@MANY
@given(garbled(BATTLE))
def test_toml(content):
    with tempfile.TemporaryDirectory() as folder, result_or_one_line():
        (path := Path(folder, "file.toml")).write_bytes(content)
        assert isinstance(read_toml(path), dict)


@MANY
@given(edited(json.loads((bundle.trained()["3m-mappo"] / "run.json").read_text()) | {"settings": {}, "result": {}}))
def test_manifests(content):
    with tempfile.TemporaryDirectory() as folder, result_or_one_line():
        Path(folder, "weights.safetensors").symlink_to(bundle.trained()["3m-mappo"] / "weights.safetensors")
        Path(folder, "run.json").write_text(json.dumps(content))
        assert load_team(folder).policy


@pytest.mark.parametrize(
    "logs",
    [garbled(CSV), garbled(json.dumps(BIDS).encode()), edited(BIDS).map(json.dumps), edited(RELEASES).map(json.dumps)],
    ids=["CSV", "JSON's bytes", "JSON's values", "OCDS"],
)
@given(data=st.data())
def test_bids(logs, data):
    with result_or_one_line():
        assert findings(data.draw(logs)).auctions["score"].is_finite().all()


@MANY
@given(
    st.sampled_from(["attack.steps", "monitor.network.before", "monitor", "x", ""]),
    st.text(max_size=6) | VALUES.map(json.dumps),
)
def test_options(key, text):
    with result_or_one_line():
        assert isinstance(changed(Tuning(), options.settings([f"{key}={text}"])), Tuning)
    with result_or_one_line():
        assert all(isinstance(seat, int) for seat in options.seats(text))
    with result_or_one_line():
        assert games.recorded(f"pettingzoo:{text}") is None, "no name but a shipped one is imported"
