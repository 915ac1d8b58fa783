"""`import`: a team that was trained elsewhere."""

import hashlib
from pathlib import Path
from typing import Any

from turncoat import games
from turncoat.errors import TurncoatError, look_up
from turncoat.policies import importers
from turncoat.policies.torch_files import read_state_dict
from turncoat.runs.folder import PathLike, new_folder, refuse_if_used
from turncoat.runs.teams import Team


def import_team(
    file: PathLike,
    *,
    game: str,
    format: str | None = None,
    greedy: bool | None = None,
    out: PathLike | None = None,
) -> dict[str, Any]:
    """Turn a PyTorch checkpoint into a team's run folder, which needs no PyTorch.

    `format` is recognised unless given. `greedy` sets how the team acts, in place of its format's custom.
    """
    refuse_if_used(out)
    played, path = games.make(game), Path(file)
    if format is not None:
        look_up("format", format, importers.FORMATS)
    try:
        weights = read_state_dict(path)
        format = format or importers.recognise(weights)
        actor = importers.to_actor(weights, format, played.spec, label=path.stem)
    except TurncoatError as error:
        raise TurncoatError(f"cannot import {path}: {error}") from None

    team = Team(game, played, actor, importers.FORMATS[format].greedy).acting(greedy)
    result = {"format": format, "game": game, "inputs": actor.shape.inputs, "mode": team.mode}
    source = {"file": path.name, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
    with new_folder(out, f"{game}-imported") as folder:
        team.save(folder, "import", settings=source, result=result)
    return result | {"team": str(folder.path)}
