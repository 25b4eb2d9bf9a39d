"""Incremental timely density of a generator's outputs, for the identity deadline D(i) = i."""

from array import array

import numpy as np
from cachetools import LRUCache
from pyroaring import BitMap64

from ..common.arrays import to_bitmap, to_int_array
from ..families import CodedLanguage

BLOCK_SIZE = 16_384
"""Outputs ranked at a time: few enough to fit in the processor's cache."""
MIN_VECTORIZED_OUTPUTS = 33
COUNTER_CACHE_SIZE = 4


class TimelyRankCounter:
    """The ranks of one language that have been output on time."""

    def __init__(self, language: CodedLanguage) -> None:
        self.language = language
        self._timely_ranks = BitMap64()
        self._output_count = self._prefix_length = self._timely_count = 0

    def count_timely(self, outputs: "array[int]", prefix_length: int) -> int:
        """Return the number of timely ranks in 1..`prefix_length`, which is at most `len(outputs)`."""
        if len(outputs) - self._output_count >= MIN_VECTORIZED_OUTPUTS:
            for start in range(self._output_count, len(outputs), BLOCK_SIZE):
                ranks = self.language.get_ranks(to_int_array(outputs[start : start + BLOCK_SIZE]))
                self._timely_ranks |= to_bitmap(ranks[ranks > np.arange(start, start + len(ranks))])
        else:
            for index in range(self._output_count, len(outputs)):
                if (rank := self.language.get_rank(outputs[index])) > index:
                    self._timely_ranks.add(rank)
        low, high = sorted((self._prefix_length, prefix_length))
        difference = self._timely_ranks.range_cardinality(low + 1, high + 1) if low < high else 0
        self._timely_count += difference if prefix_length > self._prefix_length else -difference
        self._output_count, self._prefix_length = len(outputs), prefix_length
        return self._timely_count


class DensityMonitor:
    """Decides GCG's condition for leaving a language, without recounting in every round."""

    def __init__(self) -> None:
        self.outputs = array("Q")
        self.next_check = 0
        """The condition cannot hold before this round."""
        self._proxy_position = 0  # for languages that do not select their own proxy
        self._counters: LRUCache[int, TimelyRankCounter] = LRUCache(COUNTER_CACHE_SIZE)

    def has_reached_density(self, language: CodedLanguage, t: int, m: int) -> bool:
        """Return whether μ_t(outputs, language) ≥ 1/2 − 2^−m, in exact arithmetic."""
        if t < self.next_check:
            return False
        required = -((-t * ((1 << min(m - 1, 62)) - 1)) >> min(m, 63))
        # A new count for each language is quadratic; the prefix that it shares with others often suffices.
        distance = max(self._proxy_position - language.position, 0)
        proxy = language.get_proxy_prefix(t) or (distance and language.get_proxy_at(self._proxy_position, t))
        if proxy and proxy[1] >= required and self._count_timely(*proxy) >= required:
            return True
        missing = required - self._count_timely(language, t)
        # A proxy loses about one timely rank for each position, so the surplus bounds its distance.
        self._proxy_position = language.position + (distance or -missing) // 2
        self.next_check = t + missing
        return missing <= 0

    def _count_timely(self, language: CodedLanguage, prefix_length: int) -> int:
        if language.position not in self._counters:
            if len(self._counters) == COUNTER_CACHE_SIZE:
                self._counters.popitem()[1].language.release_memory()
            self._counters[language.position] = TimelyRankCounter(language)
        return self._counters[language.position].count_timely(self.outputs, prefix_length)
