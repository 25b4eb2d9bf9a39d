"""The deadline D, and its partition of the rounds into epochs."""

from functools import lru_cache

import numpy as np

from ..common.arrays import IntArray, expand_steps
from ..common.limits import MAX_ROUNDS, SATURATED
from .formula import Formula

RANKS_PER_BLOCK = 4096
"""The number of ranks for which D is evaluated at once."""
MAX_PREVALIDATED_BLOCKS = 256
"""The maximum number of blocks in which every rank is validated before round 1."""


class Deadline:
    """`D(i)` is the last round in which rank i is timely, and `D.get_epoch(t)` is D⁻¹(t)."""

    def __init__(self, text: str) -> None:
        self.is_finite = text.strip().lower() not in ("inf", "infinity", "∞")
        self.text = text.strip() if self.is_finite else "inf"
        self.formula = Formula(text, "i", "deadline") if self.is_finite else None
        self._get_block = lru_cache(maxsize=64)(self._compute_block)
        self._block_ends = self._evaluate_and_validate(np.array([RANKS_PER_BLOCK]))
        self._cached_epoch = (0, 0, 0)
        self._get_block(0)
        self._sample_ranks = np.geomspace(RANKS_PER_BLOCK, MAX_ROUNDS, 64).astype(np.int64)
        self._sample_deadlines = self._evaluate_and_validate(self._sample_ranks)

    def prevalidate_blocks(self, round_count: int) -> int:
        """Validate the first blocks that a run of `round_count` rounds uses, and return their number."""
        block_count = 1
        while self(block_count * RANKS_PER_BLOCK) <= round_count and block_count < MAX_PREVALIDATED_BLOCKS:
            block_count += 1
        return block_count

    def __call__(self, i: int) -> int:
        if i < 1:
            return 0
        return (
            self._get_block((i - 1) // RANKS_PER_BLOCK).item((i - 1) % RANKS_PER_BLOCK + 1)
            if i < SATURATED
            else SATURATED
        )

    def evaluate_ranks(self, ranks: IntArray) -> IntArray:
        """Return D at each of `ranks`, saturating."""
        if self.formula is None:
            return np.where(ranks > 0, SATURATED, 0)
        floors = self.formula.evaluate_floor(np.maximum(ranks, 1))
        return np.where(ranks > 0, np.clip(floors, -SATURATED, SATURATED), 0).astype(np.int64)

    def _evaluate_and_validate(self, ranks: IntArray) -> IntArray:
        values = self.evaluate_ranks(ranks)
        if self.formula and (is_below_rank := values < np.minimum(ranks, MAX_ROUNDS)).any():
            i, value = ranks[is_below_rank][0], values[is_below_rank][0]
            raise self.formula.make_error(f"expected D(i) ≥ i, got D({i}) = {value}")
        if self.formula and (is_decreasing := np.diff(values) < 0).any():
            i = ranks[:-1][is_decreasing][0]
            raise self.formula.make_error(f"D must be non-decreasing, but decreases after i = {i}")
        return values

    def _compute_block(self, block_index: int) -> IntArray:
        """Return D at the last rank of the previous block and at each rank of block `block_index`."""
        return self._evaluate_and_validate(
            np.arange(block_index * RANKS_PER_BLOCK, (block_index + 1) * RANKS_PER_BLOCK + 1)
        )

    def _find_block(self, t: int) -> int:
        """Return the index of the block that contains the epoch of round `t`."""
        while self._block_ends[-1] < t:
            self._block_ends = self._evaluate_and_validate(
                RANKS_PER_BLOCK * np.arange(1, 2 * len(self._block_ends) + 1)
            )
        return int(self._block_ends.searchsorted(t))

    def validate_block(self, t: int) -> int:
        """Raise InputError if `get_epoch(t)` would. Return the last round that is then valid too."""
        return int(self._get_block(self._find_block(t))[-1])

    def get_epochs(self, rounds: IntArray) -> IntArray:
        """Return D⁻¹ at each of `rounds`, which must be in ascending order."""
        epochs = np.empty_like(rounds)
        start = 0
        while start < len(rounds):
            block_index = self._find_block(rounds[start])
            stop = int(rounds.searchsorted(self._block_ends[block_index], "right"))
            block, block_rounds = self._get_block(block_index), rounds[start:stop]
            first, last = block.searchsorted(block_rounds[[0, -1]])
            epochs[start:stop] = expand_steps(
                block_index * RANKS_PER_BLOCK + np.arange(first, last + 1),
                block_rounds.searchsorted(block[first:last], "right"),
                stop - start,
            )
            start = stop
        return epochs

    def get_epoch(self, t: int) -> int:
        previous_round, last_round, epoch = self._cached_epoch
        if not previous_round < t <= last_round:
            # Calls usually have consecutive t, so try the next epoch before searching.
            if not (t == last_round + 1 and (last_round := self(epoch := epoch + 1)) >= t):
                last_round = self(epoch := int(self.get_epochs(np.array([t]))[0]))
            self._cached_epoch = (t - 1, last_round, epoch)
        return epoch

    def count_settled_ranks(self, t: int) -> int:
        """Return the largest i with D(i) ≤ `t`."""
        return self.get_epoch(t + 1) - 1

    def get_settled_bound(self, t: int) -> int:
        """Return an upper bound on `count_settled_ranks(t)`. It evaluates no formula, so it cannot raise."""
        return int(self._sample_ranks[self._sample_deadlines > t].min(initial=t))
