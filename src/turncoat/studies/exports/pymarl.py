"""A team as a checkpoint that PyMARL or EPyMARL loads, with the settings that it needs there."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from turncoat.checked import changed, checked
from turncoat.extras import require
from turncoat.games.battle.maps import MAPS
from turncoat.policies import exporters, torch_files
from turncoat.policies.actor import Actor
from turncoat.policies.importers import StateDict
from turncoat.policies.seats import Seats
from turncoat.runs.folder import Folder, PathLike, new_folder
from turncoat.runs.manifest import GameRecord
from turncoat.runs.teams import Team
from turncoat.studies import requests
from turncoat.studies.exports import distilling
from turncoat.studies.exports.layout import AGENT, NOTE, SEAT, Note
from turncoat.studies.exports.settings import DistilPlan, DistilSettings
from turncoat.studies.progress import Progress

_EPISODES = 2000
_STEP = "0"
"""`checkpoint_path` must hold a folder that is named after a number of steps."""
_RMSPROP = {"lr": 5e-4, "alpha": 0.99, "eps": 1e-5, "momentum": 0, "centered": False, "weight_decay": 0}
_ADAM = {"betas": (0.9, 0.999), "amsgrad": False}
_SAMPLING = {"agent_output_type": "pi_logits", "action_selector": "multinomial", "test_greedy": False}
_GREEDY = {"agent_output_type": "q", "action_selector": "epsilon_greedy"}


def planned(changes: Mapping[str, Any], episodes: int | None, seed: int) -> DistilPlan:
    asked = {"seed": seed, "episodes": _EPISODES if episodes is None else episodes}
    return checked(DistilPlan, asked | {"distil": changed(DistilSettings(), changes)})


def export(team: Team, distil: bool, plan: DistilPlan, out: PathLike | None, show_progress: bool) -> dict[str, Any]:
    require("torch", "torch", "writing a checkpoint")
    reason = _misfit(team) or ("it was asked for" if distil else None)
    if reason:
        requests.check_winnable(team.game.spec)
    with new_folder(out, f"{Path(team.name).name}-pymarl") as folder, Progress(show_progress) as progress:
        distillation = None
        if reason:
            team, figures = distilling.distil(team, plan, folder, progress)
            distillation = {"reason": reason} | figures
        actor = team.plain_actor
        agents = _write(actor, folder)
        config = _config(team, width=len(agents[0]["fc1.bias"]))
        result = {
            "format": "pymarl",
            "game": team.game.spec.name,
            "mode": team.mode,
            "exact": reason is None,
            "per_seat": isinstance(actor, Seats),
            "distillation": distillation,
            "config": config,
        }
        note = Note(game=GameRecord.of(team.game), inputs=actor.shape.inputs, greedy=team.greedy, result=result)
        folder.write_json(NOTE, note.model_dump(mode="json"))
    commands = {tool: _command(team.game.spec.name, values, folder) for tool, values in config.items()}
    return result | {"commands": commands, "out": str(folder.path)}


def _misfit(team: Team) -> str | None:
    if team.actor is None:
        return "it has no weights to copy"
    if not isinstance(team.actor, Actor | Seats):
        return "its agents hold a belief"
    if any(team.forgets) and team.actor.shape.network.memory:
        return "its agents clear their memory"
    return exporters.misfit(team.actor.shape)


def _write(actor: Actor | Seats, folder: Folder) -> list[StateDict]:
    """Returns each distinct agent's tensors."""
    if isinstance(actor, Seats):
        agents = [exporters.to_state_dict(actor.seat(seat)) for seat in range(actor.spec.agents)]
        for seat, own in enumerate(agents):
            folder.write(SEAT.format(seat), torch_files.to_bytes(own))
        whole = exporters.non_shared(agents)
    else:
        agents = [whole := exporters.to_state_dict(actor.network)]
    # The Q-learner loads its optimiser even to evaluate. A fresh one serves PyMARL's RMSprop and EPyMARL's Adam.
    optimiser = {"state": {}, "param_groups": [_RMSPROP | _ADAM | {"params": list(range(len(whole)))}]}
    (folder / _STEP).write("opt.th", torch_files.to_bytes(optimiser))
    (folder / _STEP).write(AGENT, torch_files.to_bytes(whole))
    return agents


def _config(team: Team, width: int) -> dict[str, dict[str, Any]]:
    """For each tool that can load the team. PyMARL has only a shared agent with a GRU."""
    actor = team.plain_actor
    inputs, recurrent, per_seat = actor.shape.inputs, bool(actor.shape.network.memory), isinstance(actor, Seats)
    common = {"obs_last_action": "action" in inputs, "obs_agent_id": "id" in inputs}
    acting = _GREEDY if team.greedy else _SAMPLING
    sharing = {"mac": "non_shared_mac", "agent": "rnn_ns"} if per_seat else {"mac": "basic_mac", "agent": "rnn"}
    pymarl = {"pymarl": common | {"rnn_hidden_dim": width} | acting} if recurrent and not per_seat else {}
    return pymarl | {"epymarl": common | {"hidden_dim": width, "use_rnn": recurrent} | sharing | acting}


def _command(game: str, config: Mapping[str, Any], folder: Folder) -> str:
    """It evaluates the team. IQL's learner is the one that asks for neither a mixer nor a critic."""
    environment, task = ("sc2", {"env_args.map_name": game}) if game in MAPS else ("YOUR_ENV", {})
    values = task | {"checkpoint_path": folder.path.resolve(), "evaluate": True, **config}
    start = ["python", "src/main.py", "--config=iql", f"--env-config={environment}", "with"]
    return shlex.join([*start, *(f"{key}={value}" for key, value in values.items())])
