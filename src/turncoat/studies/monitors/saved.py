"""A saved monitor, run beside a live team or over recorded episodes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike

from turncoat import compile_cache
from turncoat.defences.monitor.monitor import Conduct, Dossier, Findings, Monitor
from turncoat.defences.monitor.watch import Watch
from turncoat.errors import TurncoatError
from turncoat.games.interface import View
from turncoat.learn.batches import GAMES, HORIZON
from turncoat.runs.folder import Folder, PathLike
from turncoat.runs.teams import Team, TeamLike, load_team, read_unchanged
from turncoat.studies.monitors.fitting import read_monitor
from turncoat.studies.plans import AuditPlan
from turncoat.studies.summary import KINDS, THRESHOLDS


class Verdict(NamedTuple):
    """What the monitor makes of an episode so far."""

    alarm: bool
    flagged: list[int]
    """The agents who raised it, earliest first."""
    alarm_step: int | None
    """Counted from 1."""
    suspicion: list[float]
    """For each agent."""

    @classmethod
    def of(cls, findings: Findings) -> Verdict:
        steps, suspicion = findings.flagged_at.tolist(), findings.suspicion.tolist()
        flagged = sorted(np.flatnonzero(steps).tolist(), key=lambda agent: (steps[agent], -suspicion[agent]))
        return cls(bool(flagged), flagged, steps[flagged[0]] if flagged else None, suspicion)


@dataclass(frozen=True)
class SavedMonitor:
    path: Path
    team: Team
    """The one that it was calibrated for."""
    plan: AuditPlan
    monitor: Monitor

    def start(self) -> LiveWatch:
        """A watch for one new episode."""
        return LiveWatch(self)

    def review(self, episodes: Iterable[Mapping[str, ArrayLike]]) -> list[Verdict]:
        """Each episode has the arguments of `LiveWatch.step`, with a first axis for time."""
        verdicts = []
        for batch in batched(episodes, GAMES, strict=False):
            seen = [self._episode(episode) for episode in batch]
            length = -(-max(len(actions) for _, actions in seen) // HORIZON) * HORIZON

            def padded(*own: np.ndarray, length: int = length) -> np.ndarray:
                """Nobody is alive in the padding, so it changes no finding."""
                lanes = np.zeros((length, GAMES, *own[0].shape[1:]), own[0].dtype)
                for lane, steps in enumerate(own):
                    lanes[: len(steps), lane] = steps
                return lanes

            conduct = Conduct._make((*jax.tree.map(padded, *seen), np.zeros((length, GAMES), bool)))
            watch = Watch(self.monitor)
            for time in range(0, length, HORIZON):
                found = watch.follow(jax.tree.map(lambda leaf, time=time: leaf[time : time + HORIZON], conduct))
            last = [np.asarray(column)[-1] for column in found]
            verdicts += [Verdict.of(Findings(*own)) for own in zip(*last, strict=True)][: len(batch)]
        return verdicts

    def check_is_for(self, team: Team) -> None:
        own = self.team
        if replace(team.game.spec, winnable=True) != replace(own.game.spec, winnable=True):
            cause = f"the game {own.game.spec.name}, and {team.name} plays {team.game.spec.name}"
        elif team.sha256 != own.sha256:
            cause = f"the team {own.name}, and {team.name} has other weights"
        elif team.forgets != own.forgets:
            cause = f"the team {own.name}, and {team.name} clears its memory at other times"
        elif team.mode != own.mode:
            cause = f"{own.mode} actions, not {team.mode} ones"
        else:
            return
        raise TurncoatError(f"the monitor in {self.path} was calibrated for {cause}; `turncoat monitor` fits another")

    def checked(self, leading: tuple[int, ...], arrays: Mapping[str, Any]) -> tuple[View, np.ndarray]:
        """What the user gave, with `leading` axes, as a view and the actions."""
        spec, given = self.team.game.spec, {name: array for name, array in arrays.items() if array is not None}
        shapes = {"obs": (spec.agents, spec.obs_size), "legal": (spec.agents, spec.actions), "actions": (spec.agents,)}
        needed = [
            *shapes,
            *["state"] * (self.plan.monitor.detector == "owner" and not (self.team.actor or self.team.box)),
        ]
        if missing := [name for name in needed if name not in given]:
            raise TurncoatError(f"this monitor needs {missing[0]}")
        found = {}
        for name, shape in (shapes | {"alive": (spec.agents,), "state": (spec.state_size,)}).items():
            shape = (*leading, *shape)
            try:
                found[name] = array = np.asarray(given[name], np.float32) if name in given else np.zeros(shape, "f")
            except TypeError, ValueError:
                raise TurncoatError(f"{name} must be an array of numbers") from None
            if array.shape != shape:
                raise TurncoatError(
                    f"{name} has the shape {list(array.shape)}, but this monitor is for {spec.name}, "
                    f"where it is {list(shape)}"
                )
            if not np.isfinite(array).all():
                raise TurncoatError(f"{name} holds numbers that are not finite")
        actions, legal = found["actions"], found["legal"] > 0
        if ((actions < 0) | (actions >= spec.actions) | (actions % 1 > 0)).any():
            raise TurncoatError(f"actions must be whole numbers from 0 to {spec.actions - 1}")
        alive = found["alive"] > 0 if "alive" in given else legal.sum(-1) > 1
        return View(found["obs"], legal, alive, found["state"]), actions.astype(np.int32)  # type: ignore[arg-type]

    def _episode(self, episode: Mapping[str, Any]) -> tuple[View, np.ndarray]:
        try:
            steps = len(episode["actions"])
        except KeyError, TypeError, IndexError:
            steps = 0
        if not steps:
            raise TurncoatError("an episode is a mapping with obs, legal and actions for at least one step")
        return self.checked((steps,), episode)


class LiveWatch:
    def __init__(self, saved: SavedMonitor) -> None:
        self._saved, self._dossier = saved, saved.monitor.start()

    def step(
        self,
        obs: ArrayLike,
        legal: ArrayLike,
        actions: ArrayLike,
        alive: ArrayLike | None = None,
        state: ArrayLike | None = None,
    ) -> Verdict:
        """Take in what each agent saw, could do and did. Without `alive`, those with a choice of actions count."""
        seen = self._saved.checked((), {"obs": obs, "legal": legal, "actions": actions, "alive": alive, "state": state})
        self._dossier = _step(self._saved.monitor, self._dossier, *seen)
        return Verdict.of(self._dossier.findings)


@jax.jit
def _step(monitor: Monitor, dossier: Dossier, view: View, actions: Any) -> Dossier:
    return monitor.step(dossier, view, actions)[0]


def load_monitor(run: PathLike, team: TeamLike | None = None) -> SavedMonitor:
    """The monitor that `monitor`, `attack` or `audit` saved in `run`. It is refused if it is not for `team`."""
    folder = Folder(Path(run))
    if (kind := folder.manifest().kind) not in KINDS:
        raise TurncoatError(f"{folder.path} is a {kind} folder, and holds no monitor; `turncoat monitor` makes one")
    if not (folder / "monitor").has(THRESHOLDS):
        raise folder.unfinished()
    compile_cache.enable()
    plan = folder.plan(AuditPlan)
    own = read_unchanged(folder / "team", plan.team, plan.team_sha256)
    saved = SavedMonitor(folder.path, own, plan, jax.device_put(read_monitor(folder / "monitor", own, plan.monitor)))
    if team is not None:
        saved.check_is_for(load_team(team))
    return saved
