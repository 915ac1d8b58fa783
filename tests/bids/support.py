"""Short ways from a table to its log and findings."""

from turncoat.bids.findings import Findings
from turncoat.bids.read.loading import load
from turncoat.bids.settings import Reading, Settings
from turncoat.bids.simulation.logs import simulated
from turncoat.bids.simulation.market import Design


def loaded(source, **reading):
    return load(source.encode() if isinstance(source, str) else source, Reading(**reading))


def findings(source, **reading):
    return Findings.of(loaded(source, **reading), Settings())


def market(abuse, seed=0, **design):
    return simulated(Design(abuse=abuse, **design), seed)


def scores(table):
    return dict(table.select("id", "score").rows())


def flagged(table):
    return set(table.filter("flagged")["id"])
