"""Storage for a generator's moves until they are collected into a chunk."""

from array import array
from typing import Any

import numpy as np

from ..common.arrays import BoolArray, IntArray, to_int_array
from ..records.chunk import Move

REGULAR, SPECULATION, SUBSTITUTE = map(int, (Move.regular, Move.speculation, Move.substitute))
SOURCE_LIMIT = 1 << 60
"""A source from this position on does not fit in a trace, and is recorded as 0."""


class MoveBuffer:
    """The output code, source and move type of each round after `collected_count`, as parallel arrays."""

    __slots__ = ("collected_count", "move_types", "outputs", "sources")

    def __init__(self) -> None:
        self.collected_count = 0
        self.outputs, self.sources, self.move_types = array("Q"), array("Q"), bytearray()

    @property
    def round_count(self) -> int:
        """The number of completed rounds, collected or not."""
        return self.collected_count + len(self.move_types)

    def _get_slice(self, first: int, last: int) -> slice:
        return slice(first - 1 - self.collected_count, last - self.collected_count)

    def extend(self, codes: "array[int]", source: int) -> None:
        """Append a regular move from `source` for each of `codes`."""
        self.outputs += codes
        self.sources += array("Q", [source if source < SOURCE_LIMIT else 0]) * len(codes)
        self.move_types += bytes([REGULAR]) * len(codes)

    def insert_moves(self, other: "MoveBuffer", first: int, is_copied: BoolArray) -> None:
        """Insert, as regular moves, those of `other` in the rounds from `first` on that `is_copied` selects.

        The moves that are stored from round `first` on belong to the remaining rounds.
        """
        last, own_rows = first + len(is_copied) - 1, np.flatnonzero(~is_copied)
        own_slice, other_slice = (
            self._get_slice(first, first + len(own_rows) - 1),
            other._get_slice(first, last),
        )
        columns: tuple[tuple[Any, Any], ...] = (
            (self.outputs, other.outputs[other_slice]),
            (self.sources, other.sources[other_slice]),
            (self.move_types, bytearray([REGULAR]) * len(is_copied)),
        )
        for own, merged in columns:
            np.asarray(merged)[own_rows] = own[own_slice]
            own[own_slice] = merged

    def get_outputs(self, first: int, last: int) -> "array[int]":
        return self.outputs[self._get_slice(first, last)]

    def get_sources(self, first: int, last: int) -> IntArray:
        return to_int_array(self.sources[self._get_slice(first, last)])

    def get_move_types(self, first: int, last: int) -> IntArray:
        return np.frombuffer(self.move_types[self._get_slice(first, last)], np.uint8).astype(np.int64)

    def truncate(self, last: int) -> None:
        """Discard the rounds after `last`."""
        count = last - self.collected_count
        del self.outputs[count:], self.sources[count:], self.move_types[count:]

    def mark_collected(self, last: int) -> None:
        """Release the rounds through `last`."""
        count = last - self.collected_count
        del self.outputs[:count], self.sources[:count], self.move_types[:count]
        self.collected_count = last
