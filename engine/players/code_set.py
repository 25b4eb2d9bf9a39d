"""Sets of used codes, and cursors that find a language's first code outside such a set."""

from collections.abc import Hashable, Iterator
from functools import partial
from itertools import chain, compress, count, filterfalse, islice
from operator import contains

from pyroaring import BitMap64

from ..common.arrays import Codes
from ..common.errors import LimitReached
from ..families import CodedLanguage
from ..families.language import PatternRun

MAX_SCAN_DISTANCE = 16
"""A cursor seeks, instead of scanning, if its minimum rank increases by more than this."""
RUN_CACHE_SIZE = 4096
MIN_SEARCH_STRIDE = 8
"""An exponential search scans its last codes one at a time, at most this many."""
MIN_BLOCK_SIZE, MAX_BLOCK_SIZE = 8, 1024
RANGE_PROBE_INTERVAL = 64
"""`take_unused_codes` probes for a range of consecutive codes once in this number of codes."""


class CodeSet:
    """An insert-only set of codes, stored as a compressed bitmap."""

    def __init__(self) -> None:
        self.bitmap = BitMap64()
        # Faster than the bound `__contains__`.
        self.contains_code = partial(contains, self.bitmap)  # type: ignore[arg-type]
        self._run_stops: dict[int, int] = {}  # start → exclusive end of a run of used codes
        self._used_spans: dict[Hashable, range] = {}  # in which every member of a pattern is used
        self._run_start = self._run_stop = 0  # the latest long run of used codes

    def add_codes(self, codes: Codes) -> None:
        if type(codes) is range:
            self.bitmap.add_range(codes.start, codes.stop)
        else:
            self.bitmap.update(codes)

    def count_leading_unused(self, codes: Codes) -> int:
        """Return the number of `codes` before the first one that is in the set."""
        if type(codes) is range and not self.bitmap.range_cardinality(codes.start, codes.stop):
            return len(codes)
        return next(compress(count(), map(self.contains_code, codes)), len(codes))

    def find_first_unused(self, code: int) -> int:
        """Return the least unused code ≥ `code`, by exponential search."""
        bitmap, start, stride = self.bitmap, code, MIN_SEARCH_STRIDE
        if self._run_start <= code <= self._run_stop:  # the languages of a family often share a tail
            start, code = self._run_start, self._run_stop
        while stride >= MIN_SEARCH_STRIDE:
            # pyroaring's contains_range is wrong for a range that ends in an absent container.
            if code + stride - 1 in bitmap and bitmap.contains_range(code, code + stride):
                code, stride = code + stride, 2 * stride
            else:
                stride >>= 1
        while code in bitmap:
            code += 1
        if start == self._run_start or code - start > MIN_SEARCH_STRIDE:
            self._run_start, self._run_stop = start, code
        return code

    def find_first_unused_cached(self, start: int) -> int:
        """Return `find_first_unused(start)`, cached because the runs of many languages share `start`."""
        code = cached_stop = self._run_stops.get(start, start)
        if code in self.bitmap:
            code += 1
            if code in self.bitmap:
                code = self.find_first_unused(code)
            if cached_stop == start and len(self._run_stops) >= RUN_CACHE_SIZE:
                self._run_stops.clear()
            self._run_stops[start] = code
        return code

    def iter_pattern_blocks(self, run: PatternRun) -> Iterator[list[int]]:
        """Yield the codes of `run` in blocks, omitting the used codes that precede each block."""
        start, size, width = run.start, MIN_BLOCK_SIZE, 0
        while (first := self._find_unused_member(run, start)) < run.stop:
            # A cursor that is rarely asked lags behind, and must reach the next block soon.
            size = min(2 * size, MAX_BLOCK_SIZE) if first - start < width else MIN_BLOCK_SIZE
            yield (block := list(islice(run.iter_members(first, run.stop), size)))
            start, width = block[-1] + 1, block[-1] - first

    def _find_unused_member(self, run: PatternRun, start: int) -> int:
        """Return the least unused code of `run` from `start` on, cached because languages share a pattern."""
        keys, spans, code = (run.key, (run.key, run.start)), self._used_spans, start
        for key in keys:
            if code in (span := spans.get(key, range(0))):
                start, code = min(start, span.start), span.stop
        code = next(filterfalse(self.contains_code, run.iter_members(code, run.stop)), max(code, run.stop))
        if len(spans) >= RUN_CACHE_SIZE:
            spans.clear()
        for key in keys:
            spans[key] = max(range(start, code), spans.get(key, range(0)), key=len)
        return code


