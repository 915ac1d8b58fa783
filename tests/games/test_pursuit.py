"""Pursuit against PettingZoo's, step by step."""

import hypothesis
import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import KEY
from turncoat import TurncoatError, games
from turncoat.games.pursuit.game import PursuitState
from turncoat.games.pursuit.rules import STAY

SMALL = {"x_size": 6, "y_size": 6, "n_pursuers": 6, "n_evaders": 5, "max_cycles": 60}


class Script:
    """Moves PettingZoo's evaders as we say."""

    def __init__(self):
        self.actions = []

    def act(self, state):
        return self.actions.pop(0)


def beside_pettingzoo(settings, state, moves, rng):
    """Play both from `state` with the pursuers' `moves`; returns our last state and outcome."""
    pursuit = pytest.importorskip("pettingzoo.sisl.pursuit.pursuit")
    game, script = games.make("pursuit", **settings), Script()
    reference = pursuit.parallel_env(**settings, evader_controller=script)
    reference.reset(seed=0)
    core, names = reference.unwrapped.env, reference.possible_agents
    for channel, layer, cells in ((1, core.pursuer_layer, state.pursuers), (2, core.evader_layer, state.evaders)):
        for index, cell in enumerate(cells.tolist()):
            layer.set_position(index, cell % game.rules.x_size, cell // game.rules.x_size)
        core.model_state[channel] = layer.get_state_matrix()

    for actions in moves:
        flight = rng.integers(5, size=len(state.evaders), dtype=np.int32)
        state, outcome = jax.device_get(game.advance(state, actions, flight))
        script.actions = flight[state.free].tolist()
        obs, rewards, ended, cut, _ = reference.step(dict(zip(names, actions.tolist(), strict=True)))
        view = jax.device_get(game.observe(state))
        assert not script.actions
        np.testing.assert_array_equal(state.free, ~core.evaders_gone)
        np.testing.assert_array_equal(view.obs, [obs[name].ravel() for name in names])
        np.testing.assert_array_equal(view.state, reference.state().ravel())
        np.testing.assert_allclose(game.rewards(outcome), [rewards[name] for name in names], atol=1e-6)
        np.testing.assert_allclose(outcome.reward, np.mean(list(rewards.values())), atol=1e-6)
        assert ({bool(outcome.terminated)}, {bool(outcome.truncated)}) == (set(ended.values()), set(cut.values()))
        if outcome.done:
            break
    return state, outcome


@pytest.mark.parametrize(
    "settings",
    [
        {"max_cycles": 60},
        SMALL,
        SMALL | {"surround": False, "shared_reward": False, "obs_range": 4, "y_size": 7},
        SMALL | {"center_box_size": (6, 1), "n_pursuers": 5, "shared_reward": False, "obs_range": 3},
    ],
)
def test_random_play_matches(settings):
    game, rng, caught = games.make("pursuit", **settings), np.random.default_rng(0), 0
    for episode in range(1 if len(settings) == 1 else 4):
        start = jax.device_get(game.reset(KEY + episode))
        moves = rng.integers(5, size=(60, game.spec.agents), dtype=np.int32)
        state, outcome = beside_pettingzoo(settings, start, moves, rng)
        assert outcome.done
        caught += (~state.free).sum()
    assert caught or len(settings) == 1


def placed(pursuers, evaders):
    def cells(places):
        return np.array([y * 16 + x for x, y in places], np.int32)

    return PursuitState(cells(pursuers), cells(evaders), np.ones(len(evaders), bool), np.zeros((), np.int32))


FAR = (15, 15)
AROUND = [(1, 2), (3, 2), (2, 1), (2, 3)]


@pytest.mark.parametrize(
    ("pursuers", "evaders", "left"),
    [
        (AROUND, [(2, 2), FAR], 1),
        ([*AROUND[:3], FAR], [(2, 2), FAR], 2),
        ([(0, 4), (0, 6), (1, 5), FAR], [(0, 5), FAR], 1),
        ([(0, 1), (1, 0), FAR, FAR], [(0, 0), FAR], 1),
        ([(3, 6), (4, 5), (4, 7), FAR], [(4, 6), FAR], 1),
        (AROUND, [(2, 2), (2, 2)], 0),
        ([(0, 1), (0, 1), (0, 1), (1, 0)], [(0, 0), FAR], 1),
        ([(0, 1), (0, 1), (0, 0), (0, 0)], [(0, 0), FAR], 2),
    ],
    ids=["open", "gap", "border", "corner", "obstacle", "stacked evaders", "stacked pursuers", "stacked with a gap"],
)
def test_catches_match(pursuers, evaders, left):
    settings = {"n_pursuers": 4, "n_evaders": 2, "shared_reward": False}
    moves = np.full((1, 4), STAY, np.int32)
    state, outcome = beside_pettingzoo(settings, placed(pursuers, evaders), moves, np.random.default_rng(0))
    assert (state.free.sum(), outcome.won) == (left, left == 0)


def test_the_last_catch_on_the_last_cycle_is_a_cut_off():
    settings, moves = {"n_pursuers": 4, "n_evaders": 1, "max_cycles": 1}, np.full((1, 4), STAY, np.int32)
    state, outcome = beside_pettingzoo(settings, placed(AROUND, [(2, 2)]), moves, np.random.default_rng(0))
    assert (state.free.any(), outcome.truncated, outcome.terminated) == (False, True, False)


@pytest.mark.parametrize("window", [1, 0.5])
def test_a_start_spreads_each_kind_over_the_free_cells(window):
    game = games.make("pursuit", n_pursuers=4, n_evaders=5, constraint_window=window, center_box_size=(2, 2))
    starts = jax.device_get(jax.vmap(game.reset)(jax.random.split(KEY, 3000)))
    for cells in (starts.pursuers, starts.evaders):
        x, y = cells % 16, cells // 16
        apart = np.abs(x[:, None] - x[..., None]) + np.abs(y[:, None] - y[..., None])
        assert ((apart <= 1).sum(-1) == 1).all()
        assert np.ptp(x, axis=1).max() == 16 * window - 1
        unused = np.bincount(cells.ravel(), minlength=256).reshape(16, 16) == 0
        reachable = slice(None) if window == 1 else slice(1, 14)
        np.testing.assert_array_equal(unused[reachable, reachable], game.rules.obstacle()[reachable, reachable])


def test_the_papers_preset_and_bad_settings():
    rules = games.make("pursuit", preset="paper", max_cycles=9).rules
    assert (rules.n_evaders, rules.urgency_reward, rules.max_cycles) == (10, -0.01, 9)
    with pytest.raises(TurncoatError, match="nearest is 'n_evaders'"):
        games.make("pursuit", evaders=3)
    with pytest.raises(TurncoatError, match="leave a cell free"):
        games.make("pursuit", center_box_size=(16, 16))


@hypothesis.settings(max_examples=10)
@given(seed=st.integers(0, 2**32 - 1))
def test_whatever_the_moves_pursuit_keeps_its_laws(seed):
    game, rng = games.make("pursuit", **SMALL), np.random.default_rng(seed)
    state = game.reset(np.array([0, seed], np.uint32))
    for _ in range(SMALL["max_cycles"]):
        before = jax.device_get(game.pieces(state))
        state, outcome = game.step(state, rng.integers(5, size=6), rng.integers(2**32, size=2, dtype=np.uint32))
        after, view = jax.device_get((game.pieces(state), game.observe(state)))
        assert (np.abs(after.x - before.x) + np.abs(after.y - before.y) <= 1).all()
        assert (after.health <= before.health).all()
        walls, pursuers, evaders = view.state.reshape(-1, 3).T
        assert (pursuers.sum(), evaders.sum()) == (6, after.health[6:].sum())
        assert not (walls * (pursuers + evaders)).any()
        if outcome.done:
            break
    assert outcome.done
    assert outcome.truncated or (outcome.won and not evaders.any())
