"""Tests of a plug-in's `is_subset` and `intersection` against its `__contains__`.

A check calls methods that the game might never call, so it ignores their exceptions and uses only small
strings. It reports only a contradiction that a witness string proves: a false `is_subset` and an
`intersection` of None have no such witness.
"""

import operator
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, TypeVar

from ...strings import String
from ...strings.codec import format_value
from ..language import FamilyError, Language, format_language
from .order import StringOrder

PROBE_COUNT = 128
MAX_WITNESS_NUMBER = 1 << 40
MAX_WITNESS_LENGTH = 40

Result = TypeVar("Result")


def call_or_none(function: Callable[..., Result], *arguments: Any) -> Result | None:
    """Return `function(*arguments)`, or None if it raises an exception."""
    try:
        return function(*arguments)
    except Exception:
        return None


def list_probe_strings(order: StringOrder) -> list[String]:
    """Return the first strings of `order`, except 0 and the empty word.

    A test such as `x % k == 0` accepts those by accident, which affects no result unless one is played.
    """
    return [string for string in islice(order.iter_strings(), PROBE_COUNT) if string]


def is_small_string(string: String) -> bool:
    """Return whether a membership test of `string` is likely to be fast, and exact in floating point."""
    if isinstance(string, str):
        return len(string) <= MAX_WITNESS_LENGTH
    return -MAX_WITNESS_NUMBER <= string <= MAX_WITNESS_NUMBER


class MembershipProbe:
    """Memoizes the membership tests of `language`."""

    def __init__(self, language: Language) -> None:
        self.language, self.name = language, format_language(language)
        self._results: dict[String, bool | None] = {}

    def test_string(self, string: String) -> bool | None:
        """Return whether the language contains `string`, or None if the test raises an exception."""
        if string not in self._results:
            self._results[string] = call_or_none(operator.contains, self.language, string)
        return self._results[string]


def check_subset(subset: MembershipProbe, superset: MembershipProbe, strings: Iterable[String]) -> None:
    """Raise FamilyError if one of `strings` refutes that `subset` is a subset of `superset`."""
    for string in strings:
        if subset.test_string(string) and superset.test_string(string) is False:
            raise FamilyError(
                f"is_subset returned True for {subset.name} ⊆ {superset.name}, "
                f"but {format_value(string)} is in {subset.name} and not in {superset.name}",
                type(subset.language),
                "is_subset",
            )


def check_intersection(
    left: MembershipProbe, right: MembershipProbe, result: MembershipProbe, strings: Iterable[String]
) -> None:
    """Raise FamilyError if one of `strings` refutes that `result` equals `left` ∩ `right`."""
    for string in strings:
        in_left, in_right, in_result = (probe.test_string(string) for probe in (left, right, result))
        if in_result and False in (in_left, in_right):
            operand = left if in_left is False else right
            problem = f"contains {format_value(string)}, which is not in {operand.name}"
        elif in_result is False and in_left and in_right:
            problem = f"does not contain {format_value(string)}, which is in both"
        else:
            continue
        message = f"the intersection of {left.name} and {right.name} {problem}"
        raise FamilyError(message, type(left.language), "intersection")
