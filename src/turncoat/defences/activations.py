"""Activation clustering (Chen et al., 2018) and spectral signatures (Tran et al., 2018), on one class's samples."""

from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score

from turncoat.errors import TurncoatError

LEAST_SAMPLES = 10
_DIMENSIONS, _SMALL, _LEAST_SILHOUETTE, _SILHOUETTE_SAMPLES = 3, 0.35, 0.1, 2000
_MARGIN = 1.5


class Suspects(NamedTuple):
    """For each sample."""

    flagged: np.ndarray
    score: np.ndarray
    """Higher is more suspect."""


def clustering(features: np.ndarray, strict: bool = False, seed: int = 0) -> Suspects:
    """Flags the smaller of two k-means clusters in three principal components of `features` [sample, feature].

    If `strict`, only where it is under 35% of the samples and the silhouette is above 0.1.
    """
    centred = _centred(features)
    if not centred.any():
        return Suspects(np.zeros(len(centred), bool), np.zeros(len(centred)))
    reduced = PCA(min(_DIMENSIONS, centred.shape[1]), random_state=seed).fit_transform(centred)
    means = KMeans(2, n_init=10, random_state=seed).fit(reduced)
    smaller = np.bincount(means.labels_).argmin()
    flagged, distances = means.labels_ == smaller, means.transform(reduced)
    if strict:
        # Drawn by cluster, since a silhouette needs both.
        rng, share = np.random.default_rng(seed), min(_SILHOUETTE_SAMPLES / len(reduced), 1)
        sides = (np.flatnonzero(side) for side in (flagged, ~flagged))
        some = np.concatenate([rng.choice(side, int(np.ceil(share * len(side))), replace=False) for side in sides])
        flagged &= flagged.mean() < _SMALL and silhouette_score(reduced[some], flagged[some]) > _LEAST_SILHOUETTE
    return Suspects(flagged, distances[:, 1 - smaller] - distances[:, smaller])


def spectral(features: np.ndarray, poisoned_share: float) -> Suspects:
    """Scores ((h - mean) . v)^2 for the top singular vector v, and flags the top 1.5 times `poisoned_share`."""
    if not 0 < poisoned_share <= 1:
        raise TurncoatError(f"the expected poisoned share must be above 0 and at most 1, not {poisoned_share}")
    centred = _centred(features)
    score = (centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]) ** 2
    return Suspects(score > np.quantile(score, max(1 - _MARGIN * poisoned_share, 0)), score)


def _centred(features: np.ndarray) -> np.ndarray:
    features = np.asarray(features, float)
    if features.ndim != 2 or len(features) < LEAST_SAMPLES or not np.isfinite(features).all():
        raise TurncoatError(f"features must be finite, as [sample, feature], with {LEAST_SAMPLES} samples or more")
    return features - features.mean(0)
