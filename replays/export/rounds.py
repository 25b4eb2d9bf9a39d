"""A trace's rounds as JSON lines or CSV, streamed in UTF-8."""

from collections.abc import Callable, Iterator, Sequence

from ..storage.round_columns import ROUND_FIELDS
from ..storage.state_columns import STATE_PREFIX
from ..storage.trace import Trace
from .csv_cells import encode_csv_rows, escape_csv_cell
from .row_text import CSV, JSON, Cells, encode_json_value, iter_text_batches
from .text_columns import Part, iter_row_blocks


def _list_state_names(trace: Trace, last: int | None, include_state: bool) -> list[str]:
    return trace.list_state_names(last) if include_state else []


def _separate_columns(columns: Sequence[Cells]) -> list[Part]:
    return [part for cells in columns for part in (b",", *cells)][1:]


def _build_json_object(keys: Sequence[str], columns: Sequence[Cells]) -> Cells:
    members = [[encode_json_value(key) + b":", *cells] for key, cells in zip(keys, columns, strict=True)]
    return [b"{", *_separate_columns(members), b"}"]


def export_jsonl(
    trace: Trace,
    first: int = 1,
    last: int | None = None,
    *,
    state: bool = False,
    progress: Callable[[int], None] = lambda round_count: None,
) -> Iterator[bytes]:
    """Yield one JSON object for each round from `first` to `last`, in blocks of complete lines.

    With `state`, each object ends with the field `state`, which has the state values by key.
    `progress` takes the number of rounds yielded.
    """
    state_names = _list_state_names(trace, last, state)
    state_keys = [name.removeprefix(STATE_PREFIX) for name in state_names]
    keys = (*ROUND_FIELDS, "state") if state else ROUND_FIELDS
    for row_count, columns in iter_text_batches(trace, first, last, state_names, JSON, progress):
        if state:
            columns[len(ROUND_FIELDS) :] = [_build_json_object(state_keys, columns[len(ROUND_FIELDS) :])]
        yield from iter_row_blocks([*_build_json_object(keys, columns), b"\n"], row_count)


def export_csv(
    trace: Trace,
    first: int = 1,
    last: int | None = None,
    *,
    state: bool = False,
    progress: Callable[[int], None] = lambda round_count: None,
) -> Iterator[bytes]:
    """Yield a header, then a row for each round from `first` to `last`, in blocks of complete rows.

    With `state`, each row ends with a column `state.KEY` for each state value.
    `progress` takes the number of rounds yielded.
    """
    state_names = _list_state_names(trace, last, state)
    yield encode_csv_rows([[*ROUND_FIELDS, *map(escape_csv_cell, state_names)]])
    for row_count, columns in iter_text_batches(trace, first, last, state_names, CSV, progress):
        yield from iter_row_blocks([*_separate_columns(columns), b"\n"], row_count)
