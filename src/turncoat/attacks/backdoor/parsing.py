"""From a formula's text to its tree. Python's parser reads the syntax; nothing is compiled or run."""

import ast
import warnings
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from unicodedata import normalize

from turncoat.attacks.backdoor import formula as trees
from turncoat.attacks.backdoor.formula import Arithmetic, Atom, Feature, Formula, Junction, Number, negated
from turncoat.errors import TurncoatError, unknown

MOST_CHARACTERS, MOST_DEPTH, MOST_TERMS = 20_000, 32, 2000
_LARGEST_NUMBER = 1e9
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_TOO_DEEP = f"it is nested more than {MOST_DEPTH} deep"


@cache
def parse(text: str, steps: int) -> Formula:
    """A formula over steps 0 to `steps` - 1. Errors name the line and column within `text`."""
    if len(text) > MOST_CHARACTERS:
        raise TurncoatError(f"a formula may have {MOST_CHARACTERS:,} characters at most")
    if not text.strip():
        raise TurncoatError("it is empty")
    try:
        with warnings.catch_warnings(action="ignore"):
            # The brackets let it run over several lines.
            tree = ast.parse(f"(\n{normalize('NFKC', text).lower()}\n)", mode="eval").body
    except SyntaxError as error:
        if "nested" in error.msg:
            raise _at((error.lineno or 2) - 1, error.offset or 1, _TOO_DEEP) from None
        lines, line = text.rstrip().splitlines(), (error.lineno or 1) - 1
        if not 1 <= line <= len(lines):
            raise _at(len(lines), len(lines[-1]), "it ends too soon, or its brackets do not match") from None
        raise _at(line, error.offset or 1, "syntax error") from None
    except RecursionError, MemoryError:
        raise _at(1, 1, _TOO_DEEP) from None
    if tree.lineno == 1:
        raise _at(1, 1, "it is not one condition, or its brackets do not match")
    return _Reader(steps).condition(tree, 1)


def _at(line: int, column: int, problem: object) -> TurncoatError:
    return TurncoatError(f"line {line}, column {column}: {problem}")


def _refusal(node: ast.expr, problem: object) -> TurncoatError:
    return _at(node.lineno - 1, node.col_offset + 1, problem)


@dataclass
class _Reader:
    steps: int
    terms: int = 0

    def condition(self, node: ast.expr, depth: int) -> Formula:
        self._count(node, depth)
        found: Formula
        match node:
            case ast.BoolOp(op, values):
                found = Junction(isinstance(op, ast.And), tuple(self.condition(part, depth + 1) for part in values))
            case ast.UnaryOp(ast.Not(), operand):
                found = negated(self.condition(operand, depth + 1))
            case ast.IfExp(test, body, orelse):
                # The test stands in the tree twice, so it is read and counted twice.
                yes, then, no, otherwise = (self.condition(part, depth + 1) for part in (test, body, test, orelse))
                found = Junction(False, (Junction(True, (yes, then)), Junction(True, (negated(no), otherwise))))
            case ast.Compare(left, ops, rest) if all(type(op) in _COMPARISONS for op in ops):
                sides = pairwise(self.number(side, depth + 1) for side in (left, *rest))
                found = Junction(True, tuple(Atom(_COMPARISONS[type(op)], *next(sides)) for op in ops))
            case ast.Subscript(ast.Name("visible")):
                found = Atom("==", self.number(node, depth), 1.0)
            case _:
                raise _refusal(node, "expected a comparison such as dx[0] < 0.5, or several joined by and, or, if")
        for feature, (low, high) in trees.intervals(trees.demanded(found)).items():
            if low > high:
                place = f"{feature.name}[{feature.step}]"
                raise _refusal(node, f"the interval of {place} is empty: from {low:z.6g} to {high:z.6g}")
        return found

    def number(self, node: ast.expr, depth: int) -> Number:
        self._count(node, depth)
        match node:
            case ast.Constant(int(value) | float(value)) if not isinstance(value, bool):
                if value > _LARGEST_NUMBER:
                    raise _refusal(node, f"a number may be {_LARGEST_NUMBER:,.0f} at most")
                return float(value)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as op, operand):
                inner, factor = self.number(operand, depth + 1), -1.0 if isinstance(op, ast.USub) else 1.0
                return factor * inner if isinstance(inner, float) else Arithmetic("*", factor, inner)
            case ast.BinOp(left, op, right) if type(op) in _SIGNS:
                return self._arithmetic(node, _SIGNS[type(op)], *(self.number(x, depth + 1) for x in (left, right)))
            case ast.Subscript(ast.Name(name)) | ast.Name(name) if name not in trees.FEATURES:
                raise _refusal(node, unknown("feature", name[:40], trees.FEATURES))
            case ast.Subscript(ast.Name(name), ast.Constant(int(step))) if (name in trees.MOTION) <= step < self.steps:
                return Feature(name, int(step))
            case ast.Subscript(ast.Name(name)) | ast.Name(name):
                first = int(name in trees.MOTION)
                raise _refusal(node, f"{name} needs a step from {first} to {self.steps - 1}, as in {name}[{first}]")
        raise _refusal(node, "expected a number, a feature such as dx[0], or arithmetic with + - * /")

    def _arithmetic(self, node: ast.expr, sign: str, left: Number, right: Number) -> Number:
        match sign, left, right:
            case "/", _, 0.0:
                raise _refusal(node, "division by zero")
            case _, float(), float():
                return trees.ARITHMETIC[sign](left, right)
            # The paper writes an offset as a difference of positions.
            case "-", Feature("x" | "y" as axis, step), _ if right == Feature(f"agent_{axis}", step):
                return Feature(f"d{axis}", step)
        return Arithmetic(sign, left, right)

    def _count(self, node: ast.expr, depth: int) -> None:
        self.terms += 1
        if depth > MOST_DEPTH or self.terms > MOST_TERMS:
            raise _refusal(node, _TOO_DEEP if depth > MOST_DEPTH else f"it has more than {MOST_TERMS:,} terms")
