"""Array types, and conversions between numpy arrays and roaring bitmaps."""

from array import array
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap64

IntArray = NDArray[np.int64]
FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]
Codes = Sequence[int]
"""A list, an `array("Q")`, or a range with step 1."""


def to_int_array(values: Sequence[int]) -> IntArray:
    if isinstance(values, range):
        return np.arange(values.start, values.stop, values.step)
    if isinstance(values, array):
        return np.frombuffer(values, np.int64).copy()
    return np.fromiter(values, np.int64, len(values))


def to_code_array(codes: Codes | IntArray) -> "array[int]":
    return array("Q", (to_int_array(codes) if isinstance(codes, Sequence) else codes).tobytes())


def compute_deltas(values: IntArray, previous_value: int) -> IntArray:
    """Return the difference of each of `values` from its predecessor, starting from `previous_value`."""
    deltas = np.empty(len(values), np.int64)
    deltas[:1] = values[:1] - previous_value
    np.subtract(values[1:], values[:-1], out=deltas[1:])
    return deltas


def expand_steps(values: IntArray, change_indices: IntArray, length: int) -> IntArray:
    """Return `length` elements that equal `values[0]`, then the next value from each of `change_indices`."""
    return np.repeat(values, compute_deltas(np.append(change_indices, length), 0))


def is_consecutive(values: IntArray) -> bool:
    return bool((values[1:] - values[:-1] == 1).all())


def compact_codes(codes: Codes) -> Codes:
    """Return `codes` as a range if they are consecutive, and unchanged otherwise."""
    return range(codes[0], codes[-1] + 1) if codes and is_consecutive(to_int_array(codes)) else codes


def to_bitmap(values: IntArray) -> BitMap64:
    if len(values) > 64 and is_consecutive(values):
        return BitMap64(range(values[0], values[-1] + 1))
    return BitMap64(to_code_array(values))


def bitmap_to_array(bitmap: BitMap64) -> IntArray:
    return np.frombuffer(bitmap.to_array(), np.int64)


def get_members_in_range(bitmap: BitMap64, first: int, last: int) -> IntArray:
    """Return the members of `bitmap` from `first` through `last`, in ascending order."""
    count = bitmap.range_cardinality(first, last + 1) if first <= last else 0
    return np.fromiter(bitmap.iter_equal_or_larger(first) if count else (), np.int64, count)


def count_leading_true(mask: BoolArray) -> int:
    """Return the number of true elements of `mask` before the first false one."""
    return len(mask) if mask.all() else int(mask.argmin())


def get_change_mask(values: IntArray, previous_value: int) -> BoolArray:
    """Return a mask of the `values` that differ from their predecessor, starting from `previous_value`."""
    mask = np.empty(len(values), np.bool_)
    mask[:1] = values[:1] != previous_value
    np.not_equal(values[1:], values[:-1], out=mask[1:])
    return mask


def remove_consecutive_duplicates(values: IntArray) -> IntArray:
    """Return the non-negative `values` with consecutive duplicates removed."""
    return values[get_change_mask(values, -1)]
