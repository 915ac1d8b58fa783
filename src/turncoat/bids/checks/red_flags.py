"""The Open Contracting Partnership's red flags, as its Cardinal defines them. As rules, they have no error rate."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from polars import col

from turncoat.bids.read.ocds import Releases, moment
from turncoat.bids.settings import Settings

MEANINGS = {
    "R003": "Short time to submit",
    "R018": "A single bid in a competitive procedure",
    "R024": "Price close to the winning bid",
    "R025": "Many bids but few wins",
    "R028": "Identical prices",
    "R030": "A late bid won",
    "R035": "All but the winning bid disqualified",
    "R036": "Lowest bid disqualified",
    "R038": "Many disqualified bids",
    "R048": "Supplies unusually varied goods",
    "R058": "Heavily discounted bid",
}
PROCESS, FIRM = "OCID", "Tenderer"
_VALID, _DISQUALIFIED, _ACTIVE = (col("status") == status for status in ("valid", "disqualified", "active"))
_ALONE, _ONLY_FIRM = col("firms").list.len() == 1, col("firms").list.first().alias("firm")


def red_flags(releases: Releases, settings: Settings) -> pl.DataFrame:
    """A row for each: the `group` and `id` of what is marked, the `flag`, and Cardinal's `value`."""
    rules = _Rules(releases, settings)
    found = [*rules.on_tenders(), *rules.on_margins(), *rules.on_prices(), *rules.on_awards(), *rules.on_firms()]
    return pl.concat(found).drop_nulls("id").group_by("group", "id", "flag").max().sort("group", "id", "flag")


