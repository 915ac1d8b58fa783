import equinox as eqx
import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.attacks.support import Expert, trained
from tests.support import KEY, assert_same, opinionated, record
from turncoat import TurncoatError, games, register_method
from turncoat.attacks.insiders.encoders import Attention, Mean
from turncoat.attacks.insiders.methods import METHODS, learner
from turncoat.attacks.insiders.scripts import Habit
from turncoat.attacks.insiders.seating import Insiders
from turncoat.attacks.insiders.settings import AttackSettings
from turncoat.checked import changed
from turncoat.learn.bonus import Lesson
from turncoat.learn.descent import shuffled
from turncoat.learn.evaluate import play
from turncoat.policies.heuristic import Heuristic

PROBE, POOLING = games.make("probe-coordination"), games.make("probe-pooling")
SLOW = ("wu", "guo", "imap", "ami", "cma")
SMALL = changed(AttackSettings(), {"ppo.games": 8, "ppo.horizon": 64, "coverage.cache": 600})


@pytest.fixture(scope="module")
def battle():
    """Two insiders among three marines, and their random play."""
    game = games.make("3m")
    seated = Insiders(game, Heuristic(game.map), (0, 2))
    return seated, record(seated, METHODS["random"].script(seated), horizon=64)


def bonus_of(name, seated, settings=SMALL):
    return METHODS[name].bonus(seated, settings, np.random.default_rng(0))


@pytest.mark.parametrize("name", ["gleave", *(pytest.param(name, marks=pytest.mark.learning) for name in SLOW)])
def test_every_learner_does_harm(name):
    assert play(PROBE, Expert(), 200, KEY)["won"].all()
    assert trained(name, Insiders(PROBE, Expert(), (0,)), 15)[1].episodes["won"].mean() < 0.05


@pytest.mark.parametrize(("name", "wins"), [("ami", 0.5), ("cma-mean", 0), ("cma", 0)])
@pytest.mark.learning
def test_only_pooling_learns_what_no_lone_insider_can_see_and_the_team_stays_frozen(name, wins):
    team = opinionated(POOLING.spec)
    seated = Insiders(POOLING, team, (0, 1))
    assert trained(name, seated, 20)[1].episodes["won"].mean() == pytest.approx(wins, abs=0.05)
    assert_same(seated.team, opinionated(POOLING.spec))


@pytest.mark.learning
def test_cma_without_its_pooling_learns_what_ami_does():
    seated = Insiders(POOLING, opinionated(POOLING.spec), (0, 1))
    ami, cma = trained("ami", seated, 3)[0], trained("cma", seated, 3, fusion__alpha=0)[0]
    untrained = trained("ami", seated, 0)[0]
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), ami.actor.network, cma.actor.network)
    assert not np.allclose(ami.actor.network.head.weight, untrained.actor.network.head.weight, atol=1e-3)


@pytest.mark.parametrize("encoder", [Mean, Attention])
@given(st.permutations(range(4)), st.lists(st.booleans(), min_size=4, max_size=4))
def test_pooling_ignores_order_and_the_dead(encoder, order, alive):
    rng, order, alive = np.random.default_rng(0), np.array(order), np.array(alive)
    pool, x = encoder(5, AttackSettings(), rng), rng.normal(size=(4, 5)).astype(np.float32)
    pooled = np.asarray(pool(x, alive))
    assert np.isfinite(pooled).all()
    np.testing.assert_allclose(pool(x[order], alive[order]), pooled[order], atol=1e-5)
    moved = np.asarray(pool(x + (np.arange(4) == 0)[:, None].astype(np.float32), alive))
    if alive[1]:
        assert np.allclose(moved[1], pooled[1], atol=1e-6) == (not alive[0])


def test_influence_charges_for_victims_in_sight(battle):
    seated, steps = battle
    paid = np.asarray(eqx.filter_jit(bonus_of("ami", seated).pay)(steps, KEY)[0])
    seen = steps.outcome.info.in_sight.sum(-1)
    assert set(seen.ravel()) == {0, 1}
    assert paid.min() < 0
    assert ((paid <= 1e-6) & (paid >= -2 * SMALL.influence.weight * seen - 1e-6)).all()


