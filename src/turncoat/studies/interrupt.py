"""Ctrl-C, made reliable: its exception alone can be swallowed inside a library's callback."""

import threading
from types import FrameType

requested = threading.Event()
"""Work checks this between updates."""


def on_signal(number: int, frame: FrameType | None) -> None:
    requested.set()
    raise KeyboardInterrupt
