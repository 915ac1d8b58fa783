"""`import`: a team that was trained elsewhere."""

import hashlib
from pathlib import Path
from typing import Any

from turncoat import games
from turncoat.errors import TurncoatError, about, look_up
from turncoat.policies import importers
from turncoat.policies.torch_files import read_state_dict
from turncoat.runs.folder import Folder, PathLike, new_folder, refuse_if_used
from turncoat.runs.teams import Team
from turncoat.studies.exports.layout import NOTE, SEAT, Note, agent_files


def import_team(
    file: PathLike,
    *,
    game: games.GameLike,
    format: str | None = None,
    greedy: bool | None = None,
    out: PathLike | None = None,
) -> dict[str, Any]:
    """Turn a PyTorch checkpoint into a team's run folder, which needs no PyTorch.

    `file` may also be the folder of an export or of PyMARL's saved models. `format` is recognised unless given.
    `greedy` sets how the team acts, in place of the export's way or else the format's custom.
    """
    refuse_if_used(out)
    played, path = games.make(game), Path(file)
    if format is not None:
        look_up("format", format, importers.FORMATS)
    with about(f"cannot import {path}"):
        note = Folder(path).read(NOTE, Note) if Folder(path).has(NOTE) else None
        if note:
            if note.game.name != played.spec.name:
                raise TurncoatError(f"it is for {note.game.name}, not {played.spec.name}")
            played = games.make(game, **note.game.settings)
        files, actors = agent_files(path) if path.is_dir() else [path], []
        for own in files:
            with about(None if own == path else str(own.relative_to(path))):
                for weights in importers.by_seat(read_state_dict(own)):
                    format = format or importers.recognise(weights)
                    inputs = note.inputs if note else None
                    actors.append(importers.to_actor(weights, format, played.spec, path.stem, inputs))
        # A lone seat's file is a team that lacks the others.
        shared = len(actors) == 1 and files[0] != path / SEAT.format(0)
        actor = actors[0] if shared else importers.to_seats(actors)

    assert format is not None
    team = Team(name := played.spec.name, played, actor, (note or importers.FORMATS[format]).greedy).acting(greedy)
    result = {"format": format, "game": name, "inputs": actor.shape.inputs, "mode": team.mode}
    source = {"file": path.name, "sha256": hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()}
    with new_folder(out, f"{name}-imported") as folder:
        team.save(folder, "import", settings=source, result=result)
    return result | {"team": str(folder.path)}
