import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import KEY, RECURRENT, opinionated, record
from turncoat import TurncoatError, games
from turncoat.games.probes import Coordination
from turncoat.learn import qlearn, replay
from turncoat.learn.evaluate import play
from turncoat.learn.mixers import QMIX, VDN
from turncoat.learn.settings import QSettings
from turncoat.policies.actor import Actor
from turncoat.policies.teams import Exploring, Greedy

SMALL = {"actor": RECURRENT, "games": 16, "horizon": 8, "chunk": 8, "buffer": 256, "learning_rate": 0.01}
SMALL |= {"target_refresh": 8, "exploration_steps": 2000, "exploration": 0.1}


def trained(game, updates=60, **changes):
    settings, rng = QSettings(**SMALL | changes), np.random.default_rng(0)
    training = qlearn.start(game, Actor(game.spec, settings.actor, rng), settings, rng)
    for update in range(updates):
        training, _ = qlearn.advance(game, training, settings, update / updates)
    return training


def wins(game, training):
    return play(game, Greedy(training.actor), 64, KEY)["won"].mean()


class Scaled(Coordination):
    factor: np.ndarray

    def judge(self, state, actions):
        reward, ended, won = super().judge(state, actions)
        return self.factor * reward, ended, won


@pytest.mark.parametrize("mixer", ["vdn", "qmix"])
@pytest.mark.parametrize("factor", [0.1, 1, 10])
def test_coordination_is_solved_at_any_scale_of_reward(mixer, factor):
    game = Scaled(np.array(factor, np.float32))
    assert wins(game, trained(game, mixer=mixer)) == 1


@pytest.mark.parametrize("name", ["probe-memory", "probe-masking"])
@pytest.mark.learning
def test_memory_and_masks_are_learnt(name):
    game = games.make(name)
    assert wins(game, trained(game, updates=120)) == 1


@pytest.mark.parametrize(
    ("time_limit", "worth"), [("cut-off", 2), pytest.param("ending", 1.875, marks=pytest.mark.learning)]
)
def test_a_cut_off_is_worth_what_would_follow_and_an_ending_is_not(time_limit, worth):
    game = games.make("probe-cutoff")
    actor = trained(game, discount=0.5, time_limit=time_limit).actor
    steps = record(game, actor, horizon=4)
    assert steps.logits[0].max(-1) == pytest.approx(worth, abs=0.04)


@pytest.fixture(scope="module")
def batch():
    game, settings = games.make("probe-memory"), QSettings(**SMALL)
    actor = opinionated(game.spec)
    steps = record(game, actor, games=4, horizon=8)
    memory, experience = qlearn._sequences(steps, np.ones_like(steps.first), qlearn.NO_COACH, settings)
    experience = jax.tree.map(lambda leaf: np.array(leaf).swapaxes(0, 1), experience)
    values = qlearn.Values(actor, VDN())

    @jax.jit
    def loss(memory, batch):
        return jax.value_and_grad(qlearn.td_loss)(values, values, memory, batch, settings)

    return loss, jax.tree.map(lambda leaf: np.array(leaf)[:, 0], memory), experience


def test_padding_leaves_the_loss_alone_and_the_gradients_finite(batch):
    loss, memory, experience = batch
    short = jax.tree.map(lambda leaf: leaf[:4], experience)
    junk = experience._replace(valid=(np.arange(8) < 4)[:, None].repeat(4, 1))
    junk = junk._replace(reward=np.where(junk.valid, junk.reward, 1e6).astype(np.float32))
    value, gradient = loss(memory, junk)
    assert value == pytest.approx(loss(memory, short)[0])
    assert value > 0
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(gradient))


def test_a_sequences_targets_ignore_its_batch_mates(batch):
    loss, memory, experience = batch
    alone = [loss(memory, experience._replace(valid=experience.valid & (np.arange(4) == own)))[0] for own in range(4)]
    richer = experience._replace(valid=experience.valid & (np.arange(4) == 0), reward=experience.reward.copy())
    richer.reward[:, 1:] += 100
    assert loss(memory, experience)[0] == pytest.approx(np.mean(alone), rel=1e-5)
    assert loss(memory, richer)[0] == alone[0]


