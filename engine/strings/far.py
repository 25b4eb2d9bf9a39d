"""A symbolic representation of integers that are too large to expand in each round."""

import numbers
import operator
import sys
from collections.abc import Callable
from typing import Any

from .scalars import unwrap_scalar


def _make_int_method(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *arguments: operation(int(self), *arguments)


def _make_operator(operation: Callable[[Any, Any], Any], reflected: bool = False) -> Callable[..., Any]:
    def apply_operator(self: "Far", other: Any) -> Any:
        other = unwrap_scalar(other)
        if not isinstance(other, numbers.Number):
            return NotImplemented
        value: Any = operator.index(other) if isinstance(other, numbers.Integral) else other
        return operation(value, int(self)) if reflected else operation(int(self), value)

    return apply_operator


def _make_comparison(compare: Callable[[Any, Any], bool]) -> Callable[["Far", Any], bool]:
    compare_as_int = _make_operator(compare)

    def compare_operands(self: "Far", other: Any) -> Any:
        if type(other) is int:
            if self.dominates_number(other):
                return compare(1, 0)
        elif isinstance(other, Far) and (other.scale, other.base) == (self.scale, self.base):
            if other.exponent == self.exponent:
                return compare(self.offset, other.offset)
            if self.dominates_number(other.offset) and other.dominates_number(self.offset):
                return compare(self.exponent, other.exponent)
        elif isinstance(other := unwrap_scalar(other), int):
            return compare_operands(self, int(other))
        return compare_as_int(self, other)

    return compare_operands


class Far:
    """The integer scale·base^exponent + offset.

    Arithmetic is exact. Comparison, hashing, `%` and addition of an `int` take constant time.
    Every other operation evaluates `int(self)`, whose size grows with the exponent.
    """

    __slots__ = ("base", "exponent", "offset", "scale")

    def __init__(self, base: int, exponent: int, offset: int = 0, scale: int = 1) -> None:
        self.base, self.exponent, self.offset, self.scale = base, exponent, offset, scale

    def dominates_number(self, number: int) -> bool:
        """Return whether bit lengths alone prove the power greater than |`number`| + |`offset`|."""
        return max(number.bit_length(), self.offset.bit_length()) + 2 < self.exponent

    def __index__(self) -> int:
        return int(self.scale * self.base**self.exponent + self.offset)

    def __repr__(self) -> str:
        scale = f"{self.scale}*" if self.scale != 1 else ""
        offset = f"{self.offset:+}" if self.offset else ""
        return f"{scale}{self.base}^{self.exponent}{offset}"

    def __format__(self, spec: str) -> str:
        return format(int(self), spec) if spec else repr(self)

    def __hash__(self) -> int:
        return hash(self % sys.hash_info.modulus if self.dominates_number(0) else int(self))

    def __bool__(self) -> bool:
        return self != 0

    def __add__(self, other: Any) -> Any:
        if type(other) is int or isinstance(other := unwrap_scalar(other), int):
            return Far(self.base, self.exponent, self.offset + other, self.scale)
        return _make_operator(operator.add)(self, other)

    def __sub__(self, other: Any) -> Any:
        return self + -unwrap_scalar(other)

    def __mod__(self, other: Any) -> Any:
        if (type(other) is int or isinstance(other := unwrap_scalar(other), int)) and other:
            return (self.scale * pow(self.base, self.exponent, other) + self.offset) % other
        return _make_operator(operator.mod)(self, other)

    def __pow__(self, exponent: Any, modulus: Any = None) -> Any:
        return pow(int(self), exponent, modulus)

    bit_length, bit_count = _make_int_method(int.bit_length), _make_int_method(int.bit_count)
    numerator, denominator = property(int), 1
    __neg__, __pos__, __invert__ = (
        _make_int_method(operator.neg),
        _make_int_method(int),
        _make_int_method(operator.inv),
    )
    __abs__, __round__ = _make_int_method(abs), _make_int_method(round)
    __trunc__ = __floor__ = __ceil__ = _make_int_method(int)
    __radd__ = __add__
    __eq__ = _make_comparison(operator.eq)
    __lt__, __le__ = _make_comparison(operator.lt), _make_comparison(operator.le)
    __gt__, __ge__ = _make_comparison(operator.gt), _make_comparison(operator.ge)
    __rsub__, __rmod__ = _make_operator(operator.sub, True), _make_operator(operator.mod, True)
    __mul__ = __rmul__ = _make_operator(operator.mul)
    __and__ = __rand__ = _make_operator(operator.and_)
    __or__ = __ror__ = _make_operator(operator.or_)
    __xor__ = __rxor__ = _make_operator(operator.xor)
    __floordiv__, __rfloordiv__ = _make_operator(operator.floordiv), _make_operator(operator.floordiv, True)
    __truediv__, __rtruediv__ = _make_operator(operator.truediv), _make_operator(operator.truediv, True)
    __divmod__, __rdivmod__ = _make_operator(divmod), _make_operator(divmod, True)
    __lshift__, __rshift__ = _make_operator(operator.lshift), _make_operator(operator.rshift)


numbers.Integral.register(Far)
