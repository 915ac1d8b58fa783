"""Options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from turncoat.errors import TurncoatError

Team = Annotated[str, Argument(help="A run folder, a bundled team such as 8m, or your own python:MODULE:NAME.")]
Game = Annotated[str | None, Option(help="The game for a python: team or the heuristic, or in place of a team's own.")]
FailBelow = Annotated[
    float | None, Option(metavar="RETURN", help="In an outside game, count an episode with a smaller return as lost.")
]
Trust = Annotated[
    list[str] | None,
    Option(metavar="CODE", help="Let a run folder or study import this game or team of yours; can be repeated."),
]
Run = Annotated[Path, Argument(help="A run folder.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Out = Annotated[Path | None, Option(help="A new or empty folder for the run. By default, one under runs/.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object in place of the table.")]
Episodes = Annotated[int, Option(help="Evaluation episodes.")]
Greedy = Annotated[bool | None, Option("--greedy/--sample", help="How the team acts, if not in its usual way.")]
Preset = Annotated[str, Option(help="fast, or paper for the papers' settings.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one setting; can be repeated.")
]
Insiders = Annotated[int | None, Option(help="How many. By default 2, or 1 in a team of up to three.")]
Seats = Annotated[
    str | None, Option(help="Their seats, such as 0,3. By default audit takes the most dangerous, attack the lowest.")
]
Frequency = Annotated[float | None, Option(help="The share of steps on which gated insiders attack, from 0 to 1.")]
Threshold = Annotated[float | None, Option(help="The score above which they attack, in place of a frequency.")]
Workers = Annotated[int | None, Option(help="How many cells run at once. By default, one for each core.")]
Ray = Annotated[str | None, Option(metavar="HOST:PORT", help="Run the cells on this Ray cluster.")]
SweepOut = Annotated[
    Path | None, Option(help="A new or empty folder, or the study's own to go on. By default, one under runs/.")
]
AttackSteps = Annotated[int | None, Option(help="Training steps for each learned attack.")]
FalseAlarms = Annotated[
    float | None, Option(help="The share of clean episodes that may raise an alarm. By default 0.05.")
]
Detector = Annotated[str | None, Option(help="clone (the default), tracker, cusum, or owner with the team's weights.")]
Response = Annotated[str | None, Option(help="Also measure a response to alarms: reset or handover.")]
MaxSilentFailures = Annotated[float | None, Option(help="Exit with status 3 if any row has more, from 0 to 1.")]
MinWinRate = Annotated[float | None, Option(help="Exit with status 3 if any row wins less, from 0 to 1.")]


def settings(pairs: list[str] | None) -> dict[str, Any]:
    """Values are JSON where they parse as it, and plain text otherwise."""
    parsed = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not equals:
            raise TurncoatError(f"--set takes KEY=VALUE, not {pair!r}")
        try:
            parsed[key.strip()] = json.loads(text)
        except ValueError, RecursionError:
            parsed[key.strip()] = text.strip()
    return parsed


def names(text: str | None) -> list[str] | None:
    return None if text is None else text.replace(",", " ").split()


def seats(text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(word) for word in names(text) or ()]
    except ValueError:
        raise TurncoatError(f"--seats takes numbers such as 0,3, not {text!r}") from None
