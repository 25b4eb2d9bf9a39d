"""Range queries for the minimum and maximum of the timely density μ_i."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from ..common.arrays import FloatArray, IntArray
from .chunk import Chunk
from .totals import Totals

DensityRange = tuple[float, float]
"""The minimum and the maximum of μ_i over a range of ranks."""


def compute_density_range(
    credited: IntArray, base_count: int, first_rank: int, last_rank: int
) -> DensityRange:
    """Return the range of μ_i for i from `first_rank` to `last_rank`, or (1, 0) if there is no such i.

    `base_count` is the number of timely ranks that precede those in `credited`.
    """
    if first_rank > last_rank:
        return 1.0, 0.0
    ranks = np.sort(credited)
    # μ_i has its local maxima at timely ranks, and its local minima immediately before them.
    i = np.clip(np.concatenate([[first_rank, last_rank], ranks, ranks - 1]), first_rank, last_rank)
    mu = (base_count + ranks.searchsorted(i, "right")) / i
    return float(mu.min()), float(mu.max())


class DensitySpan(Struct, array_like=True):
    """The range of μ_i over the ranks that one chunk settles."""

    low: float
    high: float
    reopens: bool
    """Whether the chunk credits a rank that an earlier chunk settled, which requires an infinite deadline."""

    @classmethod
    def from_chunk(cls, chunk: Chunk, initial_totals: Totals) -> "DensitySpan":
        first_rank, last_rank = initial_totals["settled"] + 1, chunk.get_value("settled", chunk.last_round)
        credited = chunk["credited"]
        low, high = compute_density_range(credited, initial_totals["timely"], first_rank, last_rank)
        return cls(low, high, bool((credited < first_rank).any()))

    def to_row(self) -> tuple[float, float, bool]:
        return self.low, self.high, self.reopens


@dataclass(frozen=True)
class DensityIndex:
    """For each chunk: its final `settled` and `timely` totals, and its DensitySpan as a row of `spans`."""

    settled: IntArray
    timely: IntArray
    spans: FloatArray
    load_credited: Callable[[int], IntArray]
    """Returns the `credited` column for a chunk index."""

    def find_range(self, chunk_index: int, totals: Totals) -> DensityRange:
        """Return the range of μ_i over the last 15/16 of the settled prefix.

        `totals` are those of a round in the chunk at `chunk_index`.
        """
        first_rank = totals["settled"] // 16 + 1
        first_index = int(self.settled.searchsorted(first_rank))
        if self.spans[first_index + 1 : chunk_index + 1, 2].any():
            return self._scan_chunks(first_index, chunk_index, first_rank, totals)
        ranges = [self._scan_chunks(index, index, first_rank, totals) for index in {first_index, chunk_index}]
        inner_spans = self.spans[first_index + 1 : chunk_index]
        minimum = min(inner_spans[:, 0].min(initial=1), *(low for low, _ in ranges))
        maximum = max(inner_spans[:, 1].max(initial=0), *(high for _, high in ranges))
        return float(minimum), float(maximum)

    def _scan_chunks(self, first_index: int, last_index: int, min_rank: int, totals: Totals) -> DensityRange:
        settled_count = int(self.settled[first_index - 1]) if first_index else 0
        base_count = int(self.timely[first_index - 1]) if first_index else 0
        credited = np.concatenate([self.load_credited(index) for index in range(first_index, last_index + 1)])
        first_rank = max(min_rank, settled_count + 1)
        last_rank = min(totals["settled"], int(self.settled[last_index]))
        credited = credited[: totals["timely"] - base_count]
        return compute_density_range(credited, base_count, first_rank, last_rank)
