"""Formulas in one variable. They are parsed and interpreted, never executed."""

import ast
import math
import operator
import re
import threading
import unicodedata
from collections.abc import Callable
from decimal import ROUND_FLOOR, Context, Decimal, localcontext
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from simpleeval import SimpleEval

from ..common.arrays import FloatArray
from ..common.errors import InputError, make_unknown_name_error
from ..common.limits import MAX_FORMULA_LENGTH
from ..common.text import truncate_text

ROUNDING_TOLERANCE = 1e-13
"""The relative distance from an integer that is attributed to floating-point rounding."""
MAX_DEPTH = 60
MAX_MAGNITUDE = 1e300
OVERFLOW_MESSAGE = f"a constant is too large; the maximum magnitude is {MAX_MAGNITUDE:g}"


def is_nearly_integer(values: FloatArray) -> Any:
    with np.errstate(invalid="ignore"):
        return np.abs(values - np.rint(values)) <= ROUNDING_TOLERANCE * np.abs(values)


def floor_with_tolerance(values: FloatArray) -> FloatArray:
    """Return the floor of `values`, treating those within ROUNDING_TOLERANCE of an integer as equal to it."""
    return np.where(is_nearly_integer(values), np.rint(values), np.floor(values))


def floor_decimal(value: Decimal) -> Decimal:
    return (value + Decimal("1e-35")).to_integral_value(ROUND_FLOOR)


def _compute_modulo(dividend: Any, divisor: Any) -> Any:
    """Return `dividend` mod `divisor` with the sign of `divisor`, unlike Decimal's % operator."""
    remainder = dividend % divisor
    return (remainder + divisor) % divisor if isinstance(dividend, Decimal) else remainder


OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: _compute_modulo,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
ARRAY_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "log": np.log,
    "log2": np.log2,
    "sqrt": np.sqrt,
    "floor": floor_with_tolerance,
    "ceil": lambda x: -floor_with_tolerance(-x),
    "min": lambda *arrays: reduce(np.minimum, arrays),
    "max": lambda *arrays: reduce(np.maximum, arrays),
}
DECIMAL_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "log": Decimal.ln,
    "log2": lambda x: x.ln() / Decimal(2).ln(),
    "sqrt": Decimal.sqrt,
    "floor": floor_decimal,
    "ceil": lambda x: -floor_decimal(-x),
    "min": min,
    "max": max,
}


def _create_interpreter(parse_number: Callable[[str], Any], functions: dict[str, Any]) -> SimpleEval:
    interpreter = SimpleEval(OPERATORS, functions)
    interpreter.nodes[ast.Constant] = lambda node: parse_number(repr(node.value))
    return interpreter


class _Interpreters(threading.local):
    """One pair for each thread: an interpreter is expensive to construct, and holds the variable's value."""

    def __init__(self) -> None:
        self.for_arrays = _create_interpreter(np.float64, ARRAY_FUNCTIONS)
        self.for_decimals = _create_interpreter(Decimal, DECIMAL_FUNCTIONS)


_interpreters = _Interpreters()


def _evaluate_node(interpreter: SimpleEval, node: ast.expr, names: dict[str, Any]) -> Any:
    interpreter.names = names
    return interpreter.eval("", previously_parsed=node)


SYNTAX_HINT = f"expected numbers, + - * / % ^, parentheses and {', '.join(ARRAY_FUNCTIONS)}"
AMBIGUOUS_PRODUCT = re.compile(
    r"[/%]\s*[\d.]++(?!e[+-]?\d)\s*[a-z(]|(?:\^|\*\*)\s*-?[\d.]++(?!e[+-]?\d)\s*[a-z]\b"
)
"""1/2i may be i/2 or 1/(2i), and 2^2i may be 4i or 4^i."""


def _normalize_text(text: str) -> str:
    text = re.sub("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", r"^(\g<0>)", text)
    text = unicodedata.normalize("NFKC", text).lower().translate(str.maketrans("×·⋅−–÷", "***--/"))
    return " ".join(re.sub(r"\bln\b", "log", text).split())


