"""Where `bids watch` gets its rows: a file that grows, or standard input by way of a journal."""

import os
import sys
import threading
from io import BufferedIOBase
from pathlib import Path
from typing import cast


class Journal(threading.Thread):
    """Keeps standard input on disk, since a pipe cannot be read again after a restart.

    The sender may go on where it stopped, with or without its header, or start again from the top.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(daemon=True)
        self.path, self.error = path, cast(OSError | None, None)
        path.touch()
        os.truncate(path, len(whole_lines(path)))
        # Unbuffered, so that no lock is held if the program exits while this waits for input.
        self._input = cast(BufferedIOBase, getattr(sys.stdin.buffer, "raw", sys.stdin.buffer))

    def run(self) -> None:
        try:
            with self.path.open("ab") as journal:
                kept, pending = self.path.read_bytes().splitlines(keepends=True)[::-1], b""
                while True:
                    chunk = self._input.read(1 << 16)
                    *lines, pending = (pending + (chunk or b"\n" * bool(pending))).split(b"\n")
                    for line in lines:
                        if not kept or kept.pop() != line + b"\n":
                            kept.clear()
                            journal.write(line + b"\n")
                    journal.flush()
                    os.fsync(journal.fileno())
                    if not chunk:
                        return
        except OSError as error:
            self.error = error


def whole_lines(path: Path) -> bytes:
    """The last line may still be half written."""
    content = path.read_bytes()
    return content[: content.rfind(b"\n") + 1]
