"""Evidence in plain words."""

from typing import Any

import numpy as np

from turncoat.bids.checks.evidence import Evidence
from turncoat.bids.checks.red_flags import MEANINGS
from turncoat.bids.findings import Findings

FORMATS = {
    "lowest": "sealed bids, and the lowest wins",
    "highest": "sealed bids, and the highest wins",
    "ascending": "ascending auctions",
    "other": "sealed bids, where neither the lowest nor the highest usually wins",
    "unknown": "sealed bids; it is not clear whether the lowest or the highest wins",
}
_WORTH_A_MENTION = 0.01


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(names: list[str], most: int = 6) -> str:
    names = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def headline(findings: Findings) -> str:
    counts = {
        "ring": sum(ring.flagged for ring in findings.rings),
        "bidder": int(findings.bidders["flagged"].sum()),
        "auction": int(findings.auctions["flagged"].sum()),
    }
    flagged = listed([counted(number, noun) for noun, number in counts.items() if number]) or "Nothing"
    verb = "are" if sum(counts.values()) > 1 else "is"
    marks = "" if findings.red_flags is None else f" The rules raise {counted(len(findings.red_flags), 'red flag')}."
    return f"{flagged} {verb} flagged at a false discovery rate of {findings.settings.fdr * 100:g}%.{marks}"


def pattern(findings: Findings, found: Evidence, bidder: int) -> str:
    partner = "" if found.partner is None else findings.loaded.log.bidders[int(found.partner[bidder])]
    usual = found.usual[bidder]
    return (
        f"{found.check.words.format(partner=partner)} in {found.hits[bidder]:,.0f} of {found.trials[bidder]:,.0f} "
        f"auctions, where {'fewer than 1' if usual < 1 else f'about {usual:,.0f}'} would be usual."
    )


def of_bidder(findings: Findings, row: dict[str, Any]) -> list[str]:
    sentences, verdicts = _common(findings, row, "bidders"), findings.verdicts
    if (bidder := row["code"]) is None:
        return sentences
    if row["check"] is not None:
        strongest = verdicts.checks.evidence[verdicts.strongest[bidder]]
        others = [e for e in verdicts.checks.evidence if e is not strongest and e.p[bidder] <= _WORTH_A_MENTION]
        sentences += [pattern(findings, found, bidder) for found in (strongest, *others)]
    score = f" Its shill score is {row['shill_score']:.1f} out of 10." if "shill_score" in row else ""
    return [*sentences, f"Entered {counted(row['auctions'], 'auction')} and won {row['wins']:,}.{score}"]


def of_auction(findings: Findings, row: dict[str, Any]) -> list[str]:
    sentences, verdicts, log = _common(findings, row, "auctions"), findings.verdicts, findings.loaded.log
    if (auction := row["code"]) is None:
        return sentences
    if (bursts := verdicts.checks.bursts) and bursts.p[auction] <= _WORTH_A_MENTION:
        span = f"{max(bursts.span[auction], 0.0001):.2%}"
        sentences.append(f"{bursts.bidders[auction]} bidders made their first bids within {span} of its length.")
    first, last = np.searchsorted(verdicts.suspect_entries, log.start[auction] + np.array([0, log.size[auction]]))
    suspects = log.bidder[verdicts.suspect_entries[first:last]]
    if len(suspects):
        sentences.append(f"It is part of the evidence against {listed(log.bidders[suspects].to_list())}.")
    if row["bids"] > 1 and verdicts.checks.looks:
        usual = f"{findings.usual['cv']:.1%} is usual"
        sentences.append(f"Its {row['bids']:,} bids scatter by {row['cv']:.1%} of their mean, where {usual}.")
        if log.has_direction and row["rd"] is not None and 1 < row["rd"] < np.inf:
            sentences.append(
                f"The best bid leads by {row['diffp']:.1%}, which is {row['rd']:.1f} times the losers' scatter."
            )
        if log.has_direction and row.get("price_to_estimate"):
            usual = f"{findings.usual['price_to_estimate']:.0%} is usual"
            sentences.append(f"The best bid is {row['price_to_estimate']:.0%} of the estimate, where {usual}.")
    parts = {
        "conduct": "A loser bid early, often, quickly and by little.",
        "record": "Its bidders' other auctions stand out too.",
        "familiarity": "Its bidders are unusually used to meeting the same rivals.",
    }
    sentences += [
        words
        for part, words in parts.items()
        if part in verdicts.auction_parts and verdicts.auction_parts[part][auction] > 1
    ]
    return sentences or [f"It has {counted(row['bids'], 'bidder')}, and nothing in it stands out."]


def of_ring(findings: Findings, number: int) -> list[str]:
    ring, meetings = findings.rings[number], findings.ring_records[number]["meetings"]
    collusion, names, sentences = findings.verdicts.checks.collusion, findings.loaded.log.bidders, []
    pairs = findings.verdicts.checks.pairs
    assert pairs is not None
    for check, tally in collusion.tallies.items() if collusion else ():
        if (links := ring.links[tally.p[ring.links] <= _WORTH_A_MENTION]).size:
            pair = links[np.argmin(tally.p[links])]
            first, second = (names[int(side[pair])] for side in (pairs.first, pairs.second))
            words, more = check.words.format(partner=second), len(links) - 1
            sentences.append(
                f"{first} {words[0].lower()}{words[1:]} in {tally.hits[pair]:,.0f} of {tally.trials[pair]:,.0f} "
                f"auctions, where about {tally.usual[pair]:,.0f} would be usual."
                + f" The same goes for {counted(more, 'more pair')}."
                * bool(more)
            )
    if not sentences:
        worst = int(ring.members[np.nanargmin(findings.verdicts.p[ring.members])])
        said = pattern(findings, findings.verdicts.checks.evidence[findings.verdicts.strongest[worst]], worst)
        sentences.append(f"{names[worst]} {said[0].lower()}{said[1:]} The other members stand out too.")
    if meetings:
        who = "The two" if meetings["together"] == 2 else "Three or more members"
        sentences.append(
            f"{who} met in {counted(meetings['met'], 'auction')}. Random groups of like activity and market "
            f"do so in {meetings['usual']:,.1f} (p = {meetings['p']:.3f})."
        )
    return sentences


def _common(findings: Findings, row: dict[str, Any], level: str) -> list[str]:
    sentences = [f"Red flag {flag}: {MEANINGS[flag].lower()}." for flag in (row.get("red_flags") or "").split()]
    if level in findings.learned and row["code"] is not None:
        sentences.append(f"A model of the known cases gives it {row['score']:.2f} out of 1.")
    return sentences
