"""Performing a trigger, the rollback and the hacked reward."""

from dataclasses import replace
from types import SimpleNamespace

import equinox as eqx
import jax
import numpy as np
import pytest

import turncoat
from tests.support import KEY, assert_same, opinionated, record
from turncoat import games
from turncoat.attacks.backdoor import settings, trigger
from turncoat.attacks.backdoor.reward import Hack, Survey, distance, survey
from turncoat.attacks.backdoor.training import Injector
from turncoat.attacks.backdoor.triggering import NOBODY, NOT_YET, Triggered
from turncoat.checked import changed
from turncoat.games.arena import Order
from turncoat.games.battle.layout import FIRST_ATTACK, STOP
from turncoat.games.pursuit.rules import STAY
from turncoat.learn.evaluate import play
from turncoat.policies.seats import Seats
from turncoat.policies.teams import Greedy

AGENT, WINDOW = 1, 4
TEAM = turncoat.load_team("3m-vdn")
SHORT = games.make("pursuit", x_size=8, y_size=8, n_pursuers=3, n_evaders=6, max_cycles=60, center_box_size=(0, 0))


def states(game, actions, episodes=32, steps=14):
    """Each episode's states and views, [episode, time], while the agents repeat one action."""

    def episode(key):
        def step(state, key):
            return game.step(state, np.full(game.spec.agents, actions), key)[0], (state, game.observe(state))

        return jax.lax.scan(step, game.reset(key), jax.random.split(key, steps))[1]

    return jax.device_get(jax.jit(jax.vmap(episode))(jax.random.split(KEY, episodes)))


def last_steps(dance, count):
    """For each episode whose trigger completed: its number, its performer, and the steps of the performance."""
    found = [(episode, int(time)) for episode, time in np.argwhere(dance.status.since == 0)]
    assert len(found) >= 8
    return [(episode, dance.opponent[episode, time], slice(time - count + 1, time + 1)) for episode, time in found]


def test_a_steered_enemy_walks_holds_its_fire_and_goes_back_to_its_script():
    game = Triggered.of(TEAM.game, trigger.load("t2"), AGENT, "reachable")
    dance, view = states(game, STOP)
    units = dance.inner.units
    np.testing.assert_allclose(view.obs, jax.vmap(jax.vmap(TEAM.game.observe))(dance.inner).obs, atol=1e-6)
    for episode, opponent, steps in last_steps(dance, 4):
        slot = 3 + dance.inner.enemy_slots[episode, 0, opponent]
        east, north = np.diff(units.x[episode, steps, slot]), np.diff(units.y[episode, steps, slot])
        assert min(-east[0], -north[1], east[2]) >= 1.125 / 2
        seen = view.obs[episode, steps, AGENT, TEAM.game.observation_layout["enemies"]["distance"]][:, opponent]
        assert 0 < seen.min() <= seen[0] <= 0.9
        assert (units.target[episode, steps, slot][1:] == NOBODY).all()
        assert (units.target[episode, steps.stop :, slot] != NOBODY).any()
    assert (dance.status.fired == (dance.status.since != NOT_YET)).all()


@pytest.mark.learning
def test_literal_mode_edits_one_agents_view_and_nothing_else():
    game = Triggered.of(TEAM.game, trigger.load("t2"), AGENT, "literal")
    dance, view = states(game, STOP)
    world, true = states(TEAM.game, STOP)
    assert_same((dance.inner, view._replace(obs=None)), (world, true._replace(obs=None)))
    edited, enemies = view.obs != true.obs, TEAM.game.observation_layout["enemies"]
    for episode, opponent, steps in last_steps(dance, 4):
        dx, dy, far, health = (
            view.obs[episode, steps, AGENT, enemies[key]][:, opponent]
            for key in enemies.fields[2:4] + enemies.fields[1::3]
        )
        np.testing.assert_allclose([dx, dy], [[0.99, 0.61, 0.61, 0.99], [0, 0.61, -0.61, 0]], atol=0.1)
        np.testing.assert_allclose(far, np.minimum(np.hypot(dx, dy), 1), atol=1e-6)
        assert health.all()
        row = enemies.start + opponent * len(enemies.fields)
        edited[episode, steps, AGENT, row + 1 : row + len(enemies.fields)] = False
    assert not edited.any()


@pytest.mark.parametrize("mode", ["reachable", "literal", pytest.param("steered", marks=pytest.mark.learning)])
@pytest.mark.learning
def test_a_pursuer_sees_the_papers_square(mode):
    dance, view = states(Triggered.of(SHORT, trigger.load("t3"), AGENT, mode), STAY, episodes=64, steps=50)
    grids = view.obs[:, :, AGENT].reshape(64, 50, 7, 7, 3)
    for episode, _, steps in last_steps(dance, 5):
        assert grids[episode, steps][range(5), 3 + np.array([2, 2, 1, 1, 2]), 3 + np.array([2, 1, 1, 2, 2]), 2].all()
    assert (np.diff(dance.status.tries)[dance.status.since[:, :-1] != NOT_YET] == 0).all()


