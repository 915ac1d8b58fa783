from dataclasses import replace

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import KEY, opinionated, record
from turncoat import games
from turncoat.attacks.insiders.corrected import Corrected
from turncoat.attacks.insiders.scripts import Habit
from turncoat.defences.harden.belief import Prompted
from turncoat.defences.harden.infiltration import Cell, Infiltrated, Infiltrating, insiders_spec, truth
from turncoat.defences.harden.settings import WolfpackSettings
from turncoat.defences.harden.softening import softened
from turncoat.defences.harden.wolfpack import Wolfpack
from turncoat.games.probes import Probe
from turncoat.learn.evaluate import play
from turncoat.policies.belief import Believing
from turncoat.policies.seats import Seats
from turncoat.policies.shapes import ActorShape, NetworkShape


class Tally(Probe):
    """Five agents for four steps. The reward's binary digits are their actions."""

    name, agents = "tally", 5

    def judge(self, state, actions):
        return actions @ 2 ** np.arange(5), state.clock == 3, state.clock == 3


GAME, ZEROS = Tally(), Habit(np.float32([100, 0]))
CONTRARY = Corrected(insiders_spec(GAME.spec, 2), ActorShape(), None).preferring(np.float32([0, 100]))


def executed(rewards):
    """[episode, time, agent] from rewards [time, game] of whole episodes."""
    return (np.asarray(rewards, int).T[..., None] >> np.arange(5)) & 1


def infiltrated(departures, attacked):
    return Infiltrated(GAME, CONTRARY, np.int32(departures), np.array(attacked, "f"))


@given(st.integers(0, 2**32 - 1), st.integers(1, 4))
def test_insiders_have_seats_of_their_own(seed, insiders):
    cell = Cell.drawn(5, insiders, np.int32([3, 7]), np.array([0, seed], np.uint32))
    assert len(set(cell.seats.tolist()) & set(range(5))) == insiders
    assert set(cell.left.tolist()) <= {3, 7}


def test_on_the_teams_side_insiders_keep_to_their_seats_their_budget_and_their_share_of_episodes():
    steps = record(infiltrated([3], 0.5), ZEROS, games=256, horizon=4)
    turned = truth(steps.view.state[0], 5)[1]
    np.testing.assert_array_equal(executed(steps.outcome.reward).sum(1), 3 * turned)
    assert set(turned.sum(-1)) == {0, 2}
    np.testing.assert_allclose(turned.mean(0), 0.5 * 2 / 5, atol=0.08)


def test_on_their_own_side_they_have_the_same_budget_and_the_adversarys_pay():
    steps = record(Infiltrating(GAME, ZEROS, 2, np.int32([3])), CONTRARY, games=16, horizon=4)
    assert (np.sort(executed(-steps.outcome.reward).sum(1)) == [0, 0, 0, 3, 3]).all()


@pytest.mark.parametrize(("budget", "forced"), [(12, [1, 2, 2, 1]), (2, [1, 2, 0, 0])])
def test_a_wave_hits_one_agent_and_then_others_until_the_budget_is_spent(budget, forced):
    game = Wolfpack(GAME, ZEROS, WolfpackSettings(chance=1, follow_steps=2, budget=budget), np.float32(1))
    worst = executed(record(game, ZEROS, games=32, horizon=4).outcome.reward)
    assert (worst.sum(-1) == forced).all()
    assert not (worst[:, 0] & worst[:, 1]).any()
    assert worst[:, 0].any(0).all()


def test_a_new_belief_changes_no_choice():
    team = opinionated(GAME.spec)
    believing = Believing.of(team, NetworkShape(memory=(8,)), np.random.default_rng(0))
    np.testing.assert_allclose(record(GAME, believing).logits, record(GAME, team).logits, atol=1e-5)


@pytest.mark.parametrize("per_seat", [False, True])
def test_recorded_play_replays_to_the_logits_that_acted(per_seat):
    shared, rng = opinionated(GAME.spec), np.random.default_rng(1)
    blank = Believing.of(Seats.of(shared) if per_seat else shared, NetworkShape(memory=(8,)), None)
    team = jax.tree.map(lambda leaf: rng.normal(0, 0.3, leaf.shape).astype("f"), blank)
    prompted = Prompted(team, np.float32(0.5))
    steps = record(infiltrated([9], 1), prompted)
    recorded = jax.tree.map(lambda leaf: leaf[0], steps.memory), steps.view, steps.previous, steps.first
    np.testing.assert_allclose(prompted.replay(*recorded), steps.logits, atol=1e-4)
    told = np.abs(replace(prompted, share=np.float32(0)).replay(*recorded) - steps.logits).max((-1, -2)) > 1e-3
    np.testing.assert_array_equal(told, truth(steps.view.state, 5)[0] < 0.5)


@pytest.mark.learning
def test_softening_keeps_the_greedy_choices_and_makes_them_likely_but_not_certain():
    game = games.make("probe-memory")
    team = opinionated(game.spec)
    soft = softened(game, team, KEY)
    view, previous = game.observe(game.reset(KEY)), np.int32([-1])
    ratios = np.asarray(soft(team.start(), view, previous)[1] / team(team.start(), view, previous)[1])
    assert ratios.min() == pytest.approx(ratios.max(), rel=1e-4)
    chances = play(game, soft, 200, KEY, watcher=lambda steps: {"top": jax.nn.softmax(steps.logits).max(-1)})["top"]
    assert ratios.min() > 0
    assert 0.7 < chances.mean() < 0.97
