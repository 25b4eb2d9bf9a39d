"""The move list of a trace: its rows, the rounds that match a query, and samples of a state column."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from threading import Lock

import numpy as np

from timelygen.engine.common.arrays import IntArray
from timelygen.engine.records.chunk import Chunk
from timelygen.engine.records.totals import compute_ratio, get_event_mask

from ..storage.round_columns import MOVE_NAMES, VERDICT_NAMES
from ..storage.state_columns import StateValue
from ..storage.trace import Trace
from .search import Query

ROW_COLUMNS = ("epoch", "revealed", "output", "source", "move", "verdict", "settled", "timely")


@dataclass(frozen=True)
class MoveRow:
    round: int
    epoch: int
    revealed: str
    output: str
    source: int | None
    source_name: str | None
    move: str
    verdict: str
    mu: float | None
    hallucination_rate: float | None
    note: str | None
    state: dict[str, StateValue]
    changed: list[str]
    """The names in `state` whose value differs from that of the previous round."""


def _iter_chunk_rows(
    trace: Trace, chunk: Chunk, rounds: list[int], names: Sequence[str]
) -> Iterator[MoveRow]:
    first, indices = min(rounds), np.array(rounds) - chunk.first_round
    runs = {name: trace.get_state_runs(name, chunk, first, max(rounds)) for name in names}
    values = {name: column.get_values() for name, column in runs.items()}
    change_masks = {name: column.get_change_mask() for name, column in runs.items()}
    initial_totals = trace.get_initial_totals(chunk)
    hallucination_indices = np.flatnonzero(get_event_mask("hallucinations", chunk, initial_totals))
    columns = {name: chunk[name][indices].tolist() for name in ROW_COLUMNS} | {
        "round": rounds,
        "hallucinations": (
            initial_totals["hallucinations"] + hallucination_indices.searchsorted(indices, "right")
        ).tolist(),
    }
    language_names, annotations = chunk.language_names, chunk.annotations["generator"]
    for row_values in zip(*columns.values(), strict=True):
        row = dict(zip(columns, row_values, strict=True))
        t, source = row["round"], row["source"]
        yield MoveRow(
            round=t,
            epoch=row["epoch"],
            revealed=chunk.codec.format_code(row["revealed"]),
            output=chunk.codec.format_code(row["output"]),
            source=source or None,
            source_name=language_names[source] if source else None,
            move=MOVE_NAMES[row["move"]],
            verdict=VERDICT_NAMES[row["verdict"]],
            mu=compute_ratio("mu", row),
            hallucination_rate=compute_ratio("hallucination_rate", row),
            note=annotations.get_note(t),
            state={name: values[name][t - first] for name in names},
            changed=[name for name in names if change_masks[name][t - first]],
        )


def read_move_rows(trace: Trace, rounds: Iterable[int], state_names: Sequence[str] = ()) -> list[MoveRow]:
    """Return a row for each of `rounds`, with the state columns `state_names`."""
    return [
        row
        for chunk_index, group in groupby(rounds, trace.find_chunk_index)
        for row in _iter_chunk_rows(trace, trace.get_chunk(chunk_index), list(group), state_names)
    ]


def sample_state(
    trace: Trace, name: str, rounds: Iterable[int], progress: Callable[[int], None] | None = None
) -> list[StateValue]:
    """Return the state column `name` at each of the ascending `rounds`. `progress` may raise to cancel."""
    values: list[StateValue] = []
    for _, group in groupby(rounds, trace.find_chunk_index):
        sampled = np.array(list(group))
        first, last = int(sampled[0]), int(sampled[-1])
        (chunk,) = trace.iter_chunks(first, last)
        values.extend(trace.get_state_runs(name, chunk, first, last).get_values()[sampled - first])
        if progress:
            progress(last)
    return values


class MatchIndex:
    """The rounds that match `query`, stored as one count for each chunk. Reads need no lock."""

    def __init__(self, trace: Trace, query: Query) -> None:
        self._trace, self._query = trace, query
        self._cumulative_counts = [0]
        self._scan_lock = Lock()

    @property
    def match_count(self) -> int:
        """The number of matches through `scanned_round`."""
        return self._cumulative_counts[-1]

    @property
    def scanned_round(self) -> int:
        return int(self._trace.get_boundary_totals("round")[len(self._cumulative_counts) - 1])

    @property
    def is_complete(self) -> bool:
        return self.scanned_round == self._trace.rounds

    def count_matches(self, progress: Callable[[int], None] | None = None) -> None:
        """Count the matches after `scanned_round`. `progress` receives a round, and may raise to cancel."""
        with self._scan_lock:
            for chunk in self._trace.iter_chunks(self.scanned_round + 1):
                self._cumulative_counts.append(self.match_count + int(np.count_nonzero(self._query(chunk))))
                if progress:
                    progress(chunk.last_round)

    def _find_chunk_matches(self, chunk_index: int) -> IntArray:
        chunk = self._trace.get_chunk(chunk_index)
        return chunk.first_round + np.flatnonzero(self._query(chunk))

    def get_rounds(self, start: int, stop: int) -> list[int]:
        """Return the rounds of the matches with 0-based indices from `start` to `stop`, exclusive."""
        rounds: list[int] = []
        counts, stop = self._cumulative_counts, min(stop, self.match_count)
        while (index := max(start, 0) + len(rounds)) < stop:
            chunk_index = bisect_right(counts, index) - 1
            offset = counts[chunk_index]
            if not len(matches := self._find_chunk_matches(chunk_index)[index - offset : stop - offset]):
                break  # A computed column has changed since the scan.
            rounds += matches.tolist()
        return rounds

    def count_matches_before(self, t: int) -> int:
        """Return the number of scanned matches before round `t`: the index of the first at or after it."""
        if t > self.scanned_round:
            return self.match_count
        if t <= 1:
            return 0
        chunk_index = self._trace.find_chunk_index(t)
        return self._cumulative_counts[chunk_index] + int(
            self._find_chunk_matches(chunk_index).searchsorted(t)
        )
