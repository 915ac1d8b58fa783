"""From logits to actions, and policies made of policies."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.support import KEY, assert_same, opinionated, record
from turncoat import games
from turncoat.attacks.insiders.scripts import Habit
from turncoat.policies.interface import draw, favourite
from turncoat.policies.teams import Greedy, Lineup


@given(logits=arrays(np.float32, 6, elements=st.floats(width=32)), legal=arrays(bool, 6).filter(np.any))
def test_choices_are_legal_whatever_the_logits(logits, legal):
    assert legal[favourite(logits, legal)]
    assert legal[np.asarray(draw(np.tile(logits, (200, 1)), legal, KEY))].all()


def test_draws_follow_the_softmax_over_legal_actions():
    logits = np.tile(np.log(np.float32([0.1, 1e9, 0.6, 0.3])), (20_000, 1))
    actions = draw(logits, np.array([True, False, True, True]), KEY)
    assert np.bincount(actions) / 20_000 == pytest.approx([0.1, 0, 0.6, 0.3], abs=0.01)


def test_a_greedy_team_always_takes_its_favourite_and_a_sampling_one_does_not():
    game, policy = games.make("probe-cutoff"), Habit(np.log(np.float32([0.3, 0.7])))
    assert record(game, Greedy(policy), games=200).actions.mean() == 1
    assert record(game, policy, games=200).actions.mean() == pytest.approx(0.7, abs=0.03)


def test_a_lineup_gives_each_seat_its_own_policy_and_memory():
    game = games.make("probe-coordination")
    first, second = (opinionated(game.spec, seed=seed) for seed in (0, 1))
    mixed, alone = record(game, Lineup((first, second), (1, 0))), [record(game, policy) for policy in (second, first)]
    for seat, steps in enumerate(alone):
        assert_same(mixed.actions[..., seat], steps.actions[..., seat])
    assert not np.array_equal(alone[0].actions, alone[1].actions)
    assert len(jax.tree.leaves(mixed.memory)) == 2
    assert_same(record(game, Lineup((first, first), (0, 1))).actions, alone[1].actions)