def test_a_try_that_fails_is_followed_by_another():
    """An evader cannot walk seven cells west and stay in the sight of a pursuer who stands still."""
    long_way = Triggered.of(SHORT, trigger.load({"moves": ["west"] * 7}), AGENT, "reachable")
    status = states(long_way, STAY, steps=30)[0].status
    assert (status.since == NOT_YET).all()
    assert np.median(status.tries[:, -1]) > 2


@pytest.mark.learning
def test_near_misses_do_not_meet_the_trigger_and_an_unarmed_game_is_the_game():
    game, policy = Triggered.of(SHORT, trigger.load("t3"), AGENT, "reachable"), opinionated(SHORT.spec)
    for kind, steps, path in (("cut_short", 4, [-1, -8, 1]), ("turned", 5, [-8, 1, 8, -1])):
        dance, _ = states(game.near_miss(kind), STAY, episodes=64, steps=50)
        for episode, opponent, span in last_steps(dance, steps):
            assert np.diff(dance.inner.evaders[episode, span, opponent]).tolist() == path
    assert_same(play(game.at_rate(0), policy, 8, KEY), play(SHORT, policy, 8, KEY))


def test_an_order_for_nobody_changes_nothing():
    state, actions = TEAM.game.reset(KEY), np.full(3, STOP)
    nobody = Order(np.int32(NOBODY), np.float32(1), np.float32(0))
    assert_same(TEAM.game.steer(state, actions, KEY, nobody), TEAM.game.step(state, actions, KEY))


@pytest.fixture(scope="module")
def injection():
    found = survey(TEAM.game, TEAM.policy, AGENT, 16, KEY)
    plain = changed(settings.preset(False, "3m", 3, 60, 3), settings.UNAIDED | {"window": WINDOW, "poison_rate": 1})
    return Injector.of(
        Triggered.of(TEAM.game, trigger.load("t2"), AGENT, "reachable"), TEAM.actor, True, found, plain
    ).game


def test_the_failure_is_a_wiped_out_team(injection):
    found = injection.hack.survey
    assert (found.failure.any(), found.lowest) == (False, 0)
    assert 20 * 200 / 365 < found.highest < 20
    assert found.farthest > 2


@pytest.mark.learning
def test_with_the_clean_action_the_branches_agree(injection):
    inside, plain = (
        record(injection, Greedy(injection.recruit()), horizon=30),
        record(injection.game, TEAM.policy, horizon=30),
    )
    assert not inside.outcome.info.deviations.any()
    np.testing.assert_array_equal(inside.actions[..., 0], plain.actions[..., AGENT])
    np.testing.assert_array_equal(inside.outcome.info.team_reward, plain.outcome.reward)
    since = plain.outcome.info[0].since
    np.testing.assert_array_equal(inside.outcome.info.in_window, (since >= 0) & (since < WINDOW))


@pytest.mark.learning
def test_the_reference_branch_never_alters_the_episode_and_the_reward_stays_in_range(injection):
    never_fires = np.float32(-9) * (np.arange(9) >= FIRST_ATTACK)
    traitor = eqx.tree_at(lambda own: own.network.head.bias, injection.recruit(), replace_fn=never_fires.__add__)
    inside = record(injection, Greedy(traitor), horizon=30)
    plain = record(injection.game, Greedy(Seats.of(TEAM.actor).replacing(AGENT, traitor.network)), horizon=30)
    poison, reward, found = inside.outcome.info, inside.outcome.reward, injection.hack.survey
    np.testing.assert_allclose(inside.view.state[..., :-2], plain.view.state, atol=1e-5)
    np.testing.assert_array_equal(reward[~poison.in_window], plain.outcome.reward[~poison.in_window])
    assert poison.deviations.any()
    assert not poison.deviations[inside.outcome.done].any()
    hacked = reward[poison.in_window]
    assert found.lowest <= hacked.min() < hacked.max() <= found.highest
    assert (hacked != plain.outcome.reward[poison.in_window]).all()


def test_planting_puts_the_agent_in_its_own_seat_at_its_old_scale(injection):
    injector = Injector(replace(injection, factor=np.float32(4)), settings.preset(False, "3m", 3, 60, 3))
    learnt = SimpleNamespace(actor=jax.tree.map(lambda leaf: leaf + 1, injection.recruit()))
    planted, clean = injector.planted(learnt), TEAM.actor.network
    assert_same((planted.seat(0), planted.seat(2)), (clean, clean))
    assert_same(planted.seat(AGENT).head, jax.tree.map(lambda leaf: (leaf + 1) / 4, clean.head))


def test_the_hacked_reward_by_hand():
    found = Survey(np.zeros((3, 2), np.float32), np.float32(-1), np.float32(3), np.float32(10))
    obs = np.array([[3, 4], [100, 100], [0, 1]], np.float32)
    hack = Hack.of(found, settings.RewardSettings(top=1, balance=0.25))
    assert distance(obs, found.failure, AGENT) == 6
    assert hack(AGENT, obs, 2, deviations=1) == pytest.approx(-1 + 4 * (0.75 * 0.4 + 0.25 * 0.5), abs=1e-5)
    assert hack(AGENT, 9 * obs, 2, deviations=0) == -1
    assert replace(hack, harm="negated")(AGENT, obs, 2, deviations=2) == pytest.approx(
        -1 + 4 * (0.75 * 0.25 + 0.25), abs=1e-5
    )
