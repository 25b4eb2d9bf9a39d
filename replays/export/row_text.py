"""The cells of a trace's rounds as JSON or CSV text, in batches of bounded size."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from timelygen.engine.common.arrays import FloatArray, IntArray
from timelygen.engine.common.text import CONTROL_CODE_POINTS
from timelygen.engine.records.chunk import Chunk, Move, Verdict
from timelygen.engine.records.totals import compute_ratio_series
from timelygen.engine.strings import StringCodec, WordCodec
from timelygen.engine.strings.number_arrays import decode_numbers

from ..storage.round_columns import ROUND_FIELDS
from ..storage.state_columns import StateValue
from ..storage.trace import Trace
from .csv_cells import escape_csv_cell
from .text_columns import (
    Part,
    format_integers,
    format_json_numbers,
    format_numbers,
    format_runs,
    mask_part,
    select_texts,
)

BATCH_BYTES = 1 << 22
ROW_BYTES, LONG_STRING_BYTES = 256, 1 << 14
"""Estimates of a row's size without its note and state, and of the addition for strings in the table."""
UNESCAPED_CONTROL_PATTERN = re.compile(
    f"[{''.join(chr(code) for code in CONTROL_CODE_POINTS if code >= 0x7F)}]"
)
CSV_SPECIAL_PATTERN = re.compile('[,"\n]')
MIN_POSITIONAL_FLOAT = 1e-4
"""From this value on, `repr` and msgspec format a ratio identically."""

Cells = list[Part]
"""The parts whose concatenation is one column of the table."""


def encode_json_value(value: StateValue) -> bytes:
    text = msgspec.json.encode(value)
    if text.isascii() and b"\x7f" not in text:
        return text
    return UNESCAPED_CONTROL_PATTERN.sub(lambda match: f"\\u{ord(match[0]):04x}", text.decode()).encode()


def encode_csv_value(value: StateValue) -> bytes:
    """Return the cell that `csv.writer` writes for `value`, with text escaped by `escape_csv_cell`."""
    text = escape_csv_cell(value) if type(value) is str else "" if value is None else str(value)
    return ('"' + text.replace('"', '""') + '"' if CSV_SPECIAL_PATTERN.search(text) else text).encode()


def _encode_csv_ratios(ratios: FloatArray) -> list[bytes]:
    if ((ratios > 0) & (ratios < MIN_POSITIONAL_FLOAT)).any():
        return repr(ratios.tolist())[1:-1].encode().split(b", ")
    return format_json_numbers(ratios)


class Dialect(NamedTuple):
    encode_value: Callable[[StateValue], bytes]
    encode_ratios: Callable[[FloatArray], list[bytes]]
    quote: bytes
    """Encloses a string that needs no escaping."""


JSON = Dialect(encode_json_value, format_json_numbers, b'"')
CSV = Dialect(encode_csv_value, _encode_csv_ratios, b"")


class IndexedTexts(NamedTuple):
    """A column whose row i is `texts[indices[i]]`."""

    texts: list[bytes]
    indices: IntArray

    def format_rows(self, rows: slice) -> Cells:
        indices = self.indices[rows]
        start, stop = indices.min(), indices.max() + 1
        return [select_texts(self.texts[start:stop], indices - start)]


def _encode_values(values: Sequence[StateValue], indices: IntArray, dialect: Dialect) -> IndexedTexts:
    texts = {text: dialect.encode_value(text) for text in set(values) if type(text) is str}
    encoded = [texts[value] if type(value) is str else dialect.encode_value(value) for value in values]
    return IndexedTexts(encoded, indices)


def _encode_notes(chunk: Chunk, dialect: Dialect) -> IndexedTexts:
    annotations = chunk.annotations["generator"]
    rows = np.array(annotations.note_rounds, np.int64) - chunk.first_round
    has_note = np.zeros(chunk.round_count, np.bool_)
    has_note[rows] = True
    values: list[StateValue] = [None] * (2 * len(rows) + 1)  # None around each note keeps indices ascending
    values[1::2] = annotations.notes
    return _encode_values(values, 2 * has_note.cumsum() - has_note, dialect)


