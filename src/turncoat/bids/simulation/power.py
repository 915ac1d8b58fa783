"""How many planted abusers each check flags, and how many honest bidders."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from turncoat.bids.checks.inference import q_values
from turncoat.bids.read.loading import load
from turncoat.bids.settings import Reading, Settings
from turncoat.bids.simulation.logs import TRUTH, Simulated
from turncoat.bids.verdicts import Verdicts
from turncoat.runs.statistics import mean, rate


def measure(markets: Iterable[Simulated], settings: Settings) -> dict[str, Any]:
    """Estimates over markets. A single check's figures are those that it would give as the only check."""
    overall: dict[str, list[dict[str, float]]] = defaultdict(list)
    by_check: dict[str, list[dict[str, float]]] = defaultdict(list)
    changes = []
    for market in markets:
        log = load(market.bids, Reading(labels=TRUTH)).log
        verdicts, abuser = Verdicts.on(log, settings), log.by_bidder(log.label) > 0
        assert log.label is not None
        overall["bidders"].append(_outcome(verdicts.flagged, abuser))
        overall["auctions"].append(_outcome(verdicts.auction_flagged, log.by_auction(log.label) > 0))
        for found, p in zip(verdicts.checks.evidence, verdicts.p_by_check, strict=True):
            by_check[found.check.name].append(_outcome(q_values(p) <= settings.fdr, abuser))
        changes += [] if market.price_change is None else [market.price_change]
    summary = {name: _summary(outcomes) for name, outcomes in overall.items()}
    checks = {name: _summary(outcomes) for name, outcomes in by_check.items()}
    return summary | {"checks": checks, "price_change": mean(np.array(changes))}


def _outcome(flagged: np.ndarray, guilty: np.ndarray) -> dict[str, float]:
    wrong = int((flagged & ~guilty).sum())
    return {
        "power": float(flagged[guilty].mean()) if guilty.any() else np.nan,
        "false_alarm_rate": wrong / max(int((~guilty).sum()), 1),
        "false_discovery_rate": wrong / max(int(flagged.sum()), 1),
    }


def _summary(outcomes: list[dict[str, float]]) -> dict[str, Any]:
    figures = {name: np.array([outcome[name] for outcome in outcomes]) for name in outcomes[0]}
    summary = {name: mean(values[~np.isnan(values)], (0, 1)) for name, values in figures.items()}
    if not summary["power"]["n"]:
        # Where all are honest, a market's share of false flags is 0 or 1.
        summary["false_discovery_rate"] = rate(figures["false_discovery_rate"] > 0)
    return summary