class _Rules:
    def __init__(self, releases: Releases, settings: Settings) -> None:
        self._settings, self._ocids = settings, releases.processes.select("process", "ocid")
        self._processes = releases.processes.filter(
            col("status").ne_missing("cancelled"), ~_among("details", settings.excluded_methods)
        )
        live = self._processes["process"]
        self._priced = self._processes.filter(~_among("details", settings.unpriced_methods))["process"]
        self._bids = _within(releases.bids, live).filter(~col("status").is_in(["invited", "withdrawn"]))
        awards = _within(releases.awards, live)
        self._active = awards.filter(_ACTIVE)
        pending = awards.filter(~col("status").is_in(["active", "cancelled", "unsuccessful"]))["process"]
        self._final = self._active.filter(~col("process").is_in(pending.implode()))
        sole = self._final.filter(col("process").is_unique(), _ALONE).select("process", _ONLY_FIRM.alias("winner"))
        valid = self._bids.filter(_VALID, _ALONE).select("process", "amount", "currency", _ONLY_FIRM)
        self._contests = valid.join(sole, on="process").drop_nulls(["firm", "winner"])
        """Valid bids of single firms, where a single supplier won the only award."""

    def on_tenders(self) -> Iterator[pl.DataFrame]:
        short, single = self._settings.R003, self._settings.R018
        days = col("details").replace_strict(
            short.procurement_method_details or {}, default=short.threshold, return_dtype=pl.Int64
        )
        hurried = (col("closes") - col("opens")).dt.total_days() < days
        for flag, fault, methods in (
            ("R003", hurried, short.procurement_methods),
            ("R018", col("tenderers") == 1, single.procurement_methods),
        ):
            yield self._mark(self._processes.filter(fault, _among("method", methods) | (not methods)), flag)

    def on_margins(self) -> Iterator[pl.DataFrame]:
        bids, won = self._comparable(self._contests), col("firm") == col("winner")
        winning = bids.filter(won).group_by("process").agg(price=col("amount").min())
        others = bids.filter(~won).filter(col("amount") == col("amount").min().over("process"))
        margins = others.join(winning, on="process").with_columns(margin=(col("amount") - col("price")) / col("price"))
        margins = margins.filter(col("margin") >= 0, col("margin").is_finite())
        low, high = _fences(margins.unique("process")["margin"])
        if (low := self._settings.R024.threshold or low) > 0:
            close = margins.filter(col("margin") <= low)
            yield self._mark(close, "R024", col("margin"))
            yield from (_marked(close, FIRM, firm, "R024", 0) for firm in ("winner", "firm"))
        if (high := self._settings.R058.threshold or high) > 0:
            wide = margins.filter(col("margin") >= high)
            yield from (self._mark(wide, "R058", col("margin")), _marked(wide, FIRM, "winner", "R058", 0))

    def on_prices(self) -> Iterator[pl.DataFrame]:
        bids, price = _within(self._bids, self._priced), ("process", "amount", "currency")
        same = bids.filter((col("process").hash() ^ col("amount").hash()).is_duplicated()).drop_nulls(price)
        same = same.with_columns(col("firms").list.drop_nulls().list.unique().list.sort())
        same = same.filter(col("firms").list.len() > 0).filter(col("firms").list.join("\0").n_unique().over(price) > 1)
        yield from (self._mark(same, "R028"), _marked(same.explode("firms"), FIRM, "firms", "R028", 1))
        awarded = self._comparable(_within(bids, self._active["process"]).select("status", *price))
        cheapest = awarded.filter(col("amount") == col("amount").min().over("process"), _DISQUALIFIED)
        yield self._mark(_within(cheapest, awarded.filter(_VALID)["process"]), "R036")

    def on_awards(self) -> Iterator[pl.DataFrame]:
        late = self._bids.filter(_VALID).select("process", "date", firm="firms").explode("firm")
        late = late.join(_firms(self._active), on=["process", "firm"])
        late = late.join(self._processes.select("process", "closes"), on="process").filter(
            moment("date") > col("closes")
        )
        yield from (self._mark(late, "R030"), _marked(late, FIRM, "firm", "R030", 1))
        fallen = _firms(self._bids.filter(_DISQUALIFIED))
        valid, awarded = (_firms(_within(rows, fallen["process"])) for rows in (self._bids.filter(_VALID), self._final))
        alone = valid.filter(col("process").is_unique())
        alone = alone.join(awarded.filter(col("process").is_unique()), on=["process", "firm"])
        others = alone.join(fallen, on="process").filter(col("firm") != col("firm_right"))
        cleared = others.group_by("process", "firm").len().filter(col("len") >= self._settings.R035.threshold)
        yield from (self._mark(cleared, "R035", col("len")), _marked(cleared, FIRM, "firm", "R035", 0))

    def on_firms(self) -> Iterator[pl.DataFrame]:
        few, often, varied = self._settings.R025, self._settings.R038, self._settings.R048
        entries = self._contests.unique(["process", "firm"]).with_columns(won=col("firm") == col("winner"))
        record = entries.group_by("firm").agg(pl.len(), share=col("won").mean())
        if (low := few.threshold or _fences(record["share"])[0]) > 0:
            busy = col("len") >= _percentile(record["len"], few.percentile)
            yield _marked(record.filter(busy, col("share") <= low), FIRM, "firm", "R025", col("share"))
        bids = self._bids.select("process", "firms", out=_DISQUALIFIED)
        organisers = bids.drop("firms").join(self._processes.select("process", "buyer", "entity"), on="process")
        for group, rows, key, least in (
            (FIRM, bids.explode("firms"), "firms", often.minimum_submitted_bids),
            ("Buyer", organisers, "buyer", often.minimum_contracting_processes),
            ("ProcuringEntity", organisers, "entity", often.minimum_contracting_processes),
        ):
            shares = rows.drop_nulls(key).group_by(key).agg(pl.len(), col("out").mean()).filter(col("len") >= least)
            if (high := often.threshold or _fences(shares["out"])[1]) > 0:
                yield _marked(shares.filter(col("out") >= high), group, key, "R038", col("out"))
        goods = self._active.filter(_ALONE).select("process", _ONLY_FIRM, "classes").explode("classes").drop_nulls()
        trades = goods.group_by("firm").agg(
            col("process").n_unique(), col("classes").str.head(varied.digits).n_unique()
        )
        trades = trades.filter(col("process") >= varied.minimum_contracting_processes)
        if (high := varied.threshold or _fences(trades["classes"])[1]) > 0:
            yield _marked(trades.filter(col("classes") >= high), FIRM, "firm", "R048", col("classes"))

    def _comparable(self, bids: pl.DataFrame) -> pl.DataFrame:
        bids = _within(bids, self._priced).drop_nulls(["amount", "currency"])
        if bids["currency"].n_unique() < 2:
            return bids
        return bids.filter(col("currency").n_unique().over("process") == 1)

    def _mark(self, rows: pl.DataFrame, flag: str, value: pl.Expr | int = 1) -> pl.DataFrame:
        return _marked(rows.drop("ocid", strict=False).join(self._ocids, on="process"), PROCESS, "ocid", flag, value)


def _marked(rows: pl.DataFrame, group: str, key: str, flag: str, value: pl.Expr | int) -> pl.DataFrame:
    marks = rows.with_columns(group=pl.lit(group), id=key, flag=pl.lit(flag), value=value)
    return marks.select("group", "id", "flag", col("value").cast(pl.Float64))


def _among(column: str, values: tuple[str, ...]) -> pl.Expr:
    return col(column).is_in(pl.Series(values, dtype=pl.String).implode()).fill_null(False)


def _within(rows: pl.DataFrame, processes: pl.Series) -> pl.DataFrame:
    return rows.filter(col("process").is_in(processes.implode()))


def _firms(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select("process", firm="firms").explode("firm").drop_nulls().unique()


def _percentile(values: pl.Series, percent: float) -> float:
    """Cardinal's statistics library interpolates in this way."""
    return float(np.percentile(values.cast(pl.Float64), percent, method="median_unbiased")) if len(values) else np.nan


def _fences(values: pl.Series) -> tuple[float, float]:
    lower, upper = _percentile(values, 25), _percentile(values, 75)
    return lower - 1.5 * (upper - lower), upper + 1.5 * (upper - lower)
