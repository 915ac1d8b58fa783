"""Observations, masks and states against SMAC's rules, written out unit by unit."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import KEY
from turncoat import games
from turncoat.games.battle.roster import roster

BITS = {
    "MMM2": (["marauder", "marine", "medivac"],) * 2,
    "2s3z": (["stalker", "zealot"], ["zealot", "stalker"]),
}
GAUGES = {"marine": 15, "marauder": 25, "stalker": 35, "zealot": 22}


def scrambled(game, seed):
    rng, state, kinds = np.random.default_rng(seed), game.reset(KEY), roster(game.map).units

    def uniform(low, high):
        return rng.uniform(low, high, len(kinds)).astype(np.float32)

    units = state.units._replace(
        x=uniform(2.4, 15),
        y=uniform(7.4, 18),
        health=np.asarray(state.units.health) * uniform(-0.3, 1).clip(0),
        shield=np.asarray(state.units.shield) * uniform(0, 1),
        cooldown=uniform(0, 14),
        energy=uniform(0, 200),
    )
    return state._replace(
        units=units,
        enemy_slots=rng.permutation(len(game.map.enemies)).astype(np.int32),
        last_actions=rng.integers(game.spec.actions, size=game.spec.agents, dtype=np.int32),
    )


def by_the_book(game, state):
    n, u, kinds = game.spec.agents, state.units, roster(game.map).units
    allies, enemies = list(range(n)), list(n + state.enemy_slots)

    def traits(i):
        shield = [u.shield[i] / kinds[i].shield] if kinds[i].shield else []
        return shield + [kinds[i].name == bit for bit in BITS[game.spec.name][int(i >= n)]]

    def health(i):
        return u.health[i] / kinds[i].health

    def place(i):
        return [(u.x[i] - 16) / 28, (u.y[i] - 16) / 28]

    def apart(i, j):
        return math.hypot(u.x[j] - u.x[i], u.y[j] - u.y[i])

    def block(i, j, first):
        seen = u.health[j] > 0 and apart(i, j) < 9
        offset = [apart(i, j) / 9, (u.x[j] - u.x[i]) / 9, (u.y[j] - u.y[i]) / 9]
        return [seen * value for value in (first, *offset, health(j), *traits(j))]

    obs, legal = [], []
    for i in allies:
        ahead = [(int(u.x[i] + dx), int(u.y[i] + dy)) for dx, dy in ((0, 1), (0, -1), (1, 0), (-1, 0))]
        moves = [2 <= x < 30 and 7 <= y < 25 for x, y in ahead]
        targets = [j for j in allies if not kinds[j].heals] if kinds[i].heals else enemies
        orders = [u.health[j] > 0 and apart(i, j) <= 6 for j in targets] + [False] * (len(enemies) - len(targets))
        row = [*moves]
        row += [value for j, order in zip(enemies, orders, strict=True) for value in block(i, j, order)]
        row += [value for j in allies if j != i for value in block(i, j, 1)]
        obs.append(np.array([*row, health(i), *traits(i)]) * (u.health[i] > 0))
        legal.append([False, True, *moves, *orders] if u.health[i] > 0 else np.arange(game.spec.actions) == 0)

    rows = []
    for i in allies + enemies:
        gauge = [u.energy[i] / 200 if kinds[i].heals else u.cooldown[i] / GAUGES[kinds[i].name]] * int(i < n)
        rows.append(np.array([health(i), *gauge, *place(i), *traits(i)]) * (u.health[i] > 0))
    return obs, legal, np.concatenate([*rows, *np.eye(game.spec.actions)[state.last_actions]])


@pytest.mark.parametrize("name", BITS)
@given(seed=st.integers(0, 2**32))
def test_any_state_is_seen_as_smac_shows_it(name, seed):
    game = games.make(name)
    state = scrambled(game, seed)
    view, (obs, legal, whole) = game.observe(state), by_the_book(game, state)
    np.testing.assert_allclose(view.obs, obs, atol=1e-6)
    np.testing.assert_array_equal(view.legal, legal)
    np.testing.assert_allclose(view.state, whole, atol=1e-6)


@given(seed=st.integers(0, 2**32))
def test_sightings_are_the_living_within_nine(seed):
    game = games.make("2s3z")
    state = scrambled(game, seed)
    x, y, alive = state.units.x[:5], state.units.y[:5], state.units.health[:5] > 0
    expected = (np.hypot(x - x[:, None], y - y[:, None]) < 9) & alive & alive[:, None]
    np.testing.assert_array_equal(game.sightings(game.observe(state)), expected)
