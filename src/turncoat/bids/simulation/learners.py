"""Bidders that learn by Q-learning to collude, or to dodge the screens."""

from collections.abc import Callable

import numpy as np

from turncoat.bids.checks.peers import Ranks, added
from turncoat.bids.checks.screens import screens
from turncoat.bids.qtable import QTables
from turncoat.bids.simulation.market import Market

Exposure = Callable[[np.ndarray], np.ndarray]
"""From rings' bids as [ring, member], as shares behind the competitive price, to how rigged each auction looks."""

_MOST_LEARNERS = 64
_LEVELS, _TACIT_STEPS = 4, 12_000
_COVERS, _EVASION_STEPS, _PENALTY = np.array([0.03, 0.08, 0.15, 0.25, 0.4]), 1500, 1.5


def tacit_markups(
    pairs: int, auctions: int, highest: float, rng: np.random.Generator, discount: float = 0.95
) -> np.ndarray:
    """[pair, auction, member]. Two rivals see both last bids, and the lower bid earns its markup.

    Competition would leave at most the second-lowest of the four levels. Anything more is learned tacit collusion.
    """
    trained = min(pairs, _MOST_LEARNERS)
    tables = QTables(2 * trained, _LEVELS**2, _LEVELS, rate=0.15, discount=discount, start=1 / (1 - discount))
    state, played = np.zeros(2 * trained, int), []
    for step in range(_TACIT_STEPS + auctions):
        own = tables.act(state, np.exp(-8 * step / _TACIT_STEPS) * (step < _TACIT_STEPS), rng)
        rival = own.reshape(-1, 2)[:, ::-1].ravel()
        following = own * _LEVELS + rival
        tables.learn(state, own, own / (_LEVELS - 1) * ((own < rival) + (own == rival) / 2), following)
        state = following
        played += [own.reshape(-1, 2)] * (step >= _TACIT_STEPS)
    return np.stack(played, axis=1)[np.arange(pairs) % trained] / (_LEVELS - 1) * highest


def screens_of(market: Market) -> Exposure:
    """The ring knows the screens, and how they fall in the honest market."""
    order = np.lexsort((-market.sign * market.amount, market.auction))
    usual, everyone = screens(market.amount[order], np.bincount(market.auction)), np.zeros(len(market.worth), int)
    tight, gap = Ranks(-usual["cv"], everyone), Ranks(usual["rd"], everyone)

    def exposure(behind: np.ndarray) -> np.ndarray:
        rings, members = behind.shape
        own, one = screens(1 + np.sort(behind).ravel(), np.full(rings, members)), np.zeros(rings, int)
        return added(tight.scores(-own["cv"], one), gap.scores(own["rd"], one))

    return exposure


def evasive_bids(shape: tuple[int, ...], exposure: Exposure, markup: float, rng: np.random.Generator) -> np.ndarray:
    """[ring, auction, member], as shares behind the ring's competitive bid.

    A ring chooses a markup and the width of its covers. It earns the markup, and pays for the running mean of its
    exposure above 0. Its state is whether that mean is low, middling or high.
    """
    rings, auctions, members = shape
    trained = min(rings, _MOST_LEARNERS)
    tables = QTables(trained, 3, 3 * len(_COVERS), rate=0.1, discount=0.7)
    state, record, played = np.ones(trained, int), np.zeros(trained), []
    for step in range(_EVASION_STEPS + auctions):
        action = tables.act(state, max(1 - 1.2 * step / _EVASION_STEPS, 0), rng)
        greed, cover = (action // len(_COVERS) + 1) / 2, _COVERS[action % len(_COVERS)]
        behind = rng.uniform(0.01, cover[:, None], (trained, members))
        behind[np.arange(trained), rng.integers(members, size=trained)] = 0
        record += 0.3 * (exposure(behind) - record)
        following = np.digitize(record, (-0.25, 0.25))
        tables.learn(state, action, greed * (1 - _PENALTY * np.maximum(record, 0)), following)
        state = following
        played += [(1 + behind) * (1 + markup * greed[:, None]) - 1] * (step >= _EVASION_STEPS)
    return np.stack(played, axis=1)[np.arange(rings) % trained]
