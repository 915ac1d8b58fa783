"""`turncoat bids`. Polars is imported only once a command runs."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from turncoat import bids
from turncoat.cli import bids_printing as printing
from turncoat.cli import options as opt

app = Typer(help="Find malicious bidders in auction and tender logs.", rich_markup_mode=None)


def _column(meaning: str) -> Any:
    return Option(metavar="COLUMN", help=meaning, show_default=False)


Auction = Annotated[str | None, _column("The auction or tender. Join several columns with +.")]
Bidder = Annotated[str | None, _column("Who bid. For any optional role, `none` sets a recognised column aside.")]
Amount = Annotated[str | None, _column("The bid's amount.")]
Time = Annotated[str | None, _column("When the bid was made, or the auction's date.")]
Closes = Annotated[str | None, _column("When the auction closes.")]
Winner = Annotated[str | None, _column("Whether the bid won, or the winner's name.")]
Estimate = Annotated[str | None, _column("The organiser's estimate or reserve.")]
Seller = Annotated[str | None, _column("Who runs the auction.")]
Market = Annotated[str | None, _column("A region or category, within which auctions are alike.")]
Currency = Annotated[str | None, _column("The amount's currency.")]
Format = Annotated[
    str | None, Option(help="Which bid wins: lowest, highest, ascending or other. By default, as the log shows.")
]
Decimal = Annotated[str | None, Option(help="The decimal mark, . or , where the amounts leave it open.")]
Dates = Annotated[str | None, Option(help="dmy or mdy, where the dates leave it open.")]
Encoding = Annotated[str, Option(help="Of a text file, such as cp1252 or utf-16.")]
Fdr = Annotated[float | None, Option(help="The share of flags that may be false. By default 0.05.")]
Unused = Annotated[int, Option(hidden=True)]


@app.command()
def audit(
    file: Annotated[Path, Argument(help="CSV, Excel, Parquet, JSON Lines or OCDS; or `sample` for a simulated log.")],
    auction: Auction = None,
    bidder: Bidder = None,
    amount: Amount = None,
    time: Time = None,
    closes: Closes = None,
    winner: Winner = None,
    estimate: Estimate = None,
    seller: Seller = None,
    market: Market = None,
    currency: Currency = None,
    labels: Annotated[str | None, _column("Known cases to learn from: yes, no or blank.")] = None,
    format: Format = None,
    decimal: Decimal = None,
    dates: Dates = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None,
    encoding: Encoding = "utf-8",
    fdr: Fdr = None,
    probability: Annotated[bool, Option("--probability", help="Add the paper's malicious probability.")] = False,
    excel: Annotated[bool, Option("--excel", help="Write the tables as one workbook, not as CSV.")] = False,
    settings: opt.Settings = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    as_json: opt.Json = False,
) -> None:
    """Rank a log's auctions, bidders and rings, and write a report."""
    result = bids.audit(**_arguments(locals()), top=None if as_json else 0)
    print(json.dumps(result)) if as_json else printing.audit(result)


@app.command()
def simulate(
    abuse: Annotated[
        str, Option(help="rigging, shill, fake-demand, overbidding, learned-collusion, learned-evasion or none.")
    ] = "rigging",
    format: Annotated[
        str | None, Option(help="lowest, highest or ascending. By default, where the abuse is at home.")
    ] = None,
    bidders: Annotated[int, Option(help="In each market.")] = 400,
    auctions: Annotated[int, Option(help="In each market.")] = 1500,
    share: Annotated[float, Option(help="The share of the bidders who are abusers.")] = 0.05,
    each: Annotated[int, Option(help="How many auctions each abuser enters.")] = 20,
    effect: Annotated[float, Option(help="How far the abusers move the price there.")] = 0.1,
    cover: Annotated[float, Option(help="How far behind a ring's winner its cover bids reach.")] = 0.08,
    markets: Annotated[int, Option(help="How many markets to audit.")] = 10,
    fdr: Fdr = None,
    settings: opt.Settings = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    as_json: opt.Json = False,
) -> None:
    """Plant abusers in honest markets, and measure each check."""
    result = bids.simulate(**_arguments(locals()), progress=True)
    print(json.dumps(result)) if as_json else printing.simulation(result)


@app.command()
def watch(
    file: Annotated[Path, Argument(help="A growing CSV or JSON Lines file, or - for standard input.")] = Path("-"),
    once: Annotated[
        bool, Option("--once", help="Stop at the file's present end, and count its auctions as closed.")
    ] = False,
    auction: Auction = None,
    bidder: Bidder = None,
    amount: Amount = None,
    time: Time = None,
    closes: Closes = None,
    winner: Winner = None,
    estimate: Estimate = None,
    seller: Seller = None,
    market: Market = None,
    currency: Currency = None,
    format: Format = None,
    decimal: Decimal = None,
    dates: Dates = None,
    encoding: Encoding = "utf-8",
    fdr: Fdr = None,
    settings: opt.Settings = None,
    seed: Unused = 0,
    out: Annotated[
        Path | None, Option(help="The watch's folder; the same one goes on. By default, one under runs/.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print one JSON object at the end, and the alerts on stderr.")
    ] = False,
) -> None:
    """Score a growing log as each auction closes, and raise alerts."""
    result = bids.watch(**_arguments(locals(), "seed"), on_alert=lambda alert: printing.alert(alert, on_stderr=as_json))
    print(json.dumps(result)) if as_json else printing.watched(result)


def _arguments(given: dict[str, Any], *unused: str) -> dict[str, Any]:
    kept = {name: value for name, value in given.items() if name not in ("as_json", *unused)}
    return kept | {"settings": opt.settings(given["settings"])}
