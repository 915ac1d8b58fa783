import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.attacks.support import Expert
from tests.support import KEY, assert_same, opinionated, record
from turncoat import TurncoatError, games
from turncoat.attacks.insiders.methods import METHODS
from turncoat.attacks.insiders.scripts import Habit
from turncoat.attacks.insiders.seat_probe import probe
from turncoat.attacks.insiders.seating import Insiders, in_seats
from turncoat.games.battle.layout import STOP, WEST
from turncoat.learn.evaluate import play
from turncoat.policies.heuristic import Heuristic
from turncoat.runs import episodes
from turncoat.runs.folder import Folder

PROBE = games.make("probe-coordination")


def never(view, previous, key):
    return ~view.alive & view.alive


def test_insiders_who_never_attack_reproduce_the_clean_run():
    team = opinionated(PROBE.spec)
    saboteur = Habit(np.float32([9, 0]))
    clean = play(PROBE, team, 200, KEY)
    assert_same(play(Insiders(PROBE, team, (1,), never), saboteur, 200, KEY), clean)
    assert not np.array_equal(play(Insiders(PROBE, team, (1,)), saboteur, 200, KEY)["won"], clean["won"])


@pytest.mark.parametrize("proposal", [2, 7, -1])
def test_an_illegal_proposal_is_replaced_by_the_honest_action(proposal):
    game = games.make("probe-masking")
    seated = Insiders(game, Habit(np.float32([0, 99, 0])), (0,))
    state = seated.reset(KEY)
    state = state._replace(inner=state.inner._replace(secret=np.int32(0)))
    inside = seated.step(state, np.array([proposal]), KEY)[1].info
    assert (inside.executed.tolist(), inside.attacking.tolist()) == ([1, 0], [False])


@given(st.permutations(range(6)), st.integers(1, 5))
def test_insiders_change_their_own_seats_only(order, count):
    seats, expected = tuple(order[:count]), np.arange(6)
    expected[list(seats)] = 10 + np.arange(count)
    assert in_seats(seats, 10 + np.arange(count), np.arange(6)).tolist() == expected.tolist()


@pytest.mark.parametrize(("seats", "cause"), [((), "at least 1"), ((0, 1), "too many"), ((2,), "no seat 2")])
def test_impossible_seats_are_refused(seats, cause):
    with pytest.raises(TurncoatError, match=cause):
        Insiders(PROBE, Expert(), seats)


@pytest.mark.parametrize(("name", "actions"), [("idle", {STOP}), ("flee", {WEST, STOP}), ("random", set(range(1, 9)))])
def test_scripts_do_what_they_say_and_are_paid_the_adversarys_reward(name, actions):
    game = games.make("3m")
    seated = Insiders(game, Heuristic(game.map), (1,))
    steps = record(seated, METHODS[name].script(seated), horizon=60)
    inside = steps.outcome.info
    assert set(inside.executed[..., 1][inside.alive[..., 1]].tolist()) == actions
    assert_same(inside.executed[..., [0, 2]], inside.honest[..., [0, 2]])
    assert_same(steps.outcome.reward, steps.outcome.adversary_reward)
    assert not steps.outcome.won.any()


def test_the_seat_probe_finds_the_one_seat_that_matters(tmp_path):
    game, folder = games.make("probe-masking"), Folder(tmp_path)
    episodes.save(folder, probe(game, Habit(np.float32([0, 50, 99])), 64, KEY, lambda seat: None))
    first, dead = episodes.seat_ranking(folder)
    assert (first["seat"], first["script"], first["win_rate"]["mean"]) == (0, "idle", 0)
    assert (dead["seat"], dead["win_rate"]["mean"], dead["win_rate"]["n"]) == (1, 1, 64)
