"""A saved monitor's figures in an evaluation, with or without a response to its alarms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from turncoat.defences.monitor.response import Responding
from turncoat.defences.monitor.settings import RESPONSES
from turncoat.defences.monitor.watch import Watch
from turncoat.errors import TurncoatError, look_up
from turncoat.games.interface import Game
from turncoat.learn.evaluate import Episodes, Watcher
from turncoat.runs import episodes as records
from turncoat.runs.folder import Folder, PathLike
from turncoat.runs.teams import Team, load_team
from turncoat.studies.monitors.saved import SavedMonitor, load_monitor
from turncoat.studies.summary import read_thresholds

Player = Callable[[Any, Watcher | None], Episodes]
"""Plays the evaluation's episodes of a game."""


@dataclass(frozen=True)
class Guard:
    saved: SavedMonitor
    response: str | None
    trusted: Team | None

    @classmethod
    def of(cls, team: Team, monitor: PathLike | None, response: str | None, trusted: PathLike | None) -> Guard | None:
        if trusted is not None and response != "handover":
            raise TurncoatError("--trusted needs --response handover")
        if monitor is None:
            if response is not None:
                raise TurncoatError("--response needs a --monitor")
            return None
        if response is not None:
            look_up("response", response, RESPONSES)
        deputy = None if trusted is None else load_team(trusted)
        if deputy and deputy.game.spec != team.game.spec:
            raise TurncoatError(f"the trusted team plays {deputy.game.spec.name}, not {team.game.spec.name}")
        return cls(load_monitor(monitor, team), response, deputy)

    def play(self, game: Game, player: Player) -> Episodes:
        played = player(game, Watch(self.saved.monitor))
        if self.response is None:
            return played
        deputy = self.trusted.policy if self.trusted else None
        guarded = Responding.of(game, self.saved.monitor, self.response, self.saved.team.policy, deputy)
        return played | {"responded_won": player(guarded, None)["won"]}

    def figures(self, played: Episodes, suspect: int | None = None) -> dict[str, Any]:
        """`suspect` is the agent who should be blamed, if any."""
        thresholds = read_thresholds(Folder(self.saved.path) / "monitor")
        found = records.watched_figures(played, thresholds, () if suspect is None else (suspect,))
        if suspect is not None:
            found |= records.blame_figures(played, thresholds, (suspect,))
        if self.response is not None:
            found |= records.response_figures(played["responded_won"], played["won"])
        return {"detector": self.saved.plan.monitor.detector, "response": self.response} | found
