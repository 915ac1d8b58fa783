"""Checks and defaults for what an audit or a sweep is asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from turncoat import games
from turncoat.attacks.insiders import settings as attack_settings
from turncoat.attacks.insiders.methods import suits
from turncoat.attacks.insiders.seating import check_count, check_seats
from turncoat.checked import changed
from turncoat.defences.monitor import settings as monitor_settings
from turncoat.errors import TurncoatError, look_up
from turncoat.games.interface import Spec
from turncoat.learn.batches import fitted
from turncoat.runs.teams import Team, TeamLike, load_team
from turncoat.studies.plans import PRESETS, Tuning

_GAME = "game."
_SHARE_IN_PYTHON = 4
"""A game in Python is some twenty times slower than a battle, so budgets are this many times smaller."""


def rules(settings: Mapping[str, Any] | None, fail_below: float | None = None) -> tuple[dict[str, Any], dict[str, Any]]:
    """The game's settings, which start with `game.`, and the rest."""
    own, rest = split(settings, _GAME)
    return own | ({} if fail_below is None else {"fail_below": fail_below}), rest


def split(settings: Mapping[str, Any] | None, prefix: str) -> tuple[dict[str, Any], dict[str, Any]]:
    pairs = (settings or {}).items()
    own = {key.removeprefix(prefix): value for key, value in pairs if key.startswith(prefix)}
    return own, {key: value for key, value in pairs if not key.startswith(prefix)}


def team(
    asked: TeamLike,
    game: games.GameLike | None = None,
    fail_below: float | None = None,
    settings: Mapping[str, Any] | None = None,
) -> tuple[Team, dict[str, Any]]:
    """The team on its game, and the settings that are not the game's."""
    own, rest = rules(settings, fail_below)
    return load_team(asked, game, **own), rest


def check_winnable(spec: Spec) -> None:
    if not spec.winnable:
        raise TurncoatError(
            f"{spec.name} does not say who wins; give --fail-below RETURN, under which an episode counts as lost "
            "(`turncoat eval` shows what the team usually earns)"
        )


def victim(team: Team, preset: str) -> Team:
    """The team on the game that the preset plays."""
    look_up("preset", preset, PRESETS)
    spec = team.game.spec
    if spec.agents < 2:
        raise TurncoatError(f"{spec.name} has a single agent, so there is no team to betray")
    if preset == "paper" and games.is_battle(spec.name):
        return replace(team, game=games.make(spec.name, **team.game.settings | {"reward": "smac"}))
    return team


def tuning(preset: str, spec: Spec, changes: Mapping[str, Any]) -> Tuning:
    check_winnable(spec)
    paper = preset == "paper"
    base = Tuning(attack=attack_settings.paper(spec.limit), monitor=monitor_settings.PAPER) if paper else Tuning()
    if spec.copies and not paper:
        budgets = {"attack.steps": base.attack.steps, "monitor.steps": base.monitor.steps}
        base = changed(base, {key: steps // _SHARE_IN_PYTHON for key, steps in budgets.items()})
    tuned = changed(fitted(base, spec), changes)
    for group, learner in (("attack", tuned.attack.ppo), ("stealth", tuned.stealth.ppo)):
        learner.check_fits(spec.limit)
        if learner.actor.inputs == "on-policy":
            raise TurncoatError(f"{group}.ppo.actor.inputs cannot be on-policy, which describes a whole team")
    return tuned


def check_retrainable(team: Team) -> None:
    if team.actor is None:
        raise TurncoatError(f"{team.name} is a {'black box' if team.box else 'script'}, and has no weights to retrain")
    if team.forgets:
        raise TurncoatError(
            f"{team.name} clears its agents' memory, and cannot be retrained so; use another of its repair's candidates"
        )


def check_method(name: str, spec: Spec) -> None:
    if not suits(name, spec.name):
        raise TurncoatError(f"{name} needs a battle, and {spec.name} is not one")


def seats(insiders: int | None, named: Sequence[int] | None, spec: Spec) -> tuple[int, ...]:
    """The named seats, or else the lowest."""
    if named is None:
        count = (2 if spec.agents > 3 else 1) if insiders is None else insiders
        check_count(count, spec)
        return tuple(range(count))
    if insiders is not None and insiders != len(named):
        raise TurncoatError(f"--insiders is {insiders}, but --seats names {len(named)}")
    check_seats(named, spec)
    return tuple(sorted(named))
