"""From a name such as `pettingzoo:mpe2.simple_spread_v4` to what builds the game. This module does not import JAX."""

import io
import pkgutil
import re
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from turncoat import user_code
from turncoat.errors import TurncoatError, unknown
from turncoat.extras import require

FORMS = {
    "pettingzoo:MODULE": "a PettingZoo parallel environment, such as pettingzoo:mpe2.simple_spread_v4",
    "lbforaging:ID": "level-based foraging, such as lbforaging:Foraging-8x8-2p-2f-v3",
    "gym:MODULE:ID": "a Gymnasium environment with one observation and action for each agent",
    "jaxmarl:ID": "a JaxMARL environment, such as jaxmarl:MPE_simple_spread_v3",
    "smac:MAP": "the real StarCraft II",
    "python:MODULE:FACTORY": "whatever your function returns, with any of these interfaces",
}
_PREFIXES = [form.partition(":")[0] for form in FORMS]
_SHIPPED = re.compile(
    r"pettingzoo:(?P<family>mpe2|pettingzoo\.(atari|butterfly|classic|sisl))\.(?P<module>\w+_v\d+)"
    r"|(lbforaging|jaxmarl|smac):[\w|-]+"
)


def is_outside(name: str) -> bool:
    prefix, colon, _ = name.partition(":")
    return bool(colon) and prefix in _PREFIXES


def factory(name: str) -> Callable[..., Any]:
    """Only the libraries' own games are found without the user's trust."""
    prefix, _, rest = name.partition(":")
    shipped = _SHIPPED.fullmatch(name)
    if prefix in ("pettingzoo", "gym"):
        require("pettingzoo", "pettingzoo", name)
    if prefix == "gym":
        user_code.check(name)
        return partial(_gymnasium, rest)
    if shipped is None:
        found = user_code.load(name)
        if not callable(found := getattr(found, "parallel_env", found) if isinstance(found, ModuleType) else found):
            raise TurncoatError(f"{name} is neither a function that makes a game nor a module with a parallel_env")
        return found
    if prefix == "pettingzoo":
        return _pettingzoo(name, shipped["family"], shipped["module"])
    if prefix == "lbforaging":
        require("lbforaging", "pettingzoo", name)
        _check_known(name, [f"lbforaging:{known}" for known in import_module("gymnasium").registry])
        return partial(_gymnasium, rest)
    if prefix == "jaxmarl":
        jaxmarl = _jaxmarl(name)
        _check_known(name, [f"jaxmarl:{known}" for known in jaxmarl.registered_envs])
        return partial(jaxmarl.make, rest)
    try:
        return partial(import_module("smac.env").StarCraft2Env, map_name=rest)
    except ImportError:
        install = "pip install git+https://github.com/oxwhirl/smac.git"
        raise TurncoatError(f"{name} needs StarCraft II and SMAC, which is not PyPI's smac: {install}") from None


def _pettingzoo(name: str, family: str, module: str) -> Callable[..., Any]:
    modules = pkgutil.iter_modules(require(family, "pettingzoo", name).__path__)
    _check_known(name, [f"pettingzoo:{family}.{known.name}" for known in modules])
    with user_code.blamed(f"importing {name}"):
        return import_module(f"{family}.{module}").parallel_env


def _jaxmarl(name: str) -> Any:
    """Its import points both streams at the originals, and then prints which optional parts it found."""
    from unittest.mock import patch  # Slow to import, and every command loads this module.

    with patch.multiple(sys, stdout=io.StringIO(), __stdout__=io.StringIO(), stderr=sys.stderr):
        return require("jaxmarl", "jaxmarl", name)


def _gymnasium(identifier: str, /, **options: Any) -> Any:
    # Its checker is for single agents, and warns of a reward for each.
    return import_module("gymnasium").make(identifier, disable_env_checker=True, **options)


def _check_known(name: str, known: list[str]) -> None:
    if name not in known:
        raise unknown("game", name, known)
