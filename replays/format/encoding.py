"""Serialization of traces: checksummed records, Zstandard frames and packed integers."""

import os
import zlib
from typing import Any, BinaryIO, NamedTuple, TypeVar, get_args

import msgpack
import msgspec
import numpy as np
import zstandard
from msgspec import Struct

from timelygen.engine.common.arrays import IntArray, compute_deltas
from timelygen.engine.common.compression import zstd_contexts

from .schema import FORMAT_VERSION, MAGIC, MAX_RECORD_BYTES, ByteWidth, PackedIntegers, TraceError

T = TypeVar("T")
BIN32_MARKER = b"\xc6"
"""The msgpack type byte of a binary whose size follows as four big-endian bytes."""


class Record(NamedTuple):
    kind: str
    body: bytes
    end_offset: int


def check_size(size: int, description: str) -> None:
    """Raise TraceError if `size` exceeds MAX_RECORD_BYTES. `description` names the data in the message."""
    if size > MAX_RECORD_BYTES:
        raise TraceError(f"{description} has a size of {size:,} bytes; the limit is {MAX_RECORD_BYTES:,}")


def _compute_checksum(kind: str, body: bytes) -> int:
    return zlib.crc32(body, zlib.crc32(kind.encode()))


def encode_record(kind: str, body: bytes | Struct) -> bytes:
    """Return the top-level msgpack object [`kind`, checksum, `body`]."""
    data = body if isinstance(body, bytes) else encode_msgpack(body)
    check_size(len(data), f"the {kind} record")
    return bytes(msgpack.packb([kind, _compute_checksum(kind, data), data]))


def encode_trailer(index_offset: int) -> bytes:
    return encode_record("end", index_offset.to_bytes(8, "big"))


def encode_preamble(version: int) -> bytes:
    return bytes(MAGIC + msgpack.packb(version))


def parse_preamble(prefix: bytes) -> int:
    """Validate the magic and the format version at the start of `prefix`, and return their size in bytes."""
    if not prefix:
        raise TraceError("it is empty")
    if not MAGIC.startswith(prefix[: len(MAGIC)]):
        raise TraceError(f"it is not a timelygen trace: its first bytes are {prefix[:8]!r}")
    unpacker = msgpack.Unpacker(max_array_len=0, max_map_len=0)
    unpacker.feed(prefix[len(MAGIC) :])
    try:
        version = unpacker.unpack()
    except msgpack.OutOfData:
        raise TraceError("its format version is truncated") from None
    except (ValueError, msgpack.UnpackException):
        version = None
    if type(version) is not int or version < 1:
        raise TraceError("it is not a timelygen trace: its format version is not a positive integer")
    if version > FORMAT_VERSION:
        raise TraceError(
            f"it has format version {version}; upgrade timelygen, which reads versions 1 to {FORMAT_VERSION}"
        )
    return len(MAGIC) + int(unpacker.tell())


def read_record(file: BinaryIO, offset: int) -> Record | None:
    """Return the record at `offset`, or None if `file` ends before the record does."""
    description = f"the record at byte {offset:,}"
    file.seek(offset)
    # A record contains no array or map, so the unpacker must not allocate one.
    unpacker = msgpack.Unpacker(
        file, read_size=1 << 14, max_buffer_size=MAX_RECORD_BYTES + 64, max_array_len=0, max_map_len=0
    )
    fields = []
    try:
        if unpacker.read_array_header() == 3:
            kind, checksum = unpacker.unpack(), unpacker.unpack()
            body_prefix = os.pread(file.fileno(), 5, offset + unpacker.tell())
            if body_prefix.startswith(BIN32_MARKER):
                check_size(int.from_bytes(body_prefix[1:], "big"), description)
            fields = [kind, checksum, unpacker.unpack()]
    except msgpack.OutOfData:
        return None
    except (ValueError, msgpack.UnpackException):
        pass
    match fields:
        case [str(kind), int(checksum), bytes(body)]:
            if checksum != (actual := _compute_checksum(kind, body)):
                raise TraceError(
                    f"{description} fails its checksum: expected {checksum:#010x}, got {actual:#010x}"
                )
            return Record(kind, body, offset + unpacker.tell())
    raise TraceError(f"{description} is malformed: expected an array of a string, an integer and a binary")


def encode_msgpack(value: Any) -> bytes:
    try:
        return msgspec.msgpack.encode(value)
    except UnicodeEncodeError:  # User text can contain lone surrogates. This fallback is 12 times slower.
        return bytes(
            msgpack.packb(msgspec.to_builtins(value, builtin_types=[bytes]), unicode_errors="replace")
        )


def decode_msgpack(data: bytes, expected_type: type[T], description: str) -> T:
    """Decode `data` as `expected_type`. `description` names the data in an error message."""
    try:
        return msgspec.msgpack.decode(data, type=expected_type)
    except (ValueError, RecursionError) as error:
        raise TraceError(f"{description} is malformed: {error}") from None


def compress_frame(data: bytes | memoryview) -> bytes:
    return zstd_contexts.compressor.compress(data)


def decompress_frame(frame: bytes, description: str, max_size: int = MAX_RECORD_BYTES) -> bytes:
    """Decompress `frame`, which must declare a content size of at most `max_size` bytes."""
    try:
        if 0 <= (size := zstandard.frame_content_size(frame)) <= max_size:
            return zstd_contexts.decompressor.decompress(frame, allow_extra_data=False)
    except zstandard.ZstdError as error:
        raise TraceError(f"{description} is not a valid Zstandard frame: {error}") from None
    actual = "none" if size < 0 else f"{size:,}"
    raise TraceError(f"{description} must declare a size of at most {max_size:,} bytes, got {actual}")


def pack_integers(values: IntArray) -> PackedIntegers:
    start = int(values[0]) if len(values) else 0
    deltas = compute_deltas(values, start)
    max_magnitude = max(int(deltas.max(initial=0)), -int(deltas.min(initial=0)) - 1)
    width = next(width for width in get_args(ByteWidth) if max_magnitude < 1 << (8 * width - 1))
    data = deltas.astype(f"<i{width}", copy=False).data
    return PackedIntegers(len(values), start, width, compress_frame(data))


def unpack_integers(
    packed: PackedIntegers, expected_count: int, description: str = "a packed array"
) -> IntArray:
    """Return the integers in `packed`. `expected_count` bounds the allocation, whatever the file declares."""
    if packed.count != expected_count:
        raise TraceError(f"{description} must have {expected_count:,} values, got {packed.count:,}")
    expected_size = expected_count * packed.width
    if len(data := decompress_frame(packed.data, description, expected_size)) != expected_size:
        raise TraceError(f"{description} must decompress to {expected_size:,} bytes, got {len(data):,}")
    values: IntArray = np.frombuffer(data, f"<i{packed.width}").astype(np.int64)
    values[:1] += packed.start
    return values.cumsum(out=values)
