"""How well bids are audited: python -m benchmarks.bids_quality [real|labels|cardinal|honest|power|watch]"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from benchmarks.common import DATA, header, number, percent, require, row
from turncoat import bids
from turncoat.bids.checks import standing
from turncoat.bids.findings import Findings
from turncoat.bids.labels import features
from turncoat.bids.labels.learning import auc, predicted
from turncoat.bids.read.loading import load
from turncoat.bids.settings import Reading, Settings, judging
from turncoat.bids.simulation.logs import simulated
from turncoat.bids.simulation.market import Design
from turncoat.bids.simulation.power import measure
from turncoat.bids.verdicts import Verdicts
from turncoat.runs.statistics import mean, rate

MARKETS = {"Brazil": "Brazil", "Italy": "Italy", "Switzerland": "Switzerland", "Ohio": "America"}
TENDER_LABEL, FIRM_LABEL = "Collusive_competitor", "Collusive_competitor_original"
SEED = 9
"""The checks were designed on other seeds."""
CARDINAL = {
    **{name: {} for name in ("R003", "R018", "R024", "R025", "R028", "R030", "R035", "R036", "R038", "R058")},
    "R038-tenderer": {},
    "R003-procurement_method_details-x-5-y-10": {"R003.procurement_method_details": {"x": 5, "y": 10}},
    "R003-procurement_methods-open+selective": {"R003.procurement_methods": "open|selective"},
    "R003-threshold-10": {"R003.threshold": 10},
    "R048-minimum_contracting_processes-1": {"R048.minimum_contracting_processes": 1},
}


def garcia(market, labels):
    return load(next((DATA / "bids" / "garcia").glob(f"*{MARKETS[market]}*")), Reading(labels=labels))


def contested_labels(log):
    return np.where(log.size > 1, log.by_auction(log.label, np.fmax), np.nan)


def by_market(title, estimates):
    found = [estimate["mean"] for estimate in estimates if estimate]
    row(title, *(number(estimate) if estimate else "-" for estimate in estimates), f"{np.mean(found):.3f}")


def real():
    require(data="bids")
    audits = [Verdicts.on(garcia(market, TENDER_LABEL).log, Settings()) for market in MARKETS]
    header("AUC over tenders, no labels", *MARKETS, "Mean")
    for title, score in {
        "Turncoat's score": lambda v: v.auction_score,
        "Low CV": lambda v: -v.checks.screens["cv"],
        "Its bidders' activity": lambda v: v.log.by_auction(v.log.of_bidder(np.log(v.log.activity))) / v.log.size,
        "Any bid with theta > 1": lambda v: v.log.by_auction(standing.malicious(v.log, 1)) > 0,
    }.items():
        by_market(title, [auc(score(v).astype(float), contested_labels(v.log)) for v in audits])
    header(
        "Market",
        "Firms flagged",
        "Members among them",
        "Among the busiest",
        "Tenders flagged",
        "Rigged among them",
        "Among all",
        "Among the top tenth",
        "AUC of xi over firms",
    )
    for market, v in zip(MARKETS, audits, strict=True):
        log, picks = garcia(market, FIRM_LABEL).log, v.flagged.sum()
        member, rigged = log.by_bidder(log.label) > 0, contested_labels(v.log)
        ranked = rigged[np.argsort(-v.auction_score)]
        ranked = ranked[~np.isnan(ranked)]
        xi = auc(log.by_bidder(standing.malicious(log, 1)) / log.activity, np.where(log.activity >= 3, member, np.nan))
        firms = picks, member[v.flagged].sum(), member[np.argsort(-log.activity)[:picks]].sum()
        tenders = v.auction_flagged.sum(), int(np.nansum(rigged[v.auction_flagged]))
        row(
            market,
            *firms,
            *tenders,
            f"{ranked.mean():.0%}",
            f"{ranked[: len(ranked) // 10].mean():.0%}",
            number(xi) if xi else "-",
        )
    header("Log without labels", "Bidders", "Tested", "Flagged", "Auctions flagged")
    for path in ("caltrans/caltransdata.csv", "ebay/auction.csv"):
        v = Verdicts.on(load(DATA / "bids" / path, Reading()).log, Settings())
        row(path, len(v.p), np.isfinite(v.p).sum(), v.flagged.sum(), v.auction_flagged.sum())


def labels():
    require(data="bids")
    audits = [Findings.of(garcia(market, TENDER_LABEL), Settings(), SEED) for market in MARKETS]
    found = [audit.learned["auctions"].quality["auc"] for audit in audits]
    header("AUC over tenders, with labels", *MARKETS, "Mean")
    for name in found[0]:
        by_market(name, [own.get(name) for own in found])
    known, truth = (
        [features.of_auctions(audit.verdicts) for audit in audits],
        [contested_labels(a.loaded.log) for a in audits],
    )
    shared = [name for name in known[0] if all(name in own for own in known)]
    ranks = [
        features.as_matrix({name: own[name] for name in shared})[~np.isnan(y)]
        for own, y in zip(known, truth, strict=True)
    ]
    ranks, truth = [rankdata(x, axis=0) / len(x) for x in ranks], [y[~np.isnan(y)] for y in truth]
    unseen = []
    for left_out in range(len(audits)):
        taught = (np.concatenate(parts[:left_out] + parts[left_out + 1 :]) for parts in (ranks, truth))
        unseen.append(auc(predicted(*taught, ranks[left_out], SEED), truth[left_out]))
    by_market("learned on the other three markets", unseen)


def cardinal_matches(name):
    """Cardinal's own tests set EXC and NPC as the excluded and the unpriced method."""
    folder = DATA / "bids" / "ocds" / "indicators"
    settings = judging(None, CARDINAL[name] | {"excluded_methods": "EXC", "unpriced_methods": "NPC"})
    found = {}
    for group, id, flag, value in Findings.of(load(folder / f"{name}.jsonl", Reading()), settings).red_flags.rows():
        if flag == name[:4]:
            found.setdefault(group, {})[id] = {flag: value}
    return found == json.loads((folder / f"{name}.expected").read_text())


