"""Ultimately periodic sets of non-negative integers. Their size in memory is independent of magnitudes."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import filterfalse

import numpy as np

from ...common.arrays import IntArray
from ...common.errors import LimitReached
from .pattern import EMPTY, Pattern, is_subpattern

MAX_SEGMENT_COUNT = 4096
SUBSET_CACHE_SIZE = 4096


class PeriodicSet:
    """Segment i equals `patterns[i]` from `starts[i]` up to the next start. The last one is unbounded."""

    def __init__(self, segments: Iterable[tuple[int, Pattern]]) -> None:
        """`segments` has nondecreasing starts. The set is empty below the first."""
        self.starts, self.patterns = starts, patterns = [0], [EMPTY]
        for start, pattern in segments:
            if start == starts[-1]:
                del starts[-1], patterns[-1]
            if not patterns or pattern != patterns[-1]:
                starts.append(start)
                patterns.append(pattern)
        if len(starts) > MAX_SEGMENT_COUNT:
            raise LimitReached(f"the set has {len(starts):,} segments; the limit is {MAX_SEGMENT_COUNT:,}")

    @property
    def is_finite(self) -> bool:
        return self.patterns[-1] == EMPTY

    def contains_number(self, number: int) -> bool:
        return self.patterns[bisect_right(self.starts, number) - 1].contains_number(number)

    def _align_segments(self, other: "PeriodicSet") -> Iterator[tuple[int, Pattern, Pattern]]:
        """Yield each start of either set, with the two patterns that apply from it on."""
        for start in sorted({*self.starts, *other.starts}):
            left, right = bisect_right(self.starts, start) - 1, bisect_right(other.starts, start) - 1
            yield start, self.patterns[left], other.patterns[right]

    def combine_with(
        self, other: "PeriodicSet", operation: Callable[[Pattern, Pattern], Pattern]
    ) -> "PeriodicSet":
        return PeriodicSet((start, operation(a, b)) for start, a, b in self._align_segments(other))

    def find_first_outside(self, other: "PeriodicSet", stop: int) -> int:
        """Return the least member below `stop` that is not in `other`, or `stop` if there is none."""
        for outer_start, outer_stop, left in self.iter_segments(0, stop):
            for start, inner_stop, right in other.iter_segments(outer_start, outer_stop):
                if not is_subpattern(left, right):  # A counterexample occurs within one common period.
                    for number in filterfalse(right.contains_number, left.iter_members(start, inner_stop)):
                        return number
        return stop

    @lru_cache(SUBSET_CACHE_SIZE)  # noqa: B019 (a plug-in may compare the same pairs in every round)
    def is_subset(self, other: "PeriodicSet") -> bool:
        stop = max(self.starts[-1], other.starts[-1])
        return (
            is_subpattern(self.patterns[-1], other.patterns[-1])
            and self.find_first_outside(other, stop) == stop
        )

    def is_equal(self, other: "PeriodicSet") -> bool:
        return self.patterns[-1] == other.patterns[-1] and self.is_subset(other) and other.is_subset(self)

    @cached_property
    def _counts(self) -> list[int]:
        """The number of members below each start."""
        counts = [0]
        for start, stop, pattern in zip(self.starts, self.starts[1:], self.patterns, strict=False):
            counts.append(counts[-1] + pattern.count_below(stop) - pattern.count_below(start))
        return counts

    def _get_offset(self, segment: int) -> int:
        """Return a member's index in the set minus its index in the pattern of `segment`."""
        return self._counts[segment] - self.patterns[segment].count_below(self.starts[segment])

    def get_rank(self, number: int) -> int:
        """Return the 1-based index of `number`, or 0 if it is not a member."""
        return self.count_below(number) + 1 if self.contains_number(number) else 0

    def count_below(self, number: int) -> int:
        segment = bisect_right(self.starts, number) - 1
        return self._get_offset(segment) + self.patterns[segment].count_below(number)

    def get_member(self, rank: int) -> int:
        segment = bisect_right(self._counts, rank - 1) - 1
        return self.patterns[segment].get_member(rank - 1 - self._get_offset(segment))

    def get_ranks(self, numbers: IntArray) -> IntArray:
        """Apply `get_rank` to each of `numbers`."""
        if not len(numbers):
            return numbers.copy()
        first, last = (bisect_right(self.starts, int(bound)) - 1 for bound in (numbers.min(), numbers.max()))
        if first == last:
            return self._get_segment_ranks(first, numbers)
        ranks, segments = np.zeros_like(numbers), np.searchsorted(self.starts, numbers, "right") - 1
        for segment in np.unique(segments).tolist():
            mask = segments == segment
            ranks[mask] = self._get_segment_ranks(segment, numbers[mask])
        return ranks

    def _get_segment_ranks(self, segment: int, numbers: IntArray) -> IntArray:
        period, residues = self.patterns[segment]
        if not residues:
            return np.zeros_like(numbers)
        quotients = numbers // period
        remainders, first_rank = numbers - quotients * period, self._get_offset(segment) + 1
        if len(residues) == 1:
            return np.where(remainders == residues[0], quotients + first_rank, 0)
        table = np.array(residues)
        indices = table.searchsorted(remainders)
        is_member = table.take(indices, mode="clip") == remainders
        return np.where(is_member, quotients * len(residues) + indices + first_rank, 0)

    def iter_segments(self, start: int, stop: int) -> Iterator[tuple[int, int, Pattern]]:
        """Yield (start, stop, pattern) for each segment, clipped to the range from `start` to `stop`."""
        segment = bisect_right(self.starts, start)
        while start < stop:
            segment_stop = min(self.starts[segment], stop) if segment < len(self.starts) else stop
            yield start, segment_stop, self.patterns[segment - 1]
            start, segment = segment_stop, segment + 1
