"""From a study's grids to a plan. Every cell is checked here, before anything runs."""

import hashlib
import json
import math
import re
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from turncoat import games
from turncoat.attacks.insiders.methods import CLEAN, METHODS, learner
from turncoat.checked import Frozen, checked
from turncoat.errors import TurncoatError, about, look_up
from turncoat.games.battle.maps import MAPS
from turncoat.policies.actor import Actor
from turncoat.policies.shapes import ActorShape
from turncoat.runs import bundle
from turncoat.runs.folder import MANIFEST, Folder
from turncoat.runs.manifest import GameRecord, Manifest
from turncoat.runs.teams import HEURISTIC, Team, find_team, is_code
from turncoat.studies import requests, training
from turncoat.studies.plans import PRESETS, Tuning
from turncoat.studies.sweeps.plan import Row, SweepPlan, Victim
from turncoat.studies.sweeps.study import Grid

MOST_CELLS = 100_000
_KINDS = ("mappo", HEURISTIC, "trained")


class Source(NamedTuple):
    """A team to copy into the run, or a blank one and the run that will train it."""

    victim: Victim
    team: Team
    to_train: Manifest | None

    def put_in(self, run: Folder) -> None:
        folder = run / self.victim.place
        if folder.has(MANIFEST):
            return
        folder.write_manifest(self.to_train) if self.to_train else self.team.save(folder, "team", result={})


def plan(grids: Sequence[Grid], home: Path, seed: int, **fields: Any) -> tuple[SweepPlan, list[Source]]:
    """Teams' folders are looked for from `home`."""
    if (cells := sum(map(_size, grids))) > MOST_CELLS:
        raise TurncoatError(f"it has {cells:,} cells, and a study may have {MOST_CELLS:,} at most")
    rows: dict[str, Row] = {}
    tunings: dict[str, Tuning] = {}
    sources: list[Source] = []
    for number, grid in enumerate(grids, 1):
        with about(f"grid {number}" if len(grids) > 1 else None):
            sources += (teams := _sources(grid, home, seed))
            for row in (row for source in teams for row in _rows(grid, source, seed, tunings)):
                shown = repr((row.grid, row.victim.name, row.seats, row.method, row.varied))
                if rows.setdefault(shown, row) != row:
                    raise TurncoatError(f"name: an earlier grid called {grid.name!r} has the same row, set otherwise")
    return checked(SweepPlan, {"seed": seed, "tunings": tunings, "rows": list(rows.values()), **fields}), sources


def _size(grid: Grid) -> int:
    lists = grid.games, grid.teams, grid.insiders, grid.seats, grid.seeds, (CLEAN, *grid.methods), *grid.vary.values()
    return math.prod(len(values) or 1 for values in lists)


def _sources(grid: Grid, home: Path, seed: int) -> list[Source]:
    with about("preset"):
        look_up("preset", grid.preset, PRESETS)
    with about("games"):
        spellings = {name.lower(): name for name in games.names()}
        spelled = [spellings.get(name.lower(), name) for name in grid.games]
        paths = [str(home / name) if games.is_battle(name) and name not in MAPS else name for name in spelled]
        rules = requests.rules(grid.settings)[0]
        played = {games.recorded(path, **rules).spec.name: path for path in paths}
    found: list[Source] = []
    with about("teams" if grid.teams else "games"):
        for name in grid.teams or ("mappo",):
            if name not in _KINDS and not is_code(name):
                place = str(home / name) if Folder(home / name).has(MANIFEST) else name
                found.append(_ready(name, find_team(place, None, rules), grid))
                if played and found[-1].victim.game not in played:
                    raise TurncoatError(f"{name} plays {found[-1].victim.game}, which is not among the games")
            elif not played:
                raise TurncoatError(f"{name} is a kind of team, so the study must name its games")
            else:
                found += [_of_kind(name, game, path, grid, seed) for game, path in played.items()]
        if unplayed := set(played) - {source.victim.game for source in found}:
            raise TurncoatError(f"none of them plays {min(unplayed)}")
    return found


