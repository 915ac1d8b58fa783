import json
from pathlib import Path

import pytest

from benchmarks.bids_quality import CARDINAL, cardinal_matches
from tests.bids.support import findings, loaded
from turncoat import TurncoatError


def release(ocid, *bids, **tender):
    details = [
        {
            "status": status,
            "tenderers": [{"id": firm} for firm in firms],
            "value": {"amount": amount, "currency": "EUR"},
        }
        for firms, amount, status in bids
    ]
    awards = [{"status": "active", "suppliers": {"id": 1}}]
    return {"ocid": ocid, "tender": tender, "bids": {"details": details}, "awards": awards}


RELEASES = [
    release("a", ([1], 100, "valid"), ([2], "90", "disqualified")),
    release("b", ([1], 100, "valid"), ([3, 2], 100, "valid"), numberOfTenderers=1, procurementMethod="open"),
]
LINES = "\n".join(map(json.dumps, RELEASES))


@pytest.mark.parametrize("name", CARDINAL)
def test_red_flags_equal_cardinals(real, name):
    assert len(list((real / "ocds" / "indicators").glob("*.expected"))) == len(CARDINAL)
    assert cardinal_matches(name)


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        json.dumps({"releases": RELEASES}),
        json.dumps({"records": [{"compiledRelease": each} for each in RELEASES]}, indent=1),
        "\n".join(json.dumps({"releases": [], "compiledRelease": each}) for each in RELEASES),
    ],
    ids=["lines", "releases", "records", "lines of records"],
)
def test_irregular_releases_are_read_in_any_wrapping(text):
    found = findings(text)
    marks = found.red_flags.filter(group="OCID").select("id", "flag").rows()
    assert marks == [("a", "R035"), ("a", "R036"), ("b", "R018"), ("b", "R028")]
    assert found.loaded.log.bidders.to_list() == ["1", "2 + 3"]
    assert found.loaded.log.counts["bids that did not stand"] == 1


def test_a_late_bid_is_judged_by_its_instant_and_not_its_text():
    def late(date):
        own = release("a", ([1], 100, "valid"), tenderPeriod={"endDate": "2024-01-01T12:00:00Z"})
        own["bids"]["details"][0]["date"] = date
        return "R030" in findings(json.dumps(own)).red_flags["flag"]

    assert [late(date) for date in ("2024-01-01T13:00:00+02:00", "2024-01-01T11:00:00-02:00", "2024-01-02")] == [
        False,
        True,
        True,
    ]


def test_a_bad_release_is_named():
    with pytest.raises(TurncoatError, match=r"line 3 .*\$\.awards"):
        loaded(LINES + '\n{"ocid": "c", "awards": 3}')


def test_the_command_reports_red_flags_without_prices(cli):
    Path("ocds.jsonl").write_text(LINES)
    result = cli("bids", "audit", "ocds.jsonl", "--amount", "none", "--set", "R035.threshold=2", "--json").json
    assert result["red_flags"]["OCID"] == {"a": {"R036": 1}, "b": {"R018": 1, "R028": 1}}
    assert [auction["id"] for auction in result["auctions"]] == ["b", "a"]
    assert "Lowest bid disqualified" in Path(result["report"]).read_text()
