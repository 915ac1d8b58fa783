"""Finding, loading and saving teams."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from turncoat import games
from turncoat.errors import TurncoatError, unknown
from turncoat.games.battle.maps import MAPS
from turncoat.games.interface import Game
from turncoat.policies.actor import Actor
from turncoat.policies.belief import Believing
from turncoat.policies.heuristic import Heuristic
from turncoat.policies.interface import Policy
from turncoat.policies.seats import Seats
from turncoat.policies.teams import Forgetting, Greedy
from turncoat.runs import arrays, bundle
from turncoat.runs.folder import MANIFEST, WEIGHTS, Folder, PathLike
from turncoat.runs.manifest import GameRecord, Kind, Manifest, TeamRecord


@dataclass(frozen=True)
class Team:
    name: str
    game: Game
    actor: Actor | Seats | Believing | None
    """None for the heuristic."""
    greedy: bool
    forgets: tuple[int, ...] = ()
    """For each seat, after how many steps its memory is cleared. Only `policy` does that, and not `actor`."""

    @property
    def policy(self) -> Policy:
        if self.actor is None:
            return Heuristic(MAPS[self.game.spec.name])
        policy = Forgetting(self.actor, np.array(self.forgets, np.int32)) if self.forgets else self.actor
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
        return "scripted" if self.actor is None else "greedy" if self.greedy else "sampled"

    @property
    def sha256(self) -> str | None:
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
        )
        return Manifest.model_validate({"kind": kind, "game": GameRecord.of(self.game), "team": record, **fields})

    def save(self, folder: Folder, kind: Kind, **fields: object) -> None:
        if self.actor:
            folder.write(WEIGHTS, arrays.to_bytes(self.actor))
        folder.write_manifest(self.manifest(kind, **fields))


def load_team(team: PathLike) -> Team:
    """The team in the folder `team`, or else the bundled one of that name. A bare `8m` means `8m-mappo`."""
    name, trained, heuristics = str(team), bundle.trained(), bundle.heuristics()
    folder = Folder(Path(team))
    if folder.has("run.json"):
        return read_team(folder, folder.path.resolve().name)
    for spelled in (name, f"{name}-mappo"):
        if spelled in trained:
            return read_team(Folder(trained[spelled]), spelled)
    if name in heuristics:
        return Team(name, games.make(heuristics[name]), actor=None, greedy=False)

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


def read_unchanged(folder: Folder, name: str, sha256: str | None) -> Team:
    team = read_team(folder, name)
    if team.sha256 != sha256:
        raise TurncoatError(f"the weights in {folder.path} are not those that this run began with")
    return team


def read_team(folder: Folder, name: str) -> Team:
    manifest = folder.manifest()
    if manifest.team is None:
        hint = f"; its team is in {folder.path / 'team'}" if (folder / "team").path.is_dir() else ""
        raise TurncoatError(f"{folder.path} is the folder of `turncoat {manifest.kind}`, not a team{hint}")
    if manifest.result is None:
        raise folder.unfinished()
    game, shape = manifest.only_game.make(), manifest.team.actor
    if shape is None:
        return Team(name, game, None, manifest.team.greedy)
    if len(forgets := manifest.team.forgets) not in (0, game.spec.agents):
        raise TurncoatError(f"{folder.path / MANIFEST} is damaged: forgets must name all {game.spec.agents} seats")
    shared = Actor(game.spec, shape, rng=None)
    own: Actor | Seats = Seats.of(shared) if manifest.team.per_seat else shared
    blank: Actor | Seats | Believing = Believing.of(own, manifest.team.belief, None) if manifest.team.belief else own
    return Team(name, game, arrays.load(folder, WEIGHTS, blank)[0], manifest.team.greedy, forgets)