def _format_strings(codec: StringCodec, codes: IntArray, dialect: Dialect) -> Cells:
    if numbers := decode_numbers(codec, codes):
        return [dialect.quote, format_numbers(numbers), dialect.quote]
    strings, rows = list(map(codec.format_code, codes.tolist())), np.arange(len(codes))
    if isinstance(codec, WordCodec) and not codec.alphabet.isalnum():
        return [select_texts(list(map(dialect.encode_value, strings)), rows)]
    return [dialect.quote, select_texts(list(map(str.encode, strings)), rows), dialect.quote]


class ChunkFormatter:
    """Formats the columns ROUND_FIELDS and `state_names` of one chunk."""

    def __init__(self, trace: Trace, chunk: Chunk, state_names: Sequence[str], dialect: Dialect) -> None:
        self._chunk, self._dialect, self._null = chunk, dialect, dialect.encode_value(None)
        totals = {name: trace.get_chunk_values(name, chunk) for name in ("round", "hallucinations")}
        self._rounds = totals["round"]
        self._ratios = {
            "mu": np.nan_to_num(compute_ratio_series("mu", chunk.columns)),
            "hallucination_rate": compute_ratio_series("hallucination_rate", totals),
        }
        self._texts = {
            "move": _encode_values(list(Move.__members__), chunk["move"], dialect),
            "verdict": _encode_values(list(Verdict.__members__), chunk["verdict"], dialect),
            "note": _encode_notes(chunk, dialect),
        }
        for name in state_names:
            values, lengths = trace.get_state_runs(name, chunk)
            self._texts[name] = _encode_values(values, np.arange(len(values)).repeat(lengths), dialect)

    def get_batch_size(self) -> int:
        row_bytes = ROW_BYTES + sum(max(map(len, column.texts)) for column in self._texts.values())
        return max(1, BATCH_BYTES // (row_bytes + (LONG_STRING_BYTES if self._chunk.codec.table else 0)))

    def format_column(self, name: str, rows: slice) -> Cells:
        chunk, dialect = self._chunk, self._dialect
        match name:
            case "round":
                return [format_integers(self._rounds[rows])]
            case "epoch" | "settled" | "timely":
                return [format_integers(chunk[name][rows])]
            case "source" | "stage":
                return [mask_part(chunk[name][rows] > 0, format_integers(chunk[name][rows]), self._null)]
            case "revealed" | "output":
                return _format_strings(chunk.codec, chunk[name][rows], dialect)
            case "mu":
                ratios = format_runs(self._ratios[name][rows], dialect.encode_ratios)
                return [mask_part(chunk["settled"][rows] > 0, ratios, self._null)]
            case "hallucination_rate":
                return [format_runs(self._ratios[name][rows], dialect.encode_ratios)]
        return self._texts[name].format_rows(rows)


def iter_text_batches(
    trace: Trace,
    first: int,
    last: int | None,
    state_names: Sequence[str],
    dialect: Dialect,
    progress: Callable[[int], None],
) -> Iterator[tuple[int, list[Cells]]]:
    """Yield the row count and the columns ROUND_FIELDS and `state_names`, for rounds `first` to `last`."""
    last = trace.rounds if last is None else last
    for chunk in trace.iter_chunks(first, last):
        formatter = ChunkFormatter(trace, chunk, state_names, dialect)
        batch_size, stop = formatter.get_batch_size(), min(last, chunk.last_round) + 1
        for start in range(max(first, chunk.first_round), stop, batch_size):
            row_count = min(batch_size, stop - start)
            rows = chunk.get_slice(start, start + row_count - 1)
            yield row_count, [formatter.format_column(name, rows) for name in (*ROUND_FIELDS, *state_names)]
            progress(start + row_count - first)
