"""An index from the ranks of the target to the rounds in which they were played."""

from dataclasses import dataclass

import numpy as np

from timelygen.engine.common.arrays import IntArray
from timelygen.engine.records.chunk import Chunk

RANKS_PER_PAGE = 65_536
"""The number of ranks in one page. The index record of a trace stores the first page."""


@dataclass
class RankIndex:
    """For each rank of the page at `first_rank`, the rounds of its output and its first reveal, or 0."""

    first_rank: int
    output_rounds: IntArray
    reveal_rounds: IntArray
    last_round: int = 0
    """The last round that has been indexed."""

    @classmethod
    def create_empty(cls, page: int = 0) -> "RankIndex":
        return cls(
            page * RANKS_PER_PAGE + 1, np.zeros(RANKS_PER_PAGE, np.int64), np.zeros(RANKS_PER_PAGE, np.int64)
        )

    def add_chunk(self, chunk: Chunk) -> None:
        for column, rounds in (("rank", self.output_rounds), ("revealed_rank", self.reveal_rounds)):
            indices = chunk[column] - self.first_rank
            rows = np.flatnonzero((indices >= 0) & (indices < RANKS_PER_PAGE))
            indices, first_occurrences = np.unique(indices[rows], return_index=True)
            new_rounds = chunk.first_round + rows[first_occurrences]
            rounds[indices] = np.where(rounds[indices], rounds[indices], new_rounds)
        self.last_round = chunk.last_round
