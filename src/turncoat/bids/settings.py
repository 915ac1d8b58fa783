"""How to read a log, and how to judge it."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from turncoat.checked import Frozen

Format = Literal["lowest", "highest", "ascending", "other"]
"""Which bid wins. Under `other`, only checks that need no direction run."""

_Words = Annotated[tuple[str, ...], BeforeValidator(lambda v: v.replace(",", " ").split() if isinstance(v, str) else v)]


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
    procurement_methods: _Words = ()
    procurement_method_details: dict[str, int] | None = None
    """Days, for methods that have a threshold of their own."""


class SingleBid(Frozen):
    procurement_methods: _Words = ("open", "selective")


class FewWins(Fence):
    percentile: float = Field(75, ge=0, le=100)


class OnlyWinnerValid(Frozen):
    threshold: int = Field(1, ge=1)


class OftenDisqualified(Fence):
    minimum_submitted_bids: int = 2
    minimum_contracting_processes: int = 2


class ManyTrades(Fence):
    digits: int = Field(2, ge=1, le=100)
    minimum_contracting_processes: int = 20


class Settings(Frozen):
    """The red flags' settings have Cardinal's names and defaults."""

    fdr: float = Field(0.05, gt=0, le=0.5)
    theta0: float = Field(1.0, gt=0)
    """How far above the median a bid counts towards the malicious coefficient."""
    excluded_methods: tuple[str, ...] = ()
    """Values of `procurementMethodDetails` that raise no red flag."""
    unpriced_methods: tuple[str, ...] = ()
    """Those whose prices are not compared."""
    R003: ShortPeriod = ShortPeriod()
    R018: SingleBid = SingleBid()
    R024: Fence = Fence()
    R025: FewWins = FewWins()
    R035: OnlyWinnerValid = OnlyWinnerValid()
    R038: OftenDisqualified = OftenDisqualified()
    R048: ManyTrades = ManyTrades()
    R058: Fence = Fence()
