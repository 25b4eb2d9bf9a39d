"""The syntax tree of a set expression, and its evaluation to the indices of its strings.

The index of a natural number is that number. For the integers, see `IntegerCodec`.
"""

from dataclasses import dataclass

from .numbers import CONSTANT, UNKNOWN, Directions, Number, reverse_directions
from .pattern import EMPTY, FULL, Pattern, intersect_patterns, subtract_patterns, unite_patterns
from .periodic_set import PeriodicSet

OPERATIONS = {"∪": unite_patterns, "∩": intersect_patterns, "−": subtract_patterns}
"""In ascending order of precedence."""

Interval = tuple[int | None, int | None]
"""Inclusive bounds. None is unbounded."""


def _build_intervals(intervals: list[Interval], least: int, pattern: Pattern, scale: int) -> PeriodicSet:
    """Return the members of `pattern` whose quotient by `scale` is at least `least` and in `intervals`."""
    segments: list[tuple[int, Pattern]] = []
    covered_stop = least
    for low, high in sorted(((low or 0, high) for low, high in intervals), key=lambda pair: pair[0]):
        start = max(low, covered_stop)
        if high is None:
            return PeriodicSet([*segments, (scale * start, pattern)])
        if start <= high:
            covered_stop = high + 1
            segments += (scale * start, pattern), (scale * covered_stop, EMPTY)
    return PeriodicSet(segments)


def build_set(intervals: list[Interval], step: int, residue: int, is_signed: bool) -> PeriodicSet:
    """Return the indices of the numbers in `intervals` that are congruent to `residue` modulo `step`."""
    if not is_signed:
        return _build_intervals(intervals, 1, FULL if step == 1 else Pattern(step, (residue % step,)), 1)
    # x ≥ 0 has the index 2x, and x < 0 has the index 2·~x + 1.
    mirrored = [(None if high is None else ~high, None if low is None else ~low) for low, high in intervals]
    non_negative = _build_intervals(intervals, 0, Pattern(2 * step, (residue % step * 2,)), 2)
    negative = _build_intervals(mirrored, 0, Pattern(2 * step, (~residue % step * 2 + 1,)), 2)
    return non_negative.combine_with(negative, unite_patterns)


@dataclass(slots=True)
class Progression:
    """The values step·x + offset for x in `domain`: k is 0, 1, …; ℕ is 1, 2, …; ℤ is every integer."""

    step: Number
    domain: str
    offset: Number

    def infer_directions(self) -> Directions:
        return UNKNOWN if self.step.directions or self.offset.directions else CONSTANT

    def evaluate_set(self, n: int, is_signed: bool) -> tuple[PeriodicSet, str]:
        step, offset, domain = self.step.evaluate(n), self.offset.evaluate(n), self.domain
        first = offset + step * (domain == "ℕ")
        interval: Interval = (first if step >= 0 else None, first if step <= 0 else None)
        if step and domain == "ℤ":
            interval = None, None
        if domain == "k" and step > 0 and not (offset or is_signed):
            domain = "ℕ"
        coefficient = {1: "", -1: "-"}.get(step, step) if domain == "k" or not offset else step
        name = f"{coefficient}{domain}{f'{offset:+}' if offset else ''}"
        return build_set([interval], abs(step) or 1, offset, is_signed), name


@dataclass(slots=True)
class IntervalList:
    """The union of `intervals`. A single number is an interval with identical bounds."""

    intervals: list[tuple[Number | None, Number | None]]

    def infer_directions(self) -> Directions:
        return CONSTANT.union(
            *(reverse_directions(low.directions) for low, _ in self.intervals if low),
            *(high.directions for _, high in self.intervals if high),
        )

    def evaluate_set(self, n: int, is_signed: bool) -> tuple[PeriodicSet, str]:
        intervals = [
            (low.evaluate(n) if low else None, high.evaluate(n) if high else None)
            for low, high in self.intervals
        ]
        items = (
            str(low) if low == high else f"{'' if low is None else low}..{'' if high is None else high}"
            for low, high in intervals
        )
        return build_set(intervals, 1, 0, is_signed), f"{{{', '.join(items)}}}"


@dataclass(slots=True)
class Operation:
    """A left-associative application of `operator`, a key of OPERATIONS."""

    operator: str
    operands: "list[Expression]"

    def infer_directions(self) -> Directions:
        first, *rest = (operand.infer_directions() for operand in self.operands)
        return first.union(*(map(reverse_directions, rest) if self.operator == "−" else rest))

    def evaluate_set(self, n: int, is_signed: bool) -> tuple[PeriodicSet, str]:
        result, names = None, []
        for operand in self.operands:
            members, name = operand.evaluate_set(n, is_signed)
            result = members if result is None else result.combine_with(members, OPERATIONS[self.operator])
            is_ambiguous = self.operator == "−" and isinstance(operand, Progression) and name[-1].isdigit()
            names.append(f"({name})" if is_ambiguous or isinstance(operand, Operation) else name)
        assert result is not None
        return result, f" {self.operator} ".join(names)


Expression = Progression | IntervalList | Operation
"""`evaluate_set` returns the set for `n` and its name, which is an expression for the same set.

`infer_directions` contains 1 if the set may gain members as n increases, and -1 if it may lose some.
"""


def match_punctured_set(expression: Expression, is_signed: bool) -> tuple[PeriodicSet, int] | None:
    """Return (S, k) if `expression` is a constant set S minus a list of k single numbers."""
    match expression:
        case Operation("−", [superset, IntervalList(intervals)]):
            are_numbers = all(low is not None and low is high for low, high in intervals)
            if are_numbers and superset.infer_directions() == CONSTANT:
                return superset.evaluate_set(1, is_signed)[0], len(intervals)
    return None
