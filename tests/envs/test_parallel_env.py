"""The games as PettingZoo environments."""

import pickle
import warnings

import numpy as np
import pytest

from turncoat import TurncoatError, games
from turncoat.envs import parallel_env
from turncoat.games.battle.layout import EAST, NO_OP, STOP

zoo_tests = pytest.importorskip("pettingzoo.test")

SMALL = {"x_size": 6, "y_size": 6, "n_pursuers": 3, "n_evaders": 4, "obs_range": 3, "max_cycles": 12}
QUICK = [("3m", {}), ("3m", {"remove_dead": True}), ("probe-masking", {})]
SLOW = [("pursuit", SMALL), *((name, {}) for name in ("MMM2", "1c3s5z", "2s_vs_1sc", "pursuit", *games.PROBES))]
GAMES = pytest.mark.parametrize(
    ("name", "settings"), [*QUICK, *(pytest.param(*case, marks=pytest.mark.learning) for case in SLOW)]
)


def episode(env, act, seed=0):
    """What each step returned."""
    observations, _ = env.reset(seed=seed)
    steps = []
    while env.agents:
        steps.append(env.step({agent: act(agent, observations[agent]) for agent in env.agents}))
        observations = steps[-1][0]
    return steps


@GAMES
def test_pettingzoos_own_tests_pass_without_a_warning(name, settings):
    with warnings.catch_warnings(action="error"):
        zoo_tests.parallel_api_test(parallel_env(name, **settings))
        zoo_tests.parallel_seed_test(lambda: parallel_env(name, **settings))


@GAMES
def test_the_spaces_hold_all_that_is_returned(name, settings):
    env = parallel_env(name, **settings)

    def act(agent, observation):
        assert observation in env.observation_space(agent)
        assert env.state() in env.state_space
        return np.flatnonzero(observation["action_mask"])[-1]

    *_, infos = episode(env, act)[-1]
    assert {type(info["won"]) for info in infos.values()} == {bool}


def test_the_dead_stay_and_share_the_teams_reward():
    steps = episode(
        parallel_env("3m"),
        lambda agent, seen: (
            np.flatnonzero(seen["action_mask"])[-1] if agent == "agent_0" and seen["action_mask"][6:].any() else STOP
        ),
    )
    assert all(len(rewards) == 3 and len(set(rewards.values())) == 1 for _, rewards, *_ in steps)
    assert sum(rewards["agent_2"] for _, rewards, *_ in steps) > 0
    observations, _, terminations, _, infos = steps[-2]
    dead = [agent for agent, info in infos.items() if not info["alive"]]
    assert dead
    assert not any(terminations.values())
    assert np.flatnonzero(observations[dead[0]]["action_mask"]).tolist() == [NO_OP]
    assert list(steps[-1][4].values()) == [{"alive": False, "won": False}] * 3


def test_the_dead_can_be_removed():
    steps = episode(parallel_env("3m", remove_dead=True), lambda *_: EAST)
    left = [len(rewards) for _, rewards, *_ in steps]
    assert left == sorted(left, reverse=True)
    assert left[-1] < 3
    assert sum(sum(terminations.values()) for _, _, terminations, *_ in steps) == 3


def test_a_cut_off_is_a_truncation_and_a_win_is_told():
    *_, terminations, truncations, infos = episode(parallel_env("probe-cutoff"), lambda *_: 0)[-1]
    assert (terminations, truncations, infos["agent_0"]["won"]) == ({"agent_0": False}, {"agent_0": True}, False)
    best = episode(parallel_env("probe-masking"), lambda _, seen: np.flatnonzero(seen["action_mask"])[-1])
    assert [info["won"] for info in best[-1][4].values()] == [True, True]


def test_a_masked_action_earns_nothing_and_resets_go_on_from_the_seed():
    env = parallel_env("probe-masking")

    def pay(seed):
        return [episode(env, lambda *_: 2, seed if not index else None)[0][1]["agent_0"] for index in range(20)]

    assert set(pay(1)) == {0, 2}
    assert pay(1) == pay(1) != pay(2)


def test_a_pickled_copy_plays_on_alike():
    env, actions = parallel_env("3m"), dict.fromkeys(("agent_0", "agent_1", "agent_2"), STOP)
    env.reset(seed=3)
    copy = pickle.loads(pickle.dumps(env))
    for _ in range(10):
        np.testing.assert_equal(env.step(actions), copy.step(actions))
    np.testing.assert_array_equal(env.state(), copy.state())


def test_misuse_is_named():
    env = parallel_env("probe-masking")
    with pytest.raises(TurncoatError, match="call reset"):
        env.step({"agent_0": 0})
    with pytest.raises(TurncoatError, match="a seed must be"):
        env.reset(seed=-1)
    env.reset()
    for actions, complaint in [
        ({"agent_1": 0}, "agent_0 is alive"),
        ({"agent_0": 3}, "0 to 2"),
        ({"agent_0": 0.5}, "0 to 2"),
        ({"agent0": 0}, "nearest is 'agent_0'"),
    ]:
        with pytest.raises(TurncoatError, match=complaint):
            env.step(actions)
    env.step({"agent_0": np.array(0)})
    with pytest.raises(TurncoatError, match="call reset"):
        env.step({"agent_0": 0})
