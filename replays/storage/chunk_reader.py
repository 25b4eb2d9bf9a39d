"""Builds a Chunk from its record. Each field is decoded and validated on first access."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from timelygen.engine.common.arrays import IntArray
from timelygen.engine.common.limits import MAX_DIGITS, MAX_WORD_LENGTH, SATURATED
from timelygen.engine.records.chunk import Chunk, ChunkAnnotations, Move, Verdict, get_language_positions
from timelygen.engine.records.totals import COLUMN_TOTALS, Totals, get_event_mask
from timelygen.engine.strings import (
    PACKED_FLAG,
    SECOND_COPY_FLAG,
    TABLE_FLAG,
    BlockNumberCodec,
    IntegerCodec,
    StringCodec,
    TwinNumberCodec,
    WordCodec,
    create_codec,
)

from ..format import encoding, schema
from ..format.columns import STRING_COLUMNS, StoredColumns
from ..format.schema import TraceError
from ..format.validation import MONOTONIC_TOTALS, check_annotations, check_equal, check_range

K = TypeVar("K")
V = TypeVar("V")
ErrorContext = Callable[[], AbstractContextManager[None]]
"""Returns a context manager that adds the path and the chunk's rounds to a TraceError."""

MAX_COLUMN_VALUES = {"move": int(max(Move)), "verdict": int(max(Verdict)), "source": SATURATED // 4}
EVENTS_BY_COLUMN = {"move": ("speculations", "substitutes"), "verdict": ("hallucinations", "late")}


class LazyMapping(Mapping[K, V]):
    def __init__(self, load_items: Callable[[], Mapping[K, V]], wrap_errors: ErrorContext) -> None:
        self._load_items, self._wrap_errors = load_items, wrap_errors

    @cached_property
    def _items(self) -> Mapping[K, V]:
        with self._wrap_errors():
            return self._load_items()

    def __getitem__(self, key: K) -> V:
        return self._items[key]

    def __iter__(self) -> Iterator[K]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)


class StringTable(dict[int, bytes]):
    """Compressed long strings by code. An entry is validated on lookup, to minimize the cost of a seek."""

    def __init__(self, entries: dict[int, bytes], codec: StringCodec, wrap_errors: ErrorContext) -> None:
        super().__init__(entries)
        alphabet = codec.alphabet if isinstance(codec, WordCodec) else ""
        self._is_signed = isinstance(codec, IntegerCodec)
        self._deletion_table, self._wrap_errors = dict.fromkeys(map(ord, alphabet)), wrap_errors

    def __getitem__(self, code: int) -> bytes:
        entry, description = super().__getitem__(code), f"entry {code} of chunk.table"
        with self._wrap_errors():
            data = encoding.decompress_frame(entry, description, 4 * MAX_WORD_LENGTH)
            if self._is_signed:
                data = data.removeprefix(b"-")
            if self._deletion_table:
                word = data.decode(errors="surrogateescape")
                if len(word) > MAX_WORD_LENGTH or word.translate(self._deletion_table):
                    raise TraceError(
                        f"{description} must be at most {MAX_WORD_LENGTH:,} letters of the alphabet"
                    )
            elif not data.isdigit() or len(data) > MAX_DIGITS or data.startswith(b"0"):
                raise TraceError(f"{description} must be at most {MAX_DIGITS:,} digits, with no leading zero")
        return entry

    def __setitem__(self, code: int, entry: bytes) -> None:
        raise TypeError("the string table of a stored chunk is read-only; encode with a separate codec")


