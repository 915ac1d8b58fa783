"""How to read a log, and how to judge it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from turncoat.checked import Frozen, changed
from turncoat.errors import TurncoatError

Format = Literal["lowest", "highest", "ascending", "other"]
"""Which bid wins. Under `other`, only checks that need no direction run."""

_Phrases = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: value.split("|") if isinstance(value, str) else value)
]
"""A list, or text with | between its items."""


class Reading(Frozen):
    """A role's value is a column's name, several joined by `+`, or `none`. Left out, it is recognised."""

    auction: str | None = None
    bidder: str | None = None
    amount: str | None = None
    time: str | None = None
    closes: str | None = None
    winner: str | None = None
    estimate: str | None = None
    seller: str | None = None
    market: str | None = None
    currency: str | None = None
    labels: str | None = None
    format: Format | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    sheet: str | None = None
    encoding: str = "utf-8"


class Fence(Frozen):
    threshold: float | None = None
    """By default, 1.5 interquartile ranges beyond the quartile."""


class ShortPeriod(Frozen):
    threshold: int = 15
    procurement_methods: _Phrases = ()
    procurement_method_details: dict[str, int] | None = None
    """Days, for methods that have a threshold of their own."""


class SingleBid(Frozen):
    procurement_methods: _Phrases = ("open", "selective")


class FewWins(Fence):
    percentile: float = Field(default=75, ge=0, le=100)


class OnlyWinnerValid(Frozen):
    threshold: int = Field(default=1, ge=1)


class OftenDisqualified(Fence):
    minimum_submitted_bids: int = 2
    minimum_contracting_processes: int = 2


class ManyTrades(Fence):
    digits: int = Field(default=2, ge=1, le=100)
    minimum_contracting_processes: int = 20


class Settings(Frozen):
    """The red flags' settings have Cardinal's names and defaults."""

    fdr: float = Field(default=0.05, gt=0, le=0.5)
    theta0: float = Field(default=1.0, gt=0)
    """How far above the median a bid counts towards the malicious coefficient."""
    excluded_methods: _Phrases = ()
    """Values of `procurementMethodDetails` that raise no red flag."""
    unpriced_methods: _Phrases = ()
    """Those whose prices are not compared."""
    R003: ShortPeriod = ShortPeriod()
    R018: SingleBid = SingleBid()
    R024: Fence = Fence()
    R025: FewWins = FewWins()
    R035: OnlyWinnerValid = OnlyWinnerValid()
    R038: OftenDisqualified = OftenDisqualified()
    R048: ManyTrades = ManyTrades()
    R058: Fence = Fence()


def judging(fdr: float | None, changes: Mapping[str, Any] | None) -> Settings:
    return changed(Settings(), {**(changes or {}), **({} if fdr is None else {"fdr": fdr})})


def checked_seed(seed: int) -> int:
    if not 0 <= seed < 2**32:
        raise TurncoatError(f"--seed must be from 0 to {2**32 - 1}, not {seed}")
    return seed
