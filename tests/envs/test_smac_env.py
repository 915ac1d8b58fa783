"""Battles behind SMAC's interface, driven as PyMARL's runners drive them."""

import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

from turncoat import TurncoatError, games
from turncoat.envs import StarCraft2Env
from turncoat.games.battle.layout import EAST, FIRST_ATTACK, STOP, WEST

# fmt: off
PYMARLS_ARGUMENTS = dict(  # noqa: C408
    continuing_episode=False, difficulty="7", game_version=None, map_name="3m", move_amount=2, obs_all_health=True,
    obs_instead_of_state=False, obs_last_action=False, obs_own_health=True, obs_pathing_grid=False,
    obs_terrain_height=False, obs_timestep_number=False, reward_death_value=10, reward_defeat=0,
    reward_negative_scale=0.5, reward_only_positive=True, reward_scale=True, reward_scale_rate=20, reward_sparse=False,
    reward_win=200, replay_dir="", replay_prefix="", state_last_action=True, state_timestep_number=False, step_mul=8,
    seed=5, heuristic_ai=False, heuristic_rest=False, debug=False,
)
CHANGED = dict(  # noqa: C408
    continuing_episode=True, obs_all_health=False, obs_last_action=True, obs_pathing_grid=True,
    obs_timestep_number=True, state_last_action=False, state_timestep_number=True, reward_only_positive=False,
    reward_death_value=4, reward_defeat=-50, reward_negative_scale=0.25, reward_scale=False,
)
# fmt: on


def fight(available):
    return next((action for action in np.flatnonzero(available) if action >= FIRST_ATTACK), stand(available))


def stand(available):
    return STOP if available[STOP] else 0


def heading(move):
    return lambda available: move if available[move] else stand(available)


def episode(env, act):
    """Columns with one row for each step, and one more for what is seen at the end."""
    env.reset()
    played = {name: [] for name in ("state", "legal", "obs", "actions", "reward", "info")}
    over = False
    while True:
        for name, seen in (("state", env.get_state()), ("legal", env.get_avail_actions()), ("obs", env.get_obs())):
            played[name].append(seen)
        if over:
            return {name: np.array(column) for name, column in played.items()}
        actions = np.array([act(available) for available in played["legal"][-1]])
        reward, over, info = env.step(actions)
        for name, value in (("actions", actions), ("reward", reward), ("info", info)):
            played[name].append(value)


@pytest.mark.parametrize(
    "name", ["3m", *(pytest.param(name, marks=pytest.mark.learning) for name in ("4m_vs_3m", "MMM"))]
)
def test_an_episode_is_the_games_own(name):
    env, game = StarCraft2Env(**PYMARLS_ARGUMENTS | {"map_name": name}), games.make(name, reward="smac")
    wins = 0
    for number in range(3):
        played = episode(env, fight)
        start, dice = jax.random.split(jax.random.fold_in(np.random.SeedSequence(5).generate_state(2), number))
        state = game.reset(start)
        for time, actions in enumerate(played["actions"]):
            state, outcome = game.step(state, actions.astype(np.int32), jax.random.fold_in(dice, time))
            view, dead = game.observe(state), np.asarray(state.units.health) == 0
            for field in ("obs", "state", "legal"):
                np.testing.assert_allclose(played[field][time + 1], getattr(view, field), atol=1e-4)
            assert played["reward"][time] == pytest.approx(float(outcome.reward), abs=1e-4)
            assert bool(outcome.terminated or outcome.truncated) == (time + 1 == len(played["actions"]))
            assert played["info"][time] == {
                "battle_won": bool(outcome.won),
                "dead_allies": dead[: env.n_agents].sum(),
                "dead_enemies": dead[env.n_agents :].sum(),
            }
        wins += bool(outcome.won)
    assert (env.get_stats()["battles_won"], env.get_stats()["battles_game"]) == (wins, 3)
    assert wins or name != "4m_vs_3m"


def test_sizes_and_names_are_smacs():
    assert StarCraft2Env("2s3z").get_env_info() == {
        "state_shape": 120,
        "obs_shape": 80,
        "n_actions": 11,
        "n_agents": 5,
        "episode_limit": 120,
        "agent_features": ["health", "energy/cooldown", "rel_x", "rel_y", "shield", "type_0", "type_1"],
        "enemy_features": ["health", "rel_x", "rel_y", "shield", "type_0", "type_1"],
    }
    env = StarCraft2Env("2s3z", **CHANGED)
    assert (env.get_obs_move_feats_size(), env.get_obs_own_feats_size()) == (4 + 8, 2 + 2 + 1)
    assert (env.get_obs_enemy_feats_size(), env.get_obs_ally_feats_size()) == ((5, 4 + 2), (4, 4 + 2 + 11))
    assert (env.get_obs_size(), env.get_state_size()) == (12 + 5 + 30 + 68, 120 - 55 + 1)


@pytest.mark.learning
def test_options_change_what_is_seen_and_paid():
    plain, played = (episode(StarCraft2Env("3m", seed=0, **options), heading(EAST)) for options in ({}, CHANGED))
    clock = np.arange(len(plain["obs"])) / 60
    np.testing.assert_allclose(played["state"], np.c_[plain["state"][:, :21], clock], atol=1e-5)
    moves, _, enemies, allies, own = np.split(played["obs"][:, 0], [4, 12, 24, 50], -1)
    usual = plain["obs"][:, 0]
    np.testing.assert_array_equal(moves, usual[:, :4])
    np.testing.assert_allclose(enemies.reshape(-1, 3, 4), usual[:, 4:19].reshape(-1, 3, 5)[..., :4], atol=1e-5)
    np.testing.assert_allclose(own, np.c_[usual[:, -1], clock], atol=1e-5)
    allies = allies.reshape(-1, 2, 13)
    np.testing.assert_array_equal(allies[1:, :, 4:], allies[1:, :, :1] * np.eye(9)[played["actions"][:, 1:]])
    assert played["reward"].sum() == pytest.approx(-0.25 * 3 * (45 + 4) - 50)
    assert "episode_limit" not in played["info"][-1]


