"""The entry point. Whatever the user can put right ends in one line on stderr and a non-zero exit."""

import signal
import sys
from collections.abc import Sequence

from typer import Exit, TyperException
from typer.main import get_command

from turncoat.cli import bids, exporting, replaying
from turncoat.cli.commands import app
from turncoat.errors import Interrupted, LimitBreached, TurncoatError
from turncoat.studies import collector
from turncoat.studies.interrupt import on_signal

_FAILED, _BAD_USAGE, _BREACHED, _INTERRUPTED = 1, 2, 3, 130

app.command()(replaying.replay)
app.command()(exporting.export)
app.add_typer(bids.app, name="bids")


def run(arguments: Sequence[str]) -> int:
    """Carry out one command line, and return its exit status."""
    try:
        # Typer's own runner would turn Ctrl-C into a silent exit, and usage errors into several lines.
        command = get_command(app)
        with command.make_context("turncoat", list(arguments) or ["--help"]) as context:
            command.invoke(context)
    except Exit as request:
        return request.exit_code
    except KeyboardInterrupt as error:
        return _fail(f"interrupted; {error}" if isinstance(error, Interrupted) else "interrupted", _INTERRUPTED)
    except TurncoatError as error:
        return _fail(str(error), _FAILED)
    except LimitBreached as error:
        return _fail(str(error), _BREACHED)
    except TyperException as error:
        return _fail(error.format_message(), _BAD_USAGE)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), _FAILED)
    except MemoryError:
        return _fail("out of memory", _FAILED)
    return 0


def _fail(message: str, status: int) -> int:
    print(f"turncoat: {' '.join(message.split())}", file=sys.stderr)
    return status


def main() -> None:
    collector.relax()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    sys.exit(run(sys.argv[1:]))
