import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import KEY, assert_same, opinionated, record
from turncoat import TurncoatError, games
from turncoat.attacks.insiders import training
from turncoat.attacks.insiders.encoders import Attention
from turncoat.attacks.insiders.methods import METHODS
from turncoat.attacks.insiders.scripts import Habit
from turncoat.attacks.insiders.seating import Insiders, in_seats
from turncoat.attacks.insiders.settings import AttackSettings, FusionSettings
from turncoat.checked import changed
from turncoat.games.battle.layout import STOP, WEST
from turncoat.learn import ppo
from turncoat.learn.evaluate import play
from turncoat.policies.heuristic import Heuristic
from turncoat.policies.interface import Policy

PROBE = games.make("probe-coordination")


class Expert(Policy):
    def __call__(self, memory, view, previous):
        secret = view.state[-2:]
        return memory, 100 * jax.numpy.stack([secret, 1 - secret])


def never(view, key):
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


@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if not method.script])
def test_every_learned_method_does_harm(name):
    seated, settings = Insiders(PROBE, Expert(), (0,)), AttackSettings()
    state = training.start(METHODS[name], seated, settings, np.random.default_rng(0))
    for done in range(15):
        state, update = ppo.advance(seated, state, settings.ppo, done / 15)
    assert play(PROBE, Expert(), 200, KEY)["won"].all()
    assert update.episodes["won"].mean() < 0.05


def test_influence_charges_for_victims_in_sight_and_fades():
    game = games.make("3m")
    seated, settings = Insiders(game, Heuristic(game.map), (1,)), changed(AttackSettings(), {"ppo.games": 8})
    steps = record(seated, METHODS["flee"].script(seated), horizon=60)
    bonus = METHODS["ami"].bonus(seated, settings, np.random.default_rng(0))
    pay = jax.jit(lambda progress: bonus.pay(steps, KEY, progress)[0])
    paid, seen = np.asarray(pay(0.0)), steps.outcome.info.in_sight.sum(-1)
    assert set(seen.ravel()) >= {0, 2}
    assert paid.min() < 0
    assert ((paid <= 1e-6) & (paid >= -2 * settings.influence.weight * seen - 1e-6)).all()
    assert not np.asarray(pay(1.0)).any()


def test_cma_without_its_pooling_is_ami():
    seated, settings = Insiders(PROBE, Expert(), (0,)), AttackSettings(fusion=FusionSettings(alpha=0))
    ami, cma = (training.start(METHODS[name], seated, settings, np.random.default_rng(0)) for name in ("ami", "cma"))
    assert_same(*(record(seated, state.learner.actor.model).logits for state in (ami, cma)))


@given(st.permutations(range(4)), st.lists(st.booleans(), min_size=4, max_size=4))
def test_pooling_ignores_order_and_the_dead(order, alive):
    rng, order, alive = np.random.default_rng(0), np.array(order), np.array(alive)
    pool, x = Attention(5, AttackSettings(), rng), rng.normal(size=(4, 5)).astype(np.float32)
    pooled = np.asarray(pool(x, alive))
    assert np.isfinite(pooled).all()
    np.testing.assert_allclose(pool(x[order], alive[order]), pooled[order], atol=1e-5)
    moved = np.asarray(pool(x + (np.arange(4) == 0)[:, None].astype(np.float32), alive))
    if alive[1]:
        assert np.allclose(moved[1], pooled[1], atol=1e-6) == (not alive[0])