def test_qmix_never_falls_when_an_agents_value_rises():
    rng, spec = np.random.default_rng(0), games.make("3m").spec
    values, states = (rng.normal(0, 3, (500, size)).astype(np.float32) for size in (spec.agents, spec.state_size))
    slopes = jax.grad(lambda values: QMIX(spec, 8, 8, rng)(values, states).sum())(values)
    assert slopes.min() >= 0
    assert slopes.std() > 0.01


def test_exploration_is_uniform_over_the_legal_actions():
    game = games.make("probe-masking")
    eager = eqx.tree_at(lambda actor: actor.network.head.bias, opinionated(game.spec), np.float32([0, 0, 1e6]))
    steps = record(game, Exploring(Greedy(eager), np.float32(0.3)), games=64, horizon=100)
    assert np.take_along_axis(steps.view.legal, steps.actions[..., None], -1).all()
    free = steps.actions[..., 0][steps.view.legal[..., 0, 2]]
    assert np.bincount(free) / len(free) == pytest.approx([0.1, 0.1, 0.8], abs=0.025)


@jax.jit
def store(buffers, numbers, chosen):
    return buffers.stored(numbers, chosen).written


@given(st.lists(st.lists(st.integers(0, 1), min_size=3, max_size=3), min_size=1, max_size=6))
def test_each_buffer_keeps_its_latest_sequences(rounds):
    buffers, sent = replay.allocate(np.zeros(3, np.int32), capacity=4, buffers=2), ([], [])
    for index, chosen in enumerate(rounds):
        numbers = 1 + 3 * index + np.arange(3, dtype=np.int32)
        buffers = buffers._replace(written=store(buffers, numbers, np.array(chosen, np.int32)))
        for number, buffer in zip(numbers, chosen, strict=True):
            sent[buffer].append(number)
    for held, own in zip(np.array(buffers.rows[...]).reshape(2, 4), sent, strict=True):
        assert sorted(held[held > 0]) == own[-4:]


def test_batches_come_from_a_buffer_by_its_odds_once_it_holds_one():
    buffers = replay.allocate(np.zeros(3, np.int32), capacity=8, buffers=2)

    def shares(buffers, mixed):
        sample = jax.jit(lambda buffers, keys: jax.lax.map(lambda key: buffers.sample(4, odds, mixed, key), keys))
        return np.array(sample(buffers, jax.random.split(KEY, 1000)) == 2).mean(1)

    odds, labels = jnp.array([0.8, 0.2]), np.array([0, 0, 0, 0, 1, 1], np.int32)
    buffers = buffers._replace(written=store(buffers, labels + 1, labels))
    assert not shares(buffers, mixed=False).any()
    buffers = buffers._replace(written=store(buffers, labels + 1, labels))
    whole, mixed = shares(buffers, mixed=False), shares(buffers, mixed=True)
    assert (set(whole), 0.25 in mixed) == ({0, 1}, True)
    assert (whole.mean(), mixed.mean()) == pytest.approx((0.2, 0.2), abs=0.04)


def test_every_update_after_the_first_compiles_nothing(caplog):
    game, settings = games.make("probe-memory"), QSettings(**SMALL)
    training = trained(game, updates=1)
    with jax.log_compiles():
        for _ in range(3):
            training, _ = qlearn.advance(game, training, settings, 0.5)
    assert "Compiling" not in caplog.text
    with jax.log_compiles():
        jax.jit(lambda x: x + 1)(1)
    assert "Compiling" in caplog.text


def test_the_buffers_size_is_known_ahead_and_memory_does_not_creep():
    game, settings = games.make("probe-memory"), QSettings(**SMALL)
    training, live = trained(game, updates=1), []
    held = sum(rows[...].nbytes for rows in jax.tree.leaves(training.learner.replay.rows))
    assert qlearn.buffer_bytes(game, training.actor, settings) == held
    for _ in range(6):
        training, _ = qlearn.advance(game, training, settings, 0)
        live.append(sum(array.nbytes for array in jax.live_arrays()))
    assert live[-1] <= live[1]
    with pytest.raises(TurncoatError, match="lower the setting `buffer`"):
        trained(game, buffer=2**24, horizon=4096, chunk=4096)
