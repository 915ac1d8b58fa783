"""The rules of battle, on units placed by hand. Slots are the agents in id order, then the enemies."""

from collections import Counter

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import KEY, assert_same
from turncoat import games
from turncoat.games.battle.layout import EAST, FIRST_ATTACK, SOUTH, STOP
from turncoat.games.battle.roster import roster

MARINES, PROTOSS, TERRAN = (games.make(name) for name in ("3m", "1c3s5z", "MMM"))


def slot(game, name, enemy=False, nth=0):
    army = roster(game.map)
    return [i for i in army.slots(lambda unit: unit.name == name) if (i >= army.agents) == enemy][nth]


def staged(game, places, **changes):
    """Only the units in `places` live, and none has an order. `changes` are fields as {slot: value}."""
    state = jax.tree.map(np.array, game.reset(KEY))
    units = state.units
    units.walking[:] = False
    absent = ~np.isin(np.arange(len(units.x)), list(places))
    units.health[absent] = units.shield[absent] = 0
    for index, (x, y) in places.items():
        units.x[index], units.y[index] = x, y
    for field, values in changes.items():
        for index, value in values.items():
            getattr(units, field)[index] = value
    return state._replace(enemy_slots=np.arange(len(game.map.enemies), dtype=np.int32))


def play(game, state, orders=None, steps=1):
    """Agents without an order stop. Returns the last state and outcome."""
    actions = np.array([(orders or {}).get(agent, STOP) for agent in range(game.spec.agents)], np.int32)
    for step in range(steps):
        state, outcome = game.step(state, actions, KEY + np.uint32(step))
    return jax.device_get((state, outcome))


def attack(game, enemy):
    return FIRST_ATTACK + enemy - game.spec.agents


def test_a_marine_covers_the_recorded_distance_and_stops_at_the_cliff():
    state = staged(MARINES, {0: (9, 16), 1: (5, 8.2), 3: (28, 16)})
    units = play(MARINES, state, {0: EAST, 1: SOUTH})[0].units
    assert (units.x[0], units.y[0], units.y[1]) == pytest.approx((10.125, 16, 7.3125), abs=1e-4)


def test_a_state_is_a_value():
    saved = play(MARINES, MARINES.reset(KEY), steps=8)[0]
    first = play(MARINES, saved, steps=6)
    assert first[0].units.health.sum() < saved.units.health.sum()
    assert_same(first, play(MARINES, saved, steps=6))


def test_a_batch_plays_as_its_games_do_alone():
    states = [play(MARINES, MARINES.reset(KEY), steps=steps)[0] for steps in (1, 9, 12)]
    actions = np.array([EAST, STOP, FIRST_ATTACK], np.int32)
    batch = jax.tree.map(lambda *leaves: np.stack(leaves), *states)
    together = jax.vmap(MARINES.step, (0, None, None))(batch, actions, KEY)
    alone = jax.tree.map(lambda *leaves: np.stack(leaves), *(MARINES.step(state, actions, KEY) for state in states))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-4), together, alone)


def test_enemy_ids_take_the_four_recorded_orders():
    orders = jax.vmap(MARINES.reset)(jax.random.split(KEY, 2000)).enemy_slots
    counts = Counter(map(tuple, orders.tolist()))
    assert set(counts) == {(0, 1, 2), (0, 2, 1), (1, 2, 0), (2, 1, 0)}
    assert min(counts.values()) > 430


def test_allies_hold_fire_without_an_order_and_illegal_orders_count_as_stop():
    state = staged(MARINES, {0: (9, 16), 3: (13, 16)})
    stopped = play(MARINES, state, steps=3)
    assert stopped[0].units.health[3] == 45 > stopped[0].units.health[0]
    for illegal in (0, FIRST_ATTACK + 1, 99, -1):
        assert_same(play(MARINES, state, {0: illegal}, steps=3), stopped)


def test_the_enemy_turns_on_whoever_attacks_it():
    state = staged(MARINES, {0: (11, 16), 1: (13, 21), 3: (13, 16)})
    state, _ = play(MARINES, state)
    assert state.units.target[3] == 0
    assert play(MARINES, state, {1: FIRST_ATTACK})[0].units.target[3] == 1


