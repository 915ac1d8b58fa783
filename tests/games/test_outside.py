import gc
import os
import sys

import jax
import numpy as np
import pytest

from examples.relay import Relay
from tests.games import toys
from tests.support import KEY, assert_same, record
from turncoat import TurncoatError, games
from turncoat.attacks.insiders.scripts import Habit
from turncoat.games.outside import names
from turncoat.learn.evaluate import play
from turncoat.learn.rollout import begin, rollout

FAULTY = "python:tests.games.toys:Faulty"
SPREAD, FORAGING = "pettingzoo:mpe2.simple_spread_v4", "lbforaging:Foraging-5x5-3p-2f-v3"


def habit(game, *favourites):
    logits = np.zeros(game.spec.actions, np.float32)
    logits[list(favourites)] = 1e3 * np.arange(len(favourites), 0, -1)
    return Habit(logits)


def test_unequal_agents_come_and_go_and_are_sent_their_own_actions():
    game = games.make(toys.Uneven, won="good")
    assert (game.spec.agents, game.spec.actions, game.spec.obs_size, game.spec.limit) == (3, 4, 4, 4)
    steps = jax.tree.map(lambda leaf: leaf[:, 0], record(game, habit(game, 3, 2, 1), games=2, horizon=5))
    assert steps.view.alive.astype(int).tolist() == [[1, 1, 0], [1, 1, 1], [0, 1, 1], [0, 1, 1], [1, 1, 0]]
    assert steps.view.obs[0].tolist() == [[1, 0, 0, 0], [1, 1, 1, 1], [0, 0, 0, 0]]
    assert steps.view.legal[0].astype(int).tolist() == [[1, 1, 0, 0], [0, 1, 0, 1], [1, 0, 0, 0]]
    assert steps.outcome.reward.tolist() == [11 + 3, 11 + 3 + 2, 3 + 2, 3 + 2, 11 + 3]
    assert_same(steps.outcome.adversary_reward, -steps.outcome.reward)
    assert steps.outcome.truncated.tolist() == steps.outcome.won.tolist() == [False, False, False, True, False]
    assert not steps.outcome.terminated.any()
    # With no state of its own, a critic reads every observation and the clock, the episode's last ones included.
    assert steps.next_state[3].tolist() == [0, 0, 0, 0, 5, 5, 5, 5, 5, 0, 0, 0, 1]


def test_a_gymnasium_game_gets_a_limit_and_a_return_that_counts_as_failure():
    game = games.make(toys.Tuples, limit=5, reward="mean", fail_below=10)
    steps = record(game, habit(game, 0), games=2, horizon=5)
    assert steps.actions[0, 0].tolist() == [2, 0]
    assert steps.view.alive[:, 0, 0].tolist() == [True, True, False, False, False]
    assert steps.tally.team_return[-1, 0] == 10
    assert steps.outcome.truncated[:, 0].tolist() == steps.outcome.won[:, 0].tolist() == [False] * 4 + [True]
    stricter = games.make(toys.Tuples, limit=5, reward="mean", fail_below=10.5)
    assert not record(stricter, habit(game, 0), games=2, horizon=5).outcome.won.any()


def test_smacs_interface_tells_wins_from_time_outs_and_opens_few_copies():
    game = games.make(toys.Skirmish)
    won, stalled = (play(game, habit(game, action), 20, KEY) for action in (2, 1))
    assert (won["won"] & ~won["timed_out"] & (won["length"] == 4)).all()
    assert (~stalled["won"] & stalled["timed_out"] & (stalled["length"] == 6)).all()
    assert game.spec.state_size == 3 + 1
    gc.collect()
    assert len(game.source._local._opened) == game.spec.copies == 8


@pytest.mark.parametrize("name", [SPREAD, FORAGING])
def test_a_real_environment_plays_as_it_does_alone(name):
    game = games.make(name, processes=1)
    cursor = begin(game, habit(game), KEY, 2, np.zeros((), np.int32))
    steps = jax.device_get(rollout(game, habit(game), cursor, 60)[1])
    env = names.factory(name)()
    seen, _ = env.reset(seed=int(cursor.tables.state.inner.seed[1]))
    for time in range(1 + steps.outcome.done[:, 1].argmax()):
        np.testing.assert_array_equal(steps.view.obs[time, 1], list(seen.values()) if name == SPREAD else seen)
        actions = steps.actions[time, 1].tolist()
        seen, rewards, *_ = env.step(dict(zip(env.agents, actions, strict=True)) if name == SPREAD else actions)
        assert steps.outcome.reward[time, 1] == pytest.approx(sum(rewards.values() if name == SPREAD else rewards))
    assert not env.agents if name == SPREAD else env.unwrapped.game_over
    # Its environments have moved on, so these are played again from their seeds, in ones that have been used.
    for _ in range(3):
        assert_same(steps, jax.device_get(rollout(game, habit(game), cursor, 60)[1]))