class Cursor:
    """Tracks the first code of a language outside a `CodeSet`, in amortized O(1) time for each code."""

    __slots__ = (
        "_bitmap",
        "_code_set",
        "_head",
        "_language",
        "_range_stop",
        "_reached_rank",
        "_runs",
        "_unused_in_run",
        "min_rank",
    )
    _head: int
    _range_stop: int  # the exclusive end of the current run if it is a range with step 1, else 0
    _unused_in_run: Iterator[int]  # for any other run, its unused codes after the head

    def __init__(self, code_set: CodeSet, language: CodedLanguage, min_rank: int = 1) -> None:
        self._code_set, self._bitmap, self._language = code_set, code_set.bitmap, language
        self.min_rank = self._reached_rank = min_rank  # the latter is a lower bound on the head's rank
        self._runs = iter(language.iter_runs(min_rank))
        self._enter_next_run()

    def _enter_next_run(self) -> int:
        for run in self._runs:
            if type(run) is range and run.step == 1:
                self._head, self._range_stop = self._code_set.find_first_unused_cached(run.start), run.stop
                if self._head < self._range_stop:
                    return self._head
            else:
                codes = (
                    chain.from_iterable(self._code_set.iter_pattern_blocks(run))
                    if isinstance(run, PatternRun)
                    else run
                )
                self._range_stop, self._unused_in_run = 0, filterfalse(self._code_set.contains_code, codes)
                for self._head in self._unused_in_run:  # noqa: B020
                    return self._head
        raise LimitReached(f"{self._language} has no further representable string")

    def find_first_unused(self, skip_head: bool = False) -> int:
        """Return the first unused code. With `skip_head`, treat the previous result as used."""
        if self._head not in self._bitmap and not skip_head:
            return self._head
        if self._range_stop:
            code = self._head + 1
            if code in self._bitmap and (code := code + 1) in self._bitmap:  # often one code for each player
                code = self._code_set.find_first_unused(code + 1)
            if code < self._range_stop:
                self._head = code
                return code
        else:
            for self._head in self._unused_in_run:  # noqa: B020
                return self._head
        return self._enter_next_run()

    def find_first_unused_from(self, min_rank: int) -> int:
        """Return the first unused code whose rank in the language is at least `min_rank`."""
        if self.min_rank <= min_rank <= self._reached_rank:
            self.min_rank = min_rank
            return self.find_first_unused()
        get_rank = self._language.get_rank
        increase = min_rank - self.min_rank
        if increase < 0 or (increase > MAX_SCAN_DISTANCE and get_rank(self._head) < min_rank):
            self._runs = iter(self._language.iter_runs(min_rank))
            self._enter_next_run()
        code = self.find_first_unused()
        while (head_rank := get_rank(code)) < min_rank:
            code = self.find_first_unused(skip_head=True)
        self.min_rank, self._reached_rank = min_rank, head_rank
        return code

    def peek_consecutive_codes(self, max_count: int) -> range:
        """Return up to `max_count` consecutive unused codes, without advancing past the first."""
        code_range = range(
            start := self.find_first_unused(), min(start + max_count, self._range_stop or start)
        )
        return code_range[: self._code_set.count_leading_unused(code_range)]

    def take_unused_codes(self, max_count: int) -> Codes:
        """Return the next `max_count` unused codes, which the caller must add to the set.

        If the language reaches a limit, return the codes before it and defer LimitReached to the next call.
        """
        if max_count == 1:
            return [self.find_first_unused()]
        if len(code_range := self.peek_consecutive_codes(max_count)) == max_count:
            self._head = code_range[-1]
            return code_range
        codes = [self._head]
        try:
            while len(codes) < max_count:
                if not self._range_stop:
                    codes.extend(islice(self._unused_in_run, max_count - len(codes)))
                elif len(codes) % RANGE_PROBE_INTERVAL == 1:
                    codes += self.peek_consecutive_codes(max_count + 1 - len(codes))[1:]
                self._head = codes[-1]
                if len(codes) < max_count:
                    codes.append(self.find_first_unused(skip_head=True))
        except LimitReached as error:
            self._range_stop, self._unused_in_run, self._head = 0, _raise_on_iteration(error), codes[-1]
        return codes


def _raise_on_iteration(error: Exception) -> Iterator[int]:
    yield from ()
    raise error
