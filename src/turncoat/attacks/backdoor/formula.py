"""Trigger formulas as trees, and their truth. This module does not import JAX; it works on its arrays and NumPy's."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from math import inf
from typing import Any, NamedTuple

import numpy as np


class Track(NamedTuple):
    """An opponent and the agent over the steps of a trigger, [step, ...]. NaN stands for not known yet."""

    x: Any
    y: Any
    agent_x: Any
    agent_y: Any
    dx: Any
    dy: Any
    visible: Any
    stride: Any

    def feature(self, name: str, step: int) -> Any:
        if name == "distance":
            return (self.dx[step] ** 2 + self.dy[step] ** 2) ** 0.5
        if name in MOTION:
            place = getattr(self, name[-1])
            return (place[step] - place[step - 1]) / self.stride[step]
        return getattr(self, name)[step]


MOTION = ("moved_x", "moved_y")
FEATURES = ("x", "y", "agent_x", "agent_y", "dx", "dy", "distance", "visible", *MOTION)
ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": lambda a, b: (a < b) | (a > b),
}
OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_MIRRORED = str.maketrans("<>", "><")


@dataclass(frozen=True)
class Feature:
    name: str
    step: int


@dataclass(frozen=True)
class Arithmetic:
    sign: str
    left: Number
    right: Number


@dataclass(frozen=True)
class Atom:
    sign: str
    left: Number
    right: Number


@dataclass(frozen=True)
class Junction:
    """All of `parts`, or else any of them. Negation is pushed down into the atoms."""

    every: bool
    parts: tuple[Formula, ...]


type Number = float | Feature | Arithmetic
type Formula = Atom | Junction
ANYTHING = Junction(True, ())


def negated(formula: Formula) -> Formula:
    if isinstance(formula, Atom):
        return Atom(OPPOSITE[formula.sign], formula.left, formula.right)
    return Junction(not formula.every, tuple(map(negated, formula.parts)))


def holds(formula: Formula, track: Track) -> Any:
    """Whether it is true whatever the unknown entries turn out to be."""
    if isinstance(formula, Atom):
        with np.errstate(all="ignore"):
            return _COMPARISONS[formula.sign](_value(formula.left, track), _value(formula.right, track))
    parts = (holds(part, track) for part in formula.parts)
    return reduce(operator.and_ if formula.every else operator.or_, parts, np.bool_(formula.every))


def may_hold(formula: Formula, track: Track) -> Any:
    return ~holds(negated(formula), track)


def _value(number: Number, track: Track) -> Any:
    if isinstance(number, Arithmetic):
        return ARITHMETIC[number.sign](_value(number.left, track), _value(number.right, track))
    return track.feature(number.name, number.step) if isinstance(number, Feature) else np.float32(number)


def demanded(formula: Formula, choose: Callable[[tuple[Formula, ...]], Formula] | None = None) -> Iterator[Atom]:
    """The atoms that must hold; with `choose`, also those of the alternative that it picks from each `or`."""
    if isinstance(formula, Atom):
        yield formula
    elif formula.every or choose:
        for part in [choose(formula.parts)] if choose and not formula.every else formula.parts:
            yield from demanded(part, choose)


def intervals(atoms: Iterator[Atom]) -> dict[Feature, tuple[float, float]]:
    """The lowest and highest value that comparisons with constants leave each feature."""
    found: dict[Feature, tuple[float, float]] = {}
    for atom in atoms:
        sign, feature, bound = atom.sign, atom.left, atom.right
        if isinstance(feature, float):
            sign, feature, bound = sign.translate(_MIRRORED), bound, feature
        if isinstance(feature, Feature) and isinstance(bound, float) and sign != "!=":
            low, high = found.get(feature, (-inf, inf))
            inside = float(np.nextafter(bound, {"<": -inf, ">": inf}.get(sign, bound)))
            found[feature] = (low if "<" in sign else max(low, inside), high if ">" in sign else min(high, inside))
    return found
