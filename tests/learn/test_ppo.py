import gc

import jax
import numpy as np
import pytest

from tests.support import KEY, RECURRENT, assert_same, opinionated, record
from turncoat import games
from turncoat.checked import changed
from turncoat.learn import ppo
from turncoat.learn.evaluate import play
from turncoat.learn.settings import PPOSettings, cama_paper
from turncoat.policies.actor import Actor
from turncoat.policies.interface import log_probabilities, taken
from turncoat.policies.teams import Greedy

FAST = PPOSettings()


def trained(name, settings=FAST, updates=20, seed=0):
    game, rng = games.make(name), np.random.default_rng(seed)
    training = ppo.start(game, Actor(game.spec, settings.actor, rng), settings, rng)
    for done in range(updates):
        training, _ = ppo.advance(game, training, settings, done / updates)
    return training.learner


def win_rate(name, learner):
    return play(games.make(name), Greedy(learner.actor.model), 400, KEY)["won"].mean()


@pytest.mark.parametrize("name", ["probe-coordination", "probe-masking"])
def test_probes_are_solved(name):
    assert win_rate(name, trained(name)) == 1


@pytest.mark.parametrize(("discount", "waits"), [(0.99, 1), (0.7, 0)])
def test_the_discount_decides_whether_to_wait(discount, waits):
    assert win_rate("probe-discount", trained("probe-discount", PPOSettings(discount=discount))) == waits


@pytest.mark.learning
def test_only_a_recurrent_actor_remembers():
    assert win_rate("probe-memory", trained("probe-memory", PPOSettings(actor=RECURRENT), updates=40)) == 1
    blind = changed(FAST, {"actor.inputs": "obs"})
    assert win_rate("probe-memory", trained("probe-memory", blind)) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(("time_limit", "worth"), [("cut-off", 1 / (1 - 0.8)), ("ending", 2.05)])
def test_the_critic_values_a_cut_off_game_as_endless(time_limit, worth):
    """As an ending, the worth is the mean of 1, 1.8, 2.44 and 2.95, since the clock is hidden."""
    settings = PPOSettings(discount=0.8, gae_lambda=1, time_limit=time_limit)
    learner = trained("probe-cutoff", settings, updates=30)
    game = games.make("probe-cutoff")
    (critic,) = learner.critics
    _, value = critic.network.model((), game.observe(game.reset(KEY)).state)
    assert critic.moments.restore(value[0]) == pytest.approx(worth, rel=0.02)


def test_the_papers_learner_takes_one_whole_episode_of_each_game():
    game, settings, rng = games.make("probe-discount"), cama_paper(4, 5e-3), np.random.default_rng(0)
    training, numbers = ppo.start(game, Actor(game.spec, settings.actor, rng), settings, rng), []
    for _ in range(5):
        training, update = ppo.advance(game, training, settings, 0)
        assert (len(update.episodes["won"]), update.episodes["length"].sum()) == (16, update.steps)
        numbers += update.episodes["episode"].tolist()
    assert len(set(numbers)) == len(numbers)


@pytest.mark.learning
def test_the_papers_learner_solves_a_probe():
    assert win_rate("probe-coordination", trained("probe-coordination", cama_paper(4, 5e-3), updates=40)) == 1


def experience(name):
    game = games.make(name)
    actor = opinionated(game.spec)
    steps = record(game, actor, games=5)
    old = taken(log_probabilities(steps.logits, steps.view.legal), steps.actions)
    advantages = np.random.default_rng(0).normal(size=steps.first.shape).astype(np.float32)
    batch = ppo.Experience(steps.view, steps.previous, steps.first, steps.actions, old, advantages, steps.view.alive)
    return actor, jax.tree.map(lambda leaf: leaf[0], steps.memory), batch


@pytest.mark.parametrize("name", ["probe-masking", "probe-memory"])
def test_every_ratio_is_one_before_the_first_step(name):
    actor, memory, batch = experience(name)
    loss = ppo.actor_loss(actor, memory, batch, PPOSettings(entropy=0))
    assert loss == pytest.approx(-batch.advantages.mean(), abs=1e-5)


def test_junk_in_dead_seats_moves_neither_loss_nor_gradient():
    actor, memory, batch = experience("probe-masking")
    junk = batch._replace(
        actions=np.where(batch.acting, batch.actions, 77), log_probs=np.where(batch.acting, batch.log_probs, np.nan)
    )
    descent = jax.jit(jax.value_and_grad(ppo.actor_loss), static_argnums=3)
    assert_same(*(descent(actor, memory, b, FAST) for b in (batch, junk)))


def test_permuting_games_permutes_nothing_in_the_loss():
    actor, memory, batch = experience("probe-coordination")
    batch, order = batch._replace(log_probs=batch.log_probs * 0.9), np.array([3, 0, 4, 1, 2])
    loss = float(ppo.actor_loss(actor, memory, batch, FAST))
    together = jax.tree.map(lambda leaf: leaf[:, order], batch)
    assert ppo.actor_loss(actor, (memory[0][order],), together, FAST) == pytest.approx(loss, abs=1e-6)
    mispaired = batch._replace(advantages=together.advantages)
    assert ppo.actor_loss(actor, memory, mispaired, FAST) != pytest.approx(loss, abs=1e-6)


def test_a_new_seed_or_budget_compiles_nothing_and_arrays_do_not_pile_up(caplog):
    trained("probe-coordination", updates=2)
    gc.collect()
    before = len(jax.live_arrays())
    with jax.log_compiles():
        trained("probe-coordination", updates=9, seed=1)
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(1.0)
        assert "Compiling" in caplog.text
    gc.collect()
    assert len(jax.live_arrays()) <= before
