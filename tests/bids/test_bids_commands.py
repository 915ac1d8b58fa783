import re
import shlex
import subprocess
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turncoat import bids

HOSTILE = ["=1+1", "<script>alert(1)</script>", "{=2+2}", "\x1b[31m[bold]{0}"]


def test_the_sample_gives_ranked_leads_a_report_and_tables(cli):
    result = cli("bids", "audit", "sample", "--json").json
    for level in ("auctions", "bidders"):
        ranked = [row["score"] for row in result[level]]
        assert ranked == sorted(ranked, reverse=True)
        assert len(ranked) == result["size"][level] == len(pl.read_csv(f"runs/bids-sample/{level}.csv"))
    page, ring = Path(result["report"]).read_text(), result["leads"][0]
    assert (ring["type"], ring["flagged"]) == ("ring", True)
    assert page.index(ring["evidence"][0]) < page.index('class="network"') < page.index("Top bidders")
    shown = cli("bids", "audit", "sample").out
    assert all(text in shown for text in ("market = region", "Skipped", "runs/bids-sample-2/report.html"))


def test_names_stay_text_everywhere(cli, sample):
    members = bids.audit(sample)["rings"][0]["members"]
    sample.with_columns(pl.col("bidder").replace(members, HOSTILE)).write_csv("log.csv")
    shown = cli("bids", "audit", "log.csv", "--out", "csv").out
    assert "[bold]{0}" in shown
    assert "\x1b" not in shown
    page = Path("csv/report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "'=1+1" in pl.read_csv("csv/bidders.csv")["id"]
    (workbook,) = cli("bids", "audit", "log.csv", "--excel", "--json").json["tables"]
    with zipfile.ZipFile(workbook) as parts:
        assert not any(
            b"<f" in re.sub(rb"<f[a-z]", b"", parts.read(name)) for name in parts.namelist() if "sheets/sheet" in name
        )
    assert set(HOSTILE[:3]) <= set(pl.read_excel(workbook, sheet_name="bidders", columns=["id"])["id"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("audit absent.csv", "No such file"),
        ("audit .", "Is a directory"),
        ("audit sample --fdr 2", "fdr"),
        ("audit sample --format cheapest", "format"),
        ("audit sample --set thetaO=1", "theta0"),
        ("audit sample --labels amount --amount amount", "both"),
        ("audit sample --encoding klingon", "encoding"),
        ("audit sample --seed -1", "--seed"),
        ("simulate --abuse shill --format lowest", "--format ascending"),
        ("simulate --auctions 50", "raise --auctions"),
        ("watch absent.csv", "No such file"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, arguments, cause):
    reply = cli("bids", *arguments.split(), "--out", "out")
    assert (reply.status, reply.out, reply.err.count("\n")) == (1, "", 1)
    assert cause in reply.err
    assert not list(Path().iterdir())


@pytest.mark.parametrize("command", ["audit sample", "simulate", "watch"])
def test_a_used_folder_is_left_alone(cli, command):
    Path("report.html").write_text("mine")
    assert "already in use" in cli("bids", *command.split(), "--out", ".").err
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 7),
            st.sampled_from(["a", "b", "c", None]),
            st.sampled_from([1.5, 2, 2, 9]),
            st.none() | st.integers(0, 50),
        ),
        min_size=1,
        max_size=60,
    ),
    st.sampled_from(["lowest", "highest", "ascending", "other", None]),
)
def test_any_small_log_is_audited(rows, format):
    table = pl.DataFrame(rows, {"a": pl.Int8, "b": pl.String, "c": pl.Float64, "time": pl.Int8}, orient="row")
    with tempfile.TemporaryDirectory() as out, warnings.catch_warnings(action="error"):
        result = bids.audit(
            table, auction="a", bidder="b", amount="c", seller="a", estimate="time", format=format, out=out
        )
        assert not re.search(r"\b(nan|inf)\b", Path(result["report"]).read_text())
    assert len(result["auctions"]) == table["a"].n_unique()
    assert all(0 <= row["score"] < 1000 for row in result["auctions"] + result["bidders"])


def test_help_needs_no_polars_and_an_audit_no_jax():
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "turncoat", "bids", *arguments]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return {line.split("|")[-1].strip() for line in log.splitlines()} & {"polars", "jax", "sklearn"}

    assert (imported("audit", "--help"), imported("audit", "sample")) == (set(), {"polars"})


def test_the_manuals_examples_run(cli):
    manual = (Path(__file__).parents[2] / "docs" / "bids.md").read_text()
    lines = re.findall(r"^turncoat (bids .*)", "".join(re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)), re.MULTILINE)
    assert len(lines) >= 4
    for line in lines:
        words = shlex.split(line, comments=True)
        small = ["--bidders", 60, "--auctions", 80, "--markets", 2] * (words[1] == "simulate")
        reply = cli(*words, *small)
        assert reply.status == 0, f"{line}: {reply.err}"
    names = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    assert names["suspects"]
