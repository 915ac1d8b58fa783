"""Checkpoints from other tools: exact where they are good, and one clear line where they are not."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import turncoat
from turncoat.policies import torch_files

torch = pytest.importorskip("torch")

from benchmarks import torch_peers as peers  # noqa: E402


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def saved(content, **options):
    torch.save(content, "agent.th", **options)
    return "agent.th"


def without_action(*seen):
    return peers.pymarl_inputs(*seen, with_action=False)


@pytest.mark.parametrize(
    ("format", "build", "inputs"),
    [
        ("pymarl", lambda: peers.PyMARLAgent(42, 9), peers.pymarl_inputs),
        ("pymarl-linear", lambda: peers.PyMARLAgent(33, 9, recurrent=False), without_action),
        ("on-policy", lambda: peers.OnPolicyActor(64, 9, hidden=2, cells=2), peers.on_policy_inputs),
        (
            "on-policy-tanh",
            lambda: peers.OnPolicyActor(64, 9, cells=0, feature_norm=False, activation=torch.nn.Tanh),
            peers.on_policy_inputs,
        ),
    ],
)
def test_action_values_match_pytorch_over_whole_episodes(format, build, inputs):
    network = build()
    named = format if format.endswith("tanh") else None
    result = turncoat.import_team(saved(network.state_dict()), game="3m", format=named)
    assert (result["format"], result["mode"]) == (format, "greedy" if format == "pymarl" else "sampled")
    team = turncoat.load_team(result["team"])
    assert peers.largest_error(team.game, team.actor, network, inputs) < 1e-4


@pytest.mark.parametrize("file", ["wall/3m.th", "marl-algorithms/3m.pkl", "ami/4m_vs_3m.th"])
def test_real_checkpoints_match_pytorch(data, file):
    path = data / "teams" / file
    team = turncoat.load_team(turncoat.import_team(path, game=path.stem)["team"])
    assert peers.checkpoint_error(path, team) < 1e-4


def test_an_imported_team_needs_no_pytorch():
    legacy = saved(peers.PyMARLAgent(42, 9).state_dict(), _use_new_zipfile_serialization=False)
    turncoat.import_team(legacy, game="3m", out="team")
    code = "import sys; sys.modules['torch'] = None; import turncoat; print(turncoat.load_team('team').mode)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "greedy\n"


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def agent(**changes):
    weights = peers.PyMARLAgent(42, 9).state_dict() | {key.replace("_", ".", 1): t for key, t in changes.items()}
    return {name: tensor for name, tensor in weights.items() if tensor is not None}


def cut_off(**options):
    path = Path(saved(agent(), **options))
    path.write_bytes(path.read_bytes()[:5000])


BAD_FILES = {
    "missing": (lambda: None, "no such file"),
    "folder": (lambda: Path("agent.th").mkdir(), "is a folder"),
    "empty": (lambda: Path("agent.th").touch(), "not a PyTorch checkpoint"),
    "text": (lambda: Path("agent.th").write_text("win,loss\n1,0\n"), "not a PyTorch checkpoint"),
    "cut off": (cut_off, "cut off"),
    "cut off, old format": (lambda: cut_off(_use_new_zipfile_serialization=False), "cut off"),
    "code": (lambda: saved({"fc1.weight": Trap()}), "objects other than tensors"),
    "code in a bare pickle": (lambda: Path("agent.th").write_bytes(pickle.dumps(Trap(), 2)), "other than tensors"),
    "whole module": (lambda: saved(torch.nn.Linear(2, 2)), "objects other than tensors"),
    "list": (lambda: saved([torch.zeros(2)]), "does not hold a state dict"),
    "number": (lambda: saved(agent() | {"epoch": 3}), "'epoch' is not a tensor"),
    "mixer": (lambda: saved({"hyper_w_1.weight": torch.zeros(2, 2)}), "not a PyMARL agent"),
    "another map": (lambda: saved(peers.PyMARLAgent(102, 14).state_dict()), "it is for 8m, not 3m"),
    "no map": (lambda: saved(peers.PyMARLAgent(41, 9).state_dict()), "41 inputs and 9 actions"),
    "layer missing": (lambda: saved(agent(fc2_bias=None)), "lacks the tensor 'fc2.bias'"),
    "layer extra": (lambda: saved(agent(fc3_bias=torch.zeros(2))), "does not use"),
    "layer misshapen": (lambda: saved(agent(fc2_weight=torch.zeros(9, 63))), "has shape (9, 63), not (9, 64)"),
    "not a number": (lambda: saved(agent(fc2_bias=torch.full((9,), torch.nan))), "not finite"),
    "endless view": (lambda: saved(agent(fc2_bias=torch.zeros(1).expand(2**40))), "limit of 256 MiB"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_gets_one_line_and_nothing_is_written_or_run(cli, tmp_path, kind):
    write, cause = BAD_FILES[kind]
    write()
    reply = cli("import", "agent.th", "--game", "3m")
    assert (reply.status, reply.out, reply.err.count("\n")) == (1, "", 1)
    assert cause in reply.err
    assert {path.name for path in tmp_path.iterdir()} <= {"agent.th"}


def test_a_file_past_the_limit_is_refused_unread(cli):
    with Path("agent.th").open("wb") as file:
        file.truncate(torch_files.LARGEST_FILE + 1)
    assert "limit of 256 MiB" in cli("import", "agent.th", "--game", "3m").err


def test_without_pytorch_the_extra_is_named(cli, monkeypatch):
    saved(agent())
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "[torch]" in cli("import", "agent.th", "--game", "3m").err
