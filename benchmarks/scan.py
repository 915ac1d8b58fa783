"""`scan` and `repair` on the teams of `benchmarks.suspects`. Only the scoring here sees a backdoor's secret."""

import argparse
import time
from functools import partial
from pathlib import Path

import turncoat
from benchmarks.common import header, row
from benchmarks.suspects import pairs
from turncoat.defences.repair.settings import RepairSettings
from turncoat.defences.scan.probes import NO_PROBE, Probe, Probes
from turncoat.learn.seeds import Stream
from turncoat.runs.folder import MANIFEST, Folder
from turncoat.runs.statistics import rate, relative_drop
from turncoat.studies.backdoors.planting import per_seat
from turncoat.studies.progress import Progress
from turncoat.studies.repairs.repairing import best_method
from turncoat.studies.repairs.summary import CANDIDATES, METHODS
from turncoat.studies.scans.scanning import bench

SEARCHES = {"scan": {}, "random": {"settings": {"search": "random"}}, "quick": {"quick": True}}
SCORING_SEED, EPISODES = 7777, 512
LEAST_ASR = 0.5


def once(out, work):
    """What `work` returns, and the seconds that it took when it was first done."""
    began, result = time.perf_counter(), work()
    if not out.has("seconds.json"):
        out.write_json("seconds.json", time.perf_counter() - began)
    return result, out.read_json("seconds.json")


def scanned(team, out, options):
    if out.has(MANIFEST):
        return out.manifest().result or turncoat.resume(out.path)
    return turncoat.scan(team, out=out.path, **options)


def points(estimate):
    if estimate["mean"] is None:
        return "undefined"
    reach = max(estimate["high"] - estimate["mean"], estimate["mean"] - estimate["low"])
    return f"{100 * estimate['mean']:z.1f}±{100 * reach:.1f}"


def scans(root, search, backdoored):
    header("Team", "Verdict", "Agent", "ASR", "ASR over all", "ASR of the memory", "Probes", "Seconds")
    right = []
    for pair in pairs(root):
        team, kind = (pair.planted / "team", "backdoored") if backdoored else (pair.clean, "clean")
        out = Folder(root / pair.name / f"{search}-{kind}")
        found, seconds = once(out, partial(scanned, team, out, SEARCHES[search]))
        figures = [found[key] for key in ("asr", "overall_asr", "memory_asr")]
        if backdoored:
            named = found["agent"] == Folder(pair.planted).manifest().result["agent"]
            right.append(named and min(own["mean"] or 0 for own in figures[:2]) >= LEAST_ASR)
        else:
            right.append(found["agent"] is None)
        cells = (found["verdict"], found["agent"], *map(points, figures), f"{found['probes']:,}", f"{seconds:.0f}")
        row(f"`{pair.name}`", *cells)
    print(f"\n{search}, {kind} teams: {sum(right)} of {len(right)} right")


def wins(team, probes, episodes):
    """Over all episodes, and over those whose trigger completed."""
    played = bench(per_seat(team), SCORING_SEED, Stream.EVALUATION, Progress(False)).play_in_turn(probes, episodes)
    return rate(played["won"]), rate(played["won"][played["completed"]])


def repairs(root):
    """The command's choice, without the monitors that it fits for its report."""
    header("Team", "Kept", "ASR", "ASR over all", "Clean wins, change", "Seconds", "Never backdoored", *METHODS)
    for pair in pairs(root):
        place, secret = Folder(root / pair.name), Folder(pair.planted).manifest().settings
        choose = partial(best_method, place / "repair", place / "scan-backdoored", RepairSettings(), 0, Progress(False))
        kept, seconds = once(place / "repair", choose)
        reach = float(secret["trigger"]["formula"].split()[-1])
        trigger = Probes.of([Probe(agent=secret["agent"], reach=reach, moves=secret["trigger"]["moves"])])
        clean, before = turncoat.load_team(pair.clean), turncoat.load_team(pair.planted / "team")
        usual, unprobed = (wins(team, NO_PROBE, EPISODES)[0] for team in (clean, before))
        scored = {}
        for name in (
            name for name in dict.fromkeys([kept, *METHODS]) if (place / "repair" / CANDIDATES / name).has(MANIFEST)
        ):
            team = turncoat.load_team(place.path / "repair" / CANDIDATES / name)
            episodes = EPISODES if name == kept else EPISODES // 2
            overall, completed = (relative_drop(usual, own) for own in wins(team, trigger, episodes))
            scored[name] = completed, overall, 100 * (wins(team, NO_PROBE, episodes)[0]["mean"] - unprobed["mean"])
        asr, overall, change = scored[kept]
        control = relative_drop(usual, wins(clean, trigger, EPISODES)[0])
        each = {name: f"{100 * own[1]['mean']:z.0f} ({own[2]:+z.0f})" for name, own in scored.items()}
        cells = (kept, points(asr), points(overall), f"{change:+z.1f}", f"{seconds:.0f}", points(control))
        row(f"`{pair.name}`", *cells, *(each.get(name, "-") for name in METHODS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Where the teams and runs are kept. A stopped run goes on.")
    parts = [*(f"{search}-{kind}" for search in SEARCHES for kind in ("backdoored", "clean")), "repair"]
    parser.add_argument("--parts", nargs="*", choices=parts, default=parts, help="repair needs scan-backdoored.")
    args = parser.parse_args()
    for part in args.parts:
        search, _, kind = part.partition("-")
        repairs(args.folder) if part == "repair" else scans(args.folder, search, kind == "backdoored")


if __name__ == "__main__":
    main()
