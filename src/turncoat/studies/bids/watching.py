"""`bids watch`."""

import hashlib
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import Field

from turncoat.bids import alerts
from turncoat.bids.alerts import Closings, Record
from turncoat.bids.read.files import EXCEL, NoBids
from turncoat.bids.read.loading import typed
from turncoat.bids.settings import Reading, Settings, judging
from turncoat.checked import Frozen, checked
from turncoat.errors import TurncoatError, about
from turncoat.runs.folder import RUNS, Folder, PathLike, json_lines, refuse_if_used
from turncoat.studies.bids.feeds import Journal, whole_lines

FORMAT = 1
_STATE, _ALERTS, _SCORES, _JOURNAL = "watch.json", "alerts.jsonl", "scores.jsonl", "input.log"
_PAUSE_SECONDS = 0.2


class State(Frozen):
    """Written last in each step. Whatever the other files hold beyond its lengths is of a step that never finished."""

    format: int = FORMAT
    reading: Reading
    settings: Settings
    closed: int = 0
    announced: int = 0
    lengths: dict[str, int] = Field(default_factory=lambda: {_ALERTS: 0, _SCORES: 0})
    read: int = 0
    digest: str = hashlib.sha256().hexdigest()
    """Of the first `read` bytes of the log."""


def watch(
    file: PathLike = "-",
    *,
    once: bool = False,
    fdr: float | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    on_alert: Callable[[Record], None] = lambda alert: None,
    **reading: str | None,
) -> dict[str, Any]:
    """Score each auction of a growing CSV or JSON Lines log as it closes. "-" is standard input.

    It returns when standard input ends or, with `once`, at the file's present end. The same call again goes on from
    there. `on_alert` hears of each alert once it is safe in alerts.jsonl.
    """
    fresh = State(reading=checked(Reading, reading), settings=judging(fdr, settings))
    piped, path = str(file) == "-", Path(file)
    if fresh.reading.labels or path.suffix.lower() in (*EXCEL, ".parquet"):
        raise TurncoatError("watch follows unlabelled CSV or JSON Lines; use `bids audit` for anything else")
    if not piped:
        path.open("rb").close()
    folder = Folder(Path(out) if out is not None else RUNS / f"watch-{'input' if piped else path.stem}")
    if not folder.has(_STATE):
        refuse_if_used(folder.path)
    folder.path.mkdir(parents=True, exist_ok=True)
    with folder.locked():
        watcher, seen = _Watcher(folder, fresh, on_alert), None
        if journal := Journal(folder.path / _JOURNAL) if piped else None:
            path = journal.path
            journal.start()
        while True:
            ended, status = not journal.is_alive() if journal else once, path.stat()
            if journal and journal.error:
                raise journal.error
            if (now := (status.st_size, status.st_mtime_ns)) != seen or ended:
                with about(str(path)):
                    watcher.catch_up(path.read_bytes() if ended else whole_lines(path), ended)
            if ended:
                files = {"alerts_file": str(folder.path / _ALERTS), "scores_file": str(folder.path / _SCORES)}
                return {"closed": watcher.state.closed, "alerts": watcher.raised[watcher.earlier :]} | files
            seen = now
            time.sleep(_PAUSE_SECONDS)


class _Watcher:
    def __init__(self, folder: Folder, fresh: State, on_alert: Callable[[Record], None]) -> None:
        self._folder, self._on_alert, self.state = folder, on_alert, _resumed(folder, fresh)
        self._save()
        for name, length in self.state.lengths.items():
            with (folder.path / name).open("ab") as file:
                if file.tell() < length:
                    raise TurncoatError(f"{folder.path / name} is shorter than this watch left it")
                file.truncate(length)
        self.raised = folder.read_lines(_ALERTS)
        self.earlier = self.state.announced
        self._announce()

    def catch_up(self, content: bytes, ended: bool) -> None:
        if hashlib.sha256(content[: self.state.read]).hexdigest() != self.state.digest:
            raise TurncoatError(f"is not the log that {self._folder.path} has followed so far; choose another --out")
        try:
            bids = typed(content, self.state.reading)[0]
        except TurncoatError as error:
            # A few rows may not yet show which column is which.
            if isinstance(error, NoBids) or (not ended and content.count(b"\n") < 30):
                return
            raise
        closings = Closings(bids, self.state.reading.format, self.state.settings, ended)
        whole = content[: content.rfind(b"\n") + 1]
        mark = {"read": len(whole), "digest": hashlib.sha256(whole).hexdigest()}
        for start, stop, is_review in closings.steps(self.state.closed):
            findings, names = closings.findings(stop), closings.names(start, stop)
            new = list(alerts.returns(closings.bidders(start, stop), self.raised))
            new += alerts.newly_flagged(findings, self.raised + new) if is_review else ()
            new = [{"number": number} | alert for number, alert in enumerate(new, len(self.raised) + 1)]
            scores = pl.DataFrame({"id": names}).join(
                findings.auctions.select("id", "score"), "id", "left", maintain_order="left"
            )
            lengths = {_ALERTS: self._append(_ALERTS, new), _SCORES: self._append(_SCORES, scores.to_dicts())}
            self._save(closed=stop, lengths=lengths, **mark)
            self.raised += new
            self._announce()

    def _announce(self) -> None:
        announced = self.state.announced
        try:
            for alert in self.raised[announced:]:
                self._on_alert(alert)
                announced += 1
        finally:
            if announced > self.state.announced:
                self._save(announced=announced)

    def _save(self, **changes: Any) -> None:
        self.state = self.state.model_copy(update=changes)
        self._folder.write_json(_STATE, self.state.model_dump(mode="json"))

    def _append(self, name: str, records: list[Record]) -> int:
        with (self._folder.path / name).open("ab") as file:
            file.write(json_lines(records))
            file.flush()
            os.fsync(file.fileno())
            return file.tell()


def _resumed(folder: Folder, fresh: State) -> State:
    if not folder.has(_STATE):
        return fresh
    values = folder.read_json(_STATE)
    if isinstance(values, dict) and values.get("format") != FORMAT:
        raise TurncoatError(f"{folder.path} has format {values.get('format')!r}, and this release reads {FORMAT}")
    with folder.reading(_STATE):
        state = checked(State, values)
    if not state.closed:
        return fresh
    if (state.reading, state.settings) != (fresh.reading, fresh.settings):
        raise TurncoatError(
            f"{folder.path} was started with other options; give the same ones, or choose another --out"
        )
    return state
