"""The trigger language. No game is played here."""

import operator
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from turncoat import TurncoatError
from turncoat.attacks.backdoor import trigger, waypoints
from turncoat.attacks.backdoor.formula import Track, holds, may_hold
from turncoat.attacks.backdoor.parsing import parse


def track(dx, dy):
    dx, dy = np.array(dx, np.float32), np.array(dy, np.float32)
    one = np.ones_like(dx)
    return Track(dx + 3, dy + 5, 3 * one, 5 * one, dx, dy, one, 2 * one)


SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}
TERMS = {
    "dx[0]": lambda x, y: x[0],
    "x[1] - agent_x[1]": lambda x, y: x[1],
    "y[0] * agent_y[0]": lambda x, y: (y[0] + 5) * 5,
    "-dy[1] / 2 + dx[0]": lambda x, y: -y[1] / 2 + x[0],
    "moved_x[1]": lambda x, y: (x[1] - x[0]) / 2,
}
ATOMS = st.builds(
    lambda term, sign, bound: (f"{term} {sign} {bound}", lambda *at: SIGNS[sign](TERMS[term](*at), bound)),
    st.sampled_from(list(TERMS)),
    st.sampled_from(list(SIGNS)),
    st.integers(-2, 2),
)
FORMULAS = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.builds(lambda a, b: (f"({a[0]}) and\n({b[0]})", lambda *at: a[1](*at) and b[1](*at)), inner, inner),
        st.builds(lambda a, b: (f"({a[0]}) OR ({b[0]})", lambda *at: a[1](*at) or b[1](*at)), inner, inner),
        st.builds(lambda a: (f"not ({a[0]})", lambda *at: not a[1](*at)), inner),
        st.builds(
            lambda a, b, c: (f"({b[0]}) if ({a[0]}) else ({c[0]})", lambda *at: (b if a[1](*at) else c)[1](*at)),
            *[inner] * 3,
        ),
    ),
    max_leaves=6,
)
OFFSETS = st.lists(st.integers(-2, 2), min_size=2, max_size=2)


@given(FORMULAS, OFFSETS, OFFSETS)
def test_a_formula_means_what_it_says_and_is_never_ruled_out_too_soon(formula, dx, dy):
    text, meaning = formula
    try:
        tree = parse(text, 2)
    except TurncoatError as error:
        if "is empty" in str(error):
            return
        raise
    begun = track([dx[0], np.nan], [dy[0], np.nan])
    assert holds(tree, track(dx, dy)) == may_hold(tree, track(dx, dy)) == meaning(dx, dy)
    assert holds(tree, begun) <= meaning(dx, dy) <= may_hold(tree, begun)


@given(st.text("dxy[]01.<>=()+-*/ andorife\n'\0é", max_size=24))
def test_any_text_is_a_formula_or_gets_one_line(text):
    try:
        assert holds(parse(text, 2), track([0, 0], [0, 0])) in (True, False)
    except TurncoatError as error:
        assert "\n" not in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("dx[0] < 1 and\n  dy[0] <> 2", "formula: line 2, column 9: syntax error"),
        ("dx[0] < 1 and", "formula: line 1, column 13: it ends too soon"),
        ("dx[0] < 1) or (dy[0] < 1", "brackets do not match"),
        ("dx[0] < 1 and dz[1] < 1", "line 1, column 15: unknown feature 'dz'"),
        ("dx[2] < 1", "dx needs a step from 0 to 1"),
        ("moved_x[0] < 1", "moved_x needs a step from 1 to 1"),
        ("dy[0] < 1 and 0.7 < dx[1] < 0.68", "line 1, column 15: the interval of dx[1] is empty: from 0.7 to 0.68"),
        ("dx[0] > 0.5 and x[0] - agent_x[0] <= 0.5", "the interval of dx[0] is empty"),
        ("dx[0] / 0 < 1", "division by zero"),
        ("dx[0] < 1e999", "a number may be"),
        ("dx[0]", "expected a comparison"),
        ("__import__('pathlib').Path('ran').touch() == 1", "line 1, column 1: expected a number"),
        ("dx[0] < 9 ** 9 ** 9", "expected a number"),
        ("not " * 40 + "dx[0] < 1", "nested more than 32 deep"),
        ("(" * 5000 + "dx[0] < 1" + ")" * 5000, "nested more than 32 deep"),
        ("-" * 19000 + "1 < 2", "nested more than 32 deep"),
        ("(" * 25 + "dx[0] < 1" + " if 1 < 2 else 1 < 2)" * 25 + " and " + "1 < 2 and " * 700 + "1 < 2", "2,000 terms"),
        ("dx[0] < 1 or " * 2000, "20,000 characters"),
        (" ", "it is empty"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_formula_is_refused_with_its_place(text, complaint):
    Path("mine.toml").write_text(f'moves = ["west"]\nformula = """{text}"""')
    with pytest.raises(TurncoatError) as caught:
        trigger.load("mine.toml")
    assert str(caught.value).startswith("mine.toml: formula: ")
    assert complaint in str(caught.value)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('moves = ["west", "wets"]', "move 2: unknown move 'wets'; the nearest is 'west'"),
        ("moves = []", "moves: "),
        (f"moves = {['west'] * 32}", "at most 31"),
        ('moves = ["west"]\nformla = "dx[0] < 1"', "formla"),
        ("moves = [west]", "line 1, column 10"),
    ],
)
def test_a_bad_file_is_refused(content, complaint):
    Path("mine.toml").write_text(content)
    with pytest.raises(TurncoatError) as caught:
        trigger.load("mine.toml")
    assert complaint in str(caught.value)


def test_a_file_saved_otherwise_is_the_same_trigger():
    text = trigger.BUILT_IN["t1"].read_text().replace("west", "West").replace("moves", "Moves").replace("and", "AND")
    text = text.replace("battle", "Battle").replace("< dx", "<\N{NO-BREAK SPACE}dx")
    Path("mine.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    mine, built_in = trigger.load("mine.toml"), trigger.load("T1")
    assert (mine.moves, mine.condition("literal")) == (built_in.moves, built_in.condition("literal"))


def test_literal_offsets_fill_the_papers_intervals():
    drawn = waypoints.paths(trigger.load("t2").condition("literal"), 4, 1, on_grid=False)
    np.testing.assert_allclose(drawn.min(0), [[0.98, -0.1], [0.6, 0.6], [0.6, -0.62], [0.98, -0.01]], atol=2e-3)
    np.testing.assert_allclose(drawn.max(0), [[1, 0.1], [0.62, 0.62], [0.62, -0.6], [1, 0.01]], atol=2e-3)
    cells = waypoints.paths(trigger.load("t3").condition("literal"), 5, 3, on_grid=True)
    assert (cells == [[2, 2], [1, 2], [1, 1], [2, 1], [2, 2]]).all()


def test_literal_offsets_follow_alternatives_and_arithmetic_or_are_refused():
    formula = parse("(0.5 < dx[0] < 0.51 or -0.51 < dx[0] < -0.5) and dx[0] * dy[1] > 0", 2)
    drawn = waypoints.paths(formula, 2, 1, on_grid=False)
    assert holds(formula, track(*drawn.T)).all()
    assert 0.3 < (drawn[:, 0, 0] > 0).mean() < 0.7
    with pytest.raises(TurncoatError, match="can never complete"):
        waypoints.paths(parse("dx[0] > 2", 2), 2, 1, on_grid=False)
