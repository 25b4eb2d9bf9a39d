"""Streams a trace to disk, within the limits that the reader enforces."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec import UNSET

from timelygen.engine.common.arrays import to_int_array
from timelygen.engine.common.errors import InputError
from timelygen.engine.records.chunk import COLUMNS, Chunk, ChunkAnnotations, get_language_positions
from timelygen.engine.records.density import DensitySpan
from timelygen.engine.records.ending import Ending
from timelygen.engine.records.totals import INITIAL_TOTALS, Totals, compute_totals, make_totals
from timelygen.engine.strings import SECOND_COPY_FLAG, TABLE_FLAG

from ..files import create_locked_file, wrap_write_errors
from ..format import encoding, schema
from ..format.columns import STRING_COLUMNS, pack_columns
from ..format.rank_index import RankIndex
from ..format.validation import check_header
from ..format.versions import select_format_version

MAX_CHUNK_TEXT_BYTES = 1 << 20
"""A chunk with more bytes of annotations, names and long strings is split, to bound the cost of a seek."""


class TraceWriteError(InputError):
    """A write to a trace failed. The file retains its first `written_round_count` rounds."""

    def __init__(self, message: str, written_round_count: int = 0) -> None:
        super().__init__(message)
        self.written_round_count = written_round_count


def summarize_chunk(
    chunk: Chunk, initial_totals: Totals
) -> tuple[list[int], DensitySpan, schema.PackedIntegers]:
    """Return the final totals, the density span and the packed checkpoints of `chunk`."""
    interval = schema.CHECKPOINT_INTERVAL
    rows = np.r_[-chunk.first_round % interval : chunk.round_count : interval, chunk.round_count - 1]
    totals = compute_totals(chunk, initial_totals, chunk.first_round + rows)
    span = DensitySpan.from_chunk(chunk, initial_totals)
    return totals[:, -1].tolist(), span, encoding.pack_integers(totals[:, :-1].ravel())


def _encode_text_fields(chunk: Chunk) -> dict[str, bytes]:
    """Return the uncompressed `names`, `table` and `commentary` fields of the record for `chunk`."""
    table = {}
    if chunk.codec.table:
        codes = np.concatenate([chunk[name] for name in STRING_COLUMNS]) & ~SECOND_COPY_FLAG
        table = {code: chunk.codec.table[code] for code in np.unique(codes[codes >= TABLE_FLAG]).tolist()}
    fields = {"names": dict(chunk.language_names), "table": table, "commentary": dict(chunk.annotations)}
    return {name: encoding.encode_msgpack(value) for name, value in fields.items()}


def _slice_annotations(annotations: ChunkAnnotations, first: int, last: int) -> ChunkAnnotations:
    change_slice, note_slice = (
        slice(bisect_right(rounds, first - 1), bisect_right(rounds, last))
        for rounds in (annotations.change_rounds, annotations.note_rounds)
    )
    return ChunkAnnotations(
        annotations.get_state(first - 1),
        annotations.change_rounds[change_slice],
        annotations.changes[change_slice],
        annotations.note_rounds[note_slice],
        annotations.notes[note_slice],
    )


def _slice_chunk(chunk: Chunk, first: int, last: int) -> Chunk:
    columns = {name: chunk[name][chunk.get_slice(first, last)] for name in COLUMNS}
    base_count = chunk.get_value("timely", chunk.last_round) - len(chunk["credited"])
    start = chunk.get_value("timely", first - 1) - base_count if first > chunk.first_round else 0
    columns["credited"] = chunk["credited"][start : chunk.get_value("timely", last) - base_count]
    names = {position: chunk.language_names[position] for position in get_language_positions(columns)}
    annotations_by_role = {
        role: _slice_annotations(annotations, first, last) for role, annotations in chunk.annotations.items()
    }
    return Chunk(first, last + 1 - first, columns, chunk.codec, names, annotations_by_role)


def _split_chunk(chunk: Chunk) -> Iterator[tuple[Chunk, dict[str, bytes]]]:
    """Yield slices of `chunk` that are within the size limits, each with its encoded text fields."""
    text_fields = _encode_text_fields(chunk)
    text_size = sum(map(len, text_fields.values()))
    slice_count = min(
        chunk.round_count,
        max(-(-text_size // MAX_CHUNK_TEXT_BYTES), -(-chunk.round_count // schema.MAX_CHUNK_ROUNDS)),
    )
    if slice_count == 1:
        yield chunk, text_fields
        return
    slice_length = -(-chunk.round_count // slice_count)
    for first in range(chunk.first_round, chunk.last_round + 1, slice_length):
        yield from _split_chunk(_slice_chunk(chunk, first, min(first + slice_length - 1, chunk.last_round)))


class TraceWriter:
    """Appends records without buffering. `write_index` completes the file."""

    def __init__(self, path: Path, header: schema.TraceHeader, force: bool = False) -> None:
        self.path, self._header = path, header
        body = encoding.encode_msgpack(header)
        try:
            header_record = encoding.encode_record("header", body)
            check_header(encoding.decode_msgpack(body, schema.TraceHeader, "the header"))
        except schema.TraceError as error:
            raise InputError(f"the scenario cannot be recorded in {path}: {error}") from None
        self.totals = INITIAL_TOTALS
        self._chunk_offsets: list[int] = []
        self._chunk_totals: list[list[int]] = []
        self._spans: list[DensitySpan] = []
        self._rank_index = RankIndex.create_empty()
        self._file = create_locked_file(path, force)
        try:
            self._append_bytes(encoding.encode_preamble(select_format_version(header)) + header_record)
        except InputError:
            self.close()
            path.unlink()
            raise

    def _append_bytes(self, data: bytes) -> int:
        """Append `data` to the file, and return the offset at which it starts."""
        offset, remaining = self._file.tell(), memoryview(data)
        try:
            with wrap_write_errors(self.path):
                while remaining:
                    remaining = remaining[self._file.write(remaining) :]
        except InputError as error:
            round_count = self.totals["round"]
            suffix = f" after round {round_count:,}" if round_count else ""
            raise TraceWriteError(f"{error}{suffix}", round_count) from None
        return offset

    def write_chunk(self, chunk: Chunk) -> None:
        for subchunk, text_fields in _split_chunk(chunk):
            totals, span, checkpoints = summarize_chunk(subchunk, self.totals)
            for name, data in text_fields.items():
                encoding.check_size(
                    len(data), f"chunk.{name} of round {subchunk.first_round:,} in {self.path}"
                )
            frames = map(encoding.compress_frame, text_fields.values())
            columns = pack_columns(subchunk.columns)
            record = schema.ChunkRecord(
                subchunk.first_round, subchunk.round_count, totals, span, checkpoints, columns, *frames
            )
            self._rank_index.add_chunk(subchunk)
            self._chunk_offsets.append(self._append_bytes(encoding.encode_record("chunk", record)))
            self._chunk_totals.append(totals)
            self._spans.append(span)
            self.totals = make_totals(totals)

    def write_chunk_prefix(self, chunk: Chunk, last: int) -> None:
        """Write the rounds of `chunk` up to round `last`."""
        self.write_chunk(_slice_chunk(chunk, chunk.first_round, last) if last < chunk.last_round else chunk)

    def write_index(self, ending: Ending, strayed: int | None = None, languages: bytes | None = None) -> None:
        """Append the index, which stores `ending`, `strayed` and `languages`, and then the trailer."""
        spans = np.array([span.to_row() for span in self._spans], "<f8")
        index = schema.Index(
            encoding.pack_integers(to_int_array(self._chunk_offsets)),
            encoding.pack_integers(np.array(self._chunk_totals, np.int64).T.ravel()),
            encoding.compress_frame(spans.tobytes()),
            encoding.pack_integers(self._rank_index.output_rounds),
            encoding.pack_integers(self._rank_index.reveal_rounds),
            ending,
            sorted(self._header.scenario.bookmarks),
            strayed,
            languages or UNSET,
        )
        trailer = encoding.encode_trailer(self._file.tell())
        self._append_bytes(encoding.encode_record("index", index) + trailer)

    def rename_file(self, path: Path) -> None:
        """Rename the open file to `path`, atomically replacing any file there."""
        with wrap_write_errors(path):
            os.fsync(self._file.fileno())
            self.path = self.path.replace(path)

    def close(self) -> None:
        self._file.close()
