"""Formats whole columns at a time.

A text column is an array of fixed-width byte strings, in which NUL bytes are padding wherever they occur.
Text therefore must not contain NUL, which JSON escapes and CSV replaces.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from timelygen.engine.common.arrays import BoolArray, IntArray
from timelygen.engine.strings.number_arrays import NumberArray

TextColumn = NDArray[np.bytes_]
Part = TextColumn | bytes
"""One text for each row, or the same text for all rows."""

BLOCK_BYTES = 1 << 19
"""A larger block misses the CPU cache, and the allocator returns its pages to the system after each use."""
GROUP_DIGITS = 4
GROUP_SIZE = 10**GROUP_DIGITS


def _pack_rows(parts: Sequence[Part], row_count: int) -> bytearray:
    """Return `row_count` rows of equal width, each with its `parts` and their padding."""
    fields = [part if isinstance(part, bytes) else bytes(part.itemsize) for part in parts]
    template = bytearray().join(fields)
    rows = template * row_count
    for part, offset in zip(parts, accumulate(map(len, fields), initial=0), strict=False):
        if not isinstance(part, bytes):
            np.ndarray(row_count, part.dtype, rows, offset, (len(template),))[:] = part
    return rows


def _concatenate_parts(parts: Sequence[Part], row_count: int) -> TextColumn:
    rows = _pack_rows(parts, row_count)
    return np.frombuffer(rows, f"S{len(rows) // row_count}")


def iter_row_blocks(parts: Sequence[Part], row_count: int) -> Iterator[bytes]:
    """Yield the `parts` of the first row, then those of the second, and so on, in blocks of complete rows."""
    row_bytes = sum(len(part) if isinstance(part, bytes) else part.itemsize for part in parts)
    block_size = max(1, BLOCK_BYTES // row_bytes)
    for start in range(0, row_count, block_size):
        stop = min(start + block_size, row_count)
        block_parts = [part if isinstance(part, bytes) else part[start:stop] for part in parts]
        yield bytes(_pack_rows(block_parts, stop - start).translate(None, b"\0"))


def select_texts(texts: Sequence[bytes], indices: IntArray) -> Part:
    if len(texts) == 1:
        return texts[0]
    return np.array(texts, f"S{max(map(len, texts))}").take(indices)  # numpy is slower to infer the width.


def format_runs(values: NDArray[Any], format_values: Callable[[Any], Sequence[bytes]]) -> Part:
    """Format `values` with `format_values`, which receives one value for each run of equal ones."""
    is_start = np.r_[True, values[1:] != values[:-1]]
    return select_texts(format_values(values[is_start]), is_start.cumsum() - 1)


def mask_part(mask: BoolArray, part: Part, default: bytes = b"") -> Part:
    """Return `part` where `mask` is true, and `default` elsewhere."""
    return part if mask.all() else np.where(mask, part, default) if mask.any() else default


def format_json_numbers(values: NDArray[Any]) -> list[bytes]:
    return msgspec.json.encode(values.tolist())[1:-1].split(b",")


@cache
def _build_group_table() -> TextColumn:
    """Return the text of each n < GROUP_SIZE: at index n without leading zeros, then with them."""
    numbers, weights = np.arange(GROUP_SIZE)[:, None], 10 ** np.arange(GROUP_DIGITS)[::-1]
    digits = (numbers // weights % 10 + ord("0")).astype(np.uint8)
    return np.concatenate([digits * (numbers >= weights), digits]).view(f"S{GROUP_DIGITS}").ravel()


def format_integers(values: IntArray) -> Part:
    """Return `values` in decimal."""
    if (values == values[0]).all():
        return b"%d" % values[0]
    groups: list[Part] = []
    remaining = np.abs(values)
    while remaining.any():
        higher = remaining // GROUP_SIZE
        groups.append(_build_group_table().take(remaining - (higher - (higher > 0)) * GROUP_SIZE))
        remaining = higher
    parts = [mask_part(values < 0, b"-"), *reversed(groups), mask_part(values == 0, b"0")]
    return _concatenate_parts(parts, len(values))


def format_numbers(numbers: NumberArray) -> Part:
    """Return `str` of each of `numbers`."""
    is_far, exponents, offsets, base, scale = numbers
    if not is_far.any():
        return format_integers(offsets)
    parts = [
        mask_part(is_far, b"%d^" % base if scale == 1 else b"%d*%d^" % (scale, base)),
        mask_part(is_far, format_integers(exponents * is_far)),
        mask_part(is_far & (offsets > 0), b"+"),
        mask_part(~is_far | (offsets > 0), format_integers(offsets)),
    ]
    return _concatenate_parts(parts, len(offsets))
