import numpy as np
import polars as pl
import pytest

from tests.bids.support import findings, flagged, scores
from turncoat import TurncoatError
from turncoat.bids.labels import learning


@pytest.fixture(autouse=True)
def _small_forest(monkeypatch):
    monkeypatch.setattr(learning, "_TREES", 15)


def test_known_cases_teach_it_the_unlabelled_rest(sample):
    rigged = sample.with_columns(rigged=pl.col("abuser").max().over("auction"))
    found = findings(rigged.with_columns(known=pl.when(pl.col("auction") < "A250").then("rigged")), labels="known")
    rest = found.auctions.join(rigged.unique("auction"), left_on="id", right_on="auction").filter(
        pl.col("id") >= "A250"
    )
    assert list(found.learned) == ["auctions"]
    assert found.learned["auctions"].quality["unlabelled"] == len(rest) == 151
    assert learning.auc(rest["score"].to_numpy(), rest["rigged"].to_numpy())["mean"] > 0.9


def test_random_labels_teach_nothing(sample):
    coin = np.random.default_rng(0).random(401) < 0.3
    table = sample.with_columns(coin=coin[sample["auction"].str.slice(1).cast(int)])
    learned = findings(table, labels="coin").learned["auctions"]
    assert 0.4 < learned.quality["auc"]["learned"]["mean"] < 0.6
    assert learned.q.min() > 0.05


def test_ids_order_dates_and_price_level_are_no_features(sample):
    scale = 2.0 ** (pl.col("auction").str.tail(1).cast(int))
    other = sample.reverse().with_columns(
        pl.col("auction", "bidder").str.reverse(),
        pl.col("amount", "estimate") * scale,
        pl.col("time").shuffle(0).first().over("auction"),
    )
    before, after = (findings(table, labels="abuser") for table in (sample, other))
    assert list(before.learned) == ["auctions", "bidders"]
    assert scores(after.auctions.with_columns(pl.col("id").str.reverse())) == scores(before.auctions)
    assert flagged(before.bidders) <= set(sample.filter(abuser=1)["bidder"])


@pytest.mark.parametrize(("labels", "cause"), [("region", "neither yes nor no"), ("rare", "at least 5")])
def test_unusable_labels_are_refused(sample, labels, cause):
    with pytest.raises(TurncoatError, match=cause):
        findings(sample.with_columns(rare=pl.col("auction") == "A001"), labels=labels)
