"""A file's table, before any cell is understood."""

import codecs
import csv
import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec
import polars as pl

from turncoat.bids.read import vocabulary
from turncoat.bids.settings import Reading
from turncoat.errors import TurncoatError, look_up

EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SEPARATORS = ",;\t|"
_ROWS_BEFORE_HEADER, _BYTES_BEFORE_HEADER = 60, 100_000
_MOST_COLUMNS, _MOST_UNPACKED = 2000, 2 * 10**9


class NoBids(TurncoatError):
    """A fault in a finished log, but not in one that is still being written."""


class Table(NamedTuple):
    cells: pl.LazyFrame
    dot_is_decimal: bool = True
    """False where 1.234 may well mean 1234."""


@contextmanager
def explained() -> Iterator[None]:
    """Turn a reader's complaint about the file into one line."""
    try:
        yield
    except (
        UnicodeError,
        pl.exceptions.PolarsError,
        msgspec.DecodeError,
        csv.Error,
        zipfile.BadZipFile,
        RecursionError,
    ) as error:
        reason = str(error).strip().partition("\n")[0][:200]
        if isinstance(error, UnicodeError) or "utf-8" in reason.lower():
            reason = "its text is in another encoding; name it, as in --encoding cp1252 or --encoding utf-16"
        elif "more fields" in reason or "n_extra" in reason:
            reason = "a row has more cells than the header; quote any cell that holds the separator"
        raise TurncoatError(f"cannot be read: {reason}") from None


def as_utf8(source: Path | bytes, encoding: str) -> Path | bytes:
    """Polars reads UTF-8 alone."""
    try:
        if codecs.lookup(encoding).name == "utf-8":
            return source
        return whole(source).decode(encoding).encode()
    except LookupError:
        raise TurncoatError(f"unknown encoding {encoding!r}") from None


def beginning(source: Path | bytes) -> bytes:
    with opened(source) as file:
        return file.read(_BYTES_BEFORE_HEADER)


def from_parquet(path: Path) -> Table:
    return Table(pl.scan_parquet(path.absolute(), glob=False))


def from_text(source: Path | bytes, reading: Reading) -> Table:
    start = codecs.getincrementaldecoder("utf-8-sig")().decode(beginning(source))
    if "\0" in start:
        raise UnicodeError
    line_end = "\r" if "\r" in start and "\n" not in start else "\n"
    readings = []
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(start, newline=""), delimiter=separator)
        rows = [(row, reader.line_num) for row in islice(reader, _ROWS_BEFORE_HEADER)]
        merit, place = _header([row for row, _ in rows], reading)
        readings.append((merit, separator, *rows[place]))
    _, separator, header, lines = max(readings, key=lambda found: found[0])
    cells = pl.scan_csv(
        source if isinstance(source, bytes) else source.absolute(),
        has_header=False,
        skip_lines=lines,
        separator=separator,
        eol_char=line_end,
        schema=dict.fromkeys(_distinct(header), pl.String),
        raise_if_empty=False,
        missing_columns="insert",
        glob=False,
    )
    # Polars notices a row that is too long only if it reads every column.
    return Table(cells.collect().lazy(), dot_is_decimal=separator == ",")


def from_excel(path: Path, reading: Reading) -> Table:
    import fastexcel

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > _MOST_UNPACKED:
                raise TurncoatError("unpacks to more than 2 GB; save it as CSV")
    try:
        book = fastexcel.read_excel(path)
        names = {name: name for name in book.sheet_names}
        wanted = [look_up("sheet", reading.sheet, names)] if reading.sheet else names
        sheets = {name: book.load_sheet(name, header_row=None, dtypes="string").to_polars() for name in wanted}
    except fastexcel.FastExcelError as error:
        raise TurncoatError(f"is not a workbook that can be read: {str(error).splitlines()[0]}") from None
    found = {name: _header(s.head(_ROWS_BEFORE_HEADER).rows(), reading) for name, s in sheets.items() if len(s)}
    if not found:
        raise NoBids("is empty")
    fitting = [name for name, (merit, _) in found.items() if merit[0] >= 2] or list(found)
    if len(fitting) > 1:
        raise TurncoatError(f"the bids could be on sheet {' or '.join(map(repr, fitting))}; choose with --sheet")
    sheet, place = sheets[fitting[0]], found[fitting[0]][1]
    sheet.columns = _distinct(sheet.row(place))
    return Table(sheet.slice(place + 1).lazy())


def _header(rows: Sequence[Sequence[str | None]], reading: Reading) -> tuple[tuple[int, int], int]:
    """The first row that names the most roles, or else fills the most cells, and those two counts."""
    given = {vocabulary.plain(name) for name in reading.model_dump(include=set(vocabulary.ROLES)).values() if name}

    def merit(row: Sequence[str | None]) -> tuple[int, int]:
        names = [vocabulary.plain(cell) for cell in row[:_MOST_COLUMNS] if cell and cell.strip()]
        known = sum(name in given or bool(vocabulary.roles_of(name)) for name in set(names))
        return known if known >= 2 else 0, len(names)

    merits = [merit(row) for row in rows]
    if not merits or not max(merits)[1]:
        raise NoBids("is empty")
    return max(merits), merits.index(max(merits))


def _distinct(header: Sequence[str | None]) -> list[str]:
    if len(header) > _MOST_COLUMNS:
        raise TurncoatError(f"has more than {_MOST_COLUMNS:,} columns")
    names: list[str] = []
    for place, cell in enumerate(header, 1):
        name = " ".join((cell or "").split()) or f"column {place}"
        names.append(f"{name} ({place})" if name in names else name)
    return names


def opened(source: Path | bytes) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")


def whole(source: Path | bytes) -> bytes:
    return source if isinstance(source, bytes) else source.read_bytes()
