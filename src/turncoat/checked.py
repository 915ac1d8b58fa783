"""Settings that are checked when they are read or built, with one-line errors."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from turncoat.errors import TurncoatError, look_up

_LARGEST_FILE = 2**20


class Frozen(BaseModel):
    """Cannot change, and refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def checked[Model: Frozen](model: type[Model], values: Any) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ")
        if not problem["loc"]:
            raise TurncoatError(reason) from None
        given = "" if isinstance(problem["input"], dict) else f" (got {problem['input']!r:.60})"
        raise TurncoatError(f"{'.'.join(map(str, problem['loc']))}: {reason[0].lower()}{reason[1:]}{given}") from None


def read_toml(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(_LARGEST_FILE + 1)
    if len(content) > _LARGEST_FILE:
        raise TurncoatError(f"it may have {_LARGEST_FILE:,} bytes at most")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise TurncoatError("it is not UTF-8 text, which TOML must be") from None
    except ValueError as error:
        raise TurncoatError(f"it is not valid TOML: {error}") from None
    except RecursionError:
        raise TurncoatError("it is nested too deeply") from None


def changed[Model: Frozen](settings: Model, changes: Mapping[str, Any]) -> Model:
    """`settings` with new values, named by dotted paths such as `actor.network.before`."""
    values = _in_full(settings)
    places = _places(values)
    for path, value in changes.items():
        group, key = look_up("setting", path, places)
        group[key] = value
    return checked(type(settings), values)


def _in_full(settings: Frozen) -> dict[str, Any]:
    """With the fields that are left out of files."""
    return {key: _in_full(value) if isinstance(value, Frozen) else value for key, value in settings}


def _places(values: dict[str, Any], prefix: str = "") -> dict[str, tuple[dict[str, Any], str]]:
    places: dict[str, tuple[dict[str, Any], str]] = {}
    for key, value in values.items():
        places |= _places(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: (values, key)}
    return places
