"""From typed bids to a log. Whatever is set aside or merged on the way is counted."""

from collections import Counter
from typing import Literal

import numpy as np
import polars as pl

from turncoat.bids.log import NOBODY, Log, looked_up
from turncoat.bids.read import vocabulary
from turncoat.bids.read.bids import Bids
from turncoat.bids.settings import Format
from turncoat.errors import TurncoatError

TREATMENTS = {
    "empty rows": "Passed over, as are repeats of the header.",
    "rows without an auction": "Set aside, as are rows of totals.",
    "bids that did not stand": "Invited, withdrawn or disqualified. Only the red flags read them.",
    "missing amounts": "Set aside.",
    "zero or negative amounts": "Set aside.",
    "bids in mixed currencies": "Set aside: every bid of an auction that has more than one currency.",
    "repeated rows": "Counted once: the same auction, bidder, amount and time.",
    "further bids": "A bidder's best bid in an auction stands for it. Checks on timing read them all.",
    "bids without a bidder": "Blank, or a placeholder such as NA. Each counts as a different, nameless rival.",
    "other spellings": "Bidders' names that differ only in case or spacing are merged.",
    "tied bids": "Kept, and given the same rank.",
    "single-bid auctions": "Kept and ranked by their bidder's record, but no screen applies.",
}
_SMALLEST, _LARGEST = 1e-30, 1e30


def clean(bids: Bids, format: Format | None) -> Log:
    counts = bids.counts.copy()
    rows = _usable(bids.rows, counts)
    auction, auctions = _renumbered(rows["auction"].to_numpy(), bids.auctions)
    bidder, bidders = _renumbered(rows["bidder"].to_numpy(), bids.bidders)
    rows = rows.with_columns(auction=auction, bidder=bidder)
    order = rows.select(pl.arg_sort_by("auction", "amount")).to_series()
    facts = _by_auction(rows, auctions)
    rows = rows.select(pl.exclude("closes", "estimate", "seller", "market", "currency"))[order]
    entries, rows = _entries(rows, counts)
    rule = format or _format(rows, entries, bids)
    is_sale = rule in ("highest", "ascending")
    entries = entries.with_columns(amount="highest" if is_sale else "lowest")
    if is_sale or len(entries) < len(rows):
        entries = entries.sort("auction", "amount", descending=[False, is_sale])
    log = Log(
        format=rule,
        auctions=facts,
        bidders=bidders,
        auction=entries["auction"].to_numpy(),
        bidder=entries["bidder"].to_numpy(),
        amount=entries["amount"].to_numpy(),
        awarded=entries["winner"].to_numpy() if "winner" in entries and entries["winner"].any() else None,
        label=entries["labels"].to_numpy() if "labels" in entries else None,
        history=_history(rows, entries) if _has_own_times(rows) else None,
    )
    tied = (log.amount[1:] == log.amount[:-1]) & (log.auction[1:] == log.auction[:-1])
    counts["tied bids"] = int(np.count_nonzero(np.r_[tied, False] | np.r_[False, tied]))
    counts["single-bid auctions"] = int(np.count_nonzero(log.size == 1))
    counts["bids without a bidder"] = int(np.count_nonzero(log.bidder == NOBODY)) if "bidder" in bids.roles else 0
    log.counts.update({key: counts[key] for key in TREATMENTS if counts[key]})
    return log


def _usable(rows: pl.DataFrame, counts: Counter[str]) -> pl.DataFrame:
    amount = pl.col("amount")
    faults = {
        "missing amounts": amount.is_null() | amount.is_nan() | amount.is_infinite(),
        "zero or negative amounts": amount <= 0,
    }
    if "currency" in rows and rows["currency"].drop_nulls().n_unique() > 1:
        currency = pl.col("currency")
        faults["bids in mixed currencies"] = (currency.min() != currency.max()).over("auction").fill_null(False)
    for name, fault in faults.items():
        counts[name] = int((faulty := rows.select(fault).to_series()).sum())
        rows = rows.filter(~faulty) if counts[name] else rows
    if len(extreme := rows.filter(~amount.is_between(_SMALLEST, _LARGEST))):
        raise TurncoatError(f"the amount {extreme['amount'][0]:g} is not between {_SMALLEST:g} and {_LARGEST:g}")
    return rows


