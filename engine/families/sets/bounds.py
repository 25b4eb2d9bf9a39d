"""Interval arithmetic on set expressions, which bounds all the languages of a template from some n on."""

from typing import NamedTuple

from .expressions import OPERATIONS, Expression, Interval, IntervalList, Operation, Progression, build_set
from .numbers import CONSTANT, Number
from .periodic_set import PeriodicSet


class SetBounds(NamedTuple):
    lower: PeriodicSet
    upper: PeriodicSet


def evaluate_bounds(expression: Expression, n: int, is_signed: bool) -> SetBounds:
    """Return a subset and a superset of the value of `expression` at each m ≥ `n`."""
    match expression:
        case Operation(operator, operands):
            (lower, upper), *rest = (evaluate_bounds(operand, n, is_signed) for operand in operands)
            for bounds in rest:
                lower_operand, upper_operand = bounds[::-1] if operator == "−" else bounds
                lower = lower.combine_with(lower_operand, OPERATIONS[operator])
                upper = upper.combine_with(upper_operand, OPERATIONS[operator])
            return SetBounds(lower, upper)
        case IntervalList():
            inner, outer = _bound_intervals(expression, n)
        case _ if expression.infer_directions() == CONSTANT:
            members, _ = expression.evaluate_set(n, is_signed)
            return SetBounds(members, members)
        case _:
            inner, outer = [], _bound_progression(expression, n)
    return SetBounds(build_set(inner, 1, 0, is_signed), build_set(outer, 1, 0, is_signed))


def _get_range(number: Number | None, n: int) -> Interval:
    """Return an interval that contains the value of `number` at each m ≥ `n`."""
    if number is None:
        return None, None
    value = number.evaluate(n)
    return None if -1 in number.directions else value, None if 1 in number.directions else value


def _bound_intervals(expression: IntervalList, n: int) -> tuple[list[Interval], list[Interval]]:
    """Return the intervals of a subset, and those of a superset."""
    inner, outer = [], []
    for low, high in expression.intervals:
        (min_low, max_low), (min_high, max_high) = _get_range(low, n), _get_range(high, n)
        outer.append((min_low, max_high))
        if (low is None or max_low is not None) and (high is None or min_high is not None):
            inner.append((max_low, min_high))
    return inner, outer


def _bound_progression(expression: Progression, n: int) -> list[Interval]:
    """Return the intervals of a superset: the offset, and everything that is at least one step from it."""
    min_step, _ = _get_range(expression.step, n)
    if min_step is None or min_step < 0:
        return [(None, None)]
    min_offset, max_offset = _get_range(expression.offset, n)
    above = None if min_offset is None else min_offset + min_step, None
    below = None, None if max_offset is None else max_offset - min_step
    offsets = min_offset, max_offset
    intervals: dict[str, list[Interval]] = {"ℕ": [above], "k": [offsets, above], "ℤ": [below, offsets, above]}
    return intervals[expression.domain]
