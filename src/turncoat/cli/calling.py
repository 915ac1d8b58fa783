"""From a command's parsed options to its Python function, and from the result to the terminal and the exit status."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import turncoat
from turncoat.cli import options as opt
from turncoat.cli import printing
from turncoat.errors import LimitBreached

_PARSERS: dict[str, Callable[[Any], Any]] = {"settings": opt.settings, "seats": opt.seats, "methods": opt.names}


def call(command: str, options: dict[str, Any], show: Callable[[Any], None] = printing.show, **more: Any) -> None:
    """`options` are the command's own, with `as_json` and any `trust`."""
    arguments = {name: _PARSERS[name](value) if name in _PARSERS else value for name, value in options.items()}
    as_json = arguments.pop("as_json")
    turncoat.trust(*arguments.pop("trust", None) or ())
    with redirect_stdout(sys.stderr):  # The user's own game or team may print.
        result = getattr(turncoat, command)(**arguments, **more)
    print(json.dumps(result)) if as_json else show(result)
    if command != "report":
        _check(result)


def _check(result: dict[str, Any]) -> None:
    if failed := result.get("failed"):
        first = failed[0]
        raise turncoat.TurncoatError(
            f"{len(failed)} of the cells failed, the first {first['method']} on {first['team']}: {first['error']}"
        )
    if breaches := result.get("breaches"):
        raise LimitBreached(" ".join(breaches))
