"""Names, amounts and yes-or-no answers, as people type them."""

import numpy as np
import polars as pl

from turncoat.bids.log import NOBODY
from turncoat.errors import TurncoatError

_DASHES = ("-", "--", "\N{EN DASH}", "\N{EM DASH}")
BLANKS = ("", *_DASHES, "?", ".", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "unknown", "\\n", "tbd")
PLACEHOLDERS = (*BLANKS, "private", "anonymous", "hidden", "redacted", "withheld", "undisclosed", "deleted")
_ANSWERS = dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "x", "won", "win", "winner", "awarded"), 1.0)
_ANSWERS |= dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", "lost", "lose", "loser", "not awarded"), 0.0)
_ANSWERS |= {"wahr": 1.0, "ja": 1.0, "vrai": 1.0, "oui": 1.0, "falsch": 0.0, "nein": 0.0, "faux": 0.0, "non": 0.0}

_CURRENCY = r"[A-Z]{0,3}\p{Sc}|\b[A-Z]{3}|[A-Z]{3}\b|\b(?:S?Fr|kr|Rs|zł|Kč|Ft|lei)\b\.?"
_SPELLINGS = {
    ".": r"^[+-]?(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?([eE][+-]?\d+)?$",
    ",": r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?([eE][+-]?\d+)?$",
}


def text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        raise TurncoatError(f"column {column.name!r} holds lists or objects, not single values")
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if ((column == column.round()) & (column.abs() < 2**53)).all():
            column = column.cast(pl.Int64)
    return column.cast(pl.String)


def tidy(column: pl.Series, blanks: tuple[str, ...] = BLANKS) -> pl.Series:
    """Text without stray spaces, and null for any way of writing nothing."""
    cell = pl.first().str.strip_chars()
    return text(column).to_frame().select(pl.when(~cell.str.to_lowercase().is_in(blanks)).then(cell)).to_series()


def distinct(column: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Each cell's place among the column's distinct texts, so that each text is worked on once."""
    column = text(column).fill_null("")
    changes = (column != column.shift()).fill_null(True)
    texts = (runs := column.filter(changes)).unique(maintain_order=True)
    # Most logs keep an auction's rows together, and then there is nothing to look up.
    places = np.arange(len(runs)) if len(texts) == len(runs) else runs.cast(pl.Enum(texts)).to_physical().to_numpy()
    return places[changes.cum_sum().to_numpy() - 1], texts


def names(column: pl.Series, blanks: tuple[str, ...] = BLANKS) -> tuple[np.ndarray, pl.Series]:
    """Each cell's code, and the sorted names that the codes stand for."""
    places, texts = distinct(column)
    found = tidy(texts, blanks).rename("name").to_frame().with_row_index().drop_nulls().sort("name")
    ranks = found["name"].rle_id()
    codes = np.full(len(texts), NOBODY, np.int32)
    codes[found["index"].to_numpy()] = ranks.to_numpy()
    return codes[places], found["name"].filter(ranks.diff().fill_null(1) > 0)


def folded(column: pl.Series) -> pl.Series:
    return column.str.to_lowercase().str.replace_all(r"\s+", " ")


def answers(column: pl.Series) -> pl.Series:
    """1 for yes, 0 for no, and null for nothing."""
    places, texts = distinct(column)
    words = tidy(texts).str.to_lowercase()
    if len(unclear := texts.filter(~words.is_in(list(_ANSWERS)))):
        raise TurncoatError(f"column {column.name!r} holds {unclear.sort()[0]!r:.60}, which is neither yes nor no")
    return words.replace_strict(_ANSWERS, default=None, return_dtype=pl.Float32).gather(places)


def amounts(column: pl.Series, decimal: str | None, dot_is_decimal: bool) -> tuple[pl.Series, pl.Series | None]:
    """The numbers, null where a cell has no digit, and the currency signs if there are several."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64), None
    column = text(column)
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count() and (decimal == "." or (decimal is None and dot_is_decimal)):
        return numbers, None
    cell = pl.first()
    bare = (
        cell.str.replace(_CURRENCY, "")
        .str.replace_all(r"[\s'\u2019]|[.,][-\u2013]+\s*$", "")
        .str.replace(r"^\((.*)\)$", "-$1")
        .str.replace("\N{MINUS SIGN}", "-")
    )
    # A spreadsheet's errors, such as #DIV/0!, are no amounts either.
    has_digit = cell.str.contains(r"^[^#]*\d")
    signs, digits = column.to_frame().select(
        sign=pl.when(has_digit).then(cell.str.extract(_CURRENCY, 0)),
        digits=pl.when(has_digit).then(bare),
    )
    mark = decimal or _decimal_mark(column, digits, dot_is_decimal)
    numbers = digits.str.replace_all("," if mark == "." else ".", "", literal=True).str.replace(",", ".", literal=True)
    numbers = numbers.cast(pl.Float64, strict=False)
    if len(odd := column.filter(digits.is_not_null() & (numbers.is_null() | ~digits.str.contains(_SPELLINGS[mark])))):
        raise TurncoatError(f"column {column.name!r} holds {odd[0]!r:.60}, which is not an amount like 1234{mark}56")
    return numbers, signs if signs.drop_nulls().n_unique() > 1 else None


def _decimal_mark(column: pl.Series, digits: pl.Series, dot_is_decimal: bool) -> str:
    dot, comma = (digits.str.contains(_SPELLINGS[mark]) for mark in ".,")
    for_dot, for_comma = column.filter(dot & ~comma), column.filter(comma & ~dot)
    if len(for_dot) and len(for_comma):
        raise TurncoatError(
            f"column {column.name!r} mixes decimal marks, as in {for_dot[0]!r:.40} and {for_comma[0]!r:.40}"
        )
    if len(for_dot) or len(for_comma):
        return "." if len(for_dot) else ","
    either = column.filter(dot & comma & digits.str.contains("," if dot_is_decimal else "[.,]"))
    if len(either):
        raise TurncoatError(
            f"in column {column.name!r}, {either[0]!r:.40} could have decimals or thousands; "
            "name the decimal mark with --decimal . or --decimal ,"
        )
    return "."
