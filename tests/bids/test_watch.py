import io
import json
import threading
import time
from pathlib import Path

import pytest

from tests.bids.support import market
from turncoat import TurncoatError, bids
from turncoat.bids import alerts
from turncoat.studies.bids import watching

BIDS = market("overbidding", bidders=60, auctions=150, effect=0.3).bids
TEXT = BIDS.write_csv()


@pytest.fixture(autouse=True)
def _few_reviews(monkeypatch):
    monkeypatch.setattr(alerts, "_GROWTH", 1.6)
    monkeypatch.setattr(watching, "_PAUSE_SECONDS", 0.01)


def before(auction):
    return TEXT[: TEXT.index(f"\n{auction}") + 1]


def watched(text, **options):
    Path("log.csv").write_text(text)
    return bids.watch("log.csv", **{"once": True, "out": "watch"} | options)


def records(name, folder="watch"):
    return [json.loads(line) for line in Path(folder, f"{name}.jsonl").read_text().splitlines()]


@pytest.fixture
def whole():
    return watched(TEXT, out="whole")["alerts"]


def test_each_auction_is_scored_once_and_the_abusers_are_named(whole):
    assert [record["id"] for record in records("scores", "whole")] == BIDS["auction"].unique(
        maintain_order=True
    ).to_list()
    assert {alert["id"] for alert in whole if alert["type"] == "bidder"} == set(BIDS.filter(abuser=1)["bidder"])
    assert len({(alert["type"], alert["id"]) for alert in whole}) == len(whole)


def test_restarts_neither_repeat_nor_drop_an_alert(whole):
    heard = []
    for text in (TEXT[: TEXT.index("\n") + 1], before("A060"), before("A135"), TEXT, TEXT):
        watched(text, on_alert=heard.append)
        with Path("watch/alerts.jsonl").open("a") as torn:
            torn.write('{"number": 99, "type": "bid')
    assert heard == whole


def test_an_alert_that_could_not_be_delivered_comes_again(whole):
    heard = []

    def fragile(alert):
        if len(heard) == 2:
            raise BrokenPipeError
        heard.append(alert)

    with pytest.raises(BrokenPipeError):
        watched(TEXT, on_alert=fragile)
    watched(TEXT, on_alert=heard.append)
    assert heard == records("alerts") == whole


@pytest.mark.parametrize(
    "rest",
    [TEXT, TEXT.removeprefix(before("A090")), before("A001") + TEXT.removeprefix(before("A090"))],
    ids=["replayed", "continued", "with a header"],
)
def test_standard_input_goes_on_however_the_sender_does(whole, rest, monkeypatch, cli):
    heard = []
    for text in (before("A090"), rest):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        heard += cli("bids", "watch", "--json").json["alerts"]
    assert heard == whole


def test_a_growing_file_is_followed(whole):
    heard = []

    def write():
        for start in range(0, len(TEXT), 9001):
            with Path("log.csv").open("a") as file:
                file.write(TEXT[start : start + 9001])
            time.sleep(0.05)

    def hear(alert):
        if heard.append(alert) or len(heard) == len(whole) - 1:
            raise KeyboardInterrupt

    Path("log.csv").touch()
    (writer := threading.Thread(target=write)).start()
    with pytest.raises(KeyboardInterrupt):
        bids.watch("log.csv", on_alert=hear)
    writer.join()
    assert heard == whole[:-1]


def test_interleaved_auctions_close_when_the_clock_passes_their_end():
    text = (
        "auction,bidder,amount,time,closes\nlong,a,5,1,10\nshort,a,5,2,4\nlong,b,6,3,10\nshort,b,7,4,4\nlong,c,8,5,10\n"
    )
    bids_so_far = watching.typed(text.encode(), watching.Reading())[0]
    closings = alerts.Closings(bids_so_far, None, watching.Settings(), ended=False)
    assert closings.bidders(0, len(closings)) == {"short": {"a", "b"}}


def test_a_watch_refuses_another_log_other_options_and_a_later_format():
    watched(before("A020"))
    with pytest.raises(TurncoatError, match="is not the log"):
        watched(TEXT.replace("A001", "Z001"))
    with pytest.raises(TurncoatError, match="other options"):
        watched(TEXT, fdr=0.1)
    Path("watch/watch.json").write_text('{"format": 2}')
    with pytest.raises(TurncoatError, match="format 2"):
        watched(TEXT)