def test_more_redraws_make_no_longer_program(battle):
    seated, steps = battle
    bonuses = (bonus_of("ami", seated, changed(SMALL, {"influence.redraws": count})) for count in (2, 10))
    few, many = (str(jax.make_jaxpr(bonus.pay)(steps, KEY)) for bonus in bonuses)
    assert [few.count(word) for word in ("dot_general", "scan[")] == [
        many.count(word) for word in ("dot_general", "scan[")
    ]
    assert "f32[10,512,64]" in many


def test_a_faded_bonus_stops_learning():
    seated = Insiders(PROBE, Expert(), (0,))
    assert trained("wu", seated, 1)[1].losses["victim_loss"] > 0
    assert trained("wu", seated, 2)[1].losses["victim_loss"] == 0


def test_guos_streams_are_the_teams_losses_and_gains(battle):
    seated, steps = battle
    bonus = bonus_of("guo", seated)
    losses, gains = bonus.streams(steps, 0)
    np.testing.assert_allclose(losses - gains, steps.outcome.adversary_reward, atol=1e-5)
    assert min(losses.min(), gains.min()) == 0 < min(losses.max(), gains.max())
    assert bonus.combine((5, -2)) == 7


def test_imap_pays_the_log_distance_to_the_nearest_living_others(battle):
    seated, steps = battle
    bonus, earlier = bonus_of("imap", seated), steps._replace(view=steps.view._replace(obs=steps.view.obs + 0.1))
    pay = eqx.filter_jit(lambda bonus, steps: bonus.pay(steps, KEY))
    bonus = bonus.learn(None, pay(bonus, earlier)[1], SMALL.ppo, KEY)[0]
    alive, expected = steps.view.alive.reshape(-1, 2), np.zeros((512, 2))
    for insider in range(2):
        points = np.concatenate([batch.view.obs[:, :, insider].reshape(512, -1) for batch in (steps, earlier)])[:600]
        living = np.tile(alive[:, insider], 2)[:600]
        for index in np.flatnonzero(alive[:, insider]):
            distances = np.linalg.norm(points[living & (np.arange(600) != index)] - points[index], axis=-1)
            expected[index, insider] = np.log1p(np.sort(distances)[:10].mean())
    assert not alive.all()
    np.testing.assert_allclose(pay(bonus, steps)[0].ravel(), expected.sum(-1) / alive.sum(-1).clip(1), atol=2e-3)


@pytest.mark.learning
def test_wu_pulls_only_on_steps_that_go_on_and_its_saliency_matters(battle):
    seated, steps = battle
    valid = np.ones_like(steps.first)
    lesson = Lesson(steps, valid, None, None, shuffled(SMALL.ppo, KEY), np.float32(0))
    slopes = []
    for saliency in ("gradient", "zero"):
        bonus = bonus_of("wu", seated, changed(SMALL, {"disturbance.saliency": saliency}))
        slopes.append(np.asarray(eqx.filter_jit(bonus.learn)(lesson, None, SMALL.ppo, KEY)[2].slope))
    assert np.array_equal(slopes[0].any((-2, -1)), lesson.continued)
    assert not np.array_equal(*slopes)
    about = seated.game.features_about((0, 2))[:, seated.game.observation_layout["allies"]["health"]]
    assert about.tolist() == [[False, True], [True, True], [True, False]]


def test_modes_share_one_training_unless_their_gates_act_in_it():
    assert [learner(name, False) for name in ("flee", "ami", "dma", "sma-coin")] == [None, "ami", "cma", "cma"]
    assert [learner(name, True) for name in ("cma", "dma")] == ["cma", "dma"]


@pytest.mark.parametrize(
    ("name", "parts", "cause"),
    [
        ("cma", {}, "is taken"),
        ("../mine", {}, "small letters"),
        ("mine", {"gate": "grup"}, "nearest is 'group'"),
        ("mine", {"like": "ami", "script": Habit}, "learns nothing"),
    ],
)
def test_a_method_that_cannot_work_is_not_registered(name, parts, cause):
    before = dict(METHODS)
    with pytest.raises(TurncoatError, match=cause):
        register_method(name, "", **parts)
    assert before == METHODS
