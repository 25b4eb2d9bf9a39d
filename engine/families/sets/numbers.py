"""The numbers in a set expression, which are functions of n."""

import ast
from collections.abc import Callable
from decimal import Context, localcontext
from functools import partial
from typing import NamedTuple

from ...common.errors import InputError, LimitReached
from ...profiles.formula import Formula, floor_decimal

MAX_NUMBER = 10**18
DECIMAL_CONTEXT = Context(prec=80, traps=[])

Directions = frozenset[int]
"""Contains 1 if a value may increase with n, and -1 if it may decrease."""
CONSTANT: Directions = frozenset()
INCREASING, UNKNOWN = frozenset({1}), frozenset({1, -1})


def reverse_directions(directions: Directions) -> Directions:
    return frozenset(-direction for direction in directions)


class Number(NamedTuple):
    evaluate: Callable[[int], int]
    directions: Directions


def make_constant(value: int) -> Number:
    return Number(lambda _: value, CONSTANT)


def negate_number(number: Number) -> Number:
    return Number(lambda n: -number.evaluate(n), reverse_directions(number.directions))


def _infer_directions(node: ast.expr) -> Directions:
    match node:
        case ast.Constant() | ast.BinOp(ast.Constant(), _, ast.Constant()):
            return CONSTANT
        case ast.Name() | ast.BinOp(ast.Name(), ast.Pow(), ast.Constant()):
            return INCREASING
        case ast.UnaryOp(ast.USub(), operand):
            return reverse_directions(_infer_directions(operand))
        case ast.BinOp(left, ast.Add(), right):
            return _infer_directions(left) | _infer_directions(right)
        case ast.BinOp(left, ast.Sub(), right):
            return _infer_directions(left) | reverse_directions(_infer_directions(right))
        # A literal is non-negative, and each function of a formula is nondecreasing.
        case (
            ast.BinOp(ast.Constant(), ast.Mult(), operand)
            | ast.BinOp(operand, ast.Mult() | ast.Div(), ast.Constant())
            | ast.Call(args=[operand])
        ):
            return _infer_directions(operand)
        case ast.BinOp(ast.Constant(int(base)), ast.Pow(), operand) if base >= 1:
            return _infer_directions(operand)
        case ast.BinOp(ast.UnaryOp(ast.USub(), ast.Constant()), ast.Mult(), operand):
            return reverse_directions(_infer_directions(operand))
    return UNKNOWN


def parse_number(text: str) -> Number:
    formula = Formula(text, "n", "formula")
    return Number(partial(_evaluate_floor, formula), _infer_directions(formula.tree))


def _evaluate_floor(formula: Formula, n: int) -> int:
    """Return the floor of `formula` at `n`, in decimal arithmetic: a float is inexact above 2^53."""
    with localcontext(DECIMAL_CONTEXT):
        value = formula.evaluate_decimal(n)
        if value.is_nan():
            raise InputError(f"the value of ({formula.text}) is undefined")
        if abs(value) > MAX_NUMBER:
            raise LimitReached(f"the magnitude of ({formula.text}) exceeds the limit of 10^18")
        return int(floor_decimal(value))
