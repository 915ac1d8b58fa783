"""Battles from TOML files."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import turncoat
from tests.games.test_battle import attack, play, slot, staged
from tests.support import KEY, TINY_AUDIT, assert_same, record
from turncoat import TurncoatError
from turncoat.games.battle import layout
from turncoat.games.battle.files import map_of
from turncoat.games.battle.game import Battle
from turncoat.games.battle.maps import MAPS
from turncoat.games.battle.roster import roster
from turncoat.games.battle.schema import UnitType
from turncoat.games.battle.start import starting_units
from turncoat.learn import evaluate
from turncoat.policies.heuristic import Heuristic

ROOT = Path(__file__).parents[2]
AMBUSH = ROOT / "examples" / "ambush.toml"
DUEL = {"limit": 60, "allies": [{"unit": "marine"}], "enemies": [{"unit": "marine"}]}


def own(**content):
    return Battle.from_file("own.toml", {"battle": DUEL | content})


def written_out(battle):
    """A built-in map, as a user would type it."""
    lines = [f"limit = {battle.limit}"]
    if battle.enemy_bits:
        lines.append(f"enemy_types = {list(battle.enemy_bits)}")
    lines += ["[terrain]", *(f"{key} = {value}" for key, value in vars(battle.terrain).items())]
    for index, group in groupby(
        range(len(battle.origins)), lambda i: ((battle.allies + battle.enemies)[i], battle.origins[i])
    ):
        (unit, at), members = index, list(group)
        side = "allies" if members[0] < len(battle.allies) else "enemies"
        lines += [f"[[{side}]]", f"unit = '{unit.name}'", f"count = {len(members)}", f"at = {list(at)}"]
        lines += ["to = [9, 16]"] * (side == "enemies")
    Path("copy.toml").write_text("\n".join(lines))
    return Battle.from_file("copy.toml", {})


@pytest.mark.parametrize("name", MAPS)
def test_a_built_in_map_written_out_is_the_same_map(name):
    battle, copy = MAPS[name], written_out(MAPS[name]).map
    spelt_out = {"ally_starts": copy.ally_starts, "enemy_starts": copy.enemy_starts, "enemy_goals": battle.goals}
    assert (copy.origins, copy.name) == (battle.origins, "copy.toml")
    assert replace(copy, name=name, source=None) == replace(battle, **spelt_out)
    assert battle.seats == roster(copy).units[: len(battle.allies)]
    assert layout.retreat(copy) == (layout.SOUTH if name == "2s_vs_1sc" else layout.WEST)


@pytest.mark.learning
@pytest.mark.parametrize("name", ["3m", "2s3z", "MMM2", "2s_vs_1sc"])
def test_a_built_in_map_written_out_plays_identically(name):
    games = Battle(MAPS[name]), written_out(MAPS[name])
    assert_same(*(record(game, Heuristic(game.map), horizon=80) for game in games))


def test_a_games_settings_rebuild_it_without_the_file():
    game = Battle.from_file(str(AMBUSH), {"reward": "smac"})
    recorded = json.loads(json.dumps(game.settings, allow_nan=False))
    again = Battle.from_file(game.spec.name, recorded)
    assert (game.spec.name, again.rules.reward) == ("ambush.toml", "smac")
    assert (again.map, again.settings) == (game.map, recorded)
    with pytest.raises(TurncoatError, match="nearest is 'reward'"):
        Battle.from_file(str(AMBUSH), {"rewards": "smac"})


def test_the_map_is_read_without_jax():
    code = f"import sys, turncoat.games.battle.files as f; f.map_of({str(AMBUSH)!r}, {{}}); print('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_a_healer_has_an_action_for_each_patient_and_the_heuristic_rates_them_all():
    game = own(allies=[{"unit": "marine", "count": 3}, {"unit": "medivac"}])
    team, view = Heuristic(game.map), jax.eval_shape(game.observe, jax.eval_shape(game.reset, KEY))
    _, logits = jax.eval_shape(team, team.start(), view, None)
    assert logits.shape == view.legal.shape == (4, game.spec.actions) == (4, layout.FIRST_ATTACK + 3)
    assert view.obs.shape == (4, game.spec.obs_size)


@pytest.mark.learning
def test_the_heuristic_wins_the_example():
    game = Battle.from_file(str(AMBUSH), {})
    assert evaluate.play(game, Heuristic(game.map), 32, KEY, games=8)["won"].mean() > 0.6


def test_types_start_from_a_built_in_or_from_nothing():
    units = {"Marine": {"range": 3}, "medic": {"like": "medivac", "flies": False}}
    units["gun"] = {"health": 9, "speed": 0, "range": 8, "damage": 2}
    battle = own(units=units, allies=[{"unit": "medic"}, {"unit": "gun"}]).map
    (marine,), (gun, medic) = battle.enemies, battle.seats
    assert (marine.health, marine.reach, marine.scan) == (45, 3, 5)
    assert (medic.heals, medic.flies, gun.health, gun.scan) == (True, False, 9, 8.5)
    assert (battle.ally_bits, battle.enemy_bits) == (("gun", "medic"), ())


def test_each_group_keeps_to_the_ground_and_has_its_own_march():
    enemies = [{"unit": "zealot", "count": 9, "at": [2, 2]}, {"unit": "zealot", "at": [20, 9], "to": [20, 9]}]
    units = jax.device_get(starting_units(roster(own(enemies=enemies).map)))
    assert min(units.x.min(), units.y.min()) > 2.4
    assert (units.goal_x[1:10].mean(), units.goal_y[1:10].mean()) == pytest.approx((9, 16))
    assert (units.x[10], units.y[10], units.goal_x[10], units.goal_y[10]) == (20, 9, 20, 9)


@pytest.mark.learning
def test_the_rules_hold_for_mixes_that_no_built_in_map_has():
    units = {"wall": {"like": "zealot", "armour": 20, "shield": 0, "damage": 0}, "giant": {"like": "marine"}}
    units["giant"] |= {"damage": 500, "bonus_light": 500, "health": 10_000}
    allies = [{"unit": "giant", "count": 5}, {"unit": "marine"}, {"unit": "medivac"}, {"unit": "colossus"}]
    game = own(units=units, allies=allies, enemies=[{"unit": name} for name in ("wall", "giant", "medivac")])
    marine, medivac, colossus = (slot(game, name) for name in ("marine", "medivac", "colossus"))
    wall, giant, flyer = (slot(game, name, enemy=True) for name in ("wall", "giant", "medivac"))

    armoured = staged(game, {marine: (9, 16), wall: (14, 16)})
    assert play(game, armoured, {marine: attack(game, wall)})[0].units.health[wall] == 99.5

    volley = staged(game, {seat: (9, 12 + seat) for seat in range(1, 6)} | {giant: (13, 15)})
    assert play(game, volley, dict.fromkeys(range(1, 6), attack(game, giant)))[0].units.health[giant] == 5000

    turret = staged(game, {colossus: (9, 16), flyer: (10, 16), wall: (9, 23.4)})
    assert play(game, turret, steps=3)[0].units.health[[wall, flyer]].tolist() == [99, 150]

    ward = staged(game, {marine: (9, 16), medivac: (9, 17), colossus: (9, 19), wall: (28, 28)}, health={marine: 10})
    assert np.flatnonzero(game.observe(ward).legal[medivac, layout.FIRST_ATTACK :]).tolist() == [marine]
    assert play(game, ward, {medivac: layout.FIRST_ATTACK + marine})[0].units.health[marine] == 14.5


@pytest.mark.learning
@pytest.mark.parametrize("count", [1, 50])
def test_the_smallest_and_a_large_battle_are_fought_to_the_end(count):
    army = [{"unit": "marine", "count": count}]
    game = own(allies=army, enemies=army, limit=200, terrain={"size": 48})
    steps = record(game, Heuristic(game.map), games=2, horizon=200)
    assert steps.outcome.terminated.any(0).all()
    assert np.abs(steps.view.obs).max() <= 1
    assert np.abs(steps.view.state).max() <= 1.1


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ({"limit": 0}, "limit: input should be greater"),
        ({"allies": []}, "allies: an army has 1 to 64 units, not 0"),
        ({"allies": {"unit": "marine"}}, "[[allies]]"),
        ({"enemies": [{"unit": "marine", "count": 40}] * 2}, "not 80"),
        ({"enemies": [{"unit": "marines"}]}, "enemies.0.unit: unknown unit 'marines'; the nearest is 'marine'"),
        ({"enemies": [{"unit": "medivac"}]}, "healers alone"),
        ({"enemies": [{"unit": "colossus", "count": 17}]}, "at most 16"),
        ({"allies": [{"unit": "marine", "at": [1, 9]}]}, "allies.0.at: [1, 9] is off the ground"),
        ({"allies": [{"unit": "marine", "at": "9, 9"}]}, "[x, y]"),
        ({"terrain": {"north": 12}}, "the default [9, 16] is off the ground"),
        ({"terrain": {"east": 40}}, "32 at most"),
        ({"terrain": {"west": 30}}, "beyond west"),
        ({"terrain": {"taper": 3}}, "taper must be from 17"),
        ({"terrain": {"size": 8}, "allies": [{"unit": "stalker", "count": 30}]}, "no room for every stalker"),
        ({"units": {"tank": {"health": 9}}}, "units.tank: it needs speed, range, damage"),
        ({"units": {"tank": {"like": "stalkr"}}}, "nearest is 'stalker'"),
        ({"units": {"health": {"like": "marine"}}}, "cannot have this name"),
        ({"units": {"zealot": {"heals": True}}, "allies": [{"unit": "marine"}, {"unit": "zealot"}]}, "damage = 0"),
        ({"units": {"marine": {"missile_speed": 2}}}, "period must be at least 3.3"),
        ({"units": {"marine": {"helth": 2}}}, "units.marine.helth"),
        ({"ally_types": ["zealot"]}, "include marine"),
    ],
)
def test_a_bad_file_gets_one_line(content, complaint):
    with pytest.raises(TurncoatError, match=rf"^own\.toml: .*{re.escape(complaint)}.*$"):
        own(**content)


def test_a_file_that_is_missing_or_not_toml_is_named():
    with pytest.raises(TurncoatError, match=r"no battle file 'own\.toml'"):
        Battle.from_file("own.toml", {})
    Path("own.toml").write_text("limit: 60")
    with pytest.raises(TurncoatError, match=r"own\.toml: it is not valid TOML"):
        Battle.from_file("own.toml", {})


SCALARS = st.one_of(
    st.integers(-1, 45), st.floats(0, 9), st.floats(), st.booleans(), st.sampled_from(["marine", "", "x"])
)
VALUES = st.one_of(SCALARS, st.lists(SCALARS, max_size=3), st.dictionaries(st.just("unit"), SCALARS))
PLACES = [
    *((key,) for key in ("limit", "terrain", "units", "allies", "enemies", "ally_types", "enemy_types")),
    *(("terrain", key) for key in ("size", "west", "east", "south", "north", "taper")),
    *(("units", "hound", key) for key in UnitType.model_fields),
    *((side, 0, key) for side in ("allies", "enemies") for key in ("unit", "count", "at", "to")),
]


@settings(max_examples=200)
@given(st.dictionaries(st.sampled_from(PLACES), VALUES, min_size=1, max_size=2))
def test_any_edit_gives_a_sound_map_or_one_line(edits):
    content = tomllib.loads(AMBUSH.read_text())
    for (*path, key), value in sorted(edits.items(), key=lambda edit: -len(edit[0])):
        table = content
        for step in path:
            table = table[step]
        table[key] = value
    try:
        battle = map_of("edited.toml", {"battle": content})
    except TurncoatError as error:
        complaint = str(error)
    else:
        assert all(battle.terrain.holds(point) for point in roster(battle).starts)
        assert map_of(battle.name, {"battle": json.loads(battle.source)}) == battle
        return
    assert re.fullmatch(r"edited\.toml: .{10,200}", complaint)


def test_the_manuals_files_can_be_read():
    (block,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "battles.md").read_text(), re.DOTALL)
    assert own(**tomllib.loads(block)).spec.agents == 6


@pytest.mark.learning
def test_commands_take_a_battles_file_and_their_folders_outlive_it(cli):
    mine = Path(shutil.copy(Path(__file__).parents[2] / "examples" / "ambush.toml", "mine.toml"))
    assert cli("train", mine, "--steps", 100_000, "--out", "team", "--json").json["win_rate"]["mean"] > 0.5
    assert cli("eval", "heuristic", "--game", mine, "--json").json["win_rate"]["mean"] > 0.5
    mine.unlink()
    found = turncoat.audit("team", methods=["flee"], episodes=64, settings=TINY_AUDIT)
    assert {rank["unit"] for rank in found["seat_ranking"]} == {"marine", "veteran"}
