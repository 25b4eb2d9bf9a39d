"""Counts of the distinct reveals outside each language.

Testing n reveals against √n languages takes time n^1.5, so the infinite built-in families count by structure.
"""

import math
from array import array

import numpy as np
from pyroaring import BitMap64

from ...common.arrays import IntArray, to_bitmap, to_int_array
from ...common.limits import MAX_ROUNDS, SATURATED
from ...families import CodedFamily, ExplicitSample
from ...families.arithmetic import ArithmeticFamily, Progression
from ...families.chains import ChainFamily
from ...families.punctured import Punctured
from ...families.sets.family import SetFamily
from ...families.sets.language import SetLanguage
from ...families.sets.pattern import FULL, Pattern
from ...families.sets.periodic_set import PeriodicSet
from ...families.twin import TwinFamily
from ...strings import PACKED_FLAG, SECOND_COPY_FLAG

MAX_SCOPE = math.isqrt(MAX_ROUNDS)


class MissCounter:
    def add_codes(self, codes: IntArray) -> None:
        """Add `codes`, which are distinct and have not been added before."""
        raise NotImplementedError

    def count_misses(self, position: int, limit: int) -> int:
        """Return the misses of the language at `position`. A result above `limit` may be a lower bound."""
        raise NotImplementedError


class MembershipCounter(MissCounter):
    """Tests each reveal against a language at most once, unless the language counts its own misses."""

    def __init__(self, family: CodedFamily) -> None:
        self._family, self._codes, self._sample = family, array("Q"), ExplicitSample(family)
        self._sampled_count = 0

    def add_codes(self, codes: IntArray) -> None:
        self._codes.frombytes(codes.tobytes())

    def count_misses(self, position: int, limit: int) -> int:
        self._sample.add_codes(self._codes[self._sampled_count :].tolist())
        self._sampled_count = len(self._codes)
        return self._sample.count_misses(position, 2 * limit)  # the margin postpones the next test


class BitmapCounter(MembershipCounter):
    """Also stores the reveals as a bitmap, for the subclasses that count by ranges."""

    def __init__(self, family: CodedFamily) -> None:
        super().__init__(family)
        self._revealed = BitMap64()

    def add_codes(self, codes: IntArray) -> None:
        super().add_codes(codes)
        self._revealed |= to_bitmap(codes)


class SegmentCounter(BitmapCounter):
    """Counts by the segments of a set expression. Languages that share a pattern share its misses."""

    def __init__(self, family: SetFamily) -> None:
        super().__init__(family)
        self._misses_by_pattern: dict[Pattern, tuple[int, BitMap64]] = {}

    def count_misses(self, position: int, limit: int) -> int:
        language, n = self._family[position], len(self._codes)
        assert isinstance(language, SetLanguage)
        if not n or (stop := self._revealed.max() + 1) > PACKED_FLAG:
            return super().count_misses(position, limit)
        if (lower_bound := n - language.members.count_below(stop)) > 2 * limit:
            return lower_bound
        return sum(
            self._get_misses(pattern).range_cardinality(start, segment_stop)
            for start, segment_stop, pattern in language.members.iter_segments(0, stop)
            if pattern != FULL
        )

    def _get_misses(self, pattern: Pattern) -> BitMap64:
        """Return the reveals outside `pattern`."""
        counted, misses = self._misses_by_pattern.get(pattern) or (0, BitMap64())
        codes = to_int_array(self._codes[counted:])
        misses |= to_bitmap(codes[PeriodicSet([(0, pattern)]).get_ranks(codes) == 0])
        self._misses_by_pattern[pattern] = len(self._codes), misses
        return misses


class ResidueCounter(BitmapCounter):
    """Keeps a histogram of residues for each step that is small enough to qualify."""

    def __init__(self, family: ArithmeticFamily) -> None:
        super().__init__(family)
        self._histograms: dict[int, tuple[int, IntArray]] = {}  # step → (reveals counted, histogram)

    def count_misses(self, position: int, limit: int) -> int:
        language, n = self._family[position], len(self._codes)
        assert isinstance(language, Progression)
        if not n or (maximum := self._revealed.max()) >= PACKED_FLAG:
            return super().count_misses(position, limit)
        start, step = language.start, language.step
        if (lower_bound := n - maximum // step - 1) > 2 * limit:
            return lower_bound
        counted, histogram = self._histograms.get(step) or (0, np.zeros(step, np.int64))
        histogram += np.bincount(to_int_array(self._codes[counted:]) % step, minlength=step)
        self._histograms[step] = n, histogram
        below_start = self._revealed.intersection_cardinality(BitMap64(range(start % step, start, step)))
        return n - int(histogram[start % step]) + below_start


class PuncturedCounter(MissCounter):
    def __init__(self) -> None:
        self._revealed = BitMap64()

    def add_codes(self, codes: IntArray) -> None:
        self._revealed |= to_bitmap(codes[codes < MAX_SCOPE])

    def count_misses(self, position: int, limit: int) -> int:
        return int(position - 1 in self._revealed)


class LevelCounter(MissCounter):
    """Keeps a histogram of the least level that contains each reveal."""

    def __init__(self, family: ChainFamily) -> None:
        self._levels, self._reveal_count = family.levels, 0
        self._histogram = np.zeros(MAX_SCOPE + 1, np.int64)

    def add_codes(self, codes: IntArray) -> None:
        if len(codes):
            self._reveal_count += len(codes)
            levels = self._levels.get_code_levels(codes)
            np.add.at(self._histogram, levels[levels <= MAX_SCOPE], 1)

    def count_misses(self, position: int, limit: int) -> int:
        j = self._levels.get_level_number(position)
        return 0 if j == SATURATED else self._reveal_count - int(self._histogram[: j + 1].sum())


class TwinCounter(MissCounter):
    """Every reveal in one copy is a miss of each language in the other copy."""

    def __init__(self, family: TwinFamily) -> None:
        self._counters = [create_miss_counter(family.original) for _ in range(2)]
        self._reveal_counts = [0, 0]

    def add_codes(self, codes: IntArray) -> None:
        for copy, flag in enumerate((0, SECOND_COPY_FLAG)):
            if len(copy_codes := codes[codes & SECOND_COPY_FLAG == flag]):
                self._counters[copy].add_codes(copy_codes ^ flag)
                self._reveal_counts[copy] += len(copy_codes)

    def count_misses(self, position: int, limit: int) -> int:
        index, copy = divmod(position - 1, 2)
        misses = self._reveal_counts[1 - copy]
        return misses if misses > limit else misses + self._counters[copy].count_misses(index + 1, limit)


def create_miss_counter(family: CodedFamily) -> MissCounter:
    match family:
        case TwinFamily():
            return TwinCounter(family)
        case ArithmeticFamily():
            return ResidueCounter(family)
        case SetFamily():
            return SegmentCounter(family)
        case Punctured():
            return PuncturedCounter()
        case ChainFamily():
            return LevelCounter(family)
    return MembershipCounter(family)
