"""The argument of a plug-in's `count_misses`."""

from bisect import bisect_left, insort
from collections.abc import Iterator, Set
from typing import Any

from ..strings import String


class RevealSet(Set[String]):
    """The distinct reveals, in the order of Python's `<`."""

    def __init__(self) -> None:
        self._sorted_strings: list[Any] = []
        self._strings: set[String] = set()

    def add_string(self, string: String) -> None:
        """Add `string`, which is not yet in the set. Only the engine calls this."""
        self._strings.add(string)
        insort(self._sorted_strings, string)

    def count_below(self, string: String) -> int:
        """Return the number of reveals that are less than `string`."""
        return bisect_left(self._sorted_strings, string)

    def __contains__(self, string: object) -> bool:
        return string in self._strings

    def __iter__(self) -> Iterator[String]:
        return iter(self._sorted_strings)

    def __len__(self) -> int:
        return len(self._strings)

    @classmethod
    def _from_iterable(cls, strings: Any) -> frozenset[Any]:
        return frozenset(strings)  # the result type of the operators that `Set` defines
