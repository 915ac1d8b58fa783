"""What the benchmarks of the monitors and of hardening share: their teams, and cells that go on after a stop."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import turncoat
from benchmarks.common import DATA, require
from turncoat import compile_cache
from turncoat.attacks.insiders.methods import CLEAN, learner
from turncoat.checked import changed
from turncoat.defences.monitor.settings import TRACKER
from turncoat.runs import episodes as records
from turncoat.runs.folder import EPISODES, MANIFEST, WEIGHTS, Folder
from turncoat.runs.teams import Team
from turncoat.studies.plans import Tuning
from turncoat.studies.progress import Progress
from turncoat.studies.stages import Monitors, Play, Stages
from turncoat.studies.summary import RESPONSE, read_thresholds

TEAMS = ("8m", "wall-2s3z", "wall-3m")
EPISODES_A_ROW = 1000
FALSE_ALARMS = 0.04
"""A calibration lands within about a point, and the measured rate should be 5% at most."""
QUIET = Progress(show=False)


def arguments(description, parts):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", choices=parts, help="By default, all.")
    parser.add_argument("--teams", nargs="+", default=TEAMS, help="Bundled names, or wall-MAP for WALL's.")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--out", type=Path, default=Path("runs/defences"), help="Finished work here is kept.")
    args = parser.parse_args()
    args.parts = args.parts or list(parts)
    compile_cache.enable()
    return args


def team_named(name, out):
    if not name.startswith("wall-"):
        return turncoat.load_team(name)
    require(data="teams", package="torch")
    game, place = name.removeprefix("wall-"), out / "teams" / name
    if not Folder(place).has(MANIFEST):
        turncoat.import_team(DATA / "teams" / "wall" / f"{game}.th", game=game, out=place)
    return turncoat.load_team(place)


@dataclass(frozen=True)
class Cell:
    """One team and seed, with what `turncoat attack` would do for them."""

    folder: Folder
    team: Team
    seed: int
    seats: tuple[int, ...] = (0, 1)

    @classmethod
    def of(cls, name, seed, out, seats=(0, 1)):
        return cls(Folder(out / name / f"seed-{seed}"), team_named(name, out), seed, seats)

    def monitor(self, detector):
        place = self.folder / detector
        if detector == "cusum" and not place.has(WEIGHTS):
            self.monitor(TRACKER)
            place.write(WEIGHTS, (self.folder.path / TRACKER / WEIGHTS).read_bytes())
        return self._stages(detector).monitor(place)

    def figures(self, method, detector, response=None):
        """`stealth` is trained against `detector`."""
        place, stages = self.folder / detector / method, self._stages(detector)
        if not place.has(EPISODES):
            monitors = Monitors(self.monitor(detector), self.monitor(TRACKER))
            stages.score({place: stages.tuning.exposure}, monitors, self._row(method, detector))
        played = records.load(place, EPISODES_A_ROW, records.WATCHED_FIELDS)
        thresholds = read_thresholds(self.folder / detector)
        found = records.watched_figures(played, thresholds)
        if method != CLEAN:
            found |= records.blame_figures(played, thresholds, self.seats)
        if response:
            responded = place / f"{RESPONSE}-{response}"
            if not responded.has(EPISODES):
                stages.respond(responded, self.monitor(detector), response, self._row(method, detector))
            found |= records.response_figures(records.load(responded, None, ("won",))["won"], played["won"])
        return found

    def _row(self, method, detector):
        trained, attacker = method != CLEAN and learner(method, gate_in_training=False), None
        if trained:
            place = self.folder / (detector if method == "stealth" else "attackers") / trained
            attacker = self._stages(detector).attacker(place, trained, self.seats, lambda: self.monitor(detector))
        return Play(method, self.seats, attacker, EPISODES_A_ROW)

    def _stages(self, detector):
        tuning = changed(Tuning(), {"monitor.detector": detector, "monitor.false_alarms": FALSE_ALARMS})
        return Stages(self.team, tuning, self.seed, QUIET)


def spread(rows, key, scale=100, unit="%"):
    """The mean over seeds, and their range."""
    values = scale * np.array([row[key]["mean"] for row in rows if row[key]["mean"] is not None])
    if not len(values):
        return "-"
    return f"{values.mean():.1f}{unit}" + f" ({values.min():.1f} to {values.max():.1f})" * (len(values) > 1)
