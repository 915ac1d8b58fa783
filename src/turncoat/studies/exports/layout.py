"""Where an exported team's files lie. PyMARL's own model folders have the same shape."""

from itertools import count, takewhile
from pathlib import Path

from turncoat.checked import Frozen
from turncoat.errors import TurncoatError
from turncoat.policies.shapes import InputConvention
from turncoat.runs.manifest import GameRecord

AGENT, SEAT, NOTE = "agent.th", "seat-{}.th", "export.json"


class Note(Frozen):
    """What a state dict does not say of its team."""

    game: GameRecord
    inputs: InputConvention
    greedy: bool
    result: dict[str, object]


def agent_files(folder: Path) -> list[Path]:
    """A file for each seat, or else one agent: the folder's own, or that of its latest step, as PyMARL picks it."""
    if seats := list(takewhile(Path.is_file, (folder / SEAT.format(seat) for seat in count()))):
        return seats
    steps = [entry for entry in folder.iterdir() if entry.is_dir() and entry.name.isdecimal()]
    agent = max(steps, key=lambda step: int(step.name), default=folder) / AGENT
    if not agent.is_file():
        raise TurncoatError(f"it is a folder with neither {SEAT.format(0)} nor {agent.relative_to(folder)}")
    return [agent]
