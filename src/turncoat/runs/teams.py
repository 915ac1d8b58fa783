"""Finding, loading and saving teams."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from turncoat import games, user_code
from turncoat.errors import TurncoatError, unknown
from turncoat.games.battle.game import Battle
from turncoat.games.battle.maps import MAPS
from turncoat.games.interface import Game
from turncoat.policies.actor import Actor
from turncoat.policies.belief import Believing
from turncoat.policies.black_box import BlackBox, Caller
from turncoat.policies.heuristic import Heuristic
from turncoat.policies.interface import Policy
from turncoat.policies.seats import Seats
from turncoat.policies.teams import Forgetting, Greedy
from turncoat.runs import arrays, bundle
from turncoat.runs.folder import MANIFEST, WEIGHTS, Folder, PathLike
from turncoat.runs.manifest import GameRecord, Kind, Manifest, TeamRecord

HEURISTIC = "heuristic"


@dataclass(frozen=True)
class Team:
    name: str
    game: Game
    actor: Actor | Seats | Believing | None
    """None for the heuristic and for a black box."""
    greedy: bool
    forgets: tuple[int, ...] = ()
    """For each seat, after how many steps its memory is cleared. Only `policy` does that, and not `actor`."""
    box: BlackBox | None = None

    @property
    def policy(self) -> Policy:
        policy: Policy | None = self.actor or self.box
        if policy is None:
            assert isinstance(self.game, Battle)
            return Heuristic(self.game.map)
        policy = Forgetting(policy, np.array(self.forgets, np.int32)) if self.forgets else policy
        return Greedy(policy) if self.greedy else policy

    @property
    def plain_actor(self) -> Actor | Seats:
        """For what retrains single seats."""
        assert self.actor is not None
        if isinstance(self.actor, Believing):
            raise TurncoatError(
                f"{self.name} has a belief that all its seats share, so one seat cannot be retrained; "
                "use the team from before it was hardened"
            )
        return self.actor

    @property
    def mode(self) -> str:
        scripted = self.box.caller.answers == "actions" if self.box else self.actor is None
        return "scripted" if scripted else "greedy" if self.greedy else "sampled"

    @property
    def sha256(self) -> str | None:
        if self.box:
            return self.box.caller.sha256
        return hashlib.sha256(arrays.to_bytes(self.actor)).hexdigest() if self.actor else None

    def acting(self, greedy: bool | None) -> Team:
        return self if greedy is None else replace(self, greedy=greedy)

    def manifest(self, kind: Kind, **fields: object) -> Manifest:
        shape = self.actor.shape if self.actor else None
        believing = self.actor if isinstance(self.actor, Believing) else None
        record = TeamRecord(
            actor=shape,
            greedy=self.greedy,
            per_seat=isinstance(believing.team if believing else self.actor, Seats),
            forgets=self.forgets,
            belief=believing.belief_shape if believing else None,
            code=self.box.caller.name if self.box else None,
        )
        return Manifest.model_validate({"kind": kind, "game": GameRecord.of(self.game), "team": record, **fields})

    def save(self, folder: Folder, kind: Kind, **fields: object) -> None:
        if self.actor:
            folder.write(WEIGHTS, arrays.to_bytes(self.actor))
        folder.write_manifest(self.manifest(kind, **fields))


TeamLike = PathLike | user_code.Code | Team


def load_team(team: TeamLike, game: games.GameLike | None = None, **rules: Any) -> Team:
    """The team in a folder, a bundled one, or a black box: a function, a PyTorch module or `python:MODULE:NAME`.

    A bare `8m` means `8m-mappo`. It plays `game` in place of its own, which a black box lacks, with `rules` changed.
    """
    played = None if game is None else games.named(game)
    if isinstance(team, Team):
        if played or rules:
            raise TurncoatError(f"{team.name} is loaded already; name its game and rules when you load it")
        return team
    if callable(team) or is_code(str(team)):
        team = user_code.named(team if callable(team) else str(team))
    return find_team(str(team), played, rules)


def is_code(name: str) -> bool:
    return name.startswith("python:")


def find_team(name: str, played: str | None, rules: Mapping[str, Any]) -> Team:
    """`load_team`, for names from a file: the user's own code is refused unless it is trusted already."""
    folder, trained, heuristics = Folder(Path(name)), bundle.trained(), bundle.heuristics()
    if folder.has(MANIFEST):
        return read_team(folder, folder.path.resolve().name, played, rules)
    for spelled in (name, f"{name}-mappo"):
        if spelled in trained:
            return read_team(Folder(trained[spelled]), spelled, played, rules)
    if name in heuristics or name == HEURISTIC or is_code(name):
        if (played := played or heuristics.get(name)) is None:
            raise TurncoatError(f"{name} has no game of its own; name one with --game")
        own = games.recorded(played, **rules)
        if is_code(name):
            return _weightless(name, own, False, code=name)
        return _weightless(f"{own.spec.name}-{HEURISTIC}", own, False, code=None)

    if folder.path.is_file():
        raise TurncoatError(f"{name} is a file, not a run folder; bring a checkpoint in with `turncoat import`")
    if folder.path.exists() or len(folder.path.parts) != 1:
        folder.manifest()
    if (game := name.removesuffix("-mappo")) in MAPS:
        raise TurncoatError(f"no MAPPO team is bundled for {game}; use {game}-heuristic, or `turncoat train {game}`")
    game, _, algo = name.partition("-")
    if game in games.names() and algo in ("", "mappo", "vdn", "qmix"):
        raise TurncoatError(f"no such team is bundled; `turncoat train {game} --algo {algo or 'mappo'}` trains one")
    raise unknown("team", name, [*trained, *heuristics, *(team.removesuffix("-mappo") for team in trained)])


def _weightless(name: str, game: Game, greedy: bool, code: str | None) -> Team:
    if code is None and not isinstance(game, Battle):
        raise TurncoatError(f"the heuristic plays battles, and {game.spec.name} is not one")
    return Team(name, game, None, greedy, box=BlackBox(Caller(code, game.spec)) if code else None)


def read_unchanged(folder: Folder, name: str, sha256: str | None) -> Team:
    team = read_team(folder, name)
    if team.sha256 != sha256:
        raise TurncoatError(f"the weights in {folder.path} are not those that this run began with")
    return team


def read_team(folder: Folder, name: str, played: str | None = None, rules: Mapping[str, Any] | None = None) -> Team:
    manifest = folder.manifest()
    if manifest.team is None:
        hint = f"; its team is in {folder.path / 'team'}" if (folder / "team").path.is_dir() else ""
        raise TurncoatError(f"{folder.path} is the folder of `turncoat {manifest.kind}`, not a team{hint}")
    if manifest.result is None:
        raise folder.unfinished()
    game, shape = manifest.only_game.make(played, rules), manifest.team.actor
    if shape is None:
        return _weightless(name, game, manifest.team.greedy, manifest.team.code)
    if len(forgets := manifest.team.forgets) not in (0, game.spec.agents):
        raise TurncoatError(f"{folder.path / MANIFEST} is damaged: forgets must name all {game.spec.agents} seats")
    shared = Actor(game.spec, shape, rng=None)
    own: Actor | Seats = Seats.of(shared) if manifest.team.per_seat else shared
    blank: Actor | Seats | Believing = Believing.of(own, manifest.team.belief, None) if manifest.team.belief else own
    return Team(name, game, arrays.load(folder, WEIGHTS, blank)[0], manifest.team.greedy, forgets)