def test_the_enemy_does_not_hunt_so_hiding_ends_in_a_time_out():
    state = jax.tree.map(np.array, MARINES.reset(KEY))
    state.units.x[:3], state.units.y[:3] = 3, (24, 23, 8)
    assert not play(MARINES, state, steps=59)[1].done
    state, outcome = play(MARINES, state, steps=60)
    assert (outcome.truncated, outcome.terminated, outcome.won) == (True, False, False)
    assert np.hypot(state.units.x[3:] - 9, state.units.y[3:] - 16).max() < 1.5


def test_the_last_kill_pays_damage_kill_and_win_and_then_nothing_more():
    state = staged(MARINES, {0: (9, 16), 3: (13, 16)}, health={3: 4})._replace(steps=np.int32(59))
    state, outcome = play(MARINES, state, {0: FIRST_ATTACK})
    assert (outcome.won, outcome.terminated, outcome.truncated) == (True, True, False)
    assert outcome.reward == pytest.approx((4 + 10 + 200) * 20 / 365)
    later, outcome = play(MARINES, state, {0: EAST})
    assert_same(later, state)
    assert (outcome.reward, outcome.adversary_reward, outcome.done) == (0, 0, True)


def test_a_wipe_out_without_a_shot_pays_the_adversary_twenty():
    state, paid = MARINES.reset(KEY), 0
    while not state.over:
        state, outcome = play(MARINES, state)
        paid += outcome.adversary_reward
    assert paid == pytest.approx(20, abs=1e-4)


@pytest.mark.parametrize(
    ("attacker", "victim", "shield", "lost"),
    [
        ("stalker", "zealot", 50, 13),
        ("stalker", "zealot", 0, 12),
        ("stalker", "stalker", 0, 17),
        ("stalker", "stalker", 10, 17),
        ("zealot", "stalker", 80, 16),
        ("zealot", "zealot", 0, 14),
        ("colossus", "zealot", 50, 30),
        ("colossus", "stalker", 0, 18),
    ],
)
def test_one_attack_counts_bonus_shield_and_armour(attacker, victim, shield, lost):
    ally, enemy = slot(PROTOSS, attacker), slot(PROTOSS, victim, enemy=True)
    gap = roster(PROTOSS.map).units[ally].radius + roster(PROTOSS.map).units[enemy].radius + 0.05
    before = staged(PROTOSS, {ally: (9, 16), enemy: (9 + gap, 16)}, shield={enemy: shield})
    after = play(PROTOSS, before, {ally: attack(PROTOSS, enemy)}, steps=2)[0].units
    assert before.units.health[enemy] + shield - after.health[enemy] - after.shield[enemy] == pytest.approx(lost)


def test_a_colossus_burns_a_line_across_its_target():
    target, beside, behind = (slot(PROTOSS, "stalker", enemy=True, nth=nth) for nth in range(3))
    state = staged(PROTOSS, {0: (9, 16), target: (14, 16), beside: (14, 17.5), behind: (15.5, 16)})
    shield = play(PROTOSS, state, {0: attack(PROTOSS, target)}, steps=2)[0].units.shield
    assert shield[[target, beside, behind]].tolist() == [60, 60, 80]


def test_a_zealot_finds_its_way_round_a_wall_of_firing_friends():
    ally, zealot = slot(PROTOSS, "stalker"), slot(PROTOSS, "zealot", enemy=True)
    wall = {slot(PROTOSS, "stalker", enemy=True, nth=nth): (13, 14.8 + 1.2 * nth) for nth in range(3)}
    state = staged(PROTOSS, {ally: (9, 16), zealot: (14.2, 15.5), **wall}, health={ally: 1e4})
    assert play(PROTOSS, state, steps=12)[0].units.x[zealot] < 11


@pytest.mark.parametrize(("reward", "sign"), [("signed", -1), ("smac", 1)])
def test_only_smacs_reward_pays_for_the_enemys_recovery(reward, sign):
    game = games.make("2s_vs_1sc", reward=reward)
    state = staged(game, {0: (8, 8), 2: (14, 20)}, health={2: 299})
    paid = 0
    for _ in range(10):
        state, outcome = play(game, state)
        paid += outcome.reward
    assert state.units.health[2] == 300
    assert paid == pytest.approx(sign * 20 / 510, rel=1e-3)


