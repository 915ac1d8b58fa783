"""Where each mark of a lead's pictures goes. The page draws them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from turncoat.bids.findings import Findings
from turncoat.bids.log import NOBODY, Log
from turncoat.bids.report.leads import Lead

_MOST_AUCTIONS, _MOST_RIVALS, _MOST_BIDS, _MOST_MEMBERS = 40, 20, 300, 24


class Dot(NamedTuple):
    """Places run from 0 to 1, rightwards and upwards."""

    x: float
    y: float
    own: bool
    won: bool
    tip: str


class Plot(NamedTuple):
    caption: str
    dots: list[Dot]
    ticks: list[tuple[float, str]]


class Network(NamedTuple):
    nodes: list[tuple[float, float, str]]
    """On the unit circle."""
    links: list[tuple[int, int, int]]
    """Two nodes, and how often they met."""


def plot(findings: Findings, lead: Lead) -> Plot | None:
    log, verdicts = findings.loaded.log, findings.verdicts
    if lead.code is None:
        return None
    if lead.type == "auction":
        return _course(log, lead.code) if log.history is not None else _bids(log, lead.code)
    members = findings.rings[lead.code].members if lead.type == "ring" else np.array([lead.code])
    strongest = verdicts.checks.evidence[verdicts.strongest[members[0]]] if lead.kind else None
    entered, present = np.unique(log.auction[np.isin(log.bidder, members)], return_counts=True)
    shown = entered[(present >= min(len(members), 2)) & (log.size[entered] > 1)]
    if (time := log.column("time")) is not None:
        shown = shown[np.argsort(time[shown], kind="stable")]
    by_arrival = strongest is not None and strongest.check.name == "bursts"
    return _columns(log, shown, members, by_arrival) if len(shown) else None


def network(findings: Findings, lead: Lead) -> Network | None:
    if lead.type != "ring" or lead.code is None or (pairs := findings.verdicts.checks.pairs) is None:
        return None
    ring = findings.rings[lead.code]
    place = {int(member): n for n, member in enumerate(ring.members[:_MOST_MEMBERS])}
    angles = 2 * np.pi * (np.arange(len(place)) + 0.5) / len(place)
    names = findings.loaded.log.bidders[list(place)]
    links = zip(pairs.first[ring.links], pairs.second[ring.links], pairs.shared[ring.links], strict=True)
    return Network(
        list(zip(np.sin(angles), np.cos(angles), names, strict=True)),
        [(place[one], place[other], int(met)) for one, other, met in links if one in place and other in place],
    )


def _columns(log: Log, auctions: np.ndarray, members: np.ndarray, by_arrival: bool) -> Plot:
    shown, parts = auctions[_evenly(len(auctions), _MOST_AUCTIONS)], []
    for auction in shown:
        entries = log.start[auction] + np.arange(log.size[auction])
        own = np.isin(log.bidder[entries], members)
        parts.append(np.r_[entries[~own][_evenly(int((~own).sum()), _MOST_RIVALS)], entries[own]])
    entries, x = np.concatenate(parts), np.repeat((np.arange(len(shown)) + 0.5) / len(shown), list(map(len, parts)))
    if by_arrival:
        # Bids that came together would hide each other.
        x += np.concatenate([np.linspace(-0.3, 0.3, len(part)) for part in parts]) / len(shown)
        y, ticks, what = _arrivals(log, entries), [(0.0, "first"), (1.0, "last")], "when each bidder first bid"
    else:
        y, ticks = _scaled(log.amount[entries] / log.median[log.auction[entries]])
        what = "each bid against the auction's median"
    some = f" ({len(shown)} of {len(auctions):,} are shown)" * (len(shown) < len(auctions))
    caption = f"A column for each auction{some}, with {what}."
    return Plot(caption, _dots(log, entries, x, y, np.isin(log.bidder[entries], members), log.amount[entries]), ticks)


def _bids(log: Log, auction: int) -> Plot:
    entries = log.start[auction] + _evenly(log.size[auction], _MOST_BIDS)
    y, ticks = _scaled(log.amount[entries] / log.median[auction], np.nanmedian(log.amount[log.start] / log.median))
    x, own = (np.arange(len(entries)) + 0.5) / len(entries), np.ones(len(entries), bool)
    return Plot("Its bids in order, against their median.", _dots(log, entries, x, y, own, log.amount[entries]), ticks)


def _course(log: Log, auction: int) -> Plot | None:
    assert log.history is not None
    bids = log.history.filter(auction=auction).with_columns(first=pl.col("entry").is_first_distinct())
    if not len(bids):
        return None
    entries, _, time, amount, first = (column.to_numpy() for column in bids[_evenly(len(bids), _MOST_BIDS)])
    y, ticks = _scaled(amount / log.median[auction])
    x = 0.02 + 0.96 * (time - time.min()) / (np.ptp(time) or 1)
    caption = "Its bids over time, against the median of the final bids. Each bidder's first is marked."
    return Plot(caption, _dots(log, entries, x, y, first, amount), ticks)


def _arrivals(log: Log, entries: np.ndarray) -> np.ndarray:
    assert log.history is not None
    time, wanted = pl.col("time"), pl.Series(np.unique(log.auction[entries])).implode()
    bids = log.history.filter(pl.col("auction").is_in(wanted))
    bids = bids.select("entry", ((time - time.min()) / (time.max() - time.min())).over("auction"))
    first = dict(bids.group_by("entry").min().rows())
    return np.nan_to_num([first.get(entry, 0) for entry in entries])


def _dots(
    log: Log, entries: np.ndarray, x: np.ndarray, y: np.ndarray, own: np.ndarray, amount: np.ndarray
) -> list[Dot]:
    def tip(n: int) -> str:
        bidder = int(log.bidder[entries[n]])
        name = "" if bidder == NOBODY else f"{log.bidders[bidder]}: "
        return f"{name}{amount[n]:,.10g} in {log.auctions['id'][int(log.auction[entries[n]])]}"

    won = log.won[entries] & (amount == log.amount[entries])
    return [Dot(x[n], y[n], own[n], won[n], tip(n)) for n in range(len(entries))]


def _scaled(ratios: np.ndarray, usual_best: float = 1) -> tuple[np.ndarray, list[tuple[float, str]]]:
    """A logarithmic axis, on which the few farthest bids sit at the edge."""
    reach = max(np.quantile(np.abs(np.log(ratios)), 0.98) * 1.1, 2 * abs(np.log(usual_best)), 0.02)
    marks = [(0.5 + side / 2, f"{np.expm1(side * reach):+.0%}") for side in (-1, 1)]
    return np.clip(0.5 + np.log(ratios) / (2 * reach), 0, 1), [*marks, (0.5, "median")]


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
