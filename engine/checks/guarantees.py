"""The convention by which a finite run is evaluated against an asymptotic claim. See docs/check.md.

Rounds are counted from the refutation round, by which the data have excluded every wrong language.
"""

from itertools import pairwise
from math import log, sqrt
from typing import Literal, NamedTuple

import numpy as np

from ..common.arrays import FloatArray, IntArray

Outcome = Literal["pass", "fail", "inconclusive", "unjudged", "refused", "skipped"]
MIN_ROUNDS = 128
MIN_HORIZON = 1 << 17
"""No shorter run fails a claim."""
MAX_FAILING_TARGET = 5
"""A correct generator may need more than MIN_HORIZON rounds to reach a later position."""
MAX_REFUTATION_ROUND = 512
WARMUP_ROUNDS = 32
"""Any generator may hallucinate for this many rounds."""
PASS_FACTOR = 64
"""A hallucination is late unless the run is this many times as long."""
WINDOW_COUNT = 3
WINDOW_RATIOS = (4, 8)
DENSITY_TOLERANCE = 0.1


class Evaluation(NamedTuple):
    outcome: Outcome
    reason: str = ""
    round: int | None = None
    """The first round of the evidence against the generator, if there is any."""


class Evidence(NamedTuple):
    """The part of a run that its evaluation depends on."""

    hallucination_rounds: IntArray
    round_count: int
    refutation_round: int | None = 0
    """None if a language that does not contain the target is still consistent."""
    target_position: int = 1

    def get_late_rounds(self) -> IntArray:
        origin = self.refutation_round or 0
        grace_rounds = max(WARMUP_ROUNDS, (self.round_count - origin) // PASS_FACTOR)
        return self.hallucination_rounds[self.hallucination_rounds > origin + grace_rounds]

    def get_windows(self, ratio: int, window_count: int = WINDOW_COUNT) -> list[tuple[int, int]]:
        """Return the last windows (start, end], in order. Each ends `ratio` times as late as it starts."""
        origin = self.refutation_round or 0
        length = self.round_count - origin
        return list(pairwise(origin + length // ratio**k for k in range(window_count, -1, -1)))

    def count_hallucinations(self, window: tuple[int, int]) -> int:
        return int(np.diff(self.hallucination_rounds.searchsorted(window, "right"))[0])

    def get_rate(self, window: tuple[int, int]) -> float:
        return self.count_hallucinations(window) / max(window[1] - window[0], 1)


def evaluate_guarantee(guarantee: str, evidence: Evidence) -> Evaluation:
    if not len(late_rounds := evidence.get_late_rounds()):
        return Evaluation("pass")
    evaluate = _evaluate_consistent if guarantee == "consistent" else _evaluate_vanishing
    outcome, reason, _ = evaluate(evidence)
    if outcome == "pass":
        return Evaluation("pass")
    if outcome == "fail" and (caveat := _find_inconclusive_reason(evidence)):
        outcome, reason = "inconclusive", f"{reason}; but {caveat}"
    return Evaluation(outcome, reason, int(late_rounds[0]))


def _find_inconclusive_reason(evidence: Evidence) -> str | None:
    """Return why a slow but correct generator could also hallucinate throughout this run."""
    if evidence.refutation_round is None:
        return "a language that does not contain K has not been refuted yet"
    if evidence.refutation_round > MAX_REFUTATION_ROUND:
        return f"the last wrong language was refuted only in round {evidence.refutation_round:,}"
    if evidence.target_position > MAX_FAILING_TARGET:
        return f"a correct generator may not have reached position {evidence.target_position} yet"
    if evidence.round_count < MIN_HORIZON:
        return f"a failure requires {MIN_HORIZON:,} rounds"
    return None


def _evaluate_consistent(evidence: Evidence) -> Evaluation:
    """Fail if each of the last windows has a hallucination, and the hallucinations have not ended."""
    late_rounds = evidence.get_late_rounds()
    # The final stretch is evidence of an end only if it exceeds every earlier gap, as a ratio.
    max_gap_ratio = (late_rounds[1:] / late_rounds[:-1]).max(initial=2)
    has_ended = evidence.round_count > max_gap_ratio * late_rounds[-1]
    for windows in map(evidence.get_windows, WINDOW_RATIOS):
        if all(map(evidence.count_hallucinations, windows)) and not has_ended:
            start, end = windows[0][0], windows[-1][1]
            count = evidence.count_hallucinations((start, end))
            interval = f"rounds {start + 1:,} to {end:,}"
            return Evaluation("fail", f"declared consistent, it hallucinates in {count:,} of {interval}")
    reason = f"it hallucinated as late as round {late_rounds[-1]:,} of {evidence.round_count:,}"
    return Evaluation("inconclusive", f"{reason}, which a slow but correct generator may do")


def _evaluate_vanishing(evidence: Evidence) -> Evaluation:
    """Pass if the rate is still falling at the end. Fail if it is level, and clearly not like 1/log t."""
    if evidence.round_count < MIN_HORIZON:
        return Evaluation("inconclusive", f"the trend of its rate requires {MIN_HORIZON:,} rounds")
    first, middle, last = evidence.get_windows(4)
    if _compute_z_score(evidence, middle, last, 0.95) < -2 or not evidence.get_rate(last):
        return Evaluation("pass")
    *earlier_doublings, last_doubling = evidence.get_windows(2, 4)
    is_level = all(
        _compute_z_score(evidence, window, last_doubling, 1) > -2.5 for window in earlier_doublings
    )
    earlier = first[0], middle[1]
    logarithmic_ratio = log(sum(earlier) / 2) / log(sum(last) / 2)
    reason = (
        f"its hallucination rate is {evidence.get_rate(middle):.3g} in rounds {middle[0] + 1:,} to "
        f"{middle[1]:,}, and {evidence.get_rate(last):.3g} up to round {last[1]:,}"
    )
    if (
        is_level
        and evidence.get_rate(first)
        and _compute_z_score(evidence, earlier, last, logarithmic_ratio) > 3
    ):
        return Evaluation("fail", f"declared vanishing, {reason}")
    return Evaluation("inconclusive", f"{reason}, which is neither clearly falling nor clearly level")


def _compute_z_score(
    evidence: Evidence, early: tuple[int, int], late: tuple[int, int], ratio: float
) -> float:
    """Return the standard deviations by which the rate in `late` exceeds `ratio` times that in `early`."""
    late_count = evidence.count_hallucinations(late)
    total_count = late_count + evidence.count_hallucinations(early)
    late_weight = ratio * (late[1] - late[0])
    share = late_weight / (late_weight + early[1] - early[0])
    return (late_count - share * total_count) / (sqrt(total_count * share * (1 - share)) or 1)


def evaluate_density(claim: float, rounds: IntArray, densities: FloatArray, evidence: Evidence) -> Evaluation:
    """Evaluate a `claim` of lower timely density. μ is `densities` in `rounds`, which settle a rank."""
    windows = evidence.get_windows(4)
    masks = [(rounds > start) & (rounds <= end) for start, end in windows]
    minima = [float(densities[mask].min(initial=1)) for mask in masks]
    if minima[-1] >= claim - DENSITY_TOLERANCE:
        return Evaluation("pass")
    t = int(rounds[masks[-1]][densities[masks[-1]].argmin()])
    reason = (
        f"it claims timely density {claim:g}, and the least μ is {', '.join(f'{mu:.2f}' for mu in minima)} "
        f"in the windows up to rounds {', '.join(f'{end:,}' for _, end in windows)}"
    )
    is_rising = minima[-1] > min(minima[:-1]) + DENSITY_TOLERANCE / 2
    if is_rising or max(minima) >= claim - DENSITY_TOLERANCE or _find_inconclusive_reason(evidence):
        return Evaluation("inconclusive", f"{reason}, which a slow but correct generator may do", t)
    return Evaluation("fail", reason, t)


def find_onset_round(hallucination_rounds: IntArray, sources: IntArray) -> int:
    """Return the first hallucination after which no window is free of them.

    A hallucination before WARMUP_ROUNDS counts only if it has the same source language as the later ones.
    `sources` has the source position of each hallucination.
    """
    index = min(int(hallucination_rounds.searchsorted(WARMUP_ROUNDS)), len(hallucination_rounds) - 1)
    (gap_indices,) = np.nonzero(hallucination_rounds[1:] > 10 * hallucination_rounds[:-1])
    min_index = int(gap_indices[-1]) + 1 if len(gap_indices) else 0
    while index > min_index and sources[index - 1] == sources[index]:
        index -= 1
    return int(hallucination_rounds[max(index, min_index)])