class ValidatedColumns(StoredColumns):
    """Raises TraceError for a column that is out of range or inconsistent with the chunk's totals."""

    def __init__(
        self,
        record: schema.ChunkRecord,
        codec_spec: Mapping[str, Any],
        initial_totals: Totals,
        final_totals: Totals,
        wrap_errors: ErrorContext,
    ) -> None:
        super().__init__(record.columns)
        self._initial_totals, self._final_totals = initial_totals, final_totals
        self._wrap_errors = wrap_errors
        self.codec = create_codec(codec_spec)
        self._base_codec = self.codec.inner if isinstance(self.codec, TwinNumberCodec) else self.codec
        with wrap_errors():
            entries = _decode_field(record.table, dict[schema.Count, bytes], "chunk.table")
        self.codec.table = self._base_codec.table = StringTable(entries, self._base_codec, wrap_errors)

    def _unpack_column(self, name: str) -> IntArray:
        with self._wrap_errors():
            values, description = super()._unpack_column(name), f"column {name!r}"
            if name == "credited":
                check_range(values, 1, self._final_totals["settled"], description)
            elif name in STRING_COLUMNS:
                self._check_codes(values, description)
            else:
                self._check_bounds(name, values, description)
                self._check_totals(name, values, description)
        return values

    def _check_codes(self, codes: IntArray, description: str) -> None:
        # Clearing the twin bit preserves the sign, so a negative code is still detected.
        codes = codes if self._base_codec is self.codec else codes & ~SECOND_COPY_FLAG
        min_code = max(getattr(self._base_codec, "least", 0), 0)
        if codes.min() < min_code:
            raise TraceError(f"{description} must have codes of at least {min_code:,}, got {codes.min():,}")
        table_codes = codes[
            codes >= (TABLE_FLAG if isinstance(self._base_codec, BlockNumberCodec) else PACKED_FLAG)
        ]
        if missing_codes := set(table_codes.tolist()).difference(self.codec.table):
            raise TraceError(f"{description} has code {min(missing_codes)}, which is not in chunk.table")

    def _check_bounds(self, name: str, values: IntArray, description: str) -> None:
        initial = self._initial_totals
        if name in MONOTONIC_TOTALS:  # The upper bound is the final total, which `_check_totals` compares.
            minimum = max(initial[name], int(name == "epoch"))
            if values[0] < minimum or (values[1:] < values[:-1]).any():
                raise TraceError(f"{description} must be nondecreasing and at least {minimum:,}")
        elif values.view(np.uint64).max() > (maximum := MAX_COLUMN_VALUES.get(name, SATURATED)):
            # The unsigned view tests both bounds in one pass. This call formats the error.
            check_range(values, 0, maximum, description)
        if name in ("timely", "prefix", "union"):
            if values[-1] > initial["settled"] and (values > self["settled"]).any():
                raise TraceError(f"{description} exceeds column 'settled'")
        elif name in ("epoch", "outside") and values.max() > initial["round"]:
            rounds = np.arange(initial["round"] + 1, self._final_totals["round"] + 1)
            if (values > rounds).any():
                raise TraceError(f"{description} exceeds the round number")

    def _check_totals(self, name: str, values: IntArray, description: str) -> None:
        initial, final = self._initial_totals, self._final_totals
        if name in COLUMN_TOTALS:
            check_equal(int(values[-1]), final[name], f"the last value of {description}")
        for event in EVENTS_BY_COLUMN.get(name, ()):
            chunk = Chunk(initial["round"] + 1, len(values), {name: values}, self.codec, {}, {})
            count = int(np.count_nonzero(get_event_mask(event, chunk, initial)))
            check_equal(count, final[event] - initial[event], f"the {event!r} count of {description}")


def _decode_field(frame: bytes, expected_type: type[V], description: str) -> V:
    return encoding.decode_msgpack(encoding.decompress_frame(frame, description), expected_type, description)


def open_chunk(
    record: schema.ChunkRecord,
    codec_spec: Mapping[str, Any],
    initial_totals: Totals,
    final_totals: Totals,
    wrap_errors: ErrorContext,
) -> Chunk:
    columns = ValidatedColumns(record, codec_spec, initial_totals, final_totals, wrap_errors)

    def load_names() -> dict[int, str]:
        names = _decode_field(record.names, dict[int, str], "chunk.names")
        if missing_positions := set(get_language_positions(columns)).difference(names):
            raise TraceError(f"chunk.names has no entry for position {min(missing_positions):,}")
        return names

    def load_annotations() -> dict[str, ChunkAnnotations]:
        annotations_by_role = _decode_field(
            record.commentary, dict[str, ChunkAnnotations], "chunk.commentary"
        )
        if missing_roles := {"adversary", "generator"}.difference(annotations_by_role):
            raise TraceError(f"chunk.commentary has no entry for {min(missing_roles)!r}")
        for annotations in annotations_by_role.values():
            check_annotations(annotations, record.first, final_totals["round"])
        return annotations_by_role

    return Chunk(
        record.first,
        record.count,
        columns,
        columns.codec,
        LazyMapping(load_names, wrap_errors),
        LazyMapping(load_annotations, wrap_errors),
    )
