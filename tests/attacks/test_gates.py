from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import turncoat
from tests.attacks.support import trained
from tests.support import KEY, assert_same, opinionated, record
from turncoat import games
from turncoat.attacks.insiders import scoring
from turncoat.attacks.insiders.accounts import Accounts
from turncoat.attacks.insiders.gatekeeper import Gatekeeper
from turncoat.attacks.insiders.gates import Threshold
from turncoat.attacks.insiders.methods import METHODS
from turncoat.attacks.insiders.scripts import Habit
from turncoat.attacks.insiders.seating import Insiders
from turncoat.attacks.insiders.settings import AttackSettings, GateSettings
from turncoat.learn.bonus import Lesson
from turncoat.learn.evaluate import play

POOLING = games.make("probe-pooling")


@pytest.fixture(scope="module")
def armed():
    """Two insiders in the bundled 3m team, with an untrained actor and scorer."""
    team = turncoat.load_team("3m")
    seated = Insiders(team.game, team.policy, (0, 2))
    state, _ = trained("cma", seated, 0)
    return seated, state.actor, state.scoring.scorer.model


def frequency(armed, gate, key=KEY):
    played = play(replace(armed[0], gate=gate), armed[1], 256, key, watcher=Accounts(2))
    return (played["attacks"] / played["living_steps"]).mean()


def gated(armed, gate):
    return record(replace(armed[0], gate=gate), armed[1], games=64, horizon=32)


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.learning
def test_an_open_gate_is_cma_and_a_shut_one_is_the_clean_team(armed, together):
    seated, actor, scorer = armed
    opened, shut = (
        play(replace(seated, gate=Threshold(actor, scorer, level, together)), actor, 100, KEY)
        for level in (-np.inf, np.inf)
    )
    assert_same(opened, play(seated, actor, 100, KEY))
    assert_same(shut, play(seated.game, seated.team, 100, KEY))
    assert shut["won"].mean() > 0.9 > opened["won"].mean()


@pytest.mark.parametrize("name", ["dma", "sma", "dma-coin", "sma-coin"])
@pytest.mark.parametrize("wanted", [0.3, 0.8])
def test_a_gate_attacks_as_often_as_wanted_and_a_group_moves_as_one(armed, name, wanted):
    keeper = Gatekeeper(*armed, KEY, lambda played: None)
    gate = keeper.gate(METHODS[name], GateSettings(frequency=wanted))
    assert frequency(armed, gate) == pytest.approx(wanted, abs=0.05 if "coin" in name else 0.02)
    assert frequency(armed, gate, KEY + 1) == pytest.approx(wanted, abs=0.06)

    steps = gated(armed, gate)
    inside, both = steps.outcome.info, steps.view.alive.all(-1)
    assert (inside.attacking[both].std(-1) == 0).all() == name.startswith("dma")
    assert_same(inside.executed[..., [0, 2]], np.where(inside.attacking, steps.actions, inside.honest[..., [0, 2]]))


def test_by_default_both_modes_take_the_groups_threshold(armed):
    keeper = Gatekeeper(*armed, KEY, lambda played: None)
    group, each = (keeper.gate(METHODS[name], GateSettings()) for name in ("dma", "sma"))
    assert group.threshold == each.threshold
    assert frequency(armed, group) == pytest.approx(0.75, abs=0.02)
    assert frequency(armed, keeper.gate(METHODS["sma-coin"], GateSettings(threshold=1e9))) == 0


@pytest.mark.learning
def test_training_with_the_gate_on_holds_attacks_back():
    seated = Insiders(POOLING, opinionated(POOLING.spec), (0, 1))
    _, update = trained("sma-coin", seated, 1, gate__in_training=True, gate__frequency=0.25)
    assert np.mean(update.lesson.steps.outcome.info.attacking) == pytest.approx(0.25, abs=0.03)


def test_the_score_learns_the_change_in_value_and_leaves_out_an_episodes_last_step():
    game, settings = games.make("probe-coordination"), AttackSettings()
    seated = Insiders(game, opinionated(game.spec), (0,))
    state, _ = trained("cma", seated, 0)
    steps = record(seated, state.actor, games=64, horizon=32)
    # Invented episodes of four steps, whose value climbs by 1 after a secret of 1 and falls far between episodes.
    last = np.broadcast_to(np.arange(32)[:, None] % 4 == 3, steps.first.shape)
    secret = steps.view.state[..., -1]
    values = np.cumsum(np.roll(np.where(last, -50, secret), 1, 0), 0, dtype=np.float32)
    ended = steps._replace(outcome=steps.outcome._replace(terminated=last))
    fitting, lesson = state.scoring, Lesson(ended, np.ones_like(last), values, None, None, np.float32(0))
    for _ in range(40):
        fitting, _ = scoring.fit(fitting, state.actor, lesson, settings)
    scores = Threshold(state.actor, fitting.scorer.model, 0, False).scores(steps.view, steps.outcome.info.previous)
    np.testing.assert_allclose(scores[..., 0], secret, atol=0.05)


@given(st.lists(st.lists(st.booleans(), min_size=7, max_size=7), min_size=1, max_size=4))
def test_the_replay_holds_the_latest_wanted_samples(batches):
    replay, kept = scoring.Replay(np.zeros((5, 1), np.float32), np.zeros(5, np.float32), 0, 0), []
    for number, wanted in enumerate(np.array(batches)):
        gains = np.arange(7, dtype=np.float32) + 7 * number + 1
        replay, kept = replay.entered(-gains[:, None], gains, wanted), kept + gains[wanted].tolist()
    assert sorted(replay.gains[: int(replay.filled)].tolist()) == kept[-5:]
    assert_same(np.asarray(replay.inputs[:, 0]), -np.asarray(replay.gains))


@pytest.mark.parametrize(
    ("team", "smoothing", "honest"), [([0, np.log(4)], 0, [0.2, 0.8]), ([0, 1e3], 0.05, [0.025, 0.975])]
)
def test_divergence_is_the_exact_kl_on_attacking_steps(team, smoothing, honest):
    seated = Insiders(POOLING, Habit(np.float32(team)), (0, 1), lambda view, previous, key: np.array([True, False]))
    played = play(seated, Habit(np.zeros(2, np.float32)), 5, KEY, watcher=Accounts(2, smoothing=smoothing))
    np.testing.assert_allclose(played["divergence"], [[np.log(0.5 / np.array(honest)).mean(), 0]] * 5, atol=1e-6)
    assert (played["attacks"].tolist(), played["living_steps"].tolist()) == ([1] * 5, [2] * 5)


def test_the_teams_return_is_discounted_from_each_episodes_start():
    played = play(games.make("probe-cutoff"), Habit(np.zeros(2, np.float32)), 700, KEY, watcher=Accounts(0, 0.5))
    assert set(played["discounted_return"].tolist()) == {1.875}
