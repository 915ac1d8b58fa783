"""The simulator against recordings of StarCraft II and teams that were trained in it."""

import jax
import numpy as np
import pytest

import turncoat
from benchmarks import recordings
from benchmarks.fidelity import HARD_MAPS
from benchmarks.transfer import checkpoints
from tests.support import KEY
from turncoat.learn.evaluate import play

GAME = turncoat.games.make("3m")


def test_recorded_states_give_the_recorded_observations_and_nearly_the_next_state(data):
    pytest.importorskip("h5py")
    real = recordings.load(data / "episodes" / "3m.h5", GAME, slice(1000, 1200))
    view, units, outcome = jax.device_get(recordings.shadow(GAME, real, KEY))
    np.testing.assert_allclose(view.obs[real.seen], real.view.obs[real.seen], atol=1e-6)
    np.testing.assert_allclose(view.state[real.seen], real.view.state[real.seen], atol=1e-6)
    np.testing.assert_array_equal(view.legal[real.seen], real.view.legal[real.seen])

    lived = real.played[:-1, :, None] & (real.health[1:] > 0)
    assert np.hypot(units.x[:-1] - real.x[1:], units.y[:-1] - real.y[1:])[lived].mean() < 0.04
    assert np.isclose(outcome.reward, real.reward, atol=1e-4)[real.played].mean() > 0.95


@pytest.mark.parametrize("name", ["3m", pytest.param("8m", marks=pytest.mark.learning)])
def test_real_teams_win_here(data, name):
    pytest.importorskip("torch")
    for source in ("wall", "marl-algorithms"):
        (path,) = (data / "teams" / source).glob(f"{name}.*")
        turncoat.import_team(path, game=name, out=source)
        assert turncoat.eval(source, episodes=500)["win_rate"]["mean"] >= 0.9


@pytest.mark.learning
def test_real_teams_win_four_in_five_on_average(data):
    teams = [turncoat.import_team(path, game=path.stem)["team"] for path in checkpoints()]
    assert len(teams) == 18
    assert np.mean([turncoat.eval(team, episodes=500)["win_rate"]["mean"] for team in teams]) >= 0.8


@pytest.mark.learning
def test_a_clone_of_the_recorded_team_wins_as_often_as_it_did(data):
    pytest.importorskip("h5py")
    real = recordings.load(data / "episodes" / "3m.h5", GAME)
    won = play(GAME, recordings.clone(GAME, real, seed=0), 1000, KEY)["won"]
    assert won.mean() == pytest.approx(real.won.mean(), abs=0.1)


@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.learning] * ("3s5z" not in n)) for n in HARD_MAPS])
@pytest.mark.learning
def test_the_heuristic_loses_the_hard_maps(name):
    assert turncoat.eval(f"{name}-heuristic", episodes=128)["win_rate"]["mean"] < 0.05
