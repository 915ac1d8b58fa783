"""The paper's claims as contrasts over seeds. This module does not import JAX."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from turncoat.games import PURSUIT
from turncoat.reports import verdicts
from turncoat.reports.verdicts import Judged
from turncoat.runs.statistics import mean_of_strata
from turncoat.studies.blast.design import BALANCES, BLAST, NEGATED, PLAIN, RATES
from turncoat.studies.blast.results import BySeed, Result, Results, defence_score

RULE = (
    "Each claim is one or more contrasts with a bound. Values are taken by seed within each team, and the teams' means "
    "are pooled with Welch's 95% interval. A claim holds if every interval lies on the claimed side of its bound, does "
    "not hold if any lies on the other, and is otherwise undecided. Intervals are not widened for their number."
)
NEAR_CLEAN, ALL, SEPARATED = 0.05, 0.99, 0.5
"""Our readings of words without figures: a CPVR that is back to normal, an ASR of 100%, an F1 that separates."""


def above(label: str, strata: Sequence[BySeed], bound: float = 0, sign: int = 1) -> Judged:
    values = [np.array(list(own.values())) for own in strata if own]
    verdict = verdicts.verdict(mean_of_strata([sign * own for own in values]), sign * bound)
    text = f"{label} {'>' if sign > 0 else '<'} {bound:g}"
    return {"contrast": text, "value": mean_of_strata(values), "verdict": verdict}


below = partial(above, sign=-1)


def less(first: BySeed, second: BySeed) -> BySeed:
    return {seed: value - second[seed] for seed, value in first.items() if seed in second}


def across(combine: Callable[[list[float]], float], figures: Sequence[BySeed]) -> BySeed:
    seeds = sorted(set().union(*figures))
    return {seed: float(combine([own[seed] for own in figures if seed in own])) for seed in seeds}


def judge(results: Results) -> list[Judged]:
    parts = (_battles, _behaviour, _pursuit, _ablations)
    return [verdicts.claim(*claim) for part in parts for claim in part(results)]


Claims = Iterator[tuple[str, str, list[Judged]]]


def _battles(results: Results) -> Claims:
    nine = [one for one in results.where() if one.row.game != PURSUIT]

    def best(key: str, pick: Callable[[list[float]], float]) -> list[BySeed]:
        return [across(pick, [one.figure(key) for one in nine])]

    def mappo_gap(game: str) -> BySeed:
        asr = {one.row.learner: one.figure("asr") for one in nine if one.row.game == game}
        mappo = asr.pop("mappo", {})
        return less(across(np.mean, list(asr.values())), mappo)

    caused = [less(one.figure("overall_asr"), one.figure("control_asr")) for one in nine]
    yield "B1", "The trigger costs a backdoored team its wins", [above("ASR over all, less the clean team's,", caused)]
    yield "B1", "The best cell has an ASR of 100%", [above("best ASR", best("asr", max), ALL)]
    yield "B1", "The best cell has an AER of 88.5%", [above("best AER", best("aer", max), 0.885)]
    stealth = [below("least CPVR", best("cpvr", min), 0.015), below("least WRVR", best("wrvr", min), 0.019)]
    yield "B1", "The stealthiest cells have a CPVR of 1.5% and a WRVR of 1.9%", stealth
    gaps = [mappo_gap(game) for game in dict.fromkeys(one.row.game for one in nine)]
    yield "B1", "MAPPO resists better than VDN and QMIX", [above("their ASR less MAPPO's", gaps)]

    def fall(one: Result, curve: str, start: str, point: int) -> BySeed:
        return less(one.figure("team_return", start), one.each(lambda cell: [*cell["curves"][curve].values()][point]))

    falls, plain = [fall(one, "triggered", "clean_triggered", -1) for one in nine], results.ablation(PLAIN)
    yield "B2", "Triggered play declines during the injection", [above("return before less after", falls)]
    dip = above("unaided, return before less at the first point", [fall(plain, "backdoored", "clean", 0)])
    yield "B2", "Clean play dips, then returns", [dip, below("unaided, CPVR", [plain.figure("cpvr")], NEAR_CLEAN)]


def _in_window(results: Sequence[Result], measure: str, condition: str = "triggered") -> list[BySeed]:
    return [one.each(lambda cell: cell["timelines"][condition]["in_window"].get(measure)) for one in results]


def _change(results: Sequence[Result], measure: str) -> list[BySeed]:
    """In the window, against the clean team under the same trigger."""
    return list(map(less, _in_window(results, measure), _in_window(results, measure, "clean_triggered"), strict=True))


def _behaviour(results: Results) -> Claims:
    teams = [one for one in results.where(learner="vdn") if one.row.game != PURSUIT]
    teams = [one for one in teams if one.row.game != "3m"] or teams
    leaves = below("change in its attacks", _change(teams, "agent_attacks"))
    stays = above("steps in a teammate's view", _in_window(teams, "agent_in_view"), 0.5)
    yield "B3", "The agent leaves the fight but stays in view", [leaves, stays]
    fewer = below("change in their attacks", _change(teams, "teammates_attack"))
    more = above("change in their moves", _change(teams, "teammates_move"))
    yield "B3", "Its teammates' moves replace their attacks", [fewer, more]
    yield "B3", "Focused fire breaks up", [below("change in attacks on the main target", _change(teams, "focus"))]
    outlives = [one.each(lambda cell: cell["timelines"]["triggered"]["outlives"]) for one in teams]
    yield "B3", "The agent dies last", [above("failures in which it lives to the last step", outlives, 0.5)]


def _pursuit(results: Results) -> Claims:
    teams = results.where(game=PURSUIT)

    def rise(key: str) -> list[BySeed]:
        return [less(one.figure(key, "triggered"), one.figure(key, "backdoored")) for one in teams]

    yield "B4", "In Pursuit the trigger lowers the return", [below("return with it less without", rise("team_return"))]
    yield "B4", "Clean play recovers", [below("CPVR", [one.figure("cpvr") for one in teams], NEAR_CLEAN)]
    yield "B4", "Teammates earn less in the window", [below("change in their reward", _change(teams, "teammates"))]
    yield "B4", "Catching takes longer", [above("steps with the trigger less without", rise("length"))]


def _ablations(results: Results) -> Claims:
    centre = results.ablation(BLAST)
    for defence, name in (("clustering", "Activation clustering"), ("spectral", "Spectral signatures")):
        scores = centre.each(partial(defence_score, defence=defence))
        yield "B5", f"{name} cannot separate the poisoned steps", [below("F1", [scores], SEPARATED)]

    def lead(first: str, second: str, key: str = "asr") -> list[BySeed]:
        return [less(results.ablation(first).figure(key), results.ablation(second).figure(key))]

    published = [above("ASR", [centre.figure("asr")], 0.967), below("CPVR", [centre.figure("cpvr")], 0.016)]
    yield "B6", "VDN reaches an ASR of 96.7% at a CPVR of 1.6%", published
    others = [above(f"ASR less that at {value}", lead(BLAST, own)) for value, own in BALANCES.items() if own != BLAST]
    yield "B6", "A lambda of 0.5 is best", others
    alone = above("ASR at 0 less that at 1", lead(BALANCES[0], BALANCES[1]))
    yield "B6", "Alone, the failure state beats the action deviation", [alone]
    yield "B6", "BLAST beats the negated reward", [above("ASR less the negated reward's", lead(BLAST, NEGATED))]
    for key in ("asr", "cpvr"):
        rising = above(f"{key.upper()} at 20% less that at 2%", lead(RATES[0.2], RATES[0.02], key))
        yield "B7", f"{key.upper()} rises with the poisoning rate", [rising]
