"""A trace's rounds as an Excel workbook, in which text cells stay text."""

import io
from collections.abc import Callable, Iterator
from tempfile import TemporaryDirectory
from typing import Any

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.limits import MAX_WORD_LENGTH
from timelygen.engine.common.text import sanitize_text

from ..storage.round_columns import ROUND_FIELDS, build_round_columns, decode_rows
from ..storage.trace import Trace

MAX_ROUND_COUNT = 2**20 - 1
"""A worksheet has 2^20 rows, and the first is the header."""
MAX_COLUMN_COUNT = 2**14
MAX_CELL_LENGTH = 32_767
MAX_EXACT_INTEGER = 10**15 - 1
"""Spreadsheets keep 15 significant digits."""
BATCH_SIZE = 512
"""Rows per batch. This bounds the memory used by long words."""


def _iter_batches(
    trace: Trace, first: int, last: int, state_names: list[str]
) -> Iterator[dict[str, list[Any]]]:
    for chunk in trace.iter_chunks(first, last):
        columns = build_round_columns(chunk, trace.get_initial_totals(chunk))
        columns |= {name: trace.get_state_runs(name, chunk).get_values() for name in state_names}
        for start in range(max(first, chunk.first_round), min(last, chunk.last_round) + 1, BATCH_SIZE):
            row_slice = chunk.get_slice(start, min(start + BATCH_SIZE - 1, last))
            yield decode_rows(chunk, columns, row_slice)


def export_xlsx(
    trace: Trace,
    first: int = 1,
    last: int | None = None,
    *,
    state: bool = False,
    progress: Callable[[int], None] = lambda round_count: None,
) -> bytes:
    """Return a workbook with the columns of `export_csv`. `progress` takes the number of rounds written."""
    from xlsxwriter import Workbook

    last = trace.rounds if last is None else last
    if (round_count := last - first + 1) > MAX_ROUND_COUNT:
        raise InputError(
            f"xlsx holds at most {MAX_ROUND_COUNT:,} rounds, got {round_count:,}: "
            "select a range with --from and --to, or use csv"
        )
    state_names = trace.list_state_names(last) if state else []
    if len(names := [*ROUND_FIELDS, *state_names]) > MAX_COLUMN_COUNT:
        raise InputError(f"xlsx holds at most {MAX_COLUMN_COUNT:,} columns, got {len(names):,}: use csv")
    buffer = io.BytesIO()
    with TemporaryDirectory() as directory:
        # A workbook closes its temporary file only by writing the archive, so it does that after errors too.
        with Workbook(buffer, {"constant_memory": True, "tmpdir": directory}) as workbook:
            sheet, text_format = workbook.add_worksheet("rounds"), workbook.add_format({"num_format": "@"})
            sheet.freeze_panes(1, 1)
            sheet.set_column(0, len(names) - 1, 16)
            _write_row(sheet, 0, names, workbook.add_format({"bold": True}))
            for batch in _iter_batches(trace, first, last, state_names):
                for values in zip(*batch.values(), strict=True):
                    _write_row(sheet, values[0] - first + 1, values, text_format)
                progress(batch["round"][-1] - first + 1)
        return buffer.getvalue()


def _write_row(sheet: Any, row: int, values: Any, text_format: Any) -> None:
    for column, value in enumerate(values):
        if value is None:
            continue
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif not isinstance(value, str) and abs(value) <= MAX_EXACT_INTEGER:  # This excludes NaN.
            sheet.write_number(row, column, value)
        elif len(text := str(value)) > MAX_CELL_LENGTH:
            raise InputError(
                f"an xlsx cell holds at most {MAX_CELL_LENGTH:,} characters, "
                f"but round {values[0]:,} has a value of {len(text):,}: use csv or jsonl"
            )
        else:
            _write_text(sheet, row, column, text, text_format)


def _write_text(sheet: Any, row: int, column: int, text: str, text_format: Any) -> None:
    text = text if text.isprintable() else sanitize_text(text, MAX_WORD_LENGTH, multiline=True)
    if text.startswith("<r>") and text.endswith("</r>"):  # `write_string` would emit this as raw XML.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], text_format)
    else:
        sheet.write_string(row, column, text, text_format)