def _renumbered(codes: np.ndarray, names: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Without the names that no row has any more."""
    used = np.bincount(codes + 1, minlength=len(names) + 1)[1:] > 0
    return looked_up(np.cumsum(used, dtype=np.int32) - 1, codes), names.filter(used)


def _by_auction(rows: pl.DataFrame, names: pl.Series) -> pl.DataFrame:
    facts = {"id": names}
    for role in ("time", "closes", "estimate", "seller", "market"):
        if role in rows:
            greatest = np.full(len(names), np.nan)
            np.fmax.at(greatest, rows["auction"].to_numpy(), rows[role].cast(pl.Float64).to_numpy())
            is_name = role in ("seller", "market")
            facts[role] = pl.Series(np.nan_to_num(greatest, nan=NOBODY).astype(np.int32) if is_name else greatest)
    return pl.DataFrame(facts)


def _entries(rows: pl.DataFrame, counts: Counter[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row for each bidder in each auction, and the bids without their repeats. `key` links the two."""
    auction, bidder = (rows[name].to_numpy().astype(np.int64) for name in ("auction", "bidder"))
    key = np.where(bidder == NOBODY, -1 - np.arange(len(rows)), auction << 32 | bidder)
    rows, ordered = rows.with_columns(key=key), np.sort(key)
    marks = [name for name in ("winner", "labels") if name in rows]
    entries = rows.select("key", "auction", "bidder", *marks, lowest="amount", highest="amount")
    if not len(again := ordered[1:][ordered[1:] == ordered[:-1]]):
        return entries, rows
    repeats = pl.col("key").is_in(pl.Series(again).implode())
    merged = entries.filter(repeats).group_by("key").agg(pl.exclude("lowest").max(), pl.col("lowest").min())
    entries = pl.concat([entries.filter(~repeats), merged.select(entries.columns)])
    same = ["key", "amount", *(["time"] if "time" in rows else [])]
    kept = pl.concat([rows.filter(~repeats), rows.filter(repeats).unique(same)])
    counts["repeated rows"], counts["further bids"] = len(rows) - len(kept), len(kept) - len(entries)
    return entries.sort("auction", "lowest"), kept


def _has_own_times(rows: pl.DataFrame) -> bool:
    """Whether most bids differ in time from their neighbours, as opposed to carrying their auction's date."""
    if "time" not in rows:
        return False
    auction, time = rows["auction"].to_numpy(), rows["time"].to_numpy()
    few = auction < 3000
    moments = len(pl.DataFrame({"auction": auction[few], "time": time[few]}).drop_nans().unique())
    auctions = len(np.unique(auction[few]))
    return moments - auctions > 0.7 * (int(few.sum()) - auctions)


def _history(rows: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    timed = rows.filter(pl.col("time").is_finite()).join(entries.select("key").with_row_index("entry"), on="key")
    return timed.sort("auction", "time", "amount", "key").select("entry", "auction", "time", "amount")


def _format(rows: pl.DataFrame, entries: pl.DataFrame, bids: Bids) -> Format | Literal["unknown"]:
    """What the content shows, or else what the header suggests."""
    if len(rows) > 1.1 * len(entries) and _has_own_times(rows):
        sample = rows.filter(pl.col("auction") < 3000).sort("key", "time", "amount")
        steps = sample.select(pl.col("amount").diff().filter(pl.col("key").diff() == 0)).to_series()
        if (steps > 0).sum() > 0.8 * len(steps):
            return "ascending"
        if (steps < 0).sum() > 0.8 * len(steps):
            return "lowest"
    if "winner" in entries:
        low, high = pl.col("lowest"), pl.col("highest")
        contests = entries.filter(pl.col("auction") < 30_000).group_by("auction")
        wins = contests.agg(
            contested=pl.col("winner").any() & (low.min() < high.max()) & (pl.len() > 1),
            lowest=low.filter("winner").min() == low.min(),
            highest=high.filter("winner").max() == high.max(),
        ).filter("contested")
        if len(wins):
            lowest, highest = (int(wins[name].sum()) / len(wins) for name in ("lowest", "highest"))
            if max(lowest, highest) < max(0.4, 2 * min(lowest, highest)):
                return "other"
            return "lowest" if lowest > highest else "highest"
    names = (*bids.roles["auction"], *bids.roles.get("bidder", ()))
    return "lowest" if any(map(vocabulary.speaks_of_tenders, names)) else "unknown"