def _to_python_syntax(text: str) -> str:
    """Convert `text` from mathematical notation (`i²`, `2i`, `3·I`, `i(i+1)`) to Python syntax."""
    text = re.sub(r"(?<![\w.])((?>[\d.]+(?:e[+-]?\d+)?)) ?(?=[a-z(])", r"\1*", _normalize_text(text))
    text = re.sub(r"(\)|(?<![\w.])[a-z]\b) ?(?=[a-z(])", r"\1*", text)
    return text.replace("^", "**")


class Formula:
    """A formula such as `i*log2(i+1)`. `key` names it in messages; `n` is an alias of `variable`."""

    def __init__(self, text: str | float, variable: str, key: str) -> None:
        self.text, self.variable, self.key = str(text).strip(), variable, key
        if len(self.text) > MAX_FORMULA_LENGTH:
            raise self.make_error(f"expected at most {MAX_FORMULA_LENGTH} characters, got {len(self.text):,}")
        if invalid_character := re.search(r"[^a-z0-9_ .,+\-*/%^()]", _normalize_text(self.text)):
            raise self.make_error(f"invalid character {invalid_character[0]!r}; {SYNTAX_HINT}")
        if AMBIGUOUS_PRODUCT.search(_normalize_text(self.text)):
            raise self.make_error("implicit multiplication after / or ^ is ambiguous; add parentheses or *")
        try:
            self.tree = ast.parse(_to_python_syntax(self.text), mode="eval").body
        except (SyntaxError, ValueError):
            raise self.make_error(f"invalid syntax; {SYNTAX_HINT}") from None
        self._variable_names: set[str] = set()
        self._validate_node(self.tree, 0)
        if len(self._variable_names) > 1:
            raise self.make_error(f"expected one variable, got two variables: {variable!r} and 'n'")

    def make_error(self, cause: str) -> InputError:
        return InputError(f"{self.key} = {truncate_text(self.text)!r}: {cause}")

    def _validate_node(self, node: ast.expr, depth: int) -> None:
        operands: list[ast.expr] = []
        match node:
            case _ if depth > MAX_DEPTH:
                raise self.make_error(f"the nesting depth exceeds {MAX_DEPTH}")
            case ast.Constant(int(value) | float(value)) if not isinstance(value, bool):
                if value > MAX_MAGNITUDE:
                    raise self.make_error(OVERFLOW_MESSAGE)
            case ast.Name(name):
                if name not in (self.variable, "n"):
                    raise self.make_error(f"expected the variable {self.variable!r}, got {name!r}")
                self._variable_names.add(name)
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                operands = [left, right]
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                operands = [operand]
            case ast.Call(ast.Name(name), operands, []):
                if name not in ARRAY_FUNCTIONS:
                    raise self.make_error(str(make_unknown_name_error("function", name, ARRAY_FUNCTIONS)))
                if name in ("min", "max") and len(operands) < 2:
                    raise self.make_error(f"{name} takes at least 2 arguments, got {len(operands)}")
                if name not in ("min", "max") and len(operands) != 1:
                    raise self.make_error(f"{name} takes 1 argument, got {len(operands)}")
            case ast.Tuple():
                raise self.make_error("a comma is ambiguous; write 1.5 or 1000")
            case _:
                raise self.make_error(SYNTAX_HINT)
        for subtree in operands:
            self._validate_node(subtree, depth + 1)
        if operands and not _has_variable(node):
            with np.errstate(all="ignore"):
                constant = self._evaluate_array(node, 0)
            if not abs(constant) <= MAX_MAGNITUDE:
                overflows = (
                    isinstance(node, ast.BinOp) and not isinstance(node.op, ast.Div) and abs(constant) > 0
                )
                raise self.make_error(
                    OVERFLOW_MESSAGE if overflows else "a constant subexpression is undefined"
                )

    def _evaluate_array(self, node: ast.expr, x: FloatArray | int) -> Any:
        return _evaluate_node(_interpreters.for_arrays, node, dict.fromkeys(self._variable_names, x))

    def evaluate_decimal(self, x: int) -> Decimal:
        """Return the value at `x`, in the current decimal context."""
        names = dict.fromkeys(self._variable_names, Decimal(x))
        value: Decimal = _evaluate_node(_interpreters.for_decimals, self.tree, names)
        return value

    def __call__(self, x: ArrayLike) -> FloatArray:
        """Evaluate at `x`. Overflow yields infinity, and an undefined value raises InputError."""
        points = np.atleast_1d(np.asarray(x, np.float64))
        with np.errstate(all="ignore"):
            values: FloatArray = self._evaluate_array(self.tree, points) + np.zeros_like(points)
        if (is_undefined := np.isnan(values)).any():
            raise self.make_error(
                f"the value is undefined at {self.variable} = {points[is_undefined][0]:.0f}"
            )
        return values

    def evaluate_floor(self, x: ArrayLike) -> FloatArray:
        """Return the floor of the values at `x`. Near-integers below 2^32 are recomputed with 50 digits."""
        values, points = self(x), np.atleast_1d(np.asarray(x, np.float64))
        floors = floor_with_tolerance(values)
        with np.errstate(all="ignore"), localcontext(Context(prec=50, traps=[])):
            is_inexact = self._may_be_irrational(self.tree, points)
            for index in np.flatnonzero(is_inexact & is_nearly_integer(values) & (np.abs(values) < 2**32)):
                precise_value = self.evaluate_decimal(int(points[index]))
                if precise_value.is_finite():
                    floors[index] = floor_decimal(precise_value)
        return floors

    def _may_be_irrational(self, node: ast.AST, points: FloatArray) -> Any:
        """Return whether `node` may be irrational, as a mask over `points` or one bool for all of them."""
        match node:
            case ast.Call(ast.Name("floor" | "ceil")):
                return False
            case ast.Call(ast.Name("min" | "max"), operands):
                extremum, *values = (self._evaluate_array(subtree, points) for subtree in (node, *operands))
                inexact_masks = [
                    np.isclose(value, extremum) & self._may_be_irrational(subtree, points)
                    for subtree, value in zip(operands, values, strict=True)
                ]
            case ast.BinOp(base, ast.Pow(), ast.Constant(int(power) | float(power))) if power % 1 == 0:
                return self._may_be_irrational(base, points)
            case ast.Call() | ast.BinOp(op=ast.Pow()):
                return True
            case _:
                inexact_masks = [
                    self._may_be_irrational(subtree, points) for subtree in ast.iter_child_nodes(node)
                ]
        return reduce(operator.or_, inexact_masks, False)

    def match_power_law(self) -> tuple[float, Fraction] | None:
        """Return (c, p) if the formula has the form c·x^p, and None otherwise."""
        try:
            return _match_power_law(self.tree)
        except (ArithmeticError, ValueError):
            return None