def _of_kind(kind: str, game: str, path: str, grid: Grid, seed: int) -> Source:
    """`path` is the name of `game`, or else where its file lies."""
    name, (rules, _) = f"{game}-{kind}", requests.rules(grid.settings)
    if name in bundle.trained():
        return _ready(name, find_team(name, None, rules), grid)
    if kind == HEURISTIC or is_code(kind):
        return _ready(name, find_team(kind, path, rules), grid)
    settings = {f"game.{key}": value for key, value in rules.items()}
    run = training.planned(path, preset=grid.preset, steps=grid.team_steps, settings=settings, seed=seed)
    played = run.only_game.make()
    team = requests.victim(Team(name, played, Actor(played.spec, ActorShape(), None), bool(grid.greedy)), grid.preset)
    place = _team_place(name, run.only_game, run.settings, team.greedy)
    return Source(
        Victim(name=name, game=game, place=place, greedy=team.greedy, sha256=None, trained_here=True), team, run
    )


def _ready(name: str, team: Team, grid: Grid) -> Source:
    team = requests.victim(team.acting(grid.greedy), grid.preset)
    shape = team.actor.shape if team.actor else None
    place = _team_place(team.name, GameRecord.of(team.game), shape, team.sha256, team.greedy)
    known: dict[str, Any] = {"game": team.game.spec.name, "greedy": team.greedy, "sha256": team.sha256}
    return Source(Victim(name=name, place=place, trained_here=False, **known), team, None)


def _rows(grid: Grid, source: Source, seed: int, tunings: dict[str, Tuning]) -> Iterator[Row]:
    spec, victim = source.team.game.spec, source.victim
    methods = [name for name in grid.methods if name != CLEAN]
    with about("methods"):
        for name in methods:
            requests.check_method(name, spec)
    with about("seats" if grid.seats else "insiders"):
        seatings = [requests.seats(None, seats, spec) for seats in grid.seats]
        seatings = seatings or [requests.seats(count, None, spec) for count in grid.insiders or (None,)]
    fixed = requests.rules(grid.settings)[1] | ({"attack.steps": grid.steps} if grid.steps else {})
    with about("settings"):
        requests.tuning(grid.preset, spec, {key: value for key, value in fixed.items() if key not in grid.vary})

    team = victim.place.removeprefix("teams/")
    for seats, values in product(seatings, product(*grid.vary.values())):
        with about("vary"):
            varied = dict(zip(grid.vary, values, strict=True))
            tuning = requests.tuning(grid.preset, spec, fixed | varied)
        tunings[settings := _digest(tuning)] = tuning
        # The count keeps the name short in a large team; the digests hold the seats themselves.
        seated, attack = f"{team}/insiders-{len(seats)}", tuning.attack
        scored = _digest(seats, seed, grid.episodes, tuning.monitor, tuning.exposure, tuning.efficacy)
        for method in (CLEAN, *methods):
            trained = None if method == CLEAN else learner(method, attack.gate.in_training)
            learnt: Any = attack.for_training()
            if trained and METHODS[method].knows_monitor:
                learnt = attack.steps, tuning.stealth, tuning.monitor, seed
            acts_by = trained and (attack if METHODS[method].gated else learnt)
            yield Row(
                grid=grid.name,
                victim=victim,
                seats=seats,
                method=method,
                varied=varied,
                seeds=grid.seeds,
                episodes=grid.episodes,
                tuning=settings,
                learner=trained,
                place=f"cells/{seated}/{method}-{_digest(scored, acts_by)}",
                clean=f"cells/{seated}/{CLEAN}-{_digest(scored, None)}",
                monitor=f"monitors/{team}/{_digest(seed, tuning.monitor)}",
                attacker=trained and f"attackers/{seated}/{trained}-{_digest(seats, learnt)}",
            )


def _team_place(name: str, *identity: Any) -> str:
    return f"teams/{re.sub(r'[^A-Za-z0-9_]+', '-', name).strip('-')[:40] or 'team'}-{_digest(*identity)}"


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=Frozen.model_dump).encode()).hexdigest()[:12]
