from pathlib import Path

import numpy as np
import pytest

from tests.bids.support import findings
from turncoat import bids
from turncoat.bids.paper import game


def test_rewards_follow_the_equations():
    played, values = np.array([[18, 6, 3], [4, 4, 1], [7, 7, 0], [20, 0, 0]]), np.array([8.0, 9, 10])
    assert game.rewards(played, values).tolist() == [[8 - 18 - 8, 0, 0], [0, 0, 0], [1, 0, 0], [-12, 0, 0]]


@pytest.mark.parametrize("episodes", [0, 200])
def test_the_probability_restates_the_coefficient(episodes):
    xi = np.repeat([0, 0.1, 0.5, 0.95], 100)
    test = game.Games(xi, np.random.default_rng(0)).train(episodes).test()
    shortfall = (xi - test.probability).reshape(4, -1).mean(axis=1)
    assert shortfall[0] == 0
    assert ((shortfall[1:] > 0.01) & (shortfall[1:] < 0.0495 + 0.015)).all()
    assert ((test.final_xi <= xi) & (test.final_xi >= np.maximum(xi - 0.1 - 1e-9, 0))).all()


def test_training_lowers_the_gain_from_deviating():
    def gain(episodes):
        games = game.Games(np.zeros(30), np.random.default_rng(0)).train(episodes)
        return games.gains_from_deviating(games.test().bids).mean()

    assert gain(1000) < gain(0) / 2


def test_the_coefficient_is_the_share_of_bids_far_above_the_median():
    log = "auction,bidder,amount\n1,a,21\n1,b,10\n1,c,9\n2,a,20\n2,b,10\n2,c,9\n"
    assert dict(findings(log).bidders.select("id", "malicious_coefficient").rows()) == {"a": 0.5, "b": 0, "c": 0}


def test_the_reproduction_judges_each_claim():
    result = bids.reproduce(quick=True)
    verdicts = {claim["claim"]: claim["verdict"] for claim in result["claims"]}
    assert (
        verdicts["P rises with the malicious coefficient"]
        == verdicts["P finds bids of over twice the median"]
        == "holds"
    )
    assert verdicts["P finds rigging"] == "does not hold"
    assert all(Path(path).stat().st_size for path in [*result["tables"], result["report"]])
