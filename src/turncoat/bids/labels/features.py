"""What a model may know. No feature comes from an id's value, the order of rows, a date or the level of prices."""

import numpy as np

from turncoat.bids.checks import standing
from turncoat.bids.checks.inference import surprise
from turncoat.bids.checks.screens import price_to_estimate
from turncoat.bids.verdicts import Verdicts

Features = dict[str, np.ndarray]


def of_auctions(verdicts: Verdicts) -> Features:
    log, features = verdicts.log, _shape(verdicts)
    winner = log.won / log.spread(np.maximum(log.by_auction(log.won), 1))
    for name, by_bidder in _record(verdicts).items() if len(log.bidders) else ():
        own = log.of_bidder(by_bidder)
        features[f"mean {name}"], features[f"winner's {name}"] = (
            log.by_auction(own) / log.size,
            log.by_auction(own * winner),
        )
        features[f"most {name}"], features[f"least {name}"] = (log.by_auction(own, how) for how in (np.fmax, np.fmin))
    return features


def of_bidders(verdicts: Verdicts) -> Features:
    found = verdicts.checks.evidence
    checks = {f"{each.check.name} check": surprise(each.p) for each in found if "turns" not in each.check.name}
    return _record(verdicts) | checks


def as_matrix(features: Features) -> np.ndarray:
    """Rounded, so that the order of a sum cannot move a split."""
    return np.nan_to_num(np.column_stack(list(features.values())), nan=-1, posinf=1e9).clip(-1e9, 1e9).round(6)


def _shape(verdicts: Verdicts) -> Features:
    log = verdicts.log
    place = np.arange(len(log.amount)) - log.spread(log.start)
    step = np.where(place > 0, np.abs(np.diff(log.log_amount, prepend=0)), np.nan)
    among_losers = np.where(place > 1, step, np.nan)
    features = verdicts.checks.screens | {"bids": log.size, "price to estimate": price_to_estimate(log)}
    features |= {f"step {n}": log.by_auction(np.where(place == n, step, np.nan), np.fmax) for n in (2, 3)}
    features |= {"last step": step[log.start + log.size - 1], "ties": log.by_auction(step == 0) / log.size}
    features |= {"least step": log.by_auction(step, np.fmin), "widest step": log.by_auction(step, np.fmax)}
    features["least losers' step"] = log.by_auction(among_losers, np.fmin)
    features["mean step"] = log.by_auction(np.nan_to_num(step)) / np.maximum(log.size - 1, 1)
    features["best to median"] = log.amount[log.start] / log.median
    features["median to estimate"] = features["price to estimate"] / features["best to median"]
    winning = log.spread(log.by_auction(np.where(log.won, log.amount, np.nan), np.fmin))
    features["below the winner"] = log.by_auction(log.amount < winning) / log.size
    features["winners"] = log.by_auction(log.won)
    return features


def _record(verdicts: Verdicts) -> Features:
    log, checks = verdicts.log, verdicts.checks

    def mean(by_entry: np.ndarray) -> np.ndarray:
        return log.by_bidder(np.nan_to_num(by_entry)) / np.maximum(log.by_bidder(~np.isnan(by_entry)), 1)

    record = {
        "activity": log.activity.astype(float),
        "win rate": mean(log.won.astype(float)),
        "rivals": mean(log.field_size.astype(float)),
        "standing": mean(standing.above_rivals(log)),
        "cv": mean(log.spread(checks.screens["cv"])),
        "price to estimate": mean(log.spread(price_to_estimate(log))),
    }
    if checks.collusion:
        record |= {"company": verdicts.company, "meetings": checks.collusion.pairs.most_met}
    if checks.shills:
        record |= {"shill score": checks.shills.score, "conduct": mean(checks.shills.conduct)}
    return record
