"""Each monitor against two insiders: CAMA's attacks, and `stealth` trained on it."""

from benchmarks.common import header, row
from benchmarks.defended import Cell, arguments, spread
from turncoat.attacks.insiders.methods import CLEAN
from turncoat.defences.monitor.settings import BEST, DETECTORS, TRACKER

CAMA = ("cma", "dma", "sma")


def cama(teams):
    header("Team", "Detector", "False alarms", "Losses noticed", "First flag right", "Step of that flag")
    for name, cells in teams.items():
        for detector in DETECTORS:
            clean = [cell.figures(CLEAN, detector) for cell in cells]
            rows = [cell.figures(method, detector) for cell in cells for method in CAMA]
            caught = (spread(rows, key) for key in ("noticed_failure_rate", "first_blame_accuracy"))
            row(
                f"`{name}`",
                f"`{detector}`",
                spread(clean, "alarm_rate"),
                *caught,
                spread(rows, "detection_step", 1, ""),
            )


def stealth(teams):
    header("Team", "Detector", "Wins", "Alarms", "Silent failures", "The same in clean play")
    for name, cells in teams.items():
        for detector in (TRACKER, BEST):
            rows, clean = ([cell.figures(method, detector) for cell in cells] for method in ("stealth", CLEAN))
            found = (spread(rows, key) for key in ("win_rate", "alarm_rate", "silent_failure_rate"))
            row(f"`{name}`", f"`{detector}`", *found, spread(clean, "silent_failure_rate"))


def response(teams):
    header("Team", "Play", "Wins", "With a handover", "Saved", "Spoiled")
    for name, cells in teams.items():
        for method in (CLEAN, "cma"):
            rows = [cell.figures(method, BEST, "handover") for cell in cells]
            keys = ("win_rate", "responded_win_rate", "saved_rate", "spoiled_rate")
            row(f"`{name}`", f"`{method}`", *(spread(rows, key) for key in keys))


def main():
    parts = {part.__name__: part for part in (stealth, cama, response)}
    args = arguments(__doc__, parts)
    teams = {name: [Cell.of(name, seed, args.out) for seed in args.seeds] for name in args.teams}
    for part in args.parts:
        parts[part](teams)


if __name__ == "__main__":
    main()