def cardinal():
    require(data="bids")
    print(f"{sum(map(cardinal_matches, CARDINAL))} of {len(CARDINAL)} of Cardinal's expected results are matched.")


def measured(markets, **design):
    return measure((simulated(Design(**design), SEED, number) for number in range(markets)), Settings())


def honest():
    header("Format", "Bidders", "Markets", "With any bidder flagged", "With any auction flagged")
    for bidders, auctions, markets in ((40, 150, 200), (400, 1500, 200), (4000, 15000, 100)):
        for format in ("lowest", "highest", "ascending"):
            found = measured(markets, abuse="none", format=format, bidders=bidders, auctions=auctions)
            row(
                format,
                bidders,
                markets,
                *(percent(found[level]["false_discovery_rate"]) for level in ("bidders", "auctions")),
            )


def power():
    header(
        "Abuse",
        "Format",
        "Price moved",
        "Abusers flagged",
        "False share of flags",
        "Of auctions' flags",
        "At 7.5%",
        "At 5%",
        "At 2.5%",
        "In 10 auctions",
    )
    for design in (
        {"abuse": "rigging", "format": "lowest"},
        {"abuse": "shill", "format": "ascending"},
        {"abuse": "fake-demand", "format": "ascending"},
        {"abuse": "overbidding", "format": "highest"},
        {"abuse": "rigging", "format": "highest"},
        {"abuse": "fake-demand", "format": "highest"},
        {"abuse": "overbidding", "format": "lowest"},
        {"abuse": "overbidding", "format": "ascending"},
        {"abuse": "rigging", "format": "lowest", "cover": 0.15},
        {"abuse": "rigging", "format": "lowest", "cover": 0.25},
        {"abuse": "learned-collusion", "format": "lowest"},
        {"abuse": "learned-evasion", "format": "lowest"},
    ):
        is_learned = "learned" in design["abuse"]
        found, name = (
            measured(10 if is_learned else 40, **design),
            design["abuse"] + (f", covers to {design['cover']:.0%}" if "cover" in design else ""),
        )
        weaker = [] if is_learned else [*({"effect": effect} for effect in (0.075, 0.05, 0.025)), {"each": 10}]
        curve = [f"{measured(15, **design, **change)['bidders']['power']['mean']:.0%}" for change in weaker]
        false = (percent(found[level]["false_discovery_rate"]) for level in ("bidders", "auctions"))
        row(
            name,
            design["format"],
            f"{found['price_change']['mean']:+.1%}",
            percent(found["bidders"]["power"]),
            *false,
            *curve,
        )


def watch():
    header("Abuse", "Markets", "With any alert", "Abusers named")
    for abuse, markets in (("none", 30), ("rigging", 6)):
        alerted, named = [], []
        for market in range(markets):
            with tempfile.TemporaryDirectory() as scratch:
                table = simulated(Design(abuse=abuse), SEED, market).bids
                table.write_csv(log := Path(scratch, "log.csv"))
                alerts = bids.watch(log, once=True, out=Path(scratch, "watch"))["alerts"]
            alerted.append(bool(alerts))
            named.append(
                table.filter(abuser=1)["bidder"].unique().is_in([alert["id"] for alert in alerts] or [""]).mean()
            )
        row(abuse, markets, percent(rate(alerted)), percent(mean(np.array(named), (0, 1))) if abuse != "none" else "-")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("real", "labels", "cardinal", "honest", "power", "watch"):
        globals()[part]()