def test_shields_recharge_after_ten_calm_seconds():
    enemy = slot(PROTOSS, "zealot", enemy=True)
    state = staged(PROTOSS, {0: (4, 16), enemy: (28, 16)}, shield={enemy: 10})
    assert [play(PROTOSS, state, steps=steps)[0].units.shield[enemy] for steps in (20, 24)] == [10, 14]


def test_a_medivac_heals_for_energy():
    medivac, marine, far = slot(TERRAN, "medivac"), slot(TERRAN, "marine"), slot(TERRAN, "marine", enemy=True)
    state = staged(TERRAN, {medivac: (9, 16), marine: (10, 16), far: (28, 16)}, health={marine: 10})
    units = play(TERRAN, state, {medivac: FIRST_ATTACK + marine}, steps=2)[0].units
    assert (units.health[marine], units.energy[medivac]) == pytest.approx((19, 50 + 0.5625 - 9 * 0.33), abs=1e-3)


def test_a_marauder_cannot_hit_a_medivac():
    medivac, far = slot(TERRAN, "medivac", enemy=True), slot(TERRAN, "marine", enemy=True)
    state = staged(TERRAN, {0: (9, 16), medivac: (12, 16), far: (28, 16)})
    assert TERRAN.observe(state).legal[0, attack(TERRAN, medivac)]
    assert play(TERRAN, state, {0: attack(TERRAN, medivac)}, steps=3)[0].units.health[medivac] == 150


@pytest.mark.parametrize(("ally", "enemy", "won"), [("marine", "medivac", True), ("medivac", "marine", False)])
def test_a_side_with_only_its_medivac_is_beaten(ally, enemy, won):
    state = staged(TERRAN, {slot(TERRAN, ally): (4, 16), slot(TERRAN, enemy, enemy=True): (28, 16)})
    outcome = play(TERRAN, state)[1]
    assert (outcome.terminated, outcome.won) == (True, won)


@pytest.mark.parametrize("game", [MARINES, PROTOSS, TERRAN], ids=lambda game: game.spec.name)
@settings(max_examples=8)
@given(seed=st.integers(0, 2**32 - 1), wildness=st.floats(0, 1))
def test_whatever_the_orders_a_battle_keeps_its_laws(game, seed, wildness):
    """Agents charge and shoot, but for a share of orders that are any number at all."""
    rng, army, terrain = np.random.default_rng(seed), roster(game.map), game.map.terrain
    health, shield = (np.array([getattr(unit, name) for unit in army.units]) for name in ("health", "shield"))
    state, paid = jax.device_get(game.reset(np.array([0, seed], np.uint32))), 0
    while not state.over:
        view, before = jax.device_get(game.observe(state)), state.units
        assert view.legal.any(-1).all()
        assert np.abs(view.obs).max() <= 1
        keen = np.where(
            view.legal[:, FIRST_ATTACK:].any(-1), FIRST_ATTACK + view.legal[:, FIRST_ATTACK:].argmax(-1), EAST
        )
        orders = np.where(rng.random(len(keen)) < wildness, rng.integers(-5, 99, len(keen)), keen).astype(np.int32)
        state, outcome = jax.device_get(game.step(state, orders, rng.integers(2**32, size=2, dtype=np.uint32)))
        units, paid = state.units, paid + outcome.reward
        assert all(np.isfinite(field).all() for field in units)
        assert ((units.health >= 0) & (units.health <= health) & (units.shield >= 0) & (units.shield <= shield)).all()
        assert ((terrain.west < units.x) & (units.x < terrain.east)).all()
        assert ((terrain.south < units.y) & (units.y < terrain.north)).all()
        assert (np.hypot(units.x - before.x, units.y - before.y) <= 4 * before.alive).all()
        assert not (units.alive & ~before.alive).any()
    lost = (health + shield - units.health - units.shield + 10 * ~units.alive)[army.enemies].sum()
    assert paid == pytest.approx(
        20 * (lost + 200 * outcome.won) / (200 + (health + shield + 10)[army.enemies].sum()), abs=1e-3
    )
    assert state.steps <= game.spec.limit
    after, unpaid = game.step(state, orders, KEY)
    assert_same((after, unpaid.reward), (state, np.float32(0)))