def _has_variable(node: ast.AST) -> bool:
    return any(
        isinstance(subtree, ast.Name) and subtree.id not in ARRAY_FUNCTIONS for subtree in ast.walk(node)
    )


def _match_power_law(node: ast.expr) -> tuple[float, Fraction]:
    match node:
        case ast.Constant(int(value) | float(value)):
            return float(value), Fraction(0)
        case ast.Name():
            return 1.0, Fraction(1)
        case ast.UnaryOp(op, operand):
            c, p = _match_power_law(operand)
            return (-c if isinstance(op, ast.USub) else c), p
        case ast.Call(ast.Name("sqrt"), [operand]):
            c, p = _match_power_law(operand)
            return math.sqrt(c), p / 2
        case ast.BinOp(left, op, right):
            (c, p), (d, q) = _match_power_law(left), _match_power_law(right)
            match op:
                case ast.Mult():
                    return c * d, p + q
                case ast.Div():
                    return c / d, p - q
                case ast.Pow() if q == 0:
                    return math.pow(c, d), p * Fraction(d).limit_denominator(10**7)
                case ast.Add() if p == q:
                    return c + d, p
                case ast.Sub() if p == q:
                    return c - d, p
    raise ValueError(f"expected a power law c·x^p, got {ast.unparse(node)}")
