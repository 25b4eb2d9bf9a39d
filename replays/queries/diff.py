"""Finds the first round at which two runs differ."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from timelygen.engine.common.arrays import BoolArray
from timelygen.engine.common.text import truncate_text
from timelygen.engine.records.chunk import Chunk, Move, Verdict
from timelygen.engine.strings import TABLE_FLAG

from ..format.columns import STRING_COLUMNS
from ..storage.trace import Trace

DEFAULT_COLUMNS = ("revealed", "output", "move", "verdict")


class Difference(NamedTuple):
    round: int
    column: str


def _compare_column(left: Chunk, right: Chunk, column: str, first: int, last: int) -> BoolArray:
    """Return a mask of rounds `first` to `last` whose first true element is the first difference."""
    left_values = left[column][left.get_slice(first, last)]
    right_values = right[column][right.get_slice(first, last)]
    mask: BoolArray = left_values != right_values
    if column in STRING_COLUMNS:
        # Codes are comparable only between equal codecs, and table codes only within one run.
        same_codec = left.codec.get_description() == right.codec.get_description()
        for row in (
            np.flatnonzero((left_values | right_values) & TABLE_FLAG) if same_codec else range(len(mask))
        ):
            left_string = left.codec.decode(int(left_values[row]))
            mask[row] = left_string != right.codec.decode(int(right_values[row]))
            if mask[row]:
                break
    return mask


def find_chunk_mismatch(
    chunk: Chunk, trace: Trace, columns: Sequence[str] = DEFAULT_COLUMNS
) -> Difference | None:
    """Return the first difference in `columns` between `chunk` and `trace`, within their common rounds."""
    for stored_chunk in trace.iter_chunks(chunk.first_round, min(chunk.last_round, trace.rounds)):
        first, last = (
            max(chunk.first_round, stored_chunk.first_round),
            min(chunk.last_round, stored_chunk.last_round),
        )
        differences = [
            Difference(first + int(mask.argmax()), column)
            for column in columns
            if (mask := _compare_column(chunk, stored_chunk, column, first, last)).any()
        ]
        if differences:
            return min(differences, key=lambda difference: difference.round)
    return None


def find_first_difference(
    left: Trace,
    right: Trace,
    columns: Sequence[str] = DEFAULT_COLUMNS,
    progress: Callable[[int], None] | None = None,
) -> Difference | None:
    """Return the first difference in `columns` between `left` and `right`, within their common rounds."""
    for chunk in left.iter_chunks(1, min(left.rounds, right.rounds)):
        if difference := find_chunk_mismatch(chunk, right, columns):
            return difference
        if progress:
            progress(chunk.last_round)
    return None


def _format_value(chunk: Chunk, column: str, t: int) -> str:
    if column in STRING_COLUMNS:
        return truncate_text(chunk.format_string(column, t)) or "ε"
    value = chunk.get_value(column, t)
    return (
        Move(value).name if column == "move" else Verdict(value).name if column == "verdict" else f"{value:,}"
    )


def format_mismatch(difference: Difference, trace: Trace, chunk: Chunk, origin: str) -> str:
    """Return a message with the values of `trace` and `chunk` at `difference`. `origin` produced `chunk`."""
    t, column = difference
    stored, computed = _format_value(trace.get_chunk_at(t), column, t), _format_value(chunk, column, t)
    return f"the trace has {column} = {stored}, but {origin} produces {computed}"
