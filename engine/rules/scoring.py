"""Scores moves one chunk at a time, from the target and the deadline, independently of the players."""

from itertools import pairwise

import numpy as np
from pyroaring import BitMap64

from ..common.arrays import (
    BoolArray,
    IntArray,
    bitmap_to_array,
    compute_deltas,
    expand_steps,
    get_members_in_range,
    to_bitmap,
    to_int_array,
)
from ..common.limits import MAX_STAGE
from ..families import CodedFamily, CodedLanguage
from ..families.levels import ChainLevels
from ..profiles.deadline import Deadline
from ..records.chunk import Verdict
from .data_model import DataModel


def get_max_settled_rank(rounds: int, deadline: Deadline, data: DataModel) -> int:
    """Return an upper bound on the ranks that can be settled in `rounds` rounds."""
    return rounds if deadline.is_finite else int(data.get_allowed_rank(2 * rounds + len(data.omitted) + 1))


class RankCoverage:
    """A growing set of ranks, with the count of its members in the settled prefix."""

    def __init__(self) -> None:
        self.ranks = BitMap64()
        self._settled = self._count = 0

    def filter_new_ranks(self, ranks: IntArray, round_indices: IntArray) -> tuple[IntArray, IntArray]:
        """Return the `ranks` that are not in the set, and the earliest of `round_indices` for each."""
        order = np.argsort(round_indices, kind="stable")
        ranks, first_indices = np.unique(ranks[order], return_index=True)
        is_new = ~np.isin(ranks, bitmap_to_array(to_bitmap(ranks) & self.ranks), assume_unique=True)
        return ranks[is_new], round_indices[order][first_indices][is_new]

    def add_ranks(
        self, ranks: IntArray, round_indices: IntArray, settled: IntArray
    ) -> tuple[IntArray, IntArray]:
        """Add `ranks`, played at `round_indices` of a chunk whose settled prefix lengths are `settled`.

        Return the count in each round, and the newly counted ranks in chronological order.
        """
        last_settled = int(settled[-1])
        pending_ranks = get_members_in_range(self.ranks, self._settled + 1, last_settled)
        new_ranks, credit_indices = self.filter_new_ranks(
            ranks[ranks <= last_settled], round_indices[ranks <= last_settled]
        )
        credited = np.concatenate([pending_ranks, new_ranks])
        credit_indices = np.maximum(
            settled.searchsorted(credited), np.concatenate([np.zeros_like(pending_ranks), credit_indices])
        )
        order = np.lexsort((credited, credit_indices))
        counts = expand_steps(self._count + np.arange(len(order) + 1), credit_indices[order], len(settled))
        self.ranks |= to_bitmap(ranks)
        self._settled, self._count = last_settled, int(counts[-1])
        return counts, credited[order]


