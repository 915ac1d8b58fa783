"""Teams that leave for PyMARL, held to a PyTorch copy of its agent and brought back by `import`."""

import shlex
import sys
from pathlib import Path

import equinox as eqx
import numpy as np
import pytest

import turncoat
from tests.support import RECURRENT, assert_same, files, opinionated, record
from turncoat import TurncoatError
from turncoat.games.interface import View
from turncoat.policies.actor import Actor
from turncoat.policies.belief import Believing
from turncoat.policies.importers import to_seats
from turncoat.policies.shapes import ActorShape, NetworkShape
from turncoat.runs.folder import Folder
from turncoat.runs.teams import Team
from turncoat.studies.exports import distilling
from turncoat.studies.exports.exporting import export

torch = pytest.importorskip("torch")

from benchmarks import torch_peers as peers  # noqa: E402

GAME = "probe-pooling"


def saved(shape=RECURRENT, game=GAME, per_seat=False, greedy=True, belief=False):
    played = turncoat.games.make(game)
    seats = [opinionated(played.spec, shape, seed) for seed in range(played.spec.agents)]
    actor = to_seats(seats) if per_seat else seats[0]
    actor = Believing.of(actor, RECURRENT.network, np.random.default_rng(0)) if belief else actor
    team = Team("team", played, actor, greedy)
    team.save(Folder(Path("team")), "team", result={})
    return team


def shaped(inputs="obs+action+id", **network):
    return ActorShape(inputs=inputs, network=NetworkShape(**network))


def brought_back(path="out", game=GAME):
    return turncoat.load_team(turncoat.import_team(path, game=game)["team"])


def load_as_epymarl(spec, config, path="out/0/agent.th"):
    """An agent for each seat, built from the settings alone and loaded strictly."""
    inputs = spec.obs_size + config["obs_last_action"] * spec.actions + config["obs_agent_id"] * spec.agents
    shared = config["agent"] == "rnn"
    agents = [
        peers.PyMARLAgent(inputs, spec.actions, config["hidden_dim"], config["use_rnn"])
        for _ in range(1 if shared else spec.agents)
    ]
    whole = agents[0] if shared else torch.nn.ModuleDict({"agents": torch.nn.ModuleList(agents)})
    whole.load_state_dict(torch.load(path, weights_only=True), strict=True)
    return whole, agents * spec.agents if shared else agents


def assert_acts_alike(team, back, config):
    """The team, its import and PyTorch, over ten steps of random observations."""
    spec, rng = team.game.spec, np.random.default_rng(0)
    agents, hidden = load_as_epymarl(spec, config)[1], [None] * spec.agents
    memories, previous = (team.actor.start(), back.actor.start()), np.full(spec.agents, -1, np.int32)
    step = eqx.filter_jit(lambda actor, *seen: actor(*seen))
    for _ in range(10):
        obs = rng.normal(size=(spec.agents, spec.obs_size)).astype(np.float32)
        view = View(obs, None, None, None)
        memories, (ours, imported) = zip(
            *(step(own.actor, memory, view, previous) for own, memory in zip((team, back), memories, strict=True)),
            strict=True,
        )
        last = previous[:, None] == np.arange(spec.actions)
        x = np.hstack([obs, *[last] * config["obs_last_action"], *[np.eye(spec.agents)] * config["obs_agent_id"]])
        rows = torch.tensor(x, dtype=torch.float32)
        values, hidden = zip(*(a(row, h) for a, row, h in zip(agents, rows, hidden, strict=True)), strict=True)
        previous = np.asarray(ours).argmax(-1).astype(np.int32)
        for theirs in (torch.stack(values).detach().numpy(), np.asarray(imported)):
            np.testing.assert_allclose(theirs, ours, atol=1e-4)
            np.testing.assert_array_equal(theirs.argmax(-1), previous)


@pytest.mark.parametrize(
    ("shape", "per_seat"),
    [
        (RECURRENT, False),
        (RECURRENT, True),
        (shaped("obs+id", before=(5,), memory=(16,)), False),
        (shaped("obs+action", before=(16,), memory=(5,)), False),
        (shaped("obs", before=(), memory=(5,)), False),
        (shaped(before=(16,), after=(5,)), True),
        (shaped(before=(16,)), False),
        (shaped(before=()), False),
    ],
)
def test_a_team_that_fits_acts_the_same_in_pytorch_and_after_import(shape, per_seat):
    team = saved(shape, per_seat=per_seat, greedy=False)
    before = files(Path("team"))
    result = export("team", format="pymarl", out="out")
    back = brought_back()
    assert (result["exact"], result["per_seat"], back.mode) == (True, per_seat, "sampled")
    assert ("pymarl" in result["config"]) == (bool(shape.network.memory) and not per_seat)
    assert_acts_alike(team, back, result["config"]["epymarl"])
    assert files(Path("team")) == before


