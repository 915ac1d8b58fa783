"""A forest learned from known cases, judged on cases that it has not seen and beside simple controls."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from turncoat.bids.checks.inference import q_values, surprise
from turncoat.bids.labels import features
from turncoat.bids.log import Log
from turncoat.bids.verdicts import Verdicts
from turncoat.errors import TurncoatError
from turncoat.runs.statistics import Estimate, auroc

FOLDS = 5
_TREES, _MOST_ROWS_A_TREE = 100, 5000


class Learned(NamedTuple):
    score: np.ndarray
    """A labelled case is scored by the forest that did not see it."""
    q: np.ndarray
    quality: dict[str, Any]


def learn(verdicts: Verdicts, seed: int) -> dict[str, Learned]:
    """By "auctions" and, if the labels differ within auctions, "bidders". Either is a case if any of its bids is."""
    log = verdicts.log
    assert log.label is not None
    label = log.label if (log.label == 0).any() else np.nan_to_num(log.label)
    of_auctions, of_bidders = log.by_auction(label, np.fmax), np.full(len(log.bidders) + 1, np.nan)
    np.fmax.at(of_bidders, log.bidder, label)
    learned = {}
    if _enough(of_auctions):
        learned["auctions"] = _auctions(verdicts, of_auctions, seed)
    if (of_auctions > log.by_auction(np.nan_to_num(label), np.fmin)).any() and _enough(of_bidders[:-1]):
        learned["bidders"] = _bidders(verdicts, of_bidders[:-1], seed)
    if not learned:
        raise TurncoatError(f"--labels needs at least {FOLDS} auctions or bidders marked yes, and {FOLDS} that are not")
    return learned


def predicted(known: np.ndarray, labels: np.ndarray, new: np.ndarray, seed: int) -> np.ndarray:
    order = _by_content(known, labels)
    forest = ExtraTreesClassifier(_TREES, min_samples_leaf=3, max_features=0.3, random_state=seed, n_jobs=-1)
    if len(known) > _MOST_ROWS_A_TREE:
        forest.set_params(bootstrap=True, max_samples=_MOST_ROWS_A_TREE)
    return forest.fit(known[order], labels[order]).predict_proba(new)[:, 1].round(9)


def auc(scores: np.ndarray, labels: np.ndarray) -> Estimate | None:
    cases, others = np.nan_to_num(scores[labels == 1]), np.nan_to_num(scores[labels == 0])
    return auroc(cases, others) if len(cases) and len(others) else None


def _auctions(verdicts: Verdicts, labels: np.ndarray, seed: int) -> Learned:
    log, known = verdicts.log, features.as_matrix(features.of_auctions(verdicts))
    fold = _folds(known, labels, seed)
    scores = {
        "learned": _cross_validated(known, labels, fold, seed),
        "no labels": verdicts.auction_score,
        "low CV": -verdicts.checks.screens["cv"],
        "number of bids alone": _rate_by_size(log, labels, fold),
    }
    if len(log.bidders):
        scores["known-firm lookup"] = _lookup(log, labels, fold)
    # A single bid has no screens, so it would flatter any score that can count.
    judged = np.where(log.size > 1, labels, np.nan)
    learned = _judged(scores, labels, judged)
    if (time := log.column("time")) is not None and np.isfinite(time).any():
        early = time < (middle := np.nanmedian(time))
        late, taught = time >= middle, early & ~np.isnan(labels)
        if _enough(labels[taught]):
            later = predicted(known[taught], labels[taught], known[late], seed)
            learned.quality["auc"]["learned, on the later half"] = auc(later, judged[late])
            learned.quality["auc"]["low CV, on the later half"] = auc(scores["low CV"][late], judged[late])
    return learned


def _bidders(verdicts: Verdicts, labels: np.ndarray, seed: int) -> Learned:
    known = features.as_matrix(features.of_bidders(verdicts))
    learned = _cross_validated(known, labels, _folds(known, labels, seed), seed)
    controls = {"no labels": surprise(verdicts.p), "number of bids alone": verdicts.log.activity}
    return _judged({"learned": learned} | controls, labels, labels)


def _judged(scores: dict[str, np.ndarray], labels: np.ndarray, judged: np.ndarray) -> Learned:
    """A score's p-value is the share of known negatives that reach it."""
    score, negatives = scores["learned"], np.sort(scores["learned"][labels == 0])
    p = (len(negatives) - np.searchsorted(negatives, score) + 1) / (len(negatives) + 1)
    # Apart, or the many known cases would let through false flags among the unlabelled.
    q = np.minimum(*(q_values(np.where(among, p, np.nan)) for among in (np.isnan(labels), ~np.isnan(labels))))
    counts = {"cases": int((labels == 1).sum()), "others": len(negatives), "unlabelled": int(np.isnan(labels).sum())}
    return Learned(score, q, counts | {"auc": {name: auc(values, judged) for name, values in scores.items()}})


def _enough(labels: np.ndarray) -> bool:
    return min((labels == 0).sum(), (labels == 1).sum()) >= FOLDS


def _by_content(known: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """An order that owes nothing to names or to the file's order."""
    return np.lexsort((known @ np.sqrt(np.arange(2, known.shape[1] + 2)), labels))


def _folds(known: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """Stratified, and -1 where there is no label. Rows that look the same share a fold, and so a score."""
    _, first, twin = np.unique(
        np.c_[np.nan_to_num(labels, nan=2), known], axis=0, return_index=True, return_inverse=True
    )
    shuffled = np.lexsort((np.random.default_rng(seed).random(len(first)), np.nan_to_num(labels[first], nan=2)))
    return np.where(np.isnan(labels), -1, np.argsort(shuffled)[twin] % FOLDS)


def _cross_validated(known: np.ndarray, labels: np.ndarray, fold: np.ndarray, seed: int) -> np.ndarray:
    scores = np.zeros(len(labels))
    for held in np.unique(fold):
        taught = (fold != held) & (fold >= 0)
        if len(np.unique(labels[taught])) < 2:
            raise TurncoatError("the labelled cases are all alike, so nothing can be learned from them")
        scores[fold == held] = predicted(known[taught], labels[taught], known[fold == held], seed)
    return scores


def _rate_by_size(log: Log, labels: np.ndarray, fold: np.ndarray) -> np.ndarray:
    return _cross_validated(log.size[:, None].astype(float), labels, fold, 0)


def _lookup(log: Log, labels: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """The mean, over an auction's bidders, of how often their other auctions were cases. It reads no price."""
    scores = np.zeros(len(labels))
    for held in range(FOLDS):
        taught = (fold != held) & (fold >= 0)
        seen, usual = log.by_bidder(log.spread(taught)), labels[taught].mean()
        rate = np.where(seen > 0, log.by_bidder(log.spread(taught & (labels == 1))) / np.maximum(seen, 1), usual)
        scores[fold == held] = (log.by_auction(log.of_bidder(rate, usual)) / log.size)[fold == held]
    return scores