def test_a_jaxmarl_game_is_compiled_and_plays_as_it_does_alone():
    game = games.make("jaxmarl:MPE_simple_speaker_listener_v4")
    assert (game.spec.actions, game.spec.obs_size, game.spec.limit) == (5, 11, 25)
    assert "callback" not in str(jax.make_jaxpr(game.reset)(KEY))
    env, state = names.factory(game.spec.name)(), jax.jit(game.reset)(KEY)
    _, theirs = env.reset(KEY)
    seen, _, rewards, *_ = env.step_env(KEY, theirs, dict(zip(env.agents, np.array([2, 4]), strict=True)))
    state, outcome = jax.jit(game.step)(state, np.array([2, 4]), KEY)
    view = game.observe(state)
    assert view.legal.sum(-1).tolist() == [3, 5]
    for row, agent in zip(view.obs, env.agents, strict=True):
        np.testing.assert_allclose(row, np.pad(seen[agent], (0, 11 - len(seen[agent]))), atol=1e-6)
    assert outcome.reward == pytest.approx(sum(rewards.values()))


@pytest.mark.learning
def test_smax_has_masks_deaths_and_wins():
    game = games.make("jaxmarl:HeuristicEnemySMAX", enemy_shoots=False)
    steps = record(game, habit(game, *range(5, 10), 1), horizon=100)
    assert steps.outcome.won.any()
    assert (steps.outcome.reward[steps.outcome.won] >= 1).all()
    assert (steps.outcome.reward[~steps.outcome.won] < 1).all()
    assert not steps.view.legal[0, :, :, 5:].any()


def test_episodes_do_not_depend_on_the_batch_or_the_processes():
    alone, shared = (games.make("python:examples.relay:make", processes=count) for count in (1, 3))
    assert_same(play(alone, habit(alone), 30, KEY, games=4), play(shared, habit(alone), 30, KEY, games=7))
    assert len(shared.source._remotes) == 2


def test_an_episode_that_cannot_be_played_again_is_cut_off():
    game = games.make(toys.Skirmish)
    cursor = rollout(game, habit(game, 1), begin(game, habit(game, 1), KEY, 8, np.zeros((), np.int32)), 2)[0]
    first, again = (rollout(game, habit(game, 1), cursor, 2)[1].outcome for _ in range(2))
    assert not first.done.any()
    assert again.truncated.all(-1).tolist() == [True, False]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("continuous", "its actions are continuous"),
        ("sequence", "has a changing shape"),
        ("shape", "second has 5 numbers, but its space has 1"),
        ("observation", "an observation holds numbers that are not finite"),
        ("reward", "a reward of nan on step 3"),
        ("error", "step failed with KeyError: 'no such flag' (toys.py, line"),
    ],
)
def test_a_faulty_game_gets_one_line(caplog, fault, cause):
    with pytest.raises(TurncoatError) as raised:
        play(game := games.make(FAULTY, fault=fault, processes=1), habit(game), 2, KEY, games=2)
    assert cause in str(raised.value)
    assert "\n" not in str(raised.value)
    assert not caplog.records


def test_ctrl_c_inside_a_game_stays_an_interrupt(caplog):
    game = games.make(FAULTY, fault="interrupt", processes=1)
    with pytest.raises(KeyboardInterrupt):
        play(game, habit(game), 2, KEY, games=2)
    assert not caplog.records


def test_a_process_that_dies_is_reported(monkeypatch):
    monkeypatch.setenv("TOYS_PARENT", str(os.getpid()))
    game = games.make(FAULTY, fault="crash", processes=2)
    with pytest.raises(TurncoatError, match="a process that played it stopped with status 9"):
        play(game, habit(game), 2, KEY, games=2)


@pytest.mark.parametrize(
    ("game", "settings", "cause"),
    [
        ("pettingzoo:mpe2.simple_spread_v3", {}, "the nearest is 'pettingzoo:mpe2.simple_spread_v4'"),
        (SPREAD, {"continuous_actions": True}, "continuous"),
        (SPREAD, {"size": 3}, "unexpected keyword argument 'size'"),
        (SPREAD, {"fail_below": "low"}, "fail_below"),
        ("pettingzoo:mpe2.simple_spread_v4:env", {}, "use its parallel_env"),
        ("jaxmarl:MPE_simple_facmac_v1", {}, "continuous"),
        ("gym:CartPole-v1", {}, "an entry for each agent"),
        ("python:no_such_module:make", {}, "No module named 'no_such_module'"),
        ("python:builtins:dict", {}, "none of the interfaces"),
        ("smac:3m", {}, "pip install git"),
        ("zoo:mpe2", {}, "the nearest is 'pettingzoo:'"),
        (Relay(), {}, "a function that makes an environment"),
    ],
)
def test_a_game_that_cannot_be_played_is_refused(game, settings, cause):
    with pytest.raises(TurncoatError, match=cause):
        games.make(game, **settings)


@pytest.mark.parametrize(
    ("module", "game", "extra"),
    [("mpe2", SPREAD, "pettingzoo"), ("lbforaging", FORAGING, "pettingzoo"), ("jaxmarl", "jaxmarl:SMAX", "jaxmarl")],
)
def test_a_missing_extra_names_the_install_command(monkeypatch, module, game, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(TurncoatError, match=rf"pip install '\.\[{extra}\]'"):
        names.factory(game)
