"""The speculation schedule that Algorithm 1 derives from a profile."""

import numpy as np

from ..common.arrays import FloatArray, IntArray
from ..common.errors import InputError
from ..common.limits import MAX_ROUNDS
from .deadline import RANKS_PER_BLOCK
from .formula import Formula, floor_with_tolerance
from .profile import Profile


def has_linear_deadline(profile: Profile) -> bool:
    """Return whether D(i) is recognized as c·i, for which Theorem 2 applies."""
    exponents = profile.get_exponents()
    return bool(exponents and exponents[0] == 1)


class Schedule:
    """For each epoch m, the number of candidates C(m) and the probability δ_m of a speculation."""

    def __init__(self, profile: Profile, boost: str | float = 10, candidates: str | float | None = None):
        if not profile.deadline.is_finite:
            raise InputError("sbg requires a finite deadline, got 'inf'")
        self.profile, self.deadline = profile, profile.deadline
        self._boost = Formula(boost, "m", "boost")
        self._candidates = None if candidates is None else Formula(candidates, "m", "candidates")
        self._initial_counts = [1]  # C before each block; C is a running maximum
        self._cached_block_index = -1
        self.compute_block_rates(profile.prevalidated_block_count - 1)

    def get_rates(self, m: int) -> tuple[int, float, int]:
        """Return C(m) and δ_m for epoch `m`, and a round through which both are constant."""
        block_index, index = divmod(m - 1, RANKS_PER_BLOCK)
        if block_index != self._cached_block_index:
            counts, deltas, epoch_ends = self.compute_block_rates(block_index)
            change_indices = np.flatnonzero(np.append((np.diff(counts) != 0) | (np.diff(deltas) != 0), True))
            last_rounds = epoch_ends[change_indices].repeat(np.diff(change_indices, prepend=-1))
            self._cached_rates = list(
                zip(counts.tolist(), deltas.tolist(), last_rounds.tolist(), strict=True)
            )
            self._cached_block_index = block_index
        return self._cached_rates[index]

    def compute_block_rates(self, block_index: int) -> tuple[IntArray, FloatArray, IntArray]:
        """Return C(m), δ_m and D(m) for the epochs of block `block_index` that start within MAX_ROUNDS."""
        while len(self._initial_counts) <= block_index:
            self.compute_block_rates(len(self._initial_counts) - 1)
        m = np.arange(block_index * RANKS_PER_BLOCK, (block_index + 1) * RANKS_PER_BLOCK + 1)
        epoch_ends = self.deadline.evaluate_ranks(m)
        is_reachable = epoch_ends[:-1] < MAX_ROUNDS
        m, lengths, epoch_ends = (
            m[1:][is_reachable],
            np.diff(epoch_ends)[is_reachable],
            epoch_ends[1:][is_reachable],
        )
        if (lengths < 1).any():
            raise InputError(
                f"sbg requires a strictly increasing deadline, but epoch {m[lengths < 1][0]} is empty"
            )
        if self._candidates:
            requested_counts = self._candidates.evaluate_floor(m)
        else:
            requested_counts = floor_with_tolerance(
                np.sqrt(
                    np.minimum(
                        lengths, epoch_ends * self.profile.compute_budget(epoch_ends, m / epoch_ends) / m
                    )
                )
            )
        counts = np.maximum.accumulate(
            np.clip(requested_counts, self._initial_counts[block_index], MAX_ROUNDS)
        ).astype(np.int64)
        boost = self._boost(m)
        if (boost < 0).any():
            raise self._boost.make_error(f"the value is negative at m = {m[boost < 0][0]}")
        if block_index + 1 == len(self._initial_counts):
            self._initial_counts.append(int(counts.max(initial=self._initial_counts[block_index])))
        return counts, np.minimum(1, boost * counts / lengths), epoch_ends
