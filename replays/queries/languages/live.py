"""A language source that evaluates the family, and scans the reveals for each language's misses."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from threading import RLock

import numpy as np

from timelygen.engine.common.arrays import BoolArray, IntArray
from timelygen.engine.common.errors import InputError
from timelygen.engine.common.limits import SATURATED
from timelygen.engine.common.text import truncate_text
from timelygen.engine.families import CodedLanguage
from timelygen.engine.families.plugins.spot_checks import call_or_none
from timelygen.engine.records.chunk import Chunk
from timelygen.engine.rules.rules import Rules
from timelygen.engine.strings import TABLE_FLAG

from ...storage.trace import Trace
from .descriptions import describe_language
from .source import (
    FIRST_STRING_COUNT,
    GRID_STRING_COUNT,
    MAX_STRING_TEXT,
    LanguageSource,
    MissLog,
    get_miss_limit,
    strip_players,
)

MIN_SCAN_ROUNDS = 64
"""The first step of a scan. Later steps double, because most languages are refuted early."""
MAX_PLUGIN_SCAN_ROUNDS = 4096
CACHE_SIZE = 1 << 14


class LiveLanguages(LanguageSource):
    def __init__(self, trace: Trace, rules: Rules) -> None:
        self._trace, self._family = trace, rules.family
        self.size = rules.family.size
        self.target_position = self._target = rules.target.position
        adversaries = [segment.adversary.get("kind") for segment in trace.header.segments]
        self._is_staged = not trace.header.rescored and adversaries in (["chain"], ["starving"])
        """Whether the stage is nondecreasing, and each reveal in stage j is in L^j."""
        self._is_plugin = bool(strip_players(rules.scenario).list_plugins())
        self._insert_rounds = np.array(sorted(rules.data.insert_rounds), np.int64)
        self._lock = RLock()
        codec, miss_limit = rules.family.codec, get_miss_limit(rules.scenario)
        self._grid_codes = [
            codec.encode(string) for string in islice(codec.iter_strings(), GRID_STRING_COUNT)
        ]
        # A scan bypasses the trace's cache, which has the chunks that are on screen.
        self._load_chunk = lru_cache(2)(trace.load_chunk)
        self._get_log = lru_cache(CACHE_SIZE)(lambda position: MissLog(miss_limit))
        self._get_members = lru_cache(1024)(self._compute_grid_members)
        self._test_subset = lru_cache(CACHE_SIZE)(self._compute_subset)
        self._read_move = lru_cache(2)(self._read_move_code)
        self._max_levels: dict[int, dict[int, int]] = defaultdict(dict)
        """For a chain, by the position of its L^1: the highest revealed level by chunk index."""

    @contextmanager
    def _use_language(self, position: int) -> Iterator[CodedLanguage]:
        """Lock the family, which is not thread-safe, and convert a plug-in's exception to InputError."""
        with self._lock:
            try:
                yield self._family[position]
            except (Exception, SystemExit) as error:
                if not self._is_plugin or isinstance(error, InputError):
                    raise
                cause = f"{type(error).__name__}: {truncate_text(str(error), 200)}"
                raise InputError(
                    f"the family raised an exception at position {position:,}: {cause}"
                ) from error

    def get_name(self, position: int) -> str:
        with self._use_language(position) as language:
            return language.name

    def get_description(self, position: int) -> str | None:
        with self._use_language(position) as language:
            return describe_language(language)

    def get_first_strings(self, position: int) -> list[str]:
        with self._use_language(position) as language:
            codes = islice(language.iter_codes(), FIRST_STRING_COUNT)
            return [truncate_text(language.codec.format_code(code), MAX_STRING_TEXT) for code in codes]

    def get_grid_members(self, position: int) -> list[bool]:
        return self._get_members(position)

    def _compute_grid_members(self, position: int) -> list[bool]:
        with self._use_language(position) as language:
            return [bool(language.contains_code(code)) for code in self._grid_codes]

    def is_subset(self, position: int, other_position: int) -> bool | None:
        return self._test_subset(position, other_position)

    def _compute_subset(self, position: int, other_position: int) -> bool | None:
        with self._lock:
            return position == other_position or call_or_none(
                lambda: bool(self._family[position].is_subset(self._family[other_position]))
            )

    def _read_codes(self, chunk: Chunk, column: str, first: int, last: int) -> IntArray:
        """Return `column` in the family's codec, whose table codes differ from those of `chunk`."""
        codes = chunk[column][chunk.get_slice(first, last)].copy()
        for index in np.flatnonzero(codes & TABLE_FLAG):
            codes[index] = self._family.codec.encode(chunk.codec.decode(int(codes[index])))
        return codes

    def get_membership(self, position: int, chunk: Chunk, column: str, first: int, last: int) -> BoolArray:
        """Return whether the language contains the string in `column`, for rounds `first` to `last`."""
        with self._use_language(position) as language:
            codes = self._read_codes(chunk, column, first, last)
            if self._is_plugin or len(codes) == 1:  # A plug-in's rank may require a long enumeration.
                return np.fromiter(map(language.contains_code, codes.tolist()), bool, len(codes))
            return language.get_ranks(codes) > 0

    def contains_move(self, position: int, column: str, t: int) -> bool:
        with self._use_language(position) as language:
            return bool(language.contains_code(self._read_move(column, t)))

    def contains_string(self, position: int, text: str) -> bool | None:
        with self._use_language(position) as language:
            code = call_or_none(lambda: language.codec.encode(language.codec.parse_string(text)))
            return None if code is None else bool(language.contains_code(code))  # `text` may be truncated.

    def _read_move_code(self, column: str, t: int) -> int:
        return int(self._read_codes(self._trace.get_chunk_at(t), column, t, t)[0])

    def get_miss_log(self, position: int) -> MissLog:
        with self._lock:
            return self._get_log(position)

    def scan_misses(self, positions: Iterable[int], t: int, should_continue: Callable[[int], bool]) -> bool:
        logs = {position: self.get_miss_log(position) for position in positions}
        for position, log in logs.items():
            if not log.covers_round(t):
                self._skip_rounds_without_misses(position, log)
        while logs := {position: log for position, log in logs.items() if not log.covers_round(t)}:
            # The logs advance together, so that each chunk is decoded once.
            first_round = min(t, *(log.scanned_round + 1 for log in logs.values()))
            chunk_index = self._trace.find_chunk_index(first_round)
            last_round = min(t, int(self._trace.get_boundary_totals("round")[chunk_index + 1]))
            for position, log in logs.items():
                while not log.covers_round(last_round):
                    if not should_continue(first_round):
                        return False
                    self._scan_step(position, log, chunk_index)
                    self._skip_rounds_without_misses(position, log)
        return True

    def _find_bounded_round(self, position: int) -> int:
        """Return a round through which the rules keep every reveal, except inserts, inside the language."""
        trace, levels = self._trace, self._family.levels
        if trace.header.rescored:  # Its reveals may leave K.
            last_round = (trace.strayed or trace.rounds + 1) - 1 if trace.index else 0
        else:
            last_round = trace.rounds
        if self.is_subset(self._target, position):
            return last_round
        if levels and self._is_staged and self.is_subset(position, self._target):
            stages = trace.get_boundary_totals("stage")
            index = stages.searchsorted(levels.get_level_number(position), "right") - 1
            return int(trace.get_boundary_totals("round")[index])
        return 0

    def _skip_rounds_without_misses(self, position: int, log: MissLog) -> None:
        """Advance `log` over the rounds that cannot have a miss, without decoding them."""
        with self._lock:
            inserts = self._insert_rounds[self._insert_rounds.searchsorted(log.scanned_round, "right") :][:1]
            stop = int(inserts.min(initial=self._find_bounded_round(position) + 1))
            log.scanned_round = max(log.scanned_round, stop - 1)
            if (levels := self._family.levels) and log.scanned_round < self._trace.rounds:
                max_levels = self._max_levels[levels.get_level_position(1, position)]
                j = min(levels.get_level_number(position), SATURATED - 1)
                start = index = self._trace.find_chunk_index(log.scanned_round + 1)
                while max_levels.get(index, SATURATED) <= j:
                    index += 1
                if index > start:
                    log.scanned_round = int(self._trace.get_boundary_totals("round")[index])

    def _index_levels(self, position: int, chunk_index: int, chunk: Chunk) -> None:
        if levels := self._family.levels:
            max_levels = self._max_levels[levels.get_level_position(1, position)]
            if chunk_index not in max_levels:
                codes = self._read_codes(chunk, "revealed", chunk.first_round, chunk.last_round)
                max_levels[chunk_index] = int(levels.get_code_levels(codes, position).max())

    def _scan_step(self, position: int, log: MissLog, chunk_index: int) -> None:
        chunk = self._load_chunk(chunk_index)
        chunk["revealed"]  # Decode it before acquiring the lock.
        with self._lock:
            if self._family.levels:
                self._index_levels(position, chunk_index, chunk)
                self._skip_rounds_without_misses(position, log)
            if log.covers_round(chunk.last_round):
                return
            first = log.scanned_round + 1
            step = min(max(MIN_SCAN_ROUNDS, first), MAX_PLUGIN_SCAN_ROUNDS if self._is_plugin else SATURATED)
            last = min(chunk.last_round, log.scanned_round + step)
            is_member = self.get_membership(position, chunk, "revealed", first, last)
            for t in (first + np.flatnonzero(~is_member)).tolist():
                if len(log.rounds) >= log.limit:
                    break
                if (string := chunk.format_string("revealed", t)) not in log.string_set:
                    log.string_set.add(string)
                    log.strings.append(string)
                    log.rounds.append(t)
            log.scanned_round = last
