"""The storage layout of a chunk's columns.

Most of the entropy is in `move` and `source`. Sorted by those two, the dependent columns have regular
deltas, which compress well.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from timelygen.engine.common.arrays import IntArray, compute_deltas
from timelygen.engine.records.chunk import COLUMNS, Move

from .encoding import pack_integers, unpack_integers
from .schema import PackedIntegers

STRING_COLUMNS = ("revealed", "output", "proposal")
"""The columns whose values are string codes."""
GROUPED_COLUMNS = ("output", "rank", "verdict", "outside")
"""The columns that are stored sorted by (source, move)."""
STORED_COLUMNS = (*COLUMNS, "credited")


def _argsort_keys(keys: IntArray) -> IntArray:
    # numpy sorts 8-bit and 16-bit integers in linear time.
    return np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")


def _get_group_order(columns: Mapping[str, IntArray]) -> IntArray:
    return _argsort_keys(4 * columns["source"] + columns["move"])


def _predict_outputs(columns: Mapping[str, IntArray]) -> IntArray:
    """Return the proposal for each round with a regular move, and 0 for the other rounds."""
    predictions: IntArray = columns["proposal"] * (columns["move"] == Move.regular.value)
    return predictions


def pack_columns(columns: Mapping[str, IntArray]) -> dict[str, PackedIntegers]:
    stored = {name: columns[name] for name in STORED_COLUMNS}
    if np.array_equal(columns["proposal"], columns["output"]):
        del stored["proposal"]
    else:
        stored["output"] = columns["output"] - _predict_outputs(columns)
    stored["outside"] = compute_deltas(columns["outside"], 0)
    stored["source"] = columns["source"][_argsort_keys(columns["move"])]
    order = _get_group_order(columns)
    return {
        name: pack_integers(values[order] if name in GROUPED_COLUMNS else values)
        for name, values in stored.items()
    }


class StoredColumns(Mapping[str, IntArray]):
    """The inverse of `pack_columns`. Each column is unpacked on first access."""

    def __init__(self, packed_columns: Mapping[str, PackedIntegers]) -> None:
        self._packed_columns = packed_columns
        self._cache: dict[str, IntArray] = {}

    def __getitem__(self, name: str) -> IntArray:
        if name not in self._cache:
            if name not in STORED_COLUMNS:
                raise KeyError(name)
            self._cache[name] = self._unpack_column(name)
        return self._cache[name]

    @cached_property
    def _group_order(self) -> IntArray:
        return _get_group_order(self)

    def _unpack_column(self, name: str) -> IntArray:
        if name == "proposal" and name not in self._packed_columns:
            return self["output"]
        packed = self._packed_columns[name]
        values = unpack_integers(packed, packed.count, f"column {name!r}")
        if name == "source" or name in GROUPED_COLUMNS:
            sorted_values, values = values, np.empty_like(values)
            values[_argsort_keys(self["move"]) if name == "source" else self._group_order] = sorted_values
        if name == "output" and "proposal" in self._packed_columns:
            values += _predict_outputs(self)
        return values.cumsum(out=values) if name == "outside" else values

    def __iter__(self) -> Iterator[str]:
        return iter(STORED_COLUMNS)

    def __len__(self) -> int:
        return len(STORED_COLUMNS)
