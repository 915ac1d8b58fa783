"""The `replay` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from turncoat.cli import options as opt
from turncoat.cli.calling import call


def replay(
    run: Annotated[str, Argument(help="A run folder, a sweep's cell, or a team such as 8m.")],
    method: Annotated[str | None, Option(help="The attack to show. By default, the most telling.")] = None,
    episode: Annotated[int | None, Option(help="Its number, from 0. By default, the most telling.")] = None,
    game: opt.Game = None,
    gif: Annotated[bool, Option("--gif", help="Also write a GIF beside the page.")] = False,
    out: Annotated[
        Path | None, Option(help="A new .html file, or a new or empty folder. By default, replays/ in the run.")
    ] = None,
    trust: opt.Trust = None,
    as_json: opt.Json = False,
) -> None:
    """Write a page that plays one episode, clean and attacked side by side."""
    call("replay", locals(), _show, progress=True)


def _show(result: dict[str, Any]) -> None:
    print(f"Episode {result['episode']} of seed {result['seed']}.", *result["story"], "", sep="\n")
    if result.get("gif"):
        print(f"GIF: {result['gif']}")
    print(f"Replay: {result['replay']}")