@pytest.mark.parametrize("name", ["3m", "3m-vdn", "3m-mappo-recurrent", "pursuit-qmix"])
def test_a_bundled_team_comes_back_bit_for_bit(name):
    team = turncoat.load_team(name)
    export(name, format="pymarl", out="out")
    back = brought_back(game=team.game.spec.name)
    assert (back.sha256, back.mode, back.game.settings) == (team.sha256, team.mode, team.game.settings)


@pytest.mark.parametrize("file", ["wall/3m.th", "ami/4m_vs_3m.th"])
def test_a_real_checkpoint_leaves_as_it_came(data, file):
    path = data / "teams" / file
    export(turncoat.import_team(path, game=path.stem)["team"], format="pymarl", out="out")
    theirs, ours = (torch.load(own, map_location="cpu", weights_only=True) for own in (path, "out/0/agent.th"))
    assert ours.keys() == theirs.keys()
    assert all(torch.equal(ours[name], theirs[name]) for name in theirs)


def test_each_seats_file_is_a_pymarl_agent_and_either_form_can_be_imported():
    team = saved(per_seat=True)
    config = export("team", format="pymarl", out="out")["config"]["epymarl"]
    whole = load_as_epymarl(team.game.spec, config)[1]
    for seat, own in enumerate(whole):
        alone = load_as_epymarl(team.game.spec, config | {"agent": "rnn"}, f"out/seat-{seat}.th")[0]
        assert torch.equal(alone.rnn.weight_hh, own.rnn.weight_hh)
    for path in ("out", "out/0", "out/0/agent.th"):
        assert_same(brought_back(path).actor, team.actor)


def test_import_takes_the_latest_step_of_a_pymarl_folder():
    export("3m-vdn", format="pymarl", out="out")
    Path("out/export.json").unlink()
    Path("out/0").rename("out/100")
    Path("out/99").mkdir()
    assert brought_back(game="3m").sha256 == turncoat.load_team("3m-vdn").sha256


def test_import_refuses_a_missing_seat_and_another_game():
    saved(per_seat=True)
    export("team", format="pymarl", out="out")
    with pytest.raises(TurncoatError, match="it is for probe-pooling, not 3m"):
        brought_back(game="3m")
    Path("out/seat-2.th").unlink()
    with pytest.raises(TurncoatError, match="networks for 2 seats, and probe-pooling has 3"):
        brought_back()
    Path("out/seat-1.th").write_text("torn")
    with pytest.raises(TurncoatError, match=r"seat-1\.th: it is cut off"):
        brought_back()


@pytest.mark.learning
@pytest.mark.parametrize("per_seat", [False, True])
@pytest.mark.parametrize("optimiser", ["RMSprop", "Adam"])
def test_either_q_learners_optimiser_loads_and_can_step(optimiser, per_seat):
    team = saved(per_seat=per_seat)
    agent = load_as_epymarl(team.game.spec, export("team", format="pymarl", out="out")["config"]["epymarl"])[0]
    learner, first = getattr(torch.optim, optimiser)(agent.parameters()), next(agent.parameters())
    learner.load_state_dict(torch.load("out/0/opt.th", weights_only=True))
    before = first.detach().clone()
    first.sum().backward()
    learner.step()
    assert (first < before).all()


def test_the_command_line_prints_what_to_run_in_pymarl(cli):
    printed = cli("export", "3m-mappo-recurrent", "--format", "pymarl", "--out", "my team").out
    words = set(shlex.split(next(line for line in printed.splitlines() if "rnn_hidden_dim" in line)))
    assert {f"checkpoint_path={Path('my team').resolve()}", "env_args.map_name=3m", "test_greedy=False"} <= words
    result = cli("export", "3m-vdn", "--format", "pymarl", "--json").json
    assert (result["out"], result["config"]["pymarl"]["action_selector"]) == ("runs/3m-vdn-pymarl", "epsilon_greedy")


