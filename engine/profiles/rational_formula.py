"""Formulas that are evaluated in exact rational arithmetic, for integers of any size."""

import ast
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from ..common.limits import MAX_DIGITS
from .formula import OPERATORS, Formula

Rational = int | Fraction
MAX_POWER_BITS = 8 * MAX_DIGITS
"""More than twice the bit length of the largest string."""


def _divide_exactly(dividend: Rational, divisor: Rational) -> Rational:
    quotient, remainder = divmod(dividend, divisor)
    return Fraction(dividend, divisor) if remainder else quotient


def _compute_power(base: Rational, exponent: Rational) -> Rational:
    if exponent.denominator != 1:
        raise ValueError(f"expected an integer exponent, got {exponent}")
    if (max(abs(base.numerator), base.denominator).bit_length() - 1) * abs(int(exponent)) > MAX_POWER_BITS:
        raise OverflowError
    power: Rational = (base if exponent >= 0 else Fraction(base)) ** int(exponent)
    return power


EXACT_OPERATORS: dict[Any, Any] = {**OPERATORS, ast.Div: _divide_exactly, ast.Pow: _compute_power}
EXACT_FUNCTIONS: dict[str, Any] = {"floor": math.floor, "ceil": math.ceil, "min": min, "max": max}


class RationalFormula(Formula):
    """A formula without `log`, `log2`, `sqrt` and fractional exponents, whose values are integers."""

    def __init__(self, text: str, variable: str, key: str) -> None:
        super().__init__(text, variable, key)
        self._evaluate_exactly = self._compile_node(self.tree)

    def _compile_node(self, node: ast.expr) -> Callable[[int], Any]:
        match node:
            case ast.Constant(value):
                fraction = Fraction(repr(value))
                constant = _divide_exactly(fraction.numerator, fraction.denominator)
                return lambda x: constant
            case ast.BinOp(left, op, right):
                function, get_left = EXACT_OPERATORS[type(op)], self._compile_node(left)
                get_right = self._compile_node(right)
                return lambda x: function(get_left(x), get_right(x))
            case ast.UnaryOp(op, operand):
                function, operands = EXACT_OPERATORS[type(op)], [self._compile_node(operand)]
            case ast.Call(ast.Name(name), arguments):
                if name not in EXACT_FUNCTIONS:
                    raise self.make_error(f"{name} is inexact; expected one of {', '.join(EXACT_FUNCTIONS)}")
                function, operands = EXACT_FUNCTIONS[name], list(map(self._compile_node, arguments))
            case _:
                return lambda x: x
        return lambda x: function(*(get_operand(x) for get_operand in operands))

    def evaluate_integer(self, x: int) -> int:
        """Return the value at `x`. Raise OverflowError if a power has more than MAX_POWER_BITS bits."""
        try:
            value = self._evaluate_exactly(x)
        except ZeroDivisionError:
            raise self.make_error(f"division by zero at {self.variable} = {x:,}") from None
        except ValueError as error:
            raise self.make_error(f"{error} at {self.variable} = {x:,}") from None
        if value.denominator != 1:
            raise self.make_error(f"the value at {self.variable} = {x:,} is not an integer; use floor()")
        return int(value)
