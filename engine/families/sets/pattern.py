"""Periodic sets of integers, each stored as its least period and its residues."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from ...common.errors import LimitReached

MAX_PERIOD = 10**18
MAX_RESIDUE_COUNT = 4096
CACHE_SIZE = 256
MAX_LINEAR_SEARCH_SIZE = 16


class Pattern(NamedTuple):
    """The integers whose remainder modulo `period` is in `residues`, which is sorted."""

    period: int
    residues: tuple[int, ...]

    def contains_number(self, number: int) -> bool:
        period, residues = self
        if len(residues) <= MAX_LINEAR_SEARCH_SIZE:
            return number % period in residues
        return residues[bisect_right(residues, number % period) - 1] == number % period

    def count_below(self, number: int) -> int:
        """Return the number of members from 0 up to, but excluding, `number`."""
        return number // self.period * len(self.residues) + bisect_left(self.residues, number % self.period)

    def get_member(self, index: int) -> int:
        """Return the non-negative member at the 0-based `index`."""
        quotient, remainder = divmod(index, len(self.residues))
        return quotient * self.period + self.residues[remainder]

    def iter_members(self, start: int, stop: int) -> Iterable[int]:
        """Return the members from `start` up to, but excluding, `stop`, as a `range` if possible."""
        period, residues = self
        if not residues:
            return ()
        index = self.count_below(start)
        if len(residues) == 1:
            return range(self.get_member(index), stop, period)
        return self._iter_period_members(index, stop)

    def _iter_period_members(self, index: int, stop: int) -> Iterator[int]:
        """Yield the members below `stop`, from the one at `index` on."""
        period, residues = self
        quotient, skipped_count = divmod(index, len(residues))
        for base in count(quotient * period, period):
            for residue in residues[skipped_count:]:
                if (member := base + residue) >= stop:
                    return
                yield member
            skipped_count = 0


EMPTY, FULL = Pattern(1, ()), Pattern(1, (0,))


def _check_size(period: int, residue_count: int) -> None:
    if period > MAX_PERIOD:
        raise LimitReached(f"the period is {period:,}; the limit is 10^18")
    if residue_count > MAX_RESIDUE_COUNT:
        raise LimitReached(
            f"the period {period:,} requires {residue_count:,} residues; the limit is {MAX_RESIDUE_COUNT:,}"
        )


def _make_pattern(period: int, unsorted_residues: Iterable[int]) -> Pattern:
    """Return the pattern with the least period, so that equal sets have equal patterns."""
    if not (residues := sorted(unsorted_residues)):
        return EMPTY
    common_divisor = math.gcd(period, len(residues))
    for copy_count in range(common_divisor, 1, -1):
        if common_divisor % copy_count == 0:
            shift, size = period // copy_count, len(residues) // copy_count
            if all(left + shift == right for left, right in zip(residues, residues[size:], strict=False)):
                return Pattern(shift, tuple(residues[:size]))
    return Pattern(period, tuple(residues))


def _expand_residues(pattern: Pattern, period: int) -> Iterable[int]:
    """Return the residues of `pattern` modulo `period`, a multiple of its own."""
    _check_size(period, pattern.count_below(period))
    return pattern.iter_members(0, period)


def is_subpattern(left: Pattern, right: Pattern) -> bool:
    """Return whether `left` ⊆ `right`, in time independent of the periods."""
    if not left.residues or right in (left, FULL):
        return True
    # Modulo right.period, a residue class of `left` covers a whole class modulo the gcd.
    divisor = math.gcd(left.period, right.period)
    if (required_count := right.period // divisor) > len(right.residues):
        return False
    counts = Counter(residue % divisor for residue in right.residues)
    return all(counts[residue % divisor] == required_count for residue in left.residues)


@lru_cache(CACHE_SIZE)
def intersect_patterns(left: Pattern, right: Pattern) -> Pattern:
    """Intersect by the Chinese remainder theorem."""
    if is_subpattern(left, right):
        return left
    if is_subpattern(right, left):
        return right
    divisor, period = math.gcd(left.period, right.period), math.lcm(left.period, right.period)
    classes = defaultdict(list)
    for residue in right.residues:
        classes[residue % divisor].append(residue)
    if residue_count := sum(len(classes[residue % divisor]) for residue in left.residues):
        _check_size(period, residue_count)
    factor = left.period * pow(left.period // divisor, -1, right.period // divisor)
    solutions = (a + (b - a) // divisor * factor for a in left.residues for b in classes[a % divisor])
    return _make_pattern(period, (solution % period for solution in solutions))


@lru_cache(CACHE_SIZE)
def unite_patterns(left: Pattern, right: Pattern) -> Pattern:
    if is_subpattern(left, right):
        return right
    if is_subpattern(right, left):
        return left
    period = math.lcm(left.period, right.period)
    result = _make_pattern(period, {*_expand_residues(left, period), *_expand_residues(right, period)})
    _check_size(result.period, len(result.residues))
    return result


@lru_cache(CACHE_SIZE)
def subtract_patterns(left: Pattern, right: Pattern) -> Pattern:
    if is_subpattern(left, right):
        return EMPTY
    if intersect_patterns(left, right) == EMPTY:
        return left
    period = math.lcm(left.period, right.period)
    return _make_pattern(period, (r for r in _expand_residues(left, period) if not right.contains_number(r)))