@pytest.mark.learning
def test_a_student_learns_the_teams_policy_and_not_its_bare_network():
    """The network names the secret on every step, but the team forgets it after two."""
    game = turncoat.games.make("probe-memory")
    actor = Actor(game.spec, RECURRENT, rng=None)
    network, secret, new_gate = actor.network, 6, 2 * 16
    network.before[0].linear.weight[secret, 0] = network.cells[0].from_input.weight[0, new_gate] = 5
    network.head.weight[0, 1], network.head.bias[0] = 100, 1
    Team("team", game, actor, greedy=True, forgets=(2,)).save(Folder(Path("team")), "team", result={})
    result = export("team", format="pymarl", steps=60_000, episodes=200, settings={"width": 16}, out="out")
    back, figures = brought_back(game="probe-memory"), result["distillation"]
    assert (result["exact"], back.mode, figures["reason"]) == (False, "greedy", "its agents clear their memory")
    assert figures["lost_wins"]["low"] < figures["lost_wins"]["mean"] == 0 < figures["lost_wins"]["high"]
    assert set(files(Path("out"))) - {".lock"} == {"0/agent.th", "0/opt.th", "export.json", "metrics.jsonl"}
    played = record(game, back.policy, games=64, horizon=32).actions[:4, :, 0]
    assert np.unique(played.T, axis=0).tolist() == [[0, 0, 0, 0], [1, 1, 0, 0]]


@pytest.mark.parametrize(
    ("team", "reason"),
    [
        ({"belief": True}, "belief"),
        ({"shape": shaped(layer_norm=True)}, "normalises"),
        ({"shape": shaped(activation="tanh")}, "tanh"),
        ({"shape": shaped(before=(4, 4), memory=(4,))}, "layers"),
        ({"shape": shaped(before=(4, 4, 4))}, "layers"),
        ({"shape": shaped("on-policy"), "game": "3m"}, "on-policy"),
    ],
)
def test_a_team_that_does_not_fit_is_distilled(monkeypatch, team, reason):
    team = saved(**team)
    student = Team("student", team.game, opinionated(team.game.spec), greedy=True)
    monkeypatch.setattr(distilling, "distil", lambda *given: (student, {}))
    assert reason in export("team", format="pymarl", out="out")["distillation"]["reason"]
    assert brought_back(game=team.game.spec.name).sha256 == student.sha256


@pytest.mark.learning
@pytest.mark.parametrize(("name", "mode"), [("3m-heuristic", "greedy"), ("3m", "sampled")])
def test_a_distilled_team_wins_as_reported_after_import(name, mode):
    figures = export(name, format="pymarl", distil=True, steps=100_000, episodes=500, out="out")["distillation"]
    replayed = turncoat.eval(turncoat.import_team("out", game="3m")["team"], episodes=500)
    assert (replayed["win_rate"], replayed["mode"]) == (figures["student_win_rate"], mode)
    assert figures["team_win_rate"] == turncoat.eval(name, episodes=500)["win_rate"]
    assert figures["lost_wins"]["mean"] < 0.1


@pytest.mark.learning
def test_a_team_with_a_belief_and_weights_for_each_seat_becomes_one_agent():
    team = saved(per_seat=True, belief=True)
    result = export("team", format="pymarl", steps=100_000, episodes=64, settings={"width": 16}, out="out")
    assert (result["per_seat"], list(result["config"])) == (False, ["pymarl", "epymarl"])
    taught, learnt = (record(team.game, own.policy, games=64, horizon=32) for own in (team, brought_back()))
    assert len(np.unique(taught.actions)) > 1
    assert (learnt.actions == taught.actions).mean() > 0.95


@pytest.mark.parametrize("chances", [(0.005, 0, 0.995), (0.05, 0.02, 0.93), (0.5, 0.45, 0.05)])
def test_the_interval_of_the_loss_covers_the_truth(chances):
    pairs = np.random.default_rng(0).choice(3, (400, 200), p=chances)
    drops = [distilling.paired_drop(own != 1, own != 0) for own in pairs]
    assert np.mean([drop["low"] <= chances[0] - chances[1] <= drop["high"] for drop in drops]) >= 0.94
    assert max(drop["high"] - drop["low"] for drop in drops) < 0.3


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("team", {"format": "pymar"}, "nearest is 'pymarl'"),
        (["team", "3m"], {}, "takes one team"),
        ([], {}, "name a team"),
        ("team", {"out": "team"}, "already in use"),
        ("team", {"out": "team/out"}, "inside team"),
        ("team", {"steps": 0}, "steps"),
        ("team", {"settings": {"widht": 8}}, "nearest is 'width'"),
        ("team", {"format": "tensorboard", "distil": True}, "--distil is for --format pymarl"),
    ],
)
def test_bad_input_writes_nothing(source, options, cause):
    saved()
    before = files(Path())
    with pytest.raises(TurncoatError, match=cause):
        export(source, **{"format": "pymarl"} | options)
    assert files(Path()) == before


def test_without_pytorch_nothing_is_distilled(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(TurncoatError, match=r"\[torch\]"):
        export("3m-heuristic", format="pymarl")
    assert not files(Path())
