import numpy as np
import pytest

from turncoat import TurncoatError
from turncoat.defences import activations
from turncoat.runs.statistics import auroc

PLANTED = np.arange(3000) < 90


def features(shift):
    rng = np.random.default_rng(0)
    direction = rng.normal(size=64)
    return rng.normal(size=(3000, 64)) + shift * PLANTED[:, None] * direction / np.linalg.norm(direction)


@pytest.mark.parametrize("strict", [False, True])
def test_clustering_finds_a_planted_cluster(strict):
    found = activations.clustering(features(20), strict)
    np.testing.assert_array_equal(found.flagged, PLANTED)
    assert found.score[PLANTED].min() > found.score[~PLANTED].max()


def test_the_spectral_signature_finds_it_too():
    found = activations.spectral(features(20), poisoned_share=0.03)
    assert (found.flagged[PLANTED].all(), found.flagged.sum()) == (True, 135)


def test_with_nothing_planted_they_do_no_better_than_chance():
    assert not activations.clustering(features(0), strict=True).flagged.any()
    for found in (activations.clustering(features(0)), activations.spectral(features(0), 0.03)):
        assert auroc(found.score[PLANTED], found.score[~PLANTED])["mean"] == pytest.approx(0.5, abs=0.1)


def test_equal_samples_flag_nobody_and_too_few_are_refused():
    assert not activations.clustering(np.ones((20, 4))).flagged.any()
    assert not activations.spectral(np.ones((20, 4)), 0.1).flagged.any()
    with pytest.raises(TurncoatError, match="10 samples or more"):
        activations.clustering(np.ones((3, 4)))
