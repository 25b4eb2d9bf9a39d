"""Ultimately periodic languages, and the sample that tests their consistency."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import count, filterfalse, islice
from typing import Any

from pyroaring import BitMap64

from ...common.arrays import IntArray
from ...common.errors import InputError, LimitReached
from ...common.limits import SATURATED
from ...common.text import truncate_text
from ...strings import PACKED_FLAG, IntegerCodec
from ...strings.integers import index_to_integer, integer_to_index
from ..family import CodedFamily
from ..language import CodedLanguage, PatternRun
from ..samples import Sample
from .bounds import SetBounds
from .pattern import FULL, Pattern, intersect_patterns
from .periodic_set import PeriodicSet

PROXY_SPACING = 64
DIRECT_TEST_COUNT = 8
"""The number of reveals in a segment that a sample tests before it consults the misses of the pattern."""


class SetLanguage(CodedLanguage):
    """The strings whose indices are `members`. A code below PACKED_FLAG equals its index."""

    def __init__(self, family: CodedFamily, members: PeriodicSet, name: str = "") -> None:
        self._family, self.codec, self.members, self.name = family, family.codec, members, name

    def __contains__(self, string: Any) -> bool:
        if type(string) is int and 0 < string < self.codec.identity_limit:  # saves two calls
            return self.members.contains_number(string)
        return super().__contains__(string)

    def get_key(self) -> Hashable:
        return tuple(self.members.starts), tuple(self.members.patterns)

    def _decode_index(self, code: int) -> int:
        number = int(self.codec.decode(code))
        return integer_to_index(number) if isinstance(self.codec, IntegerCodec) else number

    def contains_code(self, code: int) -> bool:
        return self.members.contains_number(code if code < PACKED_FLAG else self._decode_index(code))

    def get_rank(self, code: int) -> int:
        return min(self.members.get_rank(code if code < PACKED_FLAG else self._decode_index(code)), SATURATED)

    def get_ranks(self, codes: IntArray) -> IntArray:
        return self._recompute_ranks(self.members.get_ranks(codes), codes, codes >= PACKED_FLAG)

    def get_code(self, rank: int) -> int:
        index = self.members.get_member(rank)
        return self.codec.encode(index_to_integer(index) if isinstance(self.codec, IntegerCodec) else index)

    def count_preceding_codes(self, code: int) -> int:
        return self.members.count_below(code) if code < PACKED_FLAG else 0

    def iter_runs(self, rank: int) -> Iterator[Iterable[int]]:
        for start, stop, pattern in self.members.iter_segments(self.members.get_member(rank), PACKED_FLAG):
            yield (
                range(start, stop)
                if pattern == FULL
                else PatternRun(pattern, start, stop, pattern.iter_members)
            )
            rank += pattern.count_below(stop) - pattern.count_below(start)
        yield map(self.get_code, count(rank))

    def is_subset(self, other: "SetLanguage") -> bool:
        return self.members.is_subset(other.members)

    def intersection(self, other: "SetLanguage") -> "SetLanguage | None":
        try:
            if not intersect_patterns(self.members.patterns[-1], other.members.patterns[-1]).residues:
                return None
            return SetLanguage(self._family, self.members.combine_with(other.members, intersect_patterns))
        except LimitReached as error:
            operands = f"{truncate_text(self.name)} and {truncate_text(other.name)}"
            raise LimitReached(f"the intersection of {operands}: {error}") from None

    def get_proxy_prefix(self, prefix: int) -> tuple[CodedLanguage, int] | None:
        """Return the better proxy of the two nearest positions that are multiples of PROXY_SPACING."""
        if self._family.size or self.position < PROXY_SPACING:
            return None
        stop, previous = self.members.get_member(prefix) + 1, self.position - self.position % PROXY_SPACING
        proxies = []
        for position in (previous, previous + PROXY_SPACING):
            with suppress(InputError, LimitReached):  # The game may never reach that position.
                proxy = self._family[position]
                assert isinstance(proxy, SetLanguage)
                shared_stop = proxy.members.find_first_outside(self.members, stop)
                proxies.append((proxy, proxy.members.count_below(shared_stop)))
        return max(proxies, key=lambda pair: pair[1], default=None)


class SetSample(Sample):
    """Tests a language by segments. Languages that share a pattern share one scan of the reveals."""

    def __init__(
        self, family: CodedFamily, ascending_from: int, find_bounds: Callable[[int], SetBounds | None]
    ) -> None:
        """From position `ascending_from` on, each language is a subset of the next."""
        self._family, self._ascending_from, self._find_bounds = family, ascending_from, find_bounds
        self._last_consistent: SetLanguage | None = None
        self._code_set, self._codes = BitMap64(), array("Q")
        self._table_codes: set[int] = set()
        self._misses_by_pattern: dict[Pattern, tuple[int, BitMap64]] = {}

    def add_codes(self, codes: list[int]) -> None:
        self._code_set.update(codes)
        self._codes.extend(codes)
        if max(codes, default=0) >= PACKED_FLAG:
            self._table_codes.update(filter(PACKED_FLAG.__le__, codes))

    def is_consistent(self, position: int) -> bool:
        language = self._family[position]
        assert isinstance(language, SetLanguage)
        if (is_consistent := self._contains_reveals(language)) and position >= self._ascending_from:
            self._last_consistent = language
        return is_consistent

    def _contains_reveals(self, language: SetLanguage) -> bool:
        return all(
            pattern == FULL or self._is_segment_consistent(start, stop, pattern)
            for start, stop, pattern in language.members.iter_segments(0, PACKED_FLAG)
        ) and all(map(language.contains_code, self._table_codes))

    def may_narrow(self, last: CodedLanguage | None, position: int, requires_subset: bool) -> bool:
        if (bounds := self._find_bounds(position)) is None:
            return True
        lower, upper = (SetLanguage(self._family, members) for members in bounds)
        if isinstance(last, SetLanguage) and (
            last.is_subset(lower) or (requires_subset and not lower.is_subset(last))
        ):
            return False
        return self._contains_reveals(upper)

    def get_max_position(self) -> int:
        # A superset of a consistent language cannot join the chain after that language.
        if self._last_consistent and not self._contains_reveals(self._last_consistent):
            self._last_consistent = None
        return self._last_consistent.position if self._last_consistent else SATURATED

    def _is_segment_consistent(self, start: int, stop: int, pattern: Pattern) -> bool:
        """Return whether `pattern` contains every reveal from `start` up to, but excluding, `stop`."""
        for code in islice(self._code_set.iter_equal_or_larger(start), DIRECT_TEST_COUNT):
            if code >= stop or not pattern.contains_number(code):
                return code >= stop
        if self._code_set.range_cardinality(start, stop) <= DIRECT_TEST_COUNT:
            return True
        tested_count, misses = self._misses_by_pattern.get(pattern) or (0, BitMap64())
        while not (has_miss := misses.range_cardinality(start, stop)) and tested_count < len(self._codes):
            codes = self._codes[tested_count : 2 * tested_count + DIRECT_TEST_COUNT]
            misses.update(list(filterfalse(pattern.contains_number, codes)))
            tested_count += len(codes)
        self._misses_by_pattern[pattern] = tested_count, misses
        return not has_miss
