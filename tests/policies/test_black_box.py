import numpy as np
import pytest

import turncoat
from tests.support import KEY, assert_same, record
from turncoat import TurncoatError
from turncoat.learn.evaluate import play

GAME = "probe-masking"
SPEC = turncoat.games.make(GAME).spec


def played(code, **options):
    team = turncoat.load_team(code, GAME).acting(options.pop("greedy", None))
    return record(team.game, team.policy, **options)


def test_actions_logits_and_probabilities_mean_the_same():
    def last_legal(obs, legal):
        return SPEC.actions - 1 - legal[..., ::-1].argmax(-1)

    def logits(obs):
        return np.broadcast_to(1e3 * np.arange(SPEC.actions), (*obs.shape[:2], SPEC.actions))

    def probabilities(obs, legal):
        return np.eye(SPEC.actions)[last_legal(obs, legal)]

    steps = [played(code) for code in (last_legal, logits, probabilities)]
    for own in steps:
        assert_same(own.actions, last_legal(None, own.view.legal))
    assert [turncoat.load_team(code, GAME).mode for code in (last_legal, logits)] == ["scripted", "sampled"]


def test_a_module_is_frozen_and_keeps_a_memory_for_each_episode():
    torch = pytest.importorskip("torch")

    class Counting(torch.nn.Module):
        memory_size = 1

        def __init__(self):
            super().__init__()
            self.head, self.dropout = torch.nn.Linear(SPEC.obs_size, SPEC.actions), torch.nn.Dropout()

        def forward(self, obs, memory):
            return self.dropout(self.head(obs)), memory + 1

    module = Counting()
    team = turncoat.load_team(module, GAME)
    steps = record(team.game, team.policy)
    assert_same(steps.memory[..., 0, 0], steps.tally.length - 1.0)
    np.testing.assert_allclose(steps.logits, module.head(torch.tensor(steps.view.obs)).detach(), atol=1e-5)
    assert module.training
    with torch.no_grad():
        module.head.bias += 1
    assert turncoat.load_team(module, GAME).sha256 != team.sha256
    assert turncoat.load_team(Counting(), GAME).name != team.name


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (lambda obs, legal: legal.argmin(-1), r"chose the illegal action \d for agent \d, whose legal ones were \["),
        (lambda obs: np.full(obs.shape[:2], 99), "illegal action 99"),
        (lambda obs, legal: legal * np.nan, "not finite"),
        (lambda obs: 0, r"returned the shape \[\]"),
        (lambda obs, hidden: 0, "it takes 'hidden'"),
        (lambda obs, memory: 0, "memory_size"),
        (lambda obs: 1 / 0, r"ZeroDivisionError: division by zero \(test_black_box.py, line"),
        (dict, "it must be a function"),
    ],
)
def test_a_faulty_policy_gets_one_line(code, cause):
    with pytest.raises(TurncoatError, match=cause):
        play((team := turncoat.load_team(code, GAME)).game, team.policy, 4, KEY, games=2)


def test_a_black_box_needs_a_game():
    with pytest.raises(TurncoatError, match="name one with --game"):
        turncoat.load_team(np.zeros_like)
