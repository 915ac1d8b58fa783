"""Times as numbers. A number stays as it is, and a date becomes seconds since 1970."""

import polars as pl

from turncoat.bids.read import cells
from turncoat.errors import TurncoatError

_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTHS = {month: n for n, month in enumerate(_MONTH_NAMES, 1)}
_CLOCK = (
    r"(?:(?:t|,?\s+(?:at\s+)?)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?\s*(?<half>[ap])?(?:\.?m\.?)?"
    r"\s*(?:z|utc|gmt)?(?:(?<east>[+-])(?<hours>\d\d):?(?<minutes>\d\d)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
_PART, _GAP = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?", r"[-/.,\s]+"
_DATE = rf"^{_WEEKDAY}{_PART}{_GAP}{_PART}(?:{_GAP}{_PART})?\.?{_CLOCK}$"


def times(column: pl.Series, order: str | None) -> pl.Series:
    """`order` settles 01/02/2024 where no other date in the column does."""
    if column.dtype in (pl.Date, pl.Datetime):
        return column.cast(pl.Datetime("us")).dt.epoch("us") / 1e6
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).fill_nan(None)
    column = cells.text(column)
    if (numbers := column.cast(pl.Float64, strict=False)).null_count() == column.null_count():
        return numbers.fill_nan(None)
    for spelling in ("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d"):
        # Machines write these, and their logs are the long ones.
        if (
            column.head(20).str.contains(r"^\d{4}-").all()
            and column.head(20).str.to_datetime(spelling, strict=False).count()
        ):
            moments = column.str.to_datetime(spelling, strict=False)
            if moments.null_count() == column.null_count():
                return times(moments, order)
    places, texts = cells.distinct(column)
    texts = cells.tidy(texts)
    seconds = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if seconds.null_count() > texts.null_count():
        seconds = _seconds(texts, order)
    if len(odd := texts.filter(seconds.is_null()).drop_nulls()):
        raise TurncoatError(f"column {column.name!r} holds {odd.sort()[0]!r:.60}, which is not a date like 2024-01-31")
    return seconds.gather(places)


def _seconds(texts: pl.Series, order: str | None) -> pl.Series:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    def named_month(name: str) -> pl.Expr:
        return pl.col(name).str.head(3).replace_strict(_MONTHS, default=None, return_dtype=pl.Int64)

    parts = texts.str.to_lowercase().str.extract_groups(_DATE).struct.unnest().with_columns(text=texts)
    year_first = pl.col("1").str.contains(r"^\d{4}$")
    in_doubt = ~year_first & number("1").is_not_null() & number("2").is_not_null()
    day_first = (order or _order(parts.filter(in_doubt), texts.name)) == "dmy"
    month_first = named_month("1").is_not_null() | (in_doubt & (not day_first))
    year = pl.when(year_first).then(number("1")).otherwise(number("3"))
    early = pl.when(month_first).then(pl.coalesce(named_month("1"), number("1")))
    month = early.otherwise(pl.coalesce(named_month("2"), number("2")))
    day = pl.when(year_first).then(number("3").fill_null(1)).when(month_first).then(number("2")).otherwise(number("1"))
    year = year + pl.when(year < 69).then(2000).when(year < 100).then(1900).otherwise(0)
    date = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)
    hour = pl.coalesce(number("hour") % 12 + 12 * (pl.col("half") == "p"), number("hour"))
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False)
    zone = (number("hours") * 3600 + number("minutes").fill_null(0) * 60) * (2 * (pl.col("east") == "+") - 1)
    clock = pl.sum_horizontal(hour * 3600, number("minute") * 60, second, -zone)
    return parts.select(date.dt.epoch("s") + clock).to_series()


def _order(doubtful: pl.DataFrame, name: str) -> str:
    first, second = (doubtful[part].cast(pl.Int64) for part in "12")
    for_day, for_month = doubtful["text"].filter(first > 12), doubtful["text"].filter(second > 12)
    if len(for_day) and len(for_month):
        raise TurncoatError(f"column {name!r} mixes two orders of day and month: {for_day[0]!r} and {for_month[0]!r}")
    if not len(for_day) and not len(for_month) and len(either := doubtful["text"].filter(first != second)):
        raise TurncoatError(
            f"in column {name!r}, {either.sort()[0]!r} could start with the day or the month; "
            "give --dates dmy or --dates mdy"
        )
    return "mdy" if len(for_month) else "dmy"
