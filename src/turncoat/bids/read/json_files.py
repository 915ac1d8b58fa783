"""JSON in any usual wrapping, as JSON Lines."""

import codecs
import json
import re
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from turncoat.bids.read.files import Table, beginning, opened, whole
from turncoat.errors import TurncoatError

_VISIBLE = re.compile(r"\S")


def is_json(source: Path | bytes) -> bool:
    return beginning(source).removeprefix(codecs.BOM_UTF8).lstrip()[:1] in (b"{", b"[")


def json_lines(source: Path | bytes) -> Path | bytes:
    """JSON Lines as they are; one JSON document as a line for each of its rows, releases or records."""
    start = beginning(source)
    if start.startswith(codecs.BOM_UTF8):
        return json_lines(whole(source).removeprefix(codecs.BOM_UTF8))
    with opened(source) as file:
        first = next(line for line in file if line.strip()).strip()
    is_package = any(key in first for key in (b'"releases"', b'"records"', b'"compiledRelease"'))
    if first.startswith(b"{") and first.endswith(b"}") and b"\r" not in first and not is_package:
        return source
    text, place, rows = whole(source).decode(), 0, list[Any]()
    try:
        while next_value := _VISIBLE.search(text, place):
            value, place = json.JSONDecoder().raw_decode(text, next_value.start())
            if isinstance(value, dict):
                value = [value] if "compiledRelease" in value else value.get("records", value.get("releases", [value]))
            rows += value
        return "\n".join(json.dumps(row.get("compiledRelease", row)) for row in rows).encode()
    except ValueError as error:
        raise TurncoatError(f"is not valid JSON: {error}") from None
    except TypeError, AttributeError:
        raise TurncoatError("holds JSON, but not a list of bids, releases or records") from None


def from_json(lines: Path | bytes) -> Table:
    try:
        return Table(pl.read_ndjson(whole(lines), infer_schema_length=None).lazy())
    except pl.exceptions.ComputeError:
        name_bad_line(whole(lines), msgspec.json.Decoder(dict))
        raise


def name_bad_line(lines: bytes, decoder: msgspec.json.Decoder[Any]) -> None:
    """The readers say what is wrong with JSON Lines, but not where."""
    for number, line in enumerate(lines.split(b"\n"), 1):
        try:
            decoder.decode(line) if line.strip() else None
        except msgspec.DecodeError as error:
            raise TurncoatError(f"line {number:,} cannot be read: {error}") from None