class Scorer:
    def __init__(
        self, family: CodedFamily, target: CodedLanguage, deadline: Deadline, data: DataModel, rounds: int
    ):
        self._family, self._target, self._deadline, self._data = family, target, deadline, data
        self._max_rank = get_max_settled_rank(rounds, deadline, data)
        if deadline.is_finite:
            self._max_rank = deadline.get_settled_bound(rounds)
        self._timely, self._union = RankCoverage(), RankCoverage()
        self._omitted = target.get_ranks(to_int_array(sorted(data.omitted)))
        self._settled = self._late = self._late_in_settled_epochs = 0
        self._outputs_by_level = np.zeros(MAX_STAGE + 2, np.int64)
        # A declared chain is only searched up to twice the highest stage so far.
        self._max_level = 0 if family.levels and family.levels.is_declared else MAX_STAGE
        self._outputs_above_max_level: list[IntArray] = []

    def score_rounds(self, first_round: int, revealed: IntArray, output: IntArray) -> dict[str, IntArray]:
        """Return every score column except `outside` for the rounds that start at `first_round`."""
        epochs = self._deadline.get_epochs(np.arange(first_round, first_round + len(output) + 1))
        epoch = epochs[:-1]
        rank, revealed_rank = self._target.get_ranks(output), self._target.get_ranks(revealed)
        # t ≤ D(r) if and only if r ≥ D⁻¹(t), so D is never evaluated at a large rank.
        is_timely, is_late = rank >= epoch, (rank > 0) & (rank < epoch)
        verdict = np.full(len(rank), Verdict.timely.value)
        verdict[is_late], verdict[rank == 0] = Verdict.late.value, Verdict.hallucination.value
        # A rank above `_max_rank` is never settled, so it is never counted.
        output_at = np.flatnonzero(is_timely & (rank <= self._max_rank))
        revealed_at = np.flatnonzero((revealed_rank >= epoch) & (revealed_rank <= self._max_rank))
        played = np.concatenate([revealed_rank[revealed_at], rank[output_at]])
        played_at = np.concatenate([revealed_at, output_at])
        settled = (
            epochs[1:] - 1
            if self._deadline.is_finite
            else self._find_used_prefix(played, played_at, len(output))
        )
        timely_count, credited = self._timely.add_ranks(rank[output_at], output_at, settled)
        return {
            "epoch": epoch,
            "verdict": verdict,
            "rank": rank,
            "revealed_rank": revealed_rank,
            "settled": settled,
            "timely": timely_count,
            "prefix": timely_count + self._count_late_in_prefix(is_late, settled),
            "union": self._union.add_ranks(played, played_at, settled)[0],
            "credited": credited,
        }

    def _count_late_in_prefix(self, is_late: BoolArray, settled: IntArray) -> IntArray:
        """Return, for each round, the number of late outputs in the `settled` prefix.

        The rank of a late output is below its epoch, so it is counted when that epoch ends.
        """
        late_at, epoch_ends = (
            np.flatnonzero(is_late),
            np.flatnonzero(compute_deltas(settled, self._settled) > 0),
        )
        counts = np.append(
            self._late_in_settled_epochs, self._late + late_at.searchsorted(epoch_ends, "right")
        )
        self._late, self._late_in_settled_epochs = self._late + len(late_at), int(counts[-1])
        self._settled = int(settled[-1])
        return expand_steps(counts, epoch_ends, len(settled))

    def _find_used_prefix(self, played: IntArray, played_at: IntArray, round_count: int) -> IntArray:
        """Return each round's settled prefix length under an infinite deadline.

        That is the longest prefix whose revealable ranks are all used, after the ranks `played` are
        added at the round indices `played_at`.
        """
        new_ranks, new_indices = self._union.filter_new_ranks(played, played_at)
        start, size = self._data.count_allowed_ranks(self._settled) + 1, 2 * round_count + 1
        while True:
            ranks = self._data.get_allowed_rank(np.arange(start, start + size))
            used_at = np.full(size, round_count)
            _, window_matches, new_matches = np.intersect1d(
                ranks, new_ranks, assume_unique=True, return_indices=True
            )
            used_at[window_matches] = new_indices[new_matches]
            used_ranks = get_members_in_range(self._union.ranks, int(ranks[0]), int(ranks[-1]))
            used_at[np.isin(ranks, used_ranks) | np.isin(ranks, self._omitted)] = 0
            if used_at.max() == round_count:
                first_unused = np.maximum.accumulate(used_at).searchsorted(np.arange(round_count), "right")
                return np.asarray(ranks[first_unused] - 1)
            size *= 4

    def count_outside_stage(self, output: IntArray, stage: IntArray) -> IntArray:
        """Return, for each round, the cumulative count of `output` codes outside the level `stage`."""
        counts = np.zeros_like(stage)
        if (chain := self._family.levels) is None:
            return counts
        if (max_stage := int(stage.max(initial=0))) > self._max_level:
            self._max_level = min(2 * max_stage, MAX_STAGE)
            unresolved, self._outputs_above_max_level = self._outputs_above_max_level, []
            for codes in unresolved:
                self._outputs_by_level[-1] -= len(codes)
                np.add.at(self._outputs_by_level, self._find_levels(chain, codes), 1)
        levels = self._find_levels(chain, output)
        boundaries = [0, *(np.flatnonzero(np.diff(stage)) + 1).tolist(), len(stage)]
        for start, stop in pairwise(boundaries):
            if j := stage[start]:
                counts[start:stop] = self._outputs_by_level[j + 1 :].sum() + (levels[start:stop] > j).cumsum()
            np.add.at(self._outputs_by_level, levels[start:stop], 1)
        return counts

    def _find_levels(self, chain: ChainLevels, codes: IntArray) -> IntArray:
        """Return the level of each of `codes`, or MAX_STAGE + 1, and retain those to search again."""
        levels = chain.get_code_levels(codes, self._target.position, self._max_level)
        if self._max_level < MAX_STAGE:
            self._outputs_above_max_level.append(codes[levels > self._max_level])
        return np.minimum(levels, MAX_STAGE + 1)
