"""Quantities of Algorithm 1 and Lemma 2 that a profile determines, computed without playing a game."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from ..common.arrays import BoolArray, FloatArray, IntArray
from ..common.limits import MAX_ROUNDS
from .deadline import MAX_PREVALIDATED_BLOCKS
from .profile import Profile
from .schedule import Schedule


@dataclass(frozen=True)
class Epoch:
    epoch: int
    first_round: int
    last_round: int
    candidates: int
    delta: float
    speculations: float
    """The expected number of speculations through `last_round`."""
    budget: float
    """t·H(t) at t = `last_round`."""


class Forecast:
    """A schedule through MAX_ROUNDS or MAX_PREVALIDATED_BLOCKS. Queries return None beyond that horizon."""

    def __init__(self, schedule: Schedule) -> None:
        blocks = [schedule.compute_block_rates(0)]
        while blocks[-1][2][-1] < MAX_ROUNDS and len(blocks) < MAX_PREVALIDATED_BLOCKS:
            blocks.append(schedule.compute_block_rates(len(blocks)))
        self._profile = schedule.profile
        self._candidates, self._delta, epoch_ends = map(np.concatenate, zip(*blocks, strict=True))
        self._last_rounds = np.minimum(epoch_ends, MAX_ROUNDS)
        self._first_rounds = np.append(1, self._last_rounds[:-1] + 1)
        self._expected_speculations = (self._delta * (self._last_rounds - self._first_rounds + 1)).cumsum()
        self.epoch_count, self.horizon = len(epoch_ends), int(self._last_rounds[-1])

    def get_epoch(self, m: int) -> Epoch:
        indices = np.array([m - 1])
        rounds = self._first_rounds[indices].item(), self._last_rounds[indices].item()
        totals = (
            self._expected_speculations[indices].item(),
            self._compute_budget_counts(indices, self._last_rounds[indices]).item(),
        )
        return Epoch(m, *rounds, self._candidates[indices].item(), self._delta[indices].item(), *totals)

    def _find_first_epoch(self, mask: BoolArray) -> Epoch | None:
        return self.get_epoch(int(mask.argmax()) + 1) if mask.any() else None

    def find_first_delta_below_one(self) -> Epoch | None:
        """Return the first epoch with δ < 1. Every earlier move is a speculation."""
        return self._find_first_epoch(self._delta < 1)

    def find_first_candidate_epoch(self, position: int) -> Epoch | None:
        return self._find_first_epoch(self._candidates >= position)

    def _compute_budget_counts(self, indices: IntArray, rounds: IntArray) -> FloatArray:
        return rounds * self._profile.compute_budget(rounds, (indices + 1) / rounds)

    def _is_over_budget(self, indices: IntArray, rounds: IntArray) -> BoolArray:
        expected = self._expected_speculations[indices] - self._delta[indices] * (
            self._last_rounds[indices] - rounds
        )
        return np.asarray(expected > self._compute_budget_counts(indices, rounds))

    def find_first_round_within_budget(self) -> int | None:
        """Return the round from which the expected number of speculations is at most t·H(t).

        That number is linear within an epoch, so for a concave t·H(t) testing both endpoints suffices.
        """
        indices = np.arange(self.epoch_count)
        is_over_at_end = self._is_over_budget(indices, self._last_rounds)
        if is_over_at_end[-1]:
            return None
        last_over_index = np.flatnonzero(is_over_at_end | self._is_over_budget(indices, self._first_rounds))[
            -1:
        ]
        if not len(last_over_index):
            return 1
        crossing_index = last_over_index + is_over_at_end[last_over_index]
        rounds = range(
            self._first_rounds[crossing_index].item(), self._last_rounds[crossing_index].item() + 1
        )
        return rounds[
            bisect_left(
                rounds, True, key=lambda t: not self._is_over_budget(crossing_index, np.array([t]))[0]
            )
        ]


class Dilation:
    """Lemma 2's dilated profile, and the two quantities that its proof bounds."""

    def __init__(self, profile: Profile) -> None:
        self._deadline, self.profile = profile.deadline, profile.make_dilated_profile()

    def count_ranks_at_risk(self, i: int) -> int:
        """Return r(i): the number of the first `i` ranks whose deadline precedes D_pfx(i)."""
        return min(i, self._deadline.get_epoch(self.profile.deadline(i)) - 1)

    def compute_tau(self, t: int) -> int:
        """Return τ(t): the least n with D_pfx(n) > `t`."""
        return self.profile.deadline.get_epoch(t + 1)
