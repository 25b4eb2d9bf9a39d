"""The chain of `threshold`. A position is retested only when its result can have changed."""

import math
from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from heapq import heapify, heappop, heappush

import numpy as np
from pyroaring import BitMap64

from ...common.arrays import BoolArray, IntArray, bitmap_to_array, count_leading_true, to_bitmap, to_int_array
from ...common.limits import SATURATED
from ...families import CodedFamily, CodedLanguage
from ..critical_chain import IntersectingChain, Link
from .miss_counters import create_miss_counter

LINK_CACHE_SIZE = 256
"""A language whose miss rate is near its threshold joins and leaves repeatedly, and keeps its cursor."""


class RetestQueue:
    """Positions, each due when a counter reaches a value."""

    def __init__(self) -> None:
        self._heap = [(SATURATED, 0)]
        self.next_due = SATURATED

    def schedule_retest(self, due: int, position: int) -> None:
        heappush(self._heap, (due, position))
        self.next_due = self._heap[0][0]

    def pop_due(self, counter: int) -> list[int]:
        positions = []
        while self.next_due <= counter:
            positions.append(heappop(self._heap)[1])
            self.next_due = self._heap[0][0]
        return positions

    def remove_from(self, position: int) -> None:
        self._heap = [entry for entry in self._heap if entry[1] < position]
        heapify(self._heap)
        self.next_due = self._heap[0][0]


class ThresholdChain(IntersectingChain):
    """Position i qualifies if at most `get_rate(i)`·n of the n distinct reveals are outside its language."""

    def __init__(self, family: CodedFamily, get_rate: Callable[[int], Fraction]) -> None:
        super().__init__(family)
        self._get_rate, self._counter = get_rate, create_miss_counter(family)
        self._get_link = lru_cache(LINK_CACHE_SIZE)(self._create_link)
        self._revealed = BitMap64()
        self.reveal_count = 0
        self.stop_position = 0
        """The qualified position whose intersection with the last link is finite, or 0."""
        self._scope, self._next_square = 0, 1
        # The walk skips these, so that it is cheap to repeat for a language whose miss rate is at `rate`.
        self._disqualified = BitMap64()
        self._get_known_supersets = lru_cache(LINK_CACHE_SIZE)(lambda _last: BitMap64())
        # Only a reveal outside the last link can be a miss of a link, so links are due by that count.
        self._outside_count = 0
        self._link_queue, self._disqualified_queue = RetestQueue(), RetestQueue()
        self._stop_due = SATURATED

    def add_reveal(self, code: int) -> None:
        if code not in self._revealed:
            self._revealed.add(code)
            self.pending_reveals.append(code)
            self.reveal_count += 1
            if self.links and not self.links[-1].language.contains_code(code):
                self._outside_count += 1

    def is_update_due(self) -> bool:
        n = self.reveal_count
        return (
            n >= self._next_square
            or n >= self._disqualified_queue.next_due
            or n >= self._stop_due
            or self._outside_count >= self._link_queue.next_due
        )

    def count_stable_reveals(self, codes: IntArray) -> int:
        """Return a number of leading `codes` after which no update is due."""
        next_due = min(self._next_square, self._disqualified_queue.next_due, self._stop_due)
        codes = codes[: next_due - self.reveal_count - 1]
        outside_counts = self._outside_count + np.cumsum(self._get_outside_mask(codes))
        return count_leading_true(outside_counts < self._link_queue.next_due)

    def add_consistent_reveals(self, codes: IntArray) -> None:
        """Add `codes`, which `count_stable_reveals` has accepted."""
        new_codes = to_bitmap(codes) - self._revealed
        self._revealed |= new_codes
        self._counter.add_codes(codes := bitmap_to_array(new_codes))
        self.reveal_count += len(codes)
        self._outside_count += int(self._get_outside_mask(codes).sum())

    def _get_outside_mask(self, codes: IntArray) -> BoolArray:
        if not (self.links and len(codes)):
            return np.zeros(len(codes), np.bool_)
        mask: BoolArray = self.links[-1].language.get_ranks(codes) == 0
        return mask

    def retest_positions(self) -> None:
        """Retest the due positions, and undo the walk from the first one whose result has changed."""
        if self.pending_reveals:
            self._counter.add_codes(to_int_array(self.pending_reveals))
            self.pending_reveals.clear()
        due_positions = dict.fromkeys(self._link_queue.pop_due(self._outside_count), True)
        if self.reveal_count >= self._stop_due:
            due_positions[self.stop_position] = True
        for position in self._disqualified_queue.pop_due(self.reveal_count):
            self._disqualified.remove(position)
            if position < self.next_position and not self._is_redundant(position):
                due_positions[position] = False
        for position, was_qualified in sorted(due_positions.items()):
            if self._test_position(position) != was_qualified:
                self._truncate_links(position)
                return

    def _is_redundant(self, position: int) -> bool:
        """Return whether the language at `position` contains the last link before it."""
        count = bisect_left(self.links, position, key=lambda link: link.position)
        return count > 0 and self.links[count - 1].language.is_subset(self.family[position])

    def _truncate_links(self, position: int) -> None:
        while self.links and self.links[-1].position >= position:
            self.links.pop()
        self._link_queue.remove_from(position)
        self._stop_due = SATURATED
        self.next_position, self.stop_position, self.has_changed = position, 0, True

    def extend_to_scope(self, scope: int) -> None:
        if scope > self._scope:
            self._scope, self.has_changed = scope, True
            self._next_square = (scope + 1) ** 2 if scope < self.size else SATURATED
        while not self.stop_position and self.next_position <= scope:
            last = self.links[-1].language if self.links else None
            supersets = self._get_known_supersets(last)
            candidates = BitMap64(range(self.next_position, scope + 1)) - self._disqualified - supersets
            if not candidates:
                self.next_position = scope + 1
                break
            position = candidates.min()
            self.next_position = position + 1
            if self._is_redundant(position):
                supersets.add(position)
                continue
            if not self._test_position(position):
                continue
            if link := self._get_link(last, position):
                self.links.append(link)
            else:
                self.stop_position = position
                self._link_queue.remove_from(position)
                self._test_position(position)  # reschedules it by the reveal count

    def _create_link(self, last: CodedLanguage | None, position: int) -> Link | None:
        candidate = self.family[position]
        language = self.narrow_link(last, candidate) if last else candidate
        return Link(position, position, language, candidate.name) if language else None

    def _test_position(self, position: int) -> bool:
        """Return whether `position` qualifies, and schedule its next test."""
        n, rate = self.reveal_count, self._get_rate(position)
        limit = n * rate.numerator // rate.denominator
        misses = self._counter.count_misses(position, limit)
        if misses > limit:
            self._disqualified.add(position)
            if rate:
                self._disqualified_queue.schedule_retest(math.ceil(misses / rate), position)
        elif position == self.stop_position:
            self._stop_due = n + limit - misses + 1
        else:
            self._link_queue.schedule_retest(self._outside_count + limit - misses + 1, position)
        return misses <= limit
