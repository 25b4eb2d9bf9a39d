"""The first use of each of the game's first strings."""

from collections.abc import Callable
from itertools import islice
from threading import Lock
from typing import Literal

import numpy as np

from timelygen.engine.strings import SECOND_COPY_FLAG, TABLE_FLAG, create_codec

from ...storage.trace import Trace
from .source import GRID_STRING_COUNT

StringUse = Literal["revealed", "output", "unused", "unknown"]


class StringGrid:
    """Scans the trace once, on demand, until every string has been used. Reads need no lock."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._lock, self._scanned_round = trace, Lock(), 0
        codec = create_codec(trace.header.strings)
        self._strings = list(islice(codec.iter_strings(), GRID_STRING_COUNT))
        self.labels = list(map(str, self._strings))
        codes = [codec.encode(string) for string in self._strings]
        self._max_code = max((code & ~SECOND_COPY_FLAG for code in codes if not code & TABLE_FLAG), default=0)
        self._has_table_codes = any(code & TABLE_FLAG for code in codes)
        self._first_uses: dict[str, tuple[int, StringUse]] = {}

    def _covers_round(self, t: int) -> bool:
        return t <= self._scanned_round or len(self._first_uses) == len(self.labels)

    def _scan_chunk(self) -> None:
        chunk = self._trace.load_chunk(self._trace.find_chunk_index(self._scanned_round + 1))
        uses: list[tuple[int, bool, str]] = []
        for column in ("revealed", "output"):
            codes = chunk[column]
            mask = codes & ~SECOND_COPY_FLAG <= self._max_code
            rows = np.flatnonzero(mask | (codes & TABLE_FLAG > 0) if self._has_table_codes else mask)
            for t in (chunk.first_round + rows[np.unique(codes[rows], return_index=True)[1]]).tolist():
                uses.append((t, column == "output", chunk.format_string(column, t)))
        for t, is_output, label in sorted(uses):
            if label in self.labels:
                self._first_uses.setdefault(label, (t, "output" if is_output else "revealed"))
        self._scanned_round = chunk.last_round

    def scan_uses(self, t: int, should_continue: Callable[[int], bool]) -> bool:
        """Scan through round `t`. Return False if `should_continue(round)` stops the scan."""
        while not self._covers_round(t):
            if not should_continue(self._scanned_round):
                return False
            with self._lock:
                if not self._covers_round(t):
                    self._scan_chunk()
        return True

    def get_uses(self, t: int) -> list[StringUse]:
        """Return the first use of each string through round `t`."""
        default: StringUse = "unused" if self._covers_round(t) else "unknown"
        uses = (self._first_uses.get(label, (0, default)) for label in self.labels)
        return [use if first_round <= t else "unused" for first_round, use in uses]
