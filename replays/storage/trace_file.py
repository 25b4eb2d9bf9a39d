"""Locates the records of a trace: through its index, or by a sequential scan if it has none."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock

import numpy as np

from timelygen.engine.common.text import truncate_text
from timelygen.engine.records.totals import TOTAL_NAMES

from ..format import encoding, schema
from ..format.schema import TraceError
from ..format.validation import (
    check_chunk,
    check_ending,
    check_equal,
    check_header,
    check_range,
    check_spans,
    check_totals,
)

FINGERPRINT_BYTES = 40
"""The size of the file prefix that identifies a trace. It includes the checksum of the header."""
SPAN_BYTES = 24


class CorruptChunkError(TraceError):
    """A range of rounds is unreadable. The rounds before `first_round` may be valid."""

    def __init__(self, path: Path, first_round: int, last_round: int, cause: object) -> None:
        message = f"{path} is damaged in rounds {first_round:,} to {last_round:,}: {cause}"
        super().__init__(message, last_valid_round=first_round - 1)
        self.first_round, self.cause = first_round, str(cause)


class TraceFile:
    """An open trace file. Row k of `boundary_totals` has the totals before chunk k, so it has one extra row.

    The arrays are replaced rather than mutated, `boundary_totals` last, so reading them requires no lock.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = RLock()
        try:
            if not stat.S_ISREG(path.stat().st_mode):
                file_type = "a directory" if path.is_dir() else "not a regular file"
                raise TraceError(f"cannot read {path}: it is {file_type}")
            self._file = path.open("rb", buffering=0)
        except OSError as error:
            raise TraceError(f"cannot read {path}: {error.strerror}") from None
        self._absolute_path = path.absolute()
        self.chunk_offsets = np.zeros(0, np.int64)
        self.boundary_totals = np.zeros((1, len(TOTAL_NAMES)), np.int64)
        self.chunk_spans = np.zeros((0, 3))
        """The DensitySpan of each chunk, as one row."""
        self.index: schema.Index | None = None
        """None if the file is still being recorded, truncated or corrupt."""
        self.index_offset = self._scan_offset = 0
        self.corruption = ""
        """The message of the error that stopped the sequential scan, or an empty string."""
        try:
            self._read_header()
            self._read_index()
            self._scan_records()
        except TraceError as error:
            self.close()
            raise TraceError(f"cannot read {path}: {error}") from None

    def _read_bytes(self, offset: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, offset)

    def _read_record(self, offset: int) -> encoding.Record | None:
        with self.lock:
            return encoding.read_record(self._file, offset)

    def _require_record(self, kind: str, offset: int) -> encoding.Record:
        """Return the record at `offset`. Raise TraceError if it is truncated or is not of `kind`."""
        if (record := self._read_record(offset)) is None:
            raise TraceError(f"the {kind} record at byte {offset:,} is truncated")
        if record.kind != kind:
            raise TraceError(
                f"expected record kind {kind!r} at byte {offset:,}, got {truncate_text(record.kind)!r}"
            )
        return record

    def _read_header(self) -> None:
        self._fingerprint = self._read_bytes(0, FINGERPRINT_BYTES)
        record = self._require_record("header", encoding.parse_preamble(self._fingerprint))
        self._scan_offset = self._header_end_offset = record.end_offset
        self.header = encoding.decode_msgpack(record.body, schema.TraceHeader, "the header")
        check_header(self.header)

    def _read_index(self) -> None:
        size = os.fstat(self._file.fileno()).st_size
        offset = int.from_bytes(self._read_bytes(size - 8, 8), "big")
        if self._scan_offset <= offset < size:
            with suppress(TraceError):  # The sequential scan reports the error.
                self._load_index(self._require_record("index", offset), offset)

    def _load_index(self, record: encoding.Record, offset: int) -> None:
        index = encoding.decode_msgpack(record.body, schema.Index, "the index")
        chunk_count = index.offsets.count
        if chunk_count > offset // schema.MIN_CHUNK_BYTES:
            raise TraceError(f"the index lists {chunk_count:,} chunks, which cannot fit in {offset:,} bytes")
        chunk_offsets = encoding.unpack_integers(index.offsets, chunk_count, "index.offsets")
        bounds = np.r_[self._header_end_offset - 1, chunk_offsets, offset]
        if (bounds[1:] <= bounds[:-1]).any():
            raise TraceError(
                f"index.offsets must strictly increase between {self._header_end_offset:,} and {offset:,}"
            )
        span_data = encoding.decompress_frame(index.spans, "index.spans", SPAN_BYTES * chunk_count)
        check_equal(len(span_data), SPAN_BYTES * chunk_count, "the size of index.spans")
        spans = np.frombuffer(span_data, "<f8").reshape(-1, 3)
        check_spans(spans)
        totals = encoding.unpack_integers(index.totals, chunk_count * len(TOTAL_NAMES), "index.totals")
        boundary_totals = np.vstack([self.boundary_totals[:1], totals.reshape(len(TOTAL_NAMES), -1).T])
        check_totals(boundary_totals, self.header)
        check_range(np.diff(boundary_totals[:, 0]), 1, schema.MAX_CHUNK_ROUNDS, "the round count of a chunk")
        check_ending(index, int(boundary_totals[-1, 0]), self.header)
        # A scan that reached the index has read every chunk.
        if self._scan_offset == offset and not np.array_equal(boundary_totals, self.boundary_totals):
            raise TraceError("index.totals differs from the totals in the chunk records")
        self.chunk_spans, self.chunk_offsets, self.boundary_totals = spans, chunk_offsets, boundary_totals
        self.index_offset, self._scan_offset, self.index = offset, record.end_offset, index

    @property
    def is_recording(self) -> bool:
        """Whether the file has no index and a writer holds its lock."""
        if self.index:
            return False
        # NFS implements flock as a byte-range lock, so a read-only descriptor can acquire only LOCK_SH.
        try:
            fcntl.flock(self._file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):  # A byte-range conflict is EAGAIN or EACCES.
            return True
        except OSError:  # The file system does not support locks, so no writer holds one.
            return False
        fcntl.flock(self._file, fcntl.LOCK_UN)
        return False

    @property
    def has_valid_trailer(self) -> bool:
        """Whether the file has an index that is followed by its trailer and by no other bytes."""
        if not self.index:
            return False
        trailer = encoding.encode_trailer(self.index_offset)
        return self._read_bytes(self._scan_offset, len(trailer) + 1) == trailer

    def _matches_fingerprint(self) -> bool:
        return self._read_bytes(0, FINGERPRINT_BYTES) == self._fingerprint

    def check_unchanged(self) -> None:
        """Raise TraceError if the file was replaced, removed or truncated after it was opened."""
        descriptor_stat, path_stat = os.fstat(self._file.fileno()), None
        with suppress(OSError):
            path_stat = self._absolute_path.stat()
        if descriptor_stat.st_size < self._scan_offset:
            raise TraceError(f"{self.path} was truncated to {descriptor_stat.st_size:,} bytes while open")
        if not (path_stat and os.path.samestat(descriptor_stat, path_stat) and self._matches_fingerprint()):
            raise TraceError(f"{self.path} was replaced or removed while open")

    def load_new_records(self) -> None:
        """Load the records that were appended after the file was opened, or after the previous call."""
        self.check_unchanged()
        self._scan_records()

    def _scan_records(self) -> None:
        with self.lock:
            if self.index or self.corruption:
                return
            try:
                if index_record := self._scan_chunks():
                    self._load_index(index_record, self._scan_offset)
            except TraceError as error:
                self.corruption = str(error)

    def _scan_chunks(self) -> encoding.Record | None:
        """Load the chunks from `_scan_offset` on. Return the index record, or None at the end of the file."""
        offsets, spans, boundary_totals = [], [], [self.boundary_totals[-1]]
        try:
            while (record := self._read_record(self._scan_offset)) and record.kind != "index":
                if record.kind == "chunk":
                    chunk = encoding.decode_msgpack(record.body, schema.ChunkRecord, "the chunk record")
                    check_chunk(chunk, boundary_totals[-1], self.header)
                    offsets.append(self._scan_offset)
                    spans.append(chunk.span.to_row())
                    boundary_totals.append(np.array(chunk.totals))
                self._scan_offset = record.end_offset
            return record
        finally:
            if offsets:
                self.chunk_spans = np.vstack([self.chunk_spans, spans])
                self.chunk_offsets = np.append(self.chunk_offsets, offsets)
                self.boundary_totals = np.vstack([self.boundary_totals[:-1], boundary_totals])

    @contextmanager
    def wrap_chunk_errors(self, chunk_index: int) -> Iterator[None]:
        """Convert a TraceError to a CorruptChunkError with the path and the rounds of `chunk_index`."""
        try:
            yield
        except CorruptChunkError:
            raise
        except TraceError as error:
            self.check_unchanged()
            previous_round, last_round = self.boundary_totals[chunk_index : chunk_index + 2, 0].tolist()
            raise CorruptChunkError(self.path, previous_round + 1, last_round, error) from None

    def read_chunk_body(self, chunk_index: int) -> bytes:
        """Return the checksum-verified body of the chunk record at `chunk_index`."""
        with self.wrap_chunk_errors(chunk_index):
            record = self._require_record("chunk", int(self.chunk_offsets[chunk_index]))
            if not self._matches_fingerprint():
                raise TraceError("the header changed after the file was opened")
            return record.body

    def read_chunk_record(self, chunk_index: int) -> schema.ChunkRecord:
        with self.wrap_chunk_errors(chunk_index):
            body = self.read_chunk_body(chunk_index)
            record = encoding.decode_msgpack(body, schema.ChunkRecord, "the chunk record")
            check_chunk(record, self.boundary_totals[chunk_index], self.header)
            for name, actual, expected in zip(
                TOTAL_NAMES, record.totals, self.boundary_totals[chunk_index + 1].tolist(), strict=True
            ):
                if actual != expected:
                    raise TraceError(
                        f"total {name!r} is {actual:,} in the chunk, but {expected:,} in the index"
                    )
            return record

    def check_layout(self) -> None:
        """Validate what indexed reads skip: the checksum and offset of every record, and the trailer."""
        if not self.index:
            return
        offset, chunk_offsets = self._header_end_offset, []
        while offset < self.index_offset and (record := self._read_record(offset)):
            if record.kind == "chunk":
                chunk_offsets.append(offset)
            offset = record.end_offset
        if offset != self.index_offset or chunk_offsets != self.chunk_offsets.tolist():
            raise TraceError("index.offsets differs from the offsets of the chunk records")
        if not self.has_valid_trailer:
            raise TraceError(
                f"the trailer at byte {self._scan_offset:,} is truncated, corrupt or followed by extra bytes"
            )

    def close(self) -> None:
        self._file.close()
