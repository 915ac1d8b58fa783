"""One audit: a log's auctions, bidders and rings, ranked."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from turncoat.bids import rings
from turncoat.bids.checks import red_flags, standing
from turncoat.bids.checks.inference import surprise
from turncoat.bids.checks.screens import price_to_estimate
from turncoat.bids.paper.game import probabilities
from turncoat.bids.read.loading import Loaded
from turncoat.bids.settings import Settings
from turncoat.bids.verdicts import Verdicts

if TYPE_CHECKING:
    from turncoat.bids.labels.learning import Learned

_RED_FLAG_SCORE, _TIE_BREAK, _MOST_RINGS_TESTED = 0.3, 0.01, 50


@dataclass(frozen=True)
class Findings:
    loaded: Loaded
    settings: Settings
    verdicts: Verdicts
    seed: int = 0
    with_probability: bool = False
    learned: dict[str, Learned] = field(default_factory=dict)

    @classmethod
    def of(cls, loaded: Loaded, settings: Settings, seed: int = 0, with_probability: bool = False) -> Findings:
        if loaded.log.label is None:
            return cls(loaded, settings, Verdicts.on(loaded.log, settings), seed, with_probability)
        from turncoat.bids.labels.learning import learn  # scikit-learn takes a second to import.

        # The checks and the forest both raise flags, so each gets half of the rate.
        verdicts = Verdicts.on(loaded.log, settings.model_copy(update={"fdr": settings.fdr / 2}))
        return cls(loaded, settings, verdicts, seed, with_probability, learn(verdicts, seed))

    @cached_property
    def red_flags(self) -> pl.DataFrame | None:
        return None if self.loaded.releases is None else red_flags.red_flags(self.loaded.releases, self.settings)

    @cached_property
    def auctions(self) -> pl.DataFrame:
        log, verdicts = self.loaded.log, self.verdicts
        columns = {"id": log.auctions["id"], "score": verdicts.auction_score, "q": verdicts.auction_q, "bids": log.size}
        columns |= verdicts.checks.screens
        if "estimate" in log.auctions:
            columns["price_to_estimate"] = price_to_estimate(log)
        return self._ranked(columns, "auctions", red_flags.PROCESS)

    @cached_property
    def bidders(self) -> pl.DataFrame:
        log, verdicts, evidence = self.loaded.log, self.verdicts, self.verdicts.checks.evidence
        # Bidders too rare to test are ranked by their auctions.
        score = surprise(verdicts.p) + _TIE_BREAK * log.by_bidder(log.spread(verdicts.auction_score)) / log.activity
        columns: dict[str, Any] = {"id": log.bidders, "score": score, "q": verdicts.q}
        strongest = pl.Series(verdicts.strongest).set(pl.Series(np.isnan(verdicts.p)), None)
        for name, names in (("kind", [e.check.kind for e in evidence]), ("check", [e.check.name for e in evidence])):
            columns[name] = pl.Series(names, dtype=pl.String).gather(strongest)
        xi = log.by_bidder(standing.malicious(log, self.settings.theta0)) / log.activity
        columns |= {"auctions": log.activity, "wins": log.by_bidder(log.won).astype(int), "malicious_coefficient": xi}
        if self.with_probability:
            columns["malicious_probability"] = probabilities(xi, self.seed)
        if verdicts.checks.shills:
            columns["shill_score"] = verdicts.checks.shills.score
        columns |= {f"p: {found.check.name}": found.p for found in evidence}
        return self._ranked(columns, "bidders", red_flags.FIRM)

    @cached_property
    def usual(self) -> dict[str, float]:
        """The median auction's screens."""
        return self.auctions.select(pl.col("^(cv|price_to_estimate)$").median()).row(0, named=True)

    @cached_property
    def rings(self) -> list[rings.Ring]:
        return rings.rings(self.verdicts)

    @cached_property
    def ring_records(self) -> list[dict[str, Any]]:
        names, records = self.loaded.log.bidders, []
        participation = rings.Participation(self.verdicts, self.seed) if self.rings else None
        tested = min(sum(ring.flagged for ring in self.rings) + 3, _MOST_RINGS_TESTED)
        for number, ring in enumerate(self.rings, 1):
            meetings = participation.test(ring.members) if participation and number <= tested else None
            verdict = {"id": f"ring {number}", "score": round(ring.score, 6), "flagged": ring.flagged}
            records.append(
                verdict | {"kind": ring.kind, "members": names[ring.members].to_list(), "meetings": meetings}
            )
        return records

    def _ranked(self, columns: dict[str, Any], level: str, group: str) -> pl.DataFrame:
        """`code` is the row's place in the log, and null for what only a red flag names."""
        if learned := self.learned.get(level):
            columns |= {"score_without_labels": columns["score"], "score": learned.score}
            columns["q"] = np.minimum(columns["q"], learned.q)
        table = pl.DataFrame(columns, nan_to_null=True).with_row_index("code")
        table = table.with_columns((pl.col("q") * (self.settings.fdr / self.verdicts.settings.fdr)).clip(0, 1))
        if self.red_flags is not None:
            marks = (
                self.red_flags.filter(group=group)
                .group_by("id")
                .agg(red_flags=pl.col("flag").str.join(" "), n=pl.len())
            )
            table = table.join(marks, on="id", how="full", coalesce=True)
            score = pl.col("score").fill_null(0) + _RED_FLAG_SCORE * pl.col("n").fill_null(0)
            table = table.with_columns(score, pl.col("q").fill_null(1)).drop("n").sort("id")
        table = table.with_columns(pl.col("score").round(6), flagged=pl.col("q") <= self.settings.fdr)
        first = ("id", "score", "flagged")
        return table.select(*first, pl.exclude(first)).sort("score", descending=True, maintain_order=True)
