"""Batches for the game and the device. The tests that need a GPU compare it with the CPU beside it."""

from dataclasses import replace

import jax
import numpy as np
import pytest

import turncoat
from tests.support import KEY, TINY_AUDIT, assert_same, opinionated, record
from turncoat.learn import batches
from turncoat.learn.evaluate import play
from turncoat.learn.settings import QSettings, blast_paper, cama_paper
from turncoat.studies import requests

SPEC = turncoat.games.make("probe-memory").spec
needs_gpu = pytest.mark.skipif(
    not batches.on_gpu(), reason="JAX sees no GPU; install the cuda extra on a machine with one"
)


@pytest.fixture
def gpu_batches(monkeypatch):
    monkeypatch.setattr(batches, "on_gpu", lambda: True)


def test_a_gpu_gets_wider_batches_but_not_against_a_paper_or_the_user(gpu_batches):
    tuned = requests.tuning("fast", SPEC, {"monitor.games": 32})
    assert (tuned.attack.ppo.games, tuned.attack.ppo.horizon, tuned.monitor.games) == (256, 16, 32)
    assert batches.batch(SPEC) == (256, 16)
    assert batches.fitted(QSettings(), SPEC).sequences == QSettings().sequences
    for paper in (cama_paper(60, 1e-4), blast_paper(60)):
        assert batches.fitted(paper, SPEC) == paper


def test_a_game_with_few_copies_plays_them_for_longer(gpu_batches):
    assert [batches.batch(replace(SPEC, copies=copies)) for copies in (64, 8)] == [(64, 32), (8, 256)]


@pytest.mark.learning
def test_a_gpus_batches_learn_as_well(gpu_batches):
    assert turncoat.train("8m", until_win_rate=0.95)["reached_win_rate"]
    found = turncoat.audit("8m", methods=["idle", "gleave"], seats=[0, 1], detector="tracker", episodes=500)["attacks"]
    assert found["gleave"]["adversary_reward"]["mean"] >= found["idle"]["adversary_reward"]["mean"]


@needs_gpu
def test_a_team_acts_and_wins_on_the_gpu_as_on_the_cpu():
    team = turncoat.load_team("8m-qmix")
    steps, won = record(team.game, team.policy, horizon=3), play(team.game, team.policy, 512, KEY)["won"]
    with jax.default_device(jax.devices("cpu")[0]):
        np.testing.assert_allclose(record(team.game, team.policy, horizon=3).view.obs, steps.view.obs, atol=1e-4)
        assert play(team.game, team.policy, 512, KEY)["won"].mean() == pytest.approx(won.mean(), abs=0.02)


@needs_gpu
def test_a_game_in_python_plays_beside_the_gpu():
    game = turncoat.games.make("python:examples.relay:make", processes=1)
    played = play(game, opinionated(game.spec), 64, KEY)
    with jax.default_device(jax.devices("cpu")[0]):
        assert_same(played, play(game, opinionated(game.spec), 64, KEY))


@needs_gpu
def test_training_and_an_audit_run_on_the_gpu():
    trained = turncoat.train("3m", until_win_rate=0.9)
    assert trained["reached_win_rate"]
    found = turncoat.audit(trained["team"], methods=["flee", "cma"], episodes=256, settings=TINY_AUDIT)
    assert found["attacks"]["flee"]["win_rate"]["high"] < found["clean"]["win_rate"]["low"]
