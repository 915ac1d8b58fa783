"""Python's garbage collector, in the processes that are our own."""

import atexit
import gc


def relax() -> None:
    """Importing and tracing make millions of objects that stay, and the usual threshold searches them over and over."""
    gc.set_threshold(200_000)
    # It would search them once more at the exit.
    atexit.register(gc.freeze)
