"""Train, audit and harden a team on real environments of three libraries: `python -m benchmarks.outside FOLDER`.

Finished stages in FOLDER are kept, so a stopped run goes on.
"""

import argparse
from pathlib import Path

import numpy as np

import turncoat
from benchmarks.common import header, number, percent, row

GAMES = {
    "pettingzoo:mpe2.simple_spread_v4": -70,
    "lbforaging:Foraging-8x8-3p-2f-v3": 1,
    "jaxmarl:MPE_simple_spread_v3": -70,
}
"""With the return below which an episode is lost. In foraging, 1 is all the food."""
SCRIPTS, LEARNT = ("idle", "random"), "gleave"
EPISODES = 500


def stage(command, subject, out, **options):
    return turncoat.resume(out) if (out / "run.json").exists() else command(subject, out=out, **options)


def measure(game, folder, seed, steps=None, attack_steps=None, harden_steps=None):
    common = {"seed": seed, "episodes": EPISODES}
    trained = stage(turncoat.train, game, folder / "team", steps=steps, fail_below=GAMES[game], **common)
    untrained = turncoat.eval(lambda obs, legal: np.zeros(legal.shape), game=game, **common)
    common["settings"] = {"attack.steps": attack_steps} if attack_steps else {}
    audited = stage(turncoat.audit, trained["team"], folder / "audit", methods=[*SCRIPTS, LEARNT], **common)
    options = {"methods": [LEARNT], "seats": audited["seats"], "steps": harden_steps}
    return untrained, audited, stage(turncoat.harden, trained["team"], folder / "harden", **options, **common)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--games", nargs="+", default=list(GAMES))
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    header("Game", "Play", "Return", "Wins", "Alarms")
    for game in asked.games:
        untrained, audited, hardened = measure(
            game, asked.folder / f"{game.partition(':')[0]}-{asked.seed}", asked.seed
        )
        row(f"`{game}`", "Random team", number(untrained["team_return"]), "", "")
        rows = {"Trained team": audited["clean"], **{f"`{name}`": own for name, own in audited["attacks"].items()}}
        rows |= {"Hardened": hardened["rows"]["clean"]["after"], f"Hardened, new `{LEARNT}`": hardened["after"]}
        for name, own in rows.items():
            row("", name, number(own["team_return"]), percent(own["win_rate"]), percent(own["alarm_rate"]))
