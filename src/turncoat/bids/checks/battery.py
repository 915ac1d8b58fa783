"""Run whichever checks a log's columns allow, and say why the others were skipped."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from turncoat.bids.checks import competition, evidence, peers, standing
from turncoat.bids.checks.bursts import Bursts, bursts
from turncoat.bids.checks.collusion import Collusion
from turncoat.bids.checks.evidence import RIGGING, Check, Evidence
from turncoat.bids.checks.inference import LEAST_AUCTIONS
from turncoat.bids.checks.pairs import Pairs
from turncoat.bids.checks.screens import Looks, Screens, looks, poor_prices, screens
from turncoat.bids.checks.shills import Shills, shills
from turncoat.bids.log import Log
from turncoat.bids.settings import Settings

_LOOKED_RIGGED = "Was among bids that look rigged (close together, a winner well ahead, or a poor price)"
SCREENS = Check("screens", RIGGING, _LOOKED_RIGGED, needs_company=True)
POOR_PRICES = Check(
    "poor prices", RIGGING, "Was among bids that were poor beside the estimate", 0.5, needs_company=True
)


@dataclass
class Battery:
    screens: Screens
    like: np.ndarray
    looks: Looks | None = None
    pairs: Pairs | None = None
    collusion: Collusion | None = None
    bursts: Bursts | None = None
    shills: Shills | None = None
    evidence: list[Evidence] = field(default_factory=list)
    market: list[dict[str, Any]] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)

    def allows(self, checks: str, *obstacles: str | bool) -> bool:
        """Each obstacle is a reason, or False where it does not apply."""
        if reason := next(filter(None, obstacles), None):
            self.skipped[checks] = str(reason)
        return not reason


def run(log: Log, settings: Settings) -> Battery:
    like = peers.likeness(log)
    found = Battery(screens(log.amount, log.size), like)
    by_entry, time = np.repeat(like, log.size, axis=1), log.column("time")
    if not found.allows("all checks on prices", not (log.size > 1).any() and "no auction has two priced bids"):
        return found
    nameless = not len(log.bidders) and "no column names the bidders (--bidder)"
    rare = log.activity.max(initial=0) < LEAST_AUCTIONS and f"no bidder is in {LEAST_AUCTIONS} auctions"
    aimless = not log.has_direction and (
        "neither the lowest nor the highest bid usually wins"
        if log.format == "other"
        else "it is not clear which bid wins (--format lowest, highest or ascending)"
    )
    open_bids = log.format == "ascending" and "they need sealed bids"
    not_tenders = log.is_sale and "it needs tenders that the lowest bid wins"
    untimed = log.history is None and "the bids have no times of their own (--time)"

    found.pairs = None if rare else Pairs(log)
    if found.allows("screens and cover bids", open_bids):
        found.looks = looks(log, found.screens, like)
        if found.allows("bidders' screens and rings", nameless, rare) and found.pairs is not None:
            found.collusion = Collusion(log, found.pairs, like, found.looks)
            found.evidence += [evidence.from_scores(SCREENS, log, log.spread(found.looks.rigged))]
            found.evidence += map(found.collusion.evidence, found.collusion.checks)
        found.allows("cover bids", aimless)
        no_estimate = "estimate" not in log.auctions and "no column gives estimates (--estimate)"
        if found.allows("poor prices", aimless, no_estimate, nameless, rare):
            found.evidence.append(
                evidence.from_scores(POOR_PRICES, log, log.spread(poor_prices(log, found.looks, like)))
            )
    # Where price alone does not decide, a dear firm may simply be a good one.
    if found.allows(
        "hopeless bids, overbidding and the malicious coefficient", nameless, rare, log.format == "other" and aimless
    ):
        found.evidence += [*standing.levels(log, by_entry), standing.coefficient(log, settings.theta0, by_entry[-1])]
    if found.allows("runner-up", nameless, rare, aimless):
        found.evidence.append(standing.runner_up(log))
    if found.allows("missing bids", aimless, not_tenders):
        market, of_bidders = competition.missing_bids(log, found.screens["diffp"])
        found.market.append(market)
        found.evidence.append(of_bidders)
    if found.allows("rotation", nameless, aimless, not_tenders, time is None and "no column gives dates (--time)"):
        assert time is not None
        rotation = competition.rotation(log, found.screens["diffp"], time)
        if found.allows("rotation", rotation is None and "too few tenders between bidders with past wins"):
            found.market += filter(None, [rotation])
    if found.allows("bursts", untimed) and log.history is not None:
        found.bursts = bursts(log, log.history)
        found.evidence.append(found.bursts.evidence)
    sealed = log.format != "ascending" and "it needs ascending auctions"
    if found.allows("shill conduct", sealed, nameless, untimed) and log.history is not None:
        found.shills = shills(log, log.history, by_entry)
        found.evidence += found.shills.evidence
        found.allows("loyalty to a seller", "seller" not in log.auctions and "no column names the sellers (--seller)")
    return found
