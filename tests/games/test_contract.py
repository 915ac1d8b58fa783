"""What every game promises."""

import jax
import numpy as np
import pytest

from tests.support import KEY, record
from turncoat import TurncoatError, games
from turncoat.attacks.insiders.scripts import Habit
from turncoat.games.battle.maps import MAPS
from turncoat.policies.inputs import input_size

LARGE = [pytest.param(name, marks=pytest.mark.learning) for name in ("MMM2", "1c3s6z_vs_1c3s5z")]

# Time limit, observation, state, actions, and on-policy's observation, as SMAC and on-policy report them.
SIZES = {
    "3m": (60, 30, 48, 9, 64),
    "8m": (120, 80, 168, 14, 204),
    "25m": (150, 250, 950, 31, 1054),
    "5m_vs_6m": (70, 55, 98, 12, 124),
    "8m_vs_9m": (120, 85, 179, 15, 217),
    "10m_vs_11m": (150, 105, 243, 17, 289),
    "27m_vs_30m": (180, 285, 1170, 36, 1288),
    "2s3z": (120, 80, 120, 11, 144),
    "3s5z": (150, 128, 216, 14, 252),
    "3s5z_vs_3s6z": (170, 136, 230, 15, 268),
    "1c3s5z": (180, 162, 270, 15, 310),
    "MMM": (150, 160, 290, 16, 334),
    "MMM2": (180, 176, 322, 18, 370),
    "3s_vs_3z": (150, 36, 54, 9, 70),
    "3s_vs_5z": (250, 48, 68, 11, 88),
    "2s_vs_1sc": (300, 17, 27, 7, 37),
    "1c3s6z_vs_1c3s5z": (180, 171, 293, 15, 335),
}


@pytest.mark.parametrize("name", SIZES)
def test_sizes_are_smacs(name):
    spec = games.make(name).spec
    assert (spec.limit, spec.obs_size, spec.state_size, spec.actions, input_size("on-policy", spec)) == SIZES[name]


@pytest.mark.parametrize("name", games.names())
def test_arrays_have_the_declared_shapes_and_a_step_keeps_the_states_type(name):
    game = games.make(name)
    spec, state = game.spec, jax.eval_shape(game.reset, KEY)
    view = jax.eval_shape(game.observe, state)
    after, outcome = jax.eval_shape(game.step, state, np.zeros(spec.agents, np.int32), KEY)

    def types(tree):
        return [(leaf.shape, leaf.dtype) for leaf in jax.tree.leaves(tree)]

    assert types(view) == [
        ((spec.agents, spec.obs_size), np.float32),
        ((spec.agents, spec.actions), bool),
        ((spec.agents,), bool),
        ((spec.state_size,), np.float32),
    ]
    assert types(after) == types(state)
    assert types(outcome._replace(harm=None, info=None)) == [
        ((), kind) for kind in (np.float32, bool, bool, bool, np.float32)
    ]
    assert types(outcome.harm) == ([((), np.float32)] if name in MAPS else [])


@pytest.mark.parametrize("name", MAPS)
def test_named_slices_cover_every_entry_once(name):
    game = games.make(name)
    for layout, size in ((game.observation_layout, game.spec.obs_size), (game.state_layout, game.spec.state_size)):
        uses = np.zeros(size, int)
        for block in layout.values():
            for field in block.fields:
                uses[block[field]] += 1
        assert (uses == 1).all()


@pytest.mark.parametrize("name", ["4m_vs_3m", "2s_vs_1sc", *LARGE, *games.PROBES])
def test_random_play_stays_within_bounds(name):
    game = games.make(name)
    steps = record(game, Habit(np.zeros(game.spec.actions, np.float32)), horizon=game.spec.limit)
    view, outcome = steps.view, steps.outcome
    assert np.abs(view.obs).max() <= 1
    assert np.abs(view.state).max() <= 1.2
    assert np.take_along_axis(view.legal, steps.actions[..., None], -1).all()
    assert (view.legal[~view.alive] == (np.arange(game.spec.actions) == 0)).all()
    assert not view.obs[~view.alive].any()
    assert outcome.done.any(0).all()
    assert not (outcome.terminated & outcome.truncated).any()
    assert not (outcome.won & ~outcome.terminated).any()


def test_bad_names_and_settings_are_refused():
    with pytest.raises(TurncoatError, match="nearest is 'MMM2'"):
        games.make("mmm2")
    with pytest.raises(TurncoatError, match="'signed' or 'smac'"):
        games.make("3m", reward="sparse")
    with pytest.raises(TurncoatError, match="has no settings"):
        games.make("probe-memory", reward="smac")
