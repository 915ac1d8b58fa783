"""From a table's cells to typed bids, one for each row."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from turncoat.bids.log import NOBODY, looked_up
from turncoat.bids.read import cells, dates, roles
from turncoat.bids.read.files import NoBids, Table
from turncoat.bids.settings import Reading
from turncoat.errors import TurncoatError

_TOTALS = ("total", "totals", "grand total", "subtotal", "sum")


class Bids(NamedTuple):
    rows: pl.DataFrame
    """In the file's order, a column for each role. Names are codes."""
    auctions: pl.Series
    bidders: pl.Series
    roles: roles.Roles
    counts: Counter[str]


def understand(table: Table, reading: Reading) -> Bids:
    found = roles.given(table.cells.collect_schema().names(), reading)
    frame, counts = table.cells.collect(), Counter[str]()
    found["auction"] = roles.auction_columns(frame, found)
    frame = _without_filler(frame, found["auction"][0], counts)
    auction, auctions = cells.names(_joined(frame, found["auction"], " / "), (*cells.BLANKS, *_TOTALS))
    if not len(auctions):
        raise NoBids("has a header but no bids")
    if loose := int((auction == NOBODY).sum()):
        if loose > max(2, len(frame) / 2):
            raise TurncoatError(f"{loose:,} of its {len(frame):,} rows name no auction; fill any merged cells down")
        counts["rows without an auction"] = loose
        frame, auction = frame.filter(auction != NOBODY), auction[auction != NOBODY]
    found = roles.recognise(frame, auction, found)
    column = {
        role: _joined(frame, found[role], " " if role == "time" else " / ") for role in found.keys() - {"auction"}
    }
    amount, signs = cells.amounts(column["amount"], reading.decimal, table.dot_is_decimal)
    bidder, bidders = np.full(len(frame), NOBODY, np.int32), pl.Series(dtype=pl.String)
    if "bidder" in column:
        bidder, bidders = _one_spelling(*cells.names(column["bidder"], cells.PLACEHOLDERS), auction, counts)
    rows = {"auction": auction, "bidder": bidder, "amount": amount}
    if signs is not None:
        column.setdefault("currency", signs)
    for role, cell in column.items():
        if role in ("time", "closes"):
            rows[role] = dates.times(cell, reading.dates)
        elif role == "estimate":
            rows[role] = cells.amounts(cell, reading.decimal, table.dot_is_decimal)[0]
        elif role in ("seller", "market", "currency"):
            codes, names = cells.names(cell, cells.PLACEHOLDERS)
            rows[role] = pl.Series(looked_up(cells.names(cells.folded(names))[0], codes)).replace(NOBODY, None)
        elif role == "winner":
            rows[role] = _won(cell, column.get("bidder"))
        elif role == "labels":
            rows[role] = cells.answers(cell)
    return Bids(pl.DataFrame(rows), auctions, bidders, found, counts)


def _without_filler(frame: pl.DataFrame, auction: str, counts: Counter[str]) -> pl.DataFrame:
    """Empty rows, and the header again where files were joined. Both are rare, so the auction's cell sifts first."""
    cell = cells.text(frame[auction]).str.strip_chars().fill_null("")
    suspects = ((cell == "") | (cell == auction)).arg_true()
    texts = [column.str.strip_chars() if column.dtype == pl.String else column for column in frame[suspects]]
    empty = np.all([(t.fill_null("") == "" if t.dtype == pl.String else t.is_null()).to_numpy() for t in texts], axis=0)
    filler = suspects.filter(empty | (cell[suspects] == auction).to_numpy())
    counts["empty rows"] = len(filler)
    return frame.filter(pl.repeat(True, len(frame), eager=True).scatter(filler, False)) if len(filler) else frame


def _joined(frame: pl.DataFrame, names: tuple[str, ...], between: str) -> pl.Series:
    if len(names) == 1:
        return frame[names[0]]
    parts = pl.DataFrame([cells.tidy(frame[name]) for name in names])
    return parts.select(pl.concat_str(pl.all(), separator=between, ignore_nulls=True)).to_series()


def _one_spelling(
    codes: np.ndarray, names: pl.Series, auction: np.ndarray, counts: Counter[str]
) -> tuple[np.ndarray, pl.Series]:
    """ACME and Acme are one bidder, unless two such spellings meet in an auction, which shows that case matters."""
    same, kinds = cells.names(cells.folded(names))
    if len(kinds) == len(names):
        return codes, names
    merged = looked_up(same, codes)
    seen = pl.DataFrame({"auction": auction, "merged": merged, "code": codes}).unique()
    if seen.select("auction", "merged").is_duplicated().any():
        return codes, names
    counts["other spellings"] = len(names) - len(kinds)
    uses = np.bincount(codes[codes >= 0], minlength=len(names))
    spellings = pl.DataFrame({"same": same, "uses": -uses, "name": names}).sort("same", "uses", "name")
    return merged, spellings.unique("same", keep="first", maintain_order=True)["name"]


def _won(winner: pl.Series, bidder: pl.Series | None) -> pl.Series:
    """The column says yes or no, or gives the winner's name."""
    try:
        return cells.answers(winner).fill_null(0) > 0
    except TurncoatError as error:
        if bidder is not None and (named := cells.folded(cells.tidy(winner)) == cells.folded(cells.tidy(bidder))).any():
            return named.fill_null(False)
        raise TurncoatError(f"{error}; choose another column with --winner, or --winner none") from None
