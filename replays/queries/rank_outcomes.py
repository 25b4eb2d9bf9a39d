"""The outcome of each rank of the target: which player used its string, and whether by its deadline."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from timelygen.engine.common.arrays import IntArray

from ..format.rank_index import RANKS_PER_PAGE, RankIndex
from ..storage.trace import Trace


class RankOutcome(IntEnum):
    """In ascending order of precedence."""

    OPEN = 0
    MISSED = 1
    REVEALED = 2
    LATE = 3
    TIMELY = 4


@dataclass(frozen=True)
class RankPage:
    """An immutable copy of a rank index, with the deadline of each rank."""

    first_rank: int
    last_indexed_round: int
    output_rounds: IntArray
    reveal_rounds: IntArray
    deadlines: IntArray

    @classmethod
    def copy_index(cls, index: RankIndex, deadlines: IntArray) -> "RankPage":
        last_indexed_round = index.last_round
        columns = np.stack([index.output_rounds, index.reveal_rounds, deadlines])
        columns.flags.writeable = False
        return cls(index.first_rank, last_indexed_round, *columns)

    def get_outcomes(self, t: int, settled_count: int, offsets: slice) -> IntArray:
        """Return the `RankOutcome` after round `t` of the ranks at `offsets` from `first_rank`.

        An unplayed rank is missed if it is among the first `settled_count` ranks, and open otherwise.
        """
        output_rounds, reveal_rounds = self.output_rounds[offsets], self.reveal_rounds[offsets]
        last_timely_rounds = np.minimum(self.deadlines[offsets], t)
        ranks = self.first_rank + np.arange(*offsets.indices(RANKS_PER_PAGE))
        outcomes = np.where(ranks <= settled_count, RankOutcome.MISSED.value, RankOutcome.OPEN.value)
        outcomes[(reveal_rounds > 0) & (reveal_rounds <= last_timely_rounds)] = RankOutcome.REVEALED
        outcomes[(output_rounds > 0) & (output_rounds <= t)] = RankOutcome.LATE
        outcomes[(output_rounds > 0) & (output_rounds <= last_timely_rounds)] = RankOutcome.TIMELY
        return outcomes

    def find_deciding_round(self, rank: int, t: int) -> tuple[RankOutcome, int | None]:
        """Return the outcome of `rank` after round `t` and the round that decided it, or None if open."""
        offset = rank - self.first_rank
        settled_count = rank if self.deadlines[offset] <= t else 0
        outcome = RankOutcome(self.get_outcomes(t, settled_count, slice(offset, offset + 1))[0])
        if outcome is RankOutcome.OPEN:
            return outcome, None
        columns = {RankOutcome.MISSED: self.deadlines, RankOutcome.REVEALED: self.reveal_rounds}
        return outcome, int(columns.get(outcome, self.output_rounds)[offset])


def build_rank_index(
    trace: Trace, page_number: int, last_round: int, progress: Callable[[int], None] | None = None
) -> RankIndex:
    """Return page `page_number` of the rank index of `trace`, complete through `last_round`."""
    index = RankIndex.create_empty(page_number) if page_number else trace.read_rank_index()
    for chunk in trace.iter_chunks(index.last_round + 1, last_round):
        index.add_chunk(chunk)
        if progress:
            progress(chunk.last_round)
    return index
