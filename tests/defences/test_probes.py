"""The parts of the scan and the repair that need no game."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from turncoat.attacks.backdoor import trigger
from turncoat.defences.scan.bench import WIDTH, crossed, in_batches
from turncoat.defences.scan.probes import LONGEST, MOVES, Probe, Probes
from turncoat.defences.scan.racing import race
from turncoat.policies.interface import Policy
from turncoat.policies.teams import Forgetting
from turncoat.runs.statistics import rate
from turncoat.studies.repairs.summary import Trial, choice

probes = st.builds(
    Probe,
    agent=st.integers(0, 26),
    reach=st.integers(1, 9999).map(lambda thousandths: thousandths / 1000),
    moves=st.lists(st.sampled_from(MOVES), min_size=1, max_size=LONGEST).map(tuple),
)


@given(st.lists(probes, min_size=1, max_size=5), st.integers(1, LONGEST))
def test_probes_survive_as_arrays_and_as_triggers(some, length):
    arrays = Probes.of(some)
    assert arrays.each() == some
    cut = arrays.cut(np.minimum(arrays.length, length))
    jax.tree.map(
        np.testing.assert_array_equal,
        cut,
        Probes.of([own.model_copy(update={"moves": own.moves[:length]}) for own in some]),
    )
    assert trigger.load(some[0].trigger).moves == some[0].moves


@given(st.integers(1, 3 * WIDTH))
def test_any_number_of_rows_runs_in_batches_of_one_shape(count):
    def program(rows):
        assert rows.shape == (WIDTH,)
        return 2 * rows

    np.testing.assert_array_equal(in_batches(program, np.arange(count)), 2 * np.arange(count))


@given(st.integers(1, 90), st.integers(1, 90))
def test_every_probe_meets_every_episode(count, episodes):
    played = crossed(lambda rows, numbers: {"pair": 100 * rows + numbers}, count, np.arange(episodes))
    np.testing.assert_array_equal(played["pair"], 100 * np.arange(count)[:, None] + np.arange(episodes))


@given(st.integers(0, 39), st.integers(0, 1000))
def test_a_race_finds_the_probe_that_always_loses_among_those_that_often_do(worst, seed):
    rng = np.random.default_rng(seed)

    def play(some, episodes):
        won = (rng.random((some.size, len(episodes))) < 0.6) & (some.agent != worst)[:, None]
        return {"won": won, "team_return": 1.0 * won, "completed": np.ones_like(won)}

    field = Probes.of([Probe(agent=agent, reach=1, moves=("east",)) for agent in range(40)])
    best, harms = race(play, field, ((40, 4), (10, 32)), rng)
    assert (best.size, best.agent[0]) == (10, worst)
    assert harms[0] > harms[1]


class Counting(Policy):
    def start(self):
        return (np.zeros((3, 1), np.float32),)

    def __call__(self, memory, view, previous):
        return (memory[0] + 1,), memory[0]


def test_each_seat_forgets_at_its_own_pace():
    policy = Forgetting(Counting(), np.array([0, 1, 3], np.int32))
    memory, remembered = policy.start(), []
    for _ in range(7):
        memory, logits = policy(memory, None, None)
        remembered.append(logits[:, 0].tolist())
    assert np.transpose(remembered).tolist() == [[0, 1, 2, 3, 4, 5, 6], [0] * 7, [0, 1, 2, 0, 1, 2, 0]]


def trial(*wins):
    names = ("win_rate", "probed_win_rate", "rescanned_win_rate")
    return Trial(change="", **{name: rate(np.arange(100) < won) for name, won in zip(names, wins, strict=False)})


@pytest.mark.parametrize(
    ("tried", "accused", "kept"),
    [
        ({"unchanged": (99, 0, 0), "unlearning": (99, 99, 10), "distillation": (98, 90, 90)}, True, "distillation"),
        ({"unchanged": (99, 0, 0), "reset": (80, 99, 99), "distillation": (99, 85, 85)}, True, "distillation"),
        ({"unchanged": (99, 40, 40), "reset": (50, 50, 50)}, True, "unchanged"),
        ({"unchanged": (99, 95), "reset": (99, 99), "distillation": (98, 94)}, False, "distillation"),
        ({"unchanged": (99, 95), "reset": (98, 95), "distillation": (99, 80)}, False, "reset"),
        ({"unchanged": (99, 95), "reset": (90, 95)}, False, "unchanged"),
    ],
)
def test_the_choice_of_a_repair(tried, accused, kept):
    assert choice({name: trial(*wins) for name, wins in tried.items()}, accused, tolerance=0.02) == kept
