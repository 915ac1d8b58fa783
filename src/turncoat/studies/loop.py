"""The loop around every learner: its budget, metrics and checkpoints."""

import json
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from turncoat.checked import Frozen, checked
from turncoat.errors import Interrupted, TurncoatError
from turncoat.learn.gathering import Update
from turncoat.runs import arrays
from turncoat.runs.folder import METRICS, Folder, json_lines
from turncoat.runs.statistics import rate
from turncoat.studies.progress import Progress

CHECKPOINT = "checkpoint.safetensors"
RECENT_EPISODES = 1000
_SECONDS_BETWEEN_CHECKPOINTS = 10
_SHARE_SPENT_SAVING = 0.02


class Ledger(Frozen):
    """How far training has come. It is saved inside the checkpoint, so the two always agree."""

    steps: int = 0
    updates: int = 0
    seconds: float = 0
    recent: str = ""
    """The latest training episodes, oldest first: 1 for a win, else 0."""
    metrics_bytes: int = 0

    @property
    def recent_wins(self) -> np.ndarray:
        return np.frombuffer(self.recent.encode(), np.uint8) == ord("1")

    def reached(self, win_rate: float | None) -> bool:
        return win_rate is not None and len(self.recent) >= RECENT_EPISODES and shows(self.recent_wins, win_rate)


def shows(won: np.ndarray, win_rate: float) -> bool:
    """Whether the episodes were all won, or show at least `win_rate` with 97.5% confidence."""
    return bool(won.all()) or (rate(won)["low"] or 0) >= win_rate


def run_training[State](
    folder: Folder,
    state: State,
    advance: Callable[[State, float], tuple[State, Update]],
    steps: int,
    progress: Progress,
    label: str,
    good_enough: Callable[[State, Ledger], bool] = lambda state, ledger: False,
) -> tuple[State, Ledger]:
    """Train from the folder's checkpoint, or else from `state`, and leave a checkpoint however it ends."""
    ledger = Ledger()
    if folder.has(CHECKPOINT):
        state, note = arrays.load(folder, CHECKPOINT, state)
        with folder.reading(CHECKPOINT):
            ledger = checked(Ledger, json.loads(note))
    folder.path.mkdir(parents=True, exist_ok=True)

    with (folder.path / METRICS).open("ab") as metrics, progress.bar(label, steps, ledger.steps) as show:
        if metrics.tell() < ledger.metrics_bytes:
            raise TurncoatError(f"{folder.path / METRICS} is damaged: it is shorter than the checkpoint records")

        def save() -> None:
            os.fsync(metrics.fileno())
            folder.write(CHECKPOINT, arrays.to_bytes(state, ledger.model_dump_json()))

        metrics.truncate(ledger.metrics_bytes)
        ticked = time.monotonic()
        due = ticked + _SECONDS_BETWEEN_CHECKPOINTS
        try:
            while ledger.steps < steps and not good_enough(state, ledger):
                trained, update = advance(state, ledger.steps / steps)
                if not all(map(math.isfinite, update.losses.values())):
                    raise TurncoatError(
                        f"{label} diverged at update {ledger.updates + 1}: its loss or gradient is not finite; "
                        f"the last good checkpoint is in {folder.path}"
                    )
                line = json_lines([_metrics(ledger, update)])
                metrics.write(line)
                metrics.flush()
                now = time.monotonic()
                # One assignment, so that an interrupt finds both old or both new.
                state, ledger = trained, _entered(ledger, update, now - ticked, len(line))
                ticked = now
                if now > due:
                    save()
                    # A large replay buffer is slow to write, and must not take over the run.
                    due = now + max(_SECONDS_BETWEEN_CHECKPOINTS, (time.monotonic() - now) / _SHARE_SPENT_SAVING)
                show(ledger.steps, f"team wins {ledger.recent_wins.mean():.0%}" if ledger.recent else "")
            save()
        except BaseException:
            # Not `finally`: an interrupt during the last save must lead to another.
            save()
            raise
    return state, ledger


def drop_checkpoint(folder: Folder) -> None:
    (folder.path / CHECKPOINT).unlink(missing_ok=True)


@contextmanager
def resumable(folder: Folder) -> Iterator[None]:
    """Tell whoever interrupts the block where to go on from."""
    try:
        yield
    except KeyboardInterrupt:
        raise Interrupted(folder.path) from None


def _metrics(ledger: Ledger, update: Update) -> dict[str, Any]:
    played, ended = update.episodes, len(update.episodes["length"])
    columns = {"win_rate": "won", "team_return": "team_return", "adversary_reward": "adversary_reward"}
    means = {name: float(played[own].mean()) if ended and own in played else None for name, own in columns.items()}
    return (
        {"update": ledger.updates + 1, "steps": ledger.steps + update.steps, "episodes": ended} | means | update.losses
    )


def _entered(ledger: Ledger, update: Update, seconds: float, written: int) -> Ledger:
    recent = ledger.recent + "".join("1" if won else "0" for won in update.episodes.get("won", ()))
    return Ledger(
        steps=ledger.steps + update.steps,
        updates=ledger.updates + 1,
        seconds=ledger.seconds + seconds,
        recent=recent[-RECENT_EPISODES:],
        metrics_bytes=ledger.metrics_bytes + written,
    )
