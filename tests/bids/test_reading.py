"""Files as people save them give the clean file's log, or one line that names the cause."""

import json
from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xlsxwriter import Workbook

from tests.bids.support import loaded
from turncoat import TurncoatError
from turncoat.bids.read import cells, dates

ROWS = [("T1", "007", 1200.5), ("T1", "Café", 1350.0), ("T2", "007", 98000.25), ("T2", "7", 1250000.0)]
HEADER = ["tender", "bidder", "amount"]
CLEAN = "tender,bidder,amount\nT1,007,1200.5\nT1,Café,1350\nT2,007,98000.25\nT2,7,1250000\n"


def rows(source, **reading):
    log = loaded(source, **reading).log
    return list(zip(log.auctions["id"][log.auction], log.bidders[log.bidder], log.amount, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        'Bids, 2024\n"A title\non two lines"\n\n' + CLEAN.replace("\nT2,007", "\n\n,,\nT2,007") + "Total,,1350550.75\n",
        CLEAN.replace("\nT2,007", "\ntender,bidder,amount\nT2,007"),
        "TENDER ID;Supplier;Bid Amount (EUR)\nT1;007;1.200,50 €\nT1; Café ;1 350\nT2;007;98.000,25\nT2;7;1.250.000",
        'tender,bidder,amount\nT1,007,"$1,200.50"\nT1,Café,$1350.-\nT2,007,98\'000.25\nT2,7,"12,50,000"',
        "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
        json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], indent=1),
    ],
)
def test_other_ways_to_save_a_file_give_the_same_log(text):
    assert rows(text) == ROWS


def test_parquet_and_another_encoding_give_the_same_log():
    pl.DataFrame(ROWS, HEADER, orient="row").write_parquet("bids[1].parquet")
    assert rows(Path("bids[1].parquet")) == rows(CLEAN.encode("cp1252"), encoding="cp1252") == ROWS


