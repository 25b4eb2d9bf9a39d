"""The rows of the move list around the playhead, optionally limited to the matches of a query."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import groupby
from time import monotonic

from cachetools import LRUCache

from timelygen.replays.queries.languages.page import compute_cursor_row
from timelygen.replays.queries.moves import MatchIndex, MoveRow, read_move_rows
from timelygen.replays.queries.search import parse_query

from ...controllers.tasks import ScanCancelledError
from ...model.open_trace import OpenTrace

SCAN_SECONDS = 0.05
ROW_CACHE_SIZE = 1024


@contextmanager
def limit_scan_time() -> Iterator[Callable[[int], None]]:
    """Yield a progress callback that ends the block once SCAN_SECONDS have elapsed."""
    deadline = monotonic() + SCAN_SECONDS

    def check_deadline(_: int) -> None:
        if monotonic() > deadline:
            raise ScanCancelledError

    with suppress(ScanCancelledError):
        yield check_deadline


@dataclass(frozen=True)
class MovePage:
    round: int
    rows: list[MoveRow]
    unscored_rounds: set[int]
    top_index: int
    total_count: int
    is_filtered: bool


class MoveList:
    """Every method may read the trace, so call it in a thread."""

    def __init__(self, open_trace: OpenTrace, query_text: str = "") -> None:
        self.open_trace, self.trace, self.query_text = open_trace, open_trace.trace, query_text
        self.matches = MatchIndex(self.trace, parse_query(query_text, self.trace)) if query_text else None
        self._top_index = self._row_count = 0
        self._recorded_names: tuple[int, list[str]] = (0, [])
        # The rows of a filtered page may be in as many chunks.
        self._match_cache: LRUCache[tuple[int, tuple[str, ...]], tuple[MoveRow, bool]] = LRUCache(
            ROW_CACHE_SIZE
        )

    @property
    def is_complete(self) -> bool:
        return not self.matches or self.matches.scanned_round >= self.open_trace.round_count

    def list_state_names(self) -> list[str]:
        """Return the names of the registered columns, and then those of the recorded ones."""
        registered, t = self.trace.list_state_names(0), self.open_trace.round_count
        if self._recorded_names[0] != t:
            self._recorded_names = (
                t,
                [name for name in self.trace.list_state_names(t) if name not in registered],
            )
        return list(dict.fromkeys([*registered, *self._recorded_names[1]]))

    def continue_scan(self) -> None:
        if self.matches and not self.is_complete:
            with limit_scan_time() as check_deadline:
                self.matches.count_matches(check_deadline)

    def _count_rows_before(self, t: int) -> int:
        return self.matches.count_matches_before(t) if self.matches else max(t - 1, 0)

    def find_adjacent_match(self, t: int, step: int) -> int | None:
        """Return the match that is `step` rows from round `t`, or the last one in that direction."""
        assert self.matches
        index = self._count_rows_before(t + (step > 0)) + step - (step > 0)
        index = min(max(index, 0), self.matches.match_count - 1)
        return next(iter(self.matches.get_rounds(index, index + 1)), None)

    def _read_rows(self, rounds: range | list[int], names: list[str]) -> list[tuple[MoveRow, bool]]:
        """Return each row, and whether its output is timely but due after the run's last round."""
        last_rank, rows = self.open_trace.last_scored_rank, []
        for chunk_index, group in groupby(rounds, self.trace.find_chunk_index):
            chunk = self.trace.get_chunk(chunk_index)
            rows += [
                (row, row.verdict == "timely" and chunk.get_value("rank", row.round) > last_rank)
                for row in read_move_rows(self.trace, group, names)
            ]
        return rows

    def _read_matches(
        self, matches: MatchIndex, indices: range, names: list[str]
    ) -> list[tuple[MoveRow, bool]]:
        cache, key = self._match_cache, tuple(names)
        if missing := [index for index in indices if (index, key) not in cache]:
            rows = self._read_rows(matches.get_rounds(missing[0], missing[-1] + 1), names)
            cache.update({(index, key): row for index, row in enumerate(rows, missing[0])})
        return [cache[index, key] for index in indices if (index, key) in cache]

    def read_page(self, t: int, row_count: int, names: list[str]) -> MovePage:
        """Return up to `row_count` rows around round `t`, with the state columns `names`."""
        total_count = self.matches.match_count if self.matches else self.open_trace.round_count
        if row_count != self._row_count:  # A resize centers the cursor.
            self._top_index, self._row_count = 0, row_count
        index = max(min(self._count_rows_before(t), total_count - 1), 0)
        cursor_row = compute_cursor_row(index - self._top_index, row_count, index, total_count - 1 - index)
        self._top_index = top = index - cursor_row
        indices = range(top, min(top + row_count, total_count))
        if self.matches:
            rows = self._read_matches(self.matches, indices, names)
        else:
            rows = self._read_rows(range(indices.start + 1, indices.stop + 1), names)
        unscored_rounds = {row.round for row, is_unscored in rows if is_unscored}
        return MovePage(t, [row for row, _ in rows], unscored_rounds, top, total_count, bool(self.matches))
