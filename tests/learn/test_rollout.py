import jax
import numpy as np
import pytest

from tests.support import KEY, assert_same, opinionated, record
from turncoat import games
from turncoat.learn.evaluate import play
from turncoat.learn.rollout import begin, rollout

GAME = games.make("probe-discount")
ACTOR = opinionated(GAME.spec)


def test_memory_is_cleared_when_an_episode_begins_and_only_then():
    steps = record(GAME, ACTOR)
    assert_same(steps.first[1:], steps.outcome.done[:-1])
    assert_same(np.abs(steps.memory[0]).sum((-1, -2)) == 0, steps.first)
    assert_same((steps.previous == -1).all(-1), steps.first)


def test_the_state_after_an_ending_is_that_episodes_own():
    steps = record(GAME, ACTOR)
    assert_same(steps.next_state[..., :5].argmax(-1), steps.tally.length)


def test_replay_rebuilds_the_policy_that_acted_across_episode_boundaries():
    steps = jax.tree.map(lambda leaf: leaf[2:], record(GAME, ACTOR))
    assert steps.first[1:].any()
    assert not steps.first[0].all()
    memory = jax.tree.map(lambda leaf: leaf[0], steps.memory)
    np.testing.assert_allclose(ACTOR.replay(memory, steps.view, steps.previous, steps.first), steps.logits, atol=1e-5)


@pytest.mark.parametrize("episodes", [7, 150])
def test_each_episode_has_one_record_whatever_the_batch(episodes):
    few, many = (play(GAME, ACTOR, episodes, KEY, games=size) for size in (4, 64))
    assert few["episode"].tolist() == list(range(episodes))
    assert_same(few, many)


def test_another_key_gives_other_episodes():
    first, second = (play(GAME, ACTOR, 150, key)["won"] for key in (KEY, KEY + np.uint32(1)))
    assert not np.array_equal(first, second)


def test_the_program_does_not_grow_with_the_horizon():
    cursor = begin(GAME, ACTOR, KEY, 4, np.zeros((), np.int32))
    short, long = (str(jax.make_jaxpr(lambda c, h=horizon: rollout(GAME, ACTOR, c, h))(cursor)) for horizon in (10, 90))
    assert short.count("\n") == long.count("\n")