def test_a_workbook_is_read_from_its_sheet_of_bids_below_a_title():
    with Workbook("bids.xlsx") as book:
        book.add_worksheet("Notes").write_row(0, 0, ["Prepared for", "the audit"])
        sheet = book.add_worksheet("Bids")
        for number, row in enumerate([["Road works"], [], HEADER, *ROWS]):
            sheet.write_row(number, 1, row)
    assert rows(Path("bids.xlsx")) == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("tender,bidder,amount\n", "no bids"),
        ("a,b,c\n1,2,3\n", "name it with --auction"),
        ("tender,bidder,cost\n1,a,3\n", "name it with --amount"),
        ("tender,bid,price\n1,10,11\n1,12,13\n", "'bid' or 'price'; choose with --amount"),
        ("tender;amount\n1;1.234\n1;2.500\n", "--decimal"),
        ("tender;amount\n1;1.25\n1;2,5\n", "mixes decimal marks"),
        ("tender,amount\n1,12k\n1,9\n", "'12k'"),
        ("tender,amount\n1,1,200.50\n1,900\n", "more cells than the header"),
        ("tender,amount\n1,0\n1,-5\n", "no amount above zero"),
        ("tender,amount\n1,1e200\n1,5\n", "is not between"),
        ("tender,amount\n1,5\n,6\n,7\n,8\n", "merged cells"),
        ("tender,amount,date\n1,5,01/02/2024\n", "--dates"),
        ("tender,amount,date\n1,5,soon\n", "not a date"),
        ('{"tender": 1, "amount": 2}\n{"tender": 1,, }', "line 2"),
        ("[" * 100_000, "cannot be read"),
        (CLEAN.encode("cp1252"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_doubtful_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(TurncoatError, match=cause):
        loaded(text)


def test_flags_settle_doubts():
    assert loaded("tender;amount\n1;1.234\n1;2.500\n", decimal=",").log.amount.tolist() == [1234, 2500]
    assert loaded("tender,bid,price\n1,10,11\n1,12,13\n", amount="PRICE").log.amount.tolist() == [11, 13]
    with pytest.raises(TurncoatError, match="nearest is 'amount'"):
        loaded(CLEAN, amount="amuont")


def test_content_overrules_a_columns_name():
    lines = [f"{n // 3},{n + 1},{100 + n * 7 % 11},{90 + n // 3},s{n // 3},b{n % 3}" for n in range(12)]
    roles = loaded("\n".join(["auction,bid,value,price,seller,buyer", *lines])).roles
    assert roles == {"auction": ("auction",), "bidder": ("buyer",), "amount": ("value",), "seller": ("seller",)}


def test_each_lot_is_an_auction():
    log = loaded("tender,lot,firm,bid\nT,1,a,50\nT,1,b,60\nT,2,a,70\n").log
    assert log.auctions["id"].to_list() == ["T / 1", "T / 2"]


@pytest.mark.parametrize(
    ("column", "winners", "expected"),
    [
        ("auction", "yes,,", "lowest"),
        ("auction", "c,c,c", "highest"),
        ("tender", "0,1,0", "other"),
        ("tender", ",,", "lowest"),
        ("auction", ",,", "unknown"),
    ],
)
def test_the_format_comes_from_the_winners_or_else_the_header(column, winners, expected):
    lines = [f"1,{name},{bid},{won}" for name, bid, won in zip("abc", (10, 20, 30), winners.split(","), strict=True)]
    assert loaded("\n".join([f"{column},bidder,amount,winner", *lines])).log.format == expected


def test_every_irregular_row_is_counted():
    log = loaded(
        "tender,bidder,amount\n1,a,10\n1,a,10\n1,a,12\n1,NA,10\n1,NA,14\n2,A,5\n2,b,0\n2,c,-1\n2,d,\n2,e,#DIV/0!\n"
        ",,\n,x,3\n3,a,$5\n3,b,€5\n"
    ).log
    assert log.counts == {
        "empty rows": 1,
        "rows without an auction": 1,
        "missing amounts": 2,
        "zero or negative amounts": 2,
        "bids in mixed currencies": 2,
        "repeated rows": 1,
        "further bids": 1,
        "bids without a bidder": 2,
        "other spellings": 1,
        "tied bids": 2,
        "single-bid auctions": 1,
    }
    assert (log.bidders.to_list(), log.amount.tolist()) == (["a"], [10, 10, 14, 5])


def test_case_matters_where_two_spellings_meet():
    assert loaded("tender,bidder,amount\n1,aB,10\n1,Ab,12\n").log.bidders.to_list() == ["Ab", "aB"]


@given(
    st.lists(st.integers(1, 10**11), min_size=1),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "R$ {}", "{} CHF"]),
)
def test_amounts_survive_any_spelling(cents, marks, wrap):
    texts = [wrap.format(f"{value / 100:,.2f}".translate(str.maketrans(",.", marks))) for value in cents]
    assert cells.amounts(pl.Series(texts), None, False)[0].to_list() == [value / 100 for value in cents]


@given(
    st.lists(st.dates(date(1971, 1, 1), date(2060, 1, 1))),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%Y", "%A, %B %d, %Y", "%Y/%m/%d"]),
    st.sampled_from(["", " %H:%M", " %I:%M:%S %p", "T%H:%M:%SZ"]),
)
def test_dates_survive_any_spelling(days, day_part, clock):
    moments = [datetime(d.year, d.month, d.day, 15 * bool(clock), tzinfo=UTC) for d in [*days, date(2024, 1, 31)]]
    found = dates.times(pl.Series([moment.strftime(day_part + clock) for moment in moments]), None)
    assert found.to_list() == [moment.timestamp() for moment in moments]


def test_an_offset_moves_a_time():
    assert dates.times(pl.Series(["1970-01-01T02:00:00+01:30", "1970-01-01 00:00 -0100"]), None).to_list() == [
        1800,
        3600,
    ]


@pytest.mark.parametrize(
    ("pattern", "amount", "format", "count"),
    [
        ("garcia/*Brazil*", "Bid_value", "lowest", {}),
        ("garcia/*Italy*", "Bid_value", "other", {}),
        ("garcia/*America*", "Bid_value", "lowest", {"single-bid auctions": 1613}),
        ("caltrans/*", "Bid", "lowest", {"single-bid auctions": 36}),
        ("ebay/*", "bid", "ascending", {"bids without a bidder": 25}),
    ],
)
def test_real_logs_need_no_flags(real, pattern, amount, format, count):
    found = loaded(next(real.glob(pattern)))
    assert (found.roles["amount"], found.log.format) == ((amount,), format)
    assert count.items() <= found.log.counts.items()
