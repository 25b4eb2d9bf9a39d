"""Ranks and unranks the words of a DFA in shortlex order, by counting paths."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ...common.limits import SATURATED
from ...strings.words import check_word_length
from .nfa import Transitions

DEAD_STATE = -1
SEGMENT_CACHE_SIZE = 1 << 13


def _iter_segments(length: int) -> Iterator[tuple[int, int]]:
    """Split `length` into ascending powers of two, and yield each with the remaining length."""
    while length:
        size = length & -length
        length -= size
        yield size, length


class WordRanker:
    """Converts between the words of a DFA and their ranks.

    The words of a sparse language are long and share most substrings. They are processed in cached
    segments, so that a word of length n takes O(log n) steps.
    """

    def __init__(self, transitions: Transitions, accepting: Sequence[bool]) -> None:
        self._transitions, self._accepting = transitions, accepting
        self._count_rows = [array("q", accepting)]  # [n][state]: number of accepted suffixes of length n
        self._period = 0  # period of the last rows, or 0 until a cycle is detected
        self._cumulative_counts = array("q", accepting[:1])  # [n]: number of words of length at most n
        self._rank_segment = lru_cache(SEGMENT_CACHE_SIZE)(self._rank_segment_uncached)
        self._last_segments: dict[tuple[int, int, int], tuple[str, int, int]] = {}

    def _get_row_index(self, length: int) -> int:
        """Return the index in `_count_rows` of the counts for `length`, computing missing rows."""
        rows = self._count_rows
        while length >= len(rows) and not self._period:
            get_count = rows[-1].__getitem__
            row = array(
                "q", [min(sum(map(get_count, edges.values())), SATURATED) for edges in self._transitions]
            )
            checkpoint = (1 << len(rows).bit_length() - 1) - 1  # Brent's cycle detection
            if row == rows[checkpoint]:
                self._period = len(rows) - checkpoint
            else:
                rows.append(row)
        if length < len(rows):
            return length
        return len(rows) - self._period + (length - len(rows)) % self._period

    def _extend_cumulative_counts(self) -> None:
        word_count = self._count_rows[self._get_row_index(len(self._cumulative_counts))][0]
        self._cumulative_counts.append(min(self._cumulative_counts[-1] + word_count, SATURATED))

    def _count_shorter_words(self, length: int) -> int:
        while len(self._cumulative_counts) < length:
            self._extend_cumulative_counts()
        return self._cumulative_counts[length - 1] if length else 0

    def get_rank(self, word: str) -> int:
        """Return the rank of `word`, at most SATURATED, or 0 if the DFA rejects it."""
        state, rank = 0, 1
        for size, suffix_length in _iter_segments(len(word)):
            end = len(word) - suffix_length
            state, offset = self._rank_segment(
                state, word[end - size : end], self._get_row_index(suffix_length)
            )
            if state == DEAD_STATE:
                return 0
            rank += offset
        return min(self._count_shorter_words(len(word)) + rank, SATURATED) if self._accepting[state] else 0

    def _rank_segment_uncached(self, state: int, segment: str, suffix_row: int) -> tuple[int, int]:
        """Return the state after `segment`, and the number of equally long words with a smaller segment."""
        if half := len(segment) // 2:
            state, head_offset = self._rank_segment(
                state, segment[:half], self._get_row_index(suffix_row + half)
            )
            if state == DEAD_STATE:
                return DEAD_STATE, 0
            state, tail_offset = self._rank_segment(state, segment[half:], suffix_row)
            return state, head_offset + tail_offset
        offset = 0
        for letter, successor in self._transitions[state].items():
            if letter == segment:
                return successor, offset
            offset += self._count_rows[suffix_row][successor]
        return DEAD_STATE, 0

    def get_word(self, rank: int) -> str:
        """Return the word with `rank`."""
        while self._cumulative_counts[-1] < rank:
            check_word_length(len(self._cumulative_counts))
            self._extend_cumulative_counts()
        length = bisect_left(self._cumulative_counts, rank)
        state, index, segments = 0, rank - self._count_shorter_words(length) - 1, []
        for size, suffix_length in _iter_segments(length):
            segment, state, offset = self._unrank_segment(
                state, size, self._get_row_index(suffix_length), index
            )
            index -= offset
            segments.append(segment)
        return "".join(segments)

    def _unrank_segment(self, state: int, size: int, suffix_row: int, index: int) -> tuple[str, int, int]:
        """Return the first `size` letters of the suffix at `index`, and their `_rank_segment` result."""
        counts, key = self._count_rows[suffix_row], (state, size, suffix_row)
        if (cached := self._last_segments.get(key)) and 0 <= index - cached[2] < counts[cached[1]]:
            return cached
        if half := size // 2:
            head_row = self._get_row_index(suffix_row + half)
            head, state, head_offset = self._unrank_segment(state, half, head_row, index)
            tail, state, tail_offset = self._unrank_segment(state, half, suffix_row, index - head_offset)
            result = head + tail, state, head_offset + tail_offset
        else:
            offset = 0
            for letter, successor in self._transitions[state].items():
                result = letter, successor, offset
                offset += counts[successor]
                if index < offset:
                    break
        self._last_segments[key] = result
        return result