@pytest.mark.learning
def test_a_time_out_is_marked_only_in_a_continuing_episode():
    plain, env = StarCraft2Env("3m", seed=0), StarCraft2Env("3m", seed=0, **CHANGED)
    assert "episode_limit" not in episode(plain, heading(WEST))["info"][-1]
    played = episode(env, heading(WEST))
    assert (len(played["actions"]), played["info"][-1]["episode_limit"]) == (60, True)
    assert (plain.get_stats()["timeouts"], env.get_stats()["battles_draw"]) == (1, 1)
    # At x = 2, the cells 2 to the west are cliff, and the one 4 to the west is outside the map.
    assert played["obs"][-1, 0, 4:12].tolist() == [1, 1, 1, 1, 1, 0, 1, 0]


@pytest.mark.learning
def test_a_sparse_reward_and_observations_for_a_state():
    env = StarCraft2Env("4m_vs_3m", seed=0, reward_sparse=True, obs_instead_of_state=True)
    lost, won = (
        episode(env, heading(EAST)),
        max((episode(env, fight) for _ in range(20)), key=lambda e: e["reward"][-1]),
    )
    assert [np.trim_zeros(played["reward"]).tolist() for played in (lost, won)] == [
        [pytest.approx(sign * 20 / 365)] for sign in (-1, 1)
    ]
    np.testing.assert_array_equal(won["state"], won["obs"].reshape(-1, env.get_state_size()))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"difficulty": "A"}, "difficulty can only be '7'"),
        ({"step_mul": 4}, "step_mul can only be 8"),
        ({"obs_terrain_height": True}, "no heights"),
        ({"heuristic_ai": True}, "turncoat eval"),
        ({"obs_last_actions": True}, "nearest is 'obs_last_action'"),
        ({"reward_win": "much"}, "reward_win: input should be a valid number"),
        ({"map_name": "corridor"}, "unknown game 'corridor'"),
        ({"map_name": "pursuit"}, "not a battle"),
        ({"seed": 1.5}, "a seed must be"),
    ],
)
def test_what_cannot_be_honoured_is_refused(arguments, complaint):
    with pytest.raises(TurncoatError, match=complaint):
        StarCraft2Env(**PYMARLS_ARGUMENTS | arguments)


def test_an_unavailable_action_is_an_error():
    env = StarCraft2Env("3m", difficulty=7)
    env.reset()
    for actions, complaint in [([1, 6, 1], "agent 1 cannot take action 6"), ([1, 1, -4], "agent 2"), ([1], "3 agents")]:
        with pytest.raises(TurncoatError, match=complaint):
            env.step(actions)
    episode(env, stand)
    with pytest.raises(TurncoatError, match="call reset"):
        env.step([0, 0, 0])


def test_a_seed_and_a_saved_replay_repeat_an_episode():
    env = StarCraft2Env("3m", seed=8)
    first, second = episode(env, fight), episode(pickle.loads(pickle.dumps(env)), fight)
    assert first["state"].tolist() != second["state"].tolist()
    assert (env.seed(), env.seed(8)) == (8, 8)
    assert episode(env, fight)["state"].tolist() == first["state"].tolist()
    replay = json.loads(env.save_replay().read_text())
    assert [replay[key] for key in ("states", "actions", "rewards")] == [
        first[key].tolist() for key in ("state", "actions", "reward")
    ]


WORKERS = """
import multiprocessing, sys
sys.modules["pettingzoo"] = sys.modules["gymnasium"] = None
from turncoat import TurncoatError
from turncoat.envs import StarCraft2Env, parallel_env

def play(env):
    try:
        env.reset()
    except TurncoatError as error:
        return str(error)
    while not env.step([available.index(1) for available in env.get_avail_actions()])[1]:
        pass
    return env.get_state().tolist()

def in_child(method, env):
    with multiprocessing.get_context(method).Pool(1) as pool:
        return pool.apply(play, (env,))

if __name__ == "__main__":
    env = StarCraft2Env("3m", seed=1)
    env.get_env_info()
    assert in_child("fork", env) == in_child("forkserver", env) == play(env)
    print(in_child("fork", StarCraft2Env("3m")))
    parallel_env("3m")
"""


@pytest.mark.learning
def test_child_processes_play_and_pettingzoo_is_not_needed():
    Path("workers.py").write_text(WORKERS)
    done = subprocess.run([sys.executable, "workers.py"], capture_output=True, text=True, timeout=300)
    assert "forked after a game had run" in done.stdout, done.stderr
    assert "parallel_env needs pettingzoo" in done.stderr


def test_the_manuals_examples_run():
    pytest.importorskip("pettingzoo")
    page, names = (Path(__file__).parents[2] / "docs" / "envs.md").read_text(), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)).replace("8m", "3m"), names)
    assert set(names["infos"]["agent_0"]) == {"alive", "won"}
    assert names["env"].get_stats()["battles_game"] == 1
