"""The public interface of a trace: its rounds, columns, state values and summaries."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from timelygen.engine.common.errors import InputError, make_unknown_name_error
from timelygen.engine.common.text import truncate_text
from timelygen.engine.records.chunk import COLUMNS, Chunk, Round
from timelygen.engine.records.density import DensityIndex
from timelygen.engine.records.run_info import get_candidate_count
from timelygen.engine.records.summary import RoundSnapshot, Summary
from timelygen.engine.records.totals import (
    TOTAL_NAMES,
)
from timelygen.engine.scenarios.schema import Bookmark, Scenario
from timelygen.engine.strings import String

from ..format.columns import STRING_COLUMNS
from .notebook_display import format_trace_html
from .round_columns import ROUND_FIELDS, build_round_columns, decode_rows, unify_types
from .state_columns import (
    STATE_PREFIX,
    ComputedColumn,
    StateRuns,
    convert_to_array,
    list_state_names,
    read_state_runs,
)
from .trace_reader import TraceReader


def _convert_round(value: Any, parameter: str) -> int:
    """Return `value` as an int, since numpy integers can overflow. `parameter` names it in an error."""
    with suppress(TypeError, ValueError, OverflowError):
        if int(value) == value:
            return int(value)
    raise InputError(f"{parameter} must be an integer, got {truncate_text(repr(value))}")


class Trace(TraceReader):
    """A recorded run. Opening it does not import or execute the plug-ins that it references."""

    def __init__(self, path: str | Path) -> None:
        super().__init__(Path(path))
        self._directory = self.path.resolve().parent
        self._computed_columns: dict[str, ComputedColumn] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Trace {str(self.path)!r}: {self.rounds:,} rounds of {self.header.generator!r}>"

    def _repr_html_(self) -> str | None:
        with suppress(InputError, OSError, ValueError):  # For a closed or corrupt file, Jupyter shows `repr`.
            return format_trace_html(
                self.path.name,
                self.header.scenario,
                self.summary(),
                lambda rounds: self.get_totals_series(self.snap_rounds(rounds)),
            )
        return None

    @property
    def scenario(self) -> Scenario:
        """The stored scenario, with `folder` resolved against the directory of the trace."""
        return self.header.scenario.resolve_stored(self._directory)

    @property
    def bookmarks(self) -> list[Bookmark]:
        return self.index.bookmarks if self.index else sorted(self.header.scenario.bookmarks)

    def summary(self, round: SupportsIndex | None = None) -> Summary:
        """Return the summary after `round`, by default the last recorded round."""
        t = self.rounds if round is None else _convert_round(round, "round")
        totals, run_info, density_range, candidate_count = self.get_totals(t), self.run_info, None, None
        if totals["settled"]:
            settled, timely = (self.get_boundary_totals(name)[1:] for name in ("settled", "timely"))
            density_index = DensityIndex(
                settled, timely, self.chunk_spans, lambda index: self.get_chunk(index)["credited"]
            )
            density_range = density_index.find_range(self.find_chunk_index(t), totals)
        # Position 1 is always a candidate, so the annotations need not be decoded for that target.
        if t and run_info.target_position not in (None, 1):
            candidate_count = get_candidate_count(self.get_chunk_at(t), t)
        snapshot = RoundSnapshot(totals, density_range, candidate_count)
        return Summary.from_snapshot(snapshot, run_info, self.rounds)

    def __iter__(self) -> Iterator[Round]:
        for chunk in self.iter_chunks():
            yield from chunk

    # Columns

    def _iter_slices(self, first: SupportsIndex, last: SupportsIndex | None) -> Iterator[tuple[Chunk, slice]]:
        """Yield each chunk that overlaps rounds `first` to `last`, with the slice of its rows that do."""
        first_round = _convert_round(first, "first")
        last_round = self.rounds if last is None else _convert_round(last, "last")
        for chunk in self.iter_chunks(first_round, last_round):
            yield chunk, chunk.get_slice(first_round, last_round)

    def column(self, name: str, first: SupportsIndex = 1, last: SupportsIndex | None = None) -> NDArray[Any]:
        """Return the column, running total or `state.KEY` `name` for rounds `first` to `last`, inclusive."""
        if name.startswith(STATE_PREFIX):
            self.check_state_name(name)
            return convert_to_array(
                [
                    self.get_state_runs(
                        name, chunk, chunk.first_round + rows.start, chunk.first_round + rows.stop - 1
                    )
                    for chunk, rows in self._iter_slices(first, last)
                ]
            )
        if name not in (*COLUMNS, *TOTAL_NAMES):
            raise make_unknown_name_error("column", name, dict.fromkeys((*COLUMNS, *TOTAL_NAMES)))
        arrays = [self.get_chunk_values(name, chunk)[rows] for chunk, rows in self._iter_slices(first, last)]
        return np.concatenate(arrays) if arrays else np.zeros(0, np.int64)

    def strings(self, name: str, first: SupportsIndex = 1, last: SupportsIndex | None = None) -> list[String]:
        """Return the decoded strings of the column `name` for rounds `first` to `last`, inclusive."""
        if name not in STRING_COLUMNS:
            raise make_unknown_name_error("string column", name, STRING_COLUMNS)
        return [
            chunk.codec.decode(code)
            for chunk, rows in self._iter_slices(first, last)
            for code in chunk[name][rows].tolist()
        ]

    def to_dict(self, first: SupportsIndex = 1, last: SupportsIndex | None = None) -> dict[str, list[Any]]:
        """Return the fields and state values of rounds `first` to `last`, as columns for a data frame."""
        state_names = self.list_state_names(None if last is None else _convert_round(last, "last"))
        table: dict[str, list[Any]] = {name: [] for name in (*ROUND_FIELDS, *state_names)}
        for chunk, rows in self._iter_slices(first, last):
            columns = build_round_columns(chunk, self.get_initial_totals(chunk))
            for name, values in decode_rows(chunk, columns, rows).items():
                table[name] += values
            bounds = chunk.first_round + rows.start, chunk.first_round + rows.stop - 1
            for name in state_names:
                table[name] += self.get_state_runs(name, chunk, *bounds).get_values().tolist()
        return {name: unify_types(values) for name, values in table.items()}

    # State columns

    def list_state_names(self, t: int | None = None) -> list[str]:
        """Return the names of the state columns that are set by round `t`, then the registered ones."""
        t = self.rounds if t is None else t
        recorded_names = list_state_names(self.get_chunk_at(t), t) if t else []
        return list(dict.fromkeys([*recorded_names, *self._computed_columns]))

    def check_state_name(self, name: str) -> None:
        if name not in (names := self.list_state_names()):
            raise make_unknown_name_error("state column", name, names)

    def register_column(self, key: str, compute_values: ComputedColumn) -> str:
        """Add or replace the computed state column `key`, and return its name. The file is unchanged."""
        self._computed_columns = self._computed_columns | {STATE_PREFIX + key: compute_values}
        return STATE_PREFIX + key

    def unregister_column(self, key: str) -> None:
        columns = self._computed_columns.items()
        self._computed_columns = {name: column for name, column in columns if name != STATE_PREFIX + key}

    def get_state_runs(self, name: str, chunk: Chunk, first: int = 1, last: int | None = None) -> StateRuns:
        """Return the state column `name` for the rounds of `chunk` that are between `first` and `last`."""
        first, last = max(first, chunk.first_round), min(last or chunk.last_round, chunk.last_round)
        return read_state_runs(name, chunk, first, last, self._computed_columns)
