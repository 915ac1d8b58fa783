"""The statistics against independent ones, and the checks against planted abuse."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.bids.support import findings, flagged, loaded, market, scores
from turncoat.bids.checks import inference, peers, standing
from turncoat.bids.checks.pairs import CROWD, Pairs
from turncoat.bids.checks.screens import screens
from turncoat.bids.settings import Settings
from turncoat.bids.simulation import learners
from turncoat.bids.simulation.power import measure

AMOUNTS = st.lists(st.integers(100, 10_000), min_size=4, max_size=12, unique=True).map(sorted)


@given(st.lists(AMOUNTS, min_size=1, max_size=4))
def test_screens_match_scipy(auctions):
    found = screens(np.concatenate(auctions, dtype=float), np.array([len(bids) for bids in auctions]))
    for number, bids in enumerate(map(np.array, auctions)):
        expected = {
            "cv": stats.variation(bids, ddof=1),
            "spd": bids[-1] / bids[0] - 1,
            "diffp": bids[1] / bids[0] - 1,
            "rd": (bids[1] - bids[0]) / bids[1:].std(ddof=1),
            "skew": stats.skew(bids, bias=False),
            "kurt": stats.kurtosis(bids, bias=False),
            "kstest": stats.kstest(bids, stats.uniform(bids[0], np.ptp(bids)).cdf).statistic,
        }
        assert {name: values[number] for name, values in found.items()} == pytest.approx(expected, rel=1e-6, abs=1e-9)


def test_screens_match_the_published_ones(real):
    path = next(real.glob("garcia/*Brazil*"))
    published = pl.read_csv(path).unique("Tender").with_columns(id=pl.col("Tender").cast(pl.String))
    both = findings(path).auctions.join(published, on="id").filter(pl.col("bids") > 3)
    for name in ("cv", "spd", "skew", "kurt", "kstest"):
        np.testing.assert_allclose(both[name], both[name.upper()], atol=1e-4)


@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(0, 2)), min_size=1))
def test_normal_scores_are_those_of_mid_ranks(pairs):
    values, classes = np.array(pairs, float)[:, 0], np.array(pairs)[:, 1]
    found = peers.normal_scores(values, classes[None])
    for own in (classes == name for name in set(classes)):
        np.testing.assert_allclose(found[own], stats.norm.ppf(stats.rankdata(values[own]) / (own.sum() + 1)), atol=1e-6)
    np.testing.assert_allclose(peers.Ranks(values, classes).scores(values, classes), found, atol=1e-6)


@given(st.lists(st.floats(0, 1), min_size=1))
def test_q_values_and_simes_match_scipy(values):
    p, expected = np.array(values), stats.false_discovery_control(values)
    np.testing.assert_allclose(inference.q_values(p), expected, atol=1e-12)
    np.testing.assert_allclose(
        inference.simes(p, np.ones(len(p)), np.ones(len(p), int), 2), [np.nan, expected.min()], atol=1e-12
    )


@given(AMOUNTS)
def test_a_bid_is_compared_with_the_median_of_its_rivals(bids):
    log = loaded(pl.DataFrame({"tender": "1", "amount": bids})).log
    expected = [np.log(bid) - np.median(np.log(np.delete(bids, n))) for n, bid in enumerate(bids)]
    np.testing.assert_allclose(standing.above_rivals(log), expected, atol=1e-12)


def test_busy_is_not_guilty():
    rng = np.random.default_rng(0)
    count = rng.choice([5, 2000], 4000)
    z = rng.normal(0, 0.4, 4000) * np.sqrt(count) + rng.normal(size=4000)
    assert (stats.norm.sf(z[count > 5]) < 0.01).mean() > 0.3
    assert 0.003 < (inference.beyond_peers(z, count)[count > 5] < 0.01).mean() < 0.02


@pytest.mark.parametrize("abuse", ["rigging", "shill", "fake-demand", "overbidding"])
def test_planted_abusers_are_flagged_and_few_others(abuse):
    found = measure((market(abuse, seed) for seed in range(8)), Settings())
    assert abs(found["price_change"]["mean"]) == pytest.approx(0.1, abs=0.005)
    assert found["bidders"]["power"]["mean"] >= 0.8
    assert found["bidders"]["false_discovery_rate"]["mean"] < 0.1


@pytest.mark.parametrize("format", ["lowest", "highest", "ascending"])
@pytest.mark.parametrize("markets", [5, pytest.param(300, marks=pytest.mark.learning)])
def test_honest_markets_keep_the_stated_rate(format, markets):
    found = measure(
        (market("none", seed, format=format, bidders=150, auctions=600) for seed in range(markets)), Settings()
    )
    assert found["bidders"]["false_discovery_rate"]["low"] <= 0.05
    assert found["auctions"]["false_discovery_rate"]["low"] <= 0.05


def test_few_caltrans_firms_are_flagged(real):
    assert findings(real / "caltrans" / "caltransdata.csv").bidders["flagged"].mean() <= 0.05


def test_a_flagged_ring_is_a_planted_one(sample):
    ring = findings(sample).ring_records[0]
    assert ring["flagged"]
    assert set(ring["members"]) <= set(sample.filter(abuser=1)["bidder"])
    assert (len(ring["members"]), ring["meetings"]["met"]) == (4, 20)
    assert ring["meetings"]["p"] < 0.05


@pytest.mark.parametrize("abuse", ["rigging", "shill"])
def test_row_order_and_names_change_no_score(abuse):
    bids = market(abuse, bidders=100, auctions=300).bids
    renamed = bids.sample(fraction=1, shuffle=True, seed=1).with_columns(pl.col("auction", "bidder").str.reverse())
    before, after = findings(bids), findings(renamed)
    for level in ("auctions", "bidders"):
        one, other = getattr(before, level), getattr(after, level).with_columns(pl.col("id").str.reverse())
        assert scores(other) == pytest.approx(scores(one), abs=2e-6)
        assert flagged(other) == flagged(one)


def test_no_score_reads_a_label(sample):
    disguised = sample.rename({"abuser": "Collusive_competitor"})
    assert scores(findings(disguised).auctions) == scores(findings(sample.drop("abuser")).auctions)


def test_a_crowd_makes_no_pairs():
    def pairs(crowd):
        table = {"tender": np.arange(6).repeat(crowd), "bidder": np.tile(np.arange(crowd), 6)}
        return len(Pairs(loaded(pl.DataFrame(table | {"amount": 100 + np.arange(6 * crowd) * 0.7})).log))

    assert (pairs(4), pairs(CROWD + 1)) == (6, 0)


def test_a_market_that_takes_turns_or_leaves_room_to_spare_fails_the_market_tests():
    rng, tender, firm = np.random.default_rng(0), np.arange(400).repeat(2), np.tile([0, 1], 400)
    winners = []
    for coin in rng.random(400) - 0.5:
        winners.append(int(sum(1 - 2 * winner for winner in winners[-20:]) + 3 * coin > 0))
    chosen = np.array(winners)[tender] == firm
    table = pl.DataFrame({"tender": tender, "firm": firm, "date": tender})

    def failed(amount):
        tests = findings(table.with_columns(amount=amount)).verdicts.checks.market
        return [test["check"] for test in tests if test["p"] < 0.01]

    assert failed(rng.uniform(100, 120, 800)) == []
    assert failed(100 + ~chosen * rng.uniform(0, 9, 800)) == ["rotation"]
    assert "missing bids" in failed(100 + ~chosen * rng.uniform(3, 9, 800))


def test_a_pair_that_alternates_is_seen_to_take_turns():
    honest = market("none", bidders=100, auctions=300).bids.select("auction", "bidder", "amount", "time")
    turn, day = np.arange(40).repeat(2), honest["time"].unique().sort()
    pair = {
        "auction": [f"X{n}" for n in turn],
        "bidder": ["P", "Q"] * 40,
        "amount": 100.0 + 9 * ((turn + np.arange(80)) % 2),
    }
    found = findings(pl.concat([honest, pl.DataFrame(pair).with_columns(time=day[turn])]), format="lowest").bidders
    assert set(found.filter(pl.col("p: taking turns") < 0.01)["id"]) == {"P", "Q"}


def test_the_shill_score_follows_its_formula():
    lines = ["S,10,0", "W,20,5", "S,21,6", "W,40,10"]
    log = "\n".join(["auction,seller,bidder,amount,time", *(f"{n},s,{line}" for n in range(5) for line in lines)])
    shill = dict(findings(log, format="ascending").bidders.select("id", "shill_score").rows())
    assert shill == pytest.approx({"S": 10 * (9 + 5 * 0.8 + 8) / 22, "W": 0})


def test_q_learners_collude_only_if_the_future_counts():
    patient, myopic = (
        learners.tacit_markups(16, 20, 1, np.random.default_rng(0), d).min(axis=2).mean() for d in (0.95, 0)
    )
    assert myopic < 0.4 < 0.6 < patient


def test_a_ring_that_learns_to_dodge_keeps_its_price_and_passes_the_screens():
    found = measure([market("learned-evasion")], Settings())
    assert found["price_change"]["mean"] > 0.05
    assert found["checks"]["screens"]["power"]["mean"] < 0.5
