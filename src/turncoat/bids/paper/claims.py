"""The paper's experiment, and a verdict on each of its claims."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from turncoat.bids.checks import standing
from turncoat.bids.checks.inference import surprise
from turncoat.bids.paper import game
from turncoat.bids.read.loading import load
from turncoat.bids.settings import Reading, Settings
from turncoat.bids.simulation.logs import TRUTH, simulated
from turncoat.bids.simulation.market import Design
from turncoat.bids.verdicts import Verdicts
from turncoat.reports import verdicts
from turncoat.reports.document import Chart, Panel, Section, Table
from turncoat.runs.statistics import Estimate, auroc, mean

XIS = (0.1, 0.3, 0.5, 0.7, 0.95)
_FLAGRANT = "flagrant overbidding"
ABUSES = {
    "rigging": "rigging",
    "shill": "fake bids",
    "fake-demand": "fake demand",
    "overbidding": "overbidding",
    _FLAGRANT: "bids of over twice the median",
}
RULE = (
    "Each claim sets a bound on some figures. It holds if every 95% interval lies on the claimed side of the bound, "
    "does not hold if any lies on the other side, and is otherwise undecided. The paper gives no figure for accuracy "
    "or for equilibrium, so those bounds are ours. That training matters, and that P adds to xi, is implied by its "
    "method and not stated."
)


class Budget(NamedTuple):
    repeats: int
    episodes: int
    markets: int


def experiments(
    budget: Budget, seed: int, advance: Callable[[int], None]
) -> tuple[list[dict[str, Any]], list[Section]]:
    """`advance` is told how many of the 2 + len(ABUSES) parts are done."""
    xi, rng = np.repeat(XIS, budget.repeats), np.random.default_rng(seed)
    games = game.Games(xi, rng).train(budget.episodes)
    test, untrained = games.test(), game.Games(xi, rng).test()
    p, blank, fall = (x.reshape(len(XIS), -1) for x in (test.probability, untrained.probability, xi - test.final_xi))
    gains = games.gains_from_deviating(games.test(1000).bids)
    advance(1)
    probability = game.probabilities(np.arange(101) / 100, seed, budget.episodes)
    advance(2)
    aucs = {}
    for done, abuse in enumerate(ABUSES, 3):
        aucs[abuse] = np.array([_aucs(abuse, seed, number, probability) for number in range(budget.markets)])
        advance(done)
    rises = {f"P({XIS[n + 1]}) - P({XIS[n]})": p[n + 1] - p[n] for n in range(len(XIS) - 1)}
    claims = [
        _judged("Table 2", "P rises with the malicious coefficient", rises, 0),
        _judged("Algorithm 2", "Repentance lowers the coefficient", {"fall in xi": fall.ravel()}, 0),
        _judged("Algorithm 1", "Training changes P", {"size of the change": _oriented((p - blank).ravel())}, 0.05),
        _judged(
            "Algorithm 1",
            "Training ends at a Nash equilibrium",
            {"best gain from deviating": gains.max(axis=1)},
            0.1,
            side=-1,
        ),
        _judged(
            "Detection",
            "P ranks abusers better than xi",
            {"AUC gained": np.mean([own[:, 1] - own[:, 0] for own in aucs.values()], axis=0)},
            0.01,
        ),
        *(_judged("Detection", f"P finds {ABUSES[abuse]}", {"AUC": aucs[abuse][:, 1]}, 0.75) for abuse in ABUSES),
    ]
    return claims, _sections(claims, p, blank, gains, aucs)


def _aucs(abuse: str, seed: int, number: int, probability: np.ndarray) -> list[float]:
    """Of xi and P at the paper's threshold, xi at a low one, and Turncoat's score, over a market's bidders."""
    design = Design(abuse="overbidding", effect=1) if abuse == _FLAGRANT else Design.model_validate({"abuse": abuse})
    log = load(simulated(design, seed, number).bids, Reading(labels=TRUTH)).log
    xi, lower = (log.by_bidder(standing.malicious(log, theta0)) / log.activity for theta0 in (game.THETA0, 0.05))
    scores = xi, probability[np.round(xi * 100).astype(int)], lower, surprise(Verdicts.on(log, Settings()).p)
    abuser = log.by_bidder(log.label) > 0
    return [auroc(score[abuser], score[~abuser])["mean"] or 0 for score in scores]


def _oriented(values: np.ndarray) -> np.ndarray:
    return values if values.mean() >= 0 else -values


def _judged(experiment: str, claim: str, figures: dict[str, np.ndarray], bound: float, side: int = 1) -> dict[str, Any]:
    found = {name: mean(values) for name, values in figures.items()}
    verdict = verdicts.overall(verdicts.verdict(mean(side * values), side * bound) for values in figures.values())
    evidence = "; ".join(f"{name}: {_brief(estimate)}" for name, estimate in found.items())
    return {
        "experiment": experiment,
        "claim": claim,
        "verdict": verdict,
        "evidence": f"{evidence}; claimed {'above' if side > 0 else 'below'} {bound}",
    }


def _brief(estimate: Estimate) -> str:
    return f"{estimate['mean']:.3f} ± {(estimate['high'] or 0) - (estimate['mean'] or 0):.3f}"


def _sections(
    claims: list[dict[str, Any]], p: np.ndarray, blank: np.ndarray, gains: np.ndarray, aucs: dict[str, np.ndarray]
) -> list[Section]:
    def row(label: object, *columns: np.ndarray) -> list[str]:
        return [str(label), *(_brief(mean(values)) for values in columns)]

    judged = [[*list(claim.values())[:3], claim["evidence"].replace(" ± ", " ±")] for claim in claims]
    series = {
        name: {xi: mean(own) for xi, own in zip(XIS, runs, strict=True)}
        for name, runs in (("trained", p), ("untrained", blank))
    }
    by_xi = zip(XIS, p, blank, *gains.T.reshape(game.BIDDERS, len(XIS), -1)[:2], strict=True)
    played = Table(
        "P by coefficient",
        f"Means over {p.shape[1]} games. A gain is what the best fixed bid would add to the reward of one episode.",
        ["xi", "P, trained", "P, untrained", "Suspect's gain", "A rival's gain"],
        [row(*columns) for columns in by_xi],
    )
    found = Table(
        "AUC over bidders",
        f"Means over {len(aucs['rigging'])} simulated markets, each with 5% of abusers who move the price by 10%, "
        "or double it if flagrant.",
        ["Abuse", "xi, theta0 = 1", "P, theta0 = 1", "xi, theta0 = 0.05", "Turncoat's score"],
        [row(abuse, *values.T) for abuse, values in aucs.items()],
    )
    named = {name: {str(xi): point for xi, point in points.items()} for name, points in series.items()}
    chart = Chart("P follows xi, trained or not", "Means with 95% intervals.", [Panel("P", "xi", named, is_rate=True)])
    why = "A coin of bias xi picks the set of bids, and Q only picks within it. So P can only restate xi."
    return [
        Section("Verdicts", [RULE], [Table("Claims", "", ["", "Claim", "Verdict", "Evidence"], judged, 4)]),
        Section("The paper's experiment", [why], [played, chart]),
        Section("Detection", ["The paper names four abuses but measures none, so these markets are ours."], [found]),
    ]
