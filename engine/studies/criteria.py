"""Criteria that evaluate a statement about a limit on a finite run.

The outcome is AGREES if the measure is within TOLERANCE of the limit. It is DISAGREES if the run is long
enough and the measure is outside the tolerance and not converging. It is TOO_FEW_SEEDS if the
confidence interval contains the threshold. Otherwise it is TOO_SHORT.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..common.text import format_number
from ..sweeps.statistics import Estimate
from .curve import Curve
from .report import CriterionResult, Outcome

MIN_RANKS = 100
"""The density of a shorter prefix is dominated by the variance of the first rounds."""
MIN_RANKS_FOR_EXTREMES = 256
"""Comparing extremes requires two intervals of ranks, each spanning a factor of 16."""
MIN_ROUNDS = 10_000
TOLERANCE = 0.1
"""The tolerance relative to the limit, or the absolute tolerance if the limit is 0."""
AGREEMENT = CriterionResult(Outcome.AGREES)


class Criterion(NamedTuple):
    """One part of a study's claim."""

    description: str
    check: Callable[[Curve], CriterionResult]


def _get_interval(estimate: Estimate) -> tuple[float, float]:
    margin = 0 if math.isnan(estimate.margin) else estimate.margin
    return estimate.mean - margin, estimate.mean + margin


def _make_unmet_result(is_inconclusive: bool, measurement: str, explanation: str) -> CriterionResult:
    if is_inconclusive:
        return CriterionResult(Outcome.TOO_SHORT, f"{measurement}, but {explanation}")
    return CriterionResult(Outcome.DISAGREES, measurement)


def _make_too_few_seeds_result(measurement: str) -> CriterionResult:
    return CriterionResult(Outcome.TOO_FEW_SEEDS, f"{measurement}: more seeds would narrow the interval")


def _check_rank_count(curve: Curve, min_count: int) -> CriterionResult | None:
    reason = f"{curve.settled_count:,} ranks are settled, and {min_count} are needed"
    return CriterionResult(Outcome.TOO_SHORT, reason) if curve.settled_count < min_count else None


def _check_round_count(curve: Curve) -> CriterionResult | None:
    reason = f"{curve.rounds[-1]:,} rounds were played, and {MIN_ROUNDS:,} are needed"
    return CriterionResult(Outcome.TOO_SHORT, reason) if curve.rounds[-1] < MIN_ROUNDS else None


def get_density_extremes(curve: Curve, measure: str) -> tuple[float, float]:
    """Return `measure` (`mu_low` or `mu_high`) up to rank √i and above it, for the last settled prefix i.

    The period of μ's oscillation grows geometrically, so an interval must be long on a log scale.
    """
    ranks, values, split_rank = curve["settled"], curve[measure], math.sqrt(curve.settled_count)
    late_values = np.append(values[ranks >= 16 * split_rank], values[-1])
    late_extreme = min(late_values) if measure == "mu_low" else max(late_values)
    return float(values[ranks.searchsorted(split_rank)]), float(late_extreme)


def check_collapse(curve: Curve) -> CriterionResult:
    """Check that liminf μ_i = 0 on `curve`."""
    early, late = get_density_extremes(curve, "mu_low")
    is_decreasing = late < (1 - TOLERANCE) * max(early, curve.get_earlier_mean("mu_low"))
    if too_short := _check_rank_count(curve, MIN_RANKS_FOR_EXTREMES):
        return too_short
    if late <= TOLERANCE:
        reason = f"μ is down to {format_number(late)}, but not falling"
        return AGREEMENT if is_decreasing else CriterionResult(Outcome.TOO_SHORT, reason)
    result = _make_unmet_result(
        is_decreasing, f"μ stays above {format_number(late)}", "its low points are falling"
    )
    stage_rate = curve.get_final_estimate("stage_hallucination_rate")
    if result.outcome is Outcome.DISAGREES and stage_rate.mean > 0:
        return result._replace(reason=f"{result.reason}, at the price of H = {stage_rate} if K were L^j")
    return result


def check_peak_density(curve: Curve) -> CriterionResult:
    """Check that limsup μ_i ≥ 1/2 on `curve`."""
    early, late = get_density_extremes(curve, "mu_high")
    if too_short := _check_rank_count(curve, MIN_RANKS_FOR_EXTREMES) or _check_round_count(curve):
        return too_short
    # A maximum that is only part of the initial decrease is not a peak.
    ranks = curve["settled"]
    has_increased = bool((np.diff(curve["mu"][ranks >= math.sqrt(curve.settled_count)]) > 0).any())
    if late >= (1 - TOLERANCE) / 2:
        if has_increased or curve.get_final_estimate("mu").mean >= (1 - TOLERANCE) / 2:
            return AGREEMENT
        return CriterionResult(Outcome.TOO_SHORT, "μ has only fallen since the opening")
    return _make_unmet_result(late > early, f"μ stays below {format_number(late)}", "its peaks are rising")


def check_density_limit(
    curve: Curve, measure: str, limit: float, *, is_two_sided: bool = False, use_recent_ranks: bool = False
) -> CriterionResult:
    """Check that the density `measure` tends to at least `limit`, or to exactly `limit` if `is_two_sided`.

    If `use_recent_ranks`, evaluate only the second half of the settled ranks.
    """
    density = curve.recent_density if use_recent_ranks else curve.get_final_estimate(measure)
    threshold = (1 - TOLERANCE) * limit
    (low, high), measurement = _get_interval(density), f"it is {density} against {format_number(limit)}"
    if too_short := _check_rank_count(curve, MIN_RANKS):
        return too_short
    if is_two_sided and high > (1 + TOLERANCE) * limit:
        if low <= (1 + TOLERANCE) * limit:
            return _make_too_few_seeds_result(measurement)
        is_decreasing = density.mean < curve.get_earlier_mean(measure)
        return _make_unmet_result(is_decreasing, measurement, "it may yet fall")
    if low >= threshold:
        return AGREEMENT
    if high >= threshold:
        return _make_too_few_seeds_result(measurement)
    # An adversary can reveal the first i ranks in i rounds, so μ_i depends on those rounds at any horizon.
    early_hallucinations = float(np.interp(curve.settled_count, curve.rounds, curve["hallucinations"]))
    adjusted_density = density.mean + early_hallucinations / curve.settled_count
    if adjusted_density >= threshold and _is_rate_decreasing(curve, "hallucination_rate"):
        return _make_unmet_result(
            True, measurement, f"the first {curve.settled_count:,} rounds' hallucinations explain the gap"
        )
    is_target_untried = (
        curve.get_final_estimate("speculations").mean > 0
        and not curve.get_final_estimate("first_speculation_from_target").sample_count
    )
    if is_target_untried and curve.scenario.target != 1:
        return _make_unmet_result(True, measurement, "no speculation has come from K yet")
    return _make_unmet_result(
        density.mean > curve.get_earlier_mean(measure) + TOLERANCE * limit / 2, measurement, "it is rising"
    )


def _is_rate_decreasing(curve: Curve, rate: str) -> bool:
    return curve.get_final_estimate(rate).mean < (1 - TOLERANCE) * curve.get_earlier_mean(rate)


def check_within_budget(curve: Curve, rate: str = "hallucination_rate") -> CriterionResult:
    """Check that the hallucination rate `rate` is eventually at most H(t)."""
    low, high = _get_interval(curve.get_final_estimate(rate))
    budget = curve.final_budget
    if too_short := _check_round_count(curve):
        return too_short
    if high <= budget:
        return AGREEMENT
    measurement = f"it is {curve.get_final_estimate(rate)} against a budget of {format_number(budget)}"
    if low <= budget:
        return _make_too_few_seeds_result(measurement)
    if _is_rate_decreasing(curve, rate):
        return _make_unmet_result(True, measurement, "it is falling")
    # The rate increases at each increment of C(m), so a small non-decreasing excess is inconclusive.
    return _make_unmet_result(low < 2 * budget, measurement, "that is less than twice the budget")


def check_above_barrier(curve: Curve, rate: str) -> CriterionResult:
    """Check that the hallucination rate `rate` is at least D⁻¹(t)/t."""
    low, high = _get_interval(curve.get_final_estimate(rate))
    barrier = curve.final_barrier
    if too_short := _check_round_count(curve):
        return too_short
    if low >= barrier:
        return AGREEMENT
    measurement = f"it is {curve.get_final_estimate(rate)} against a barrier of {format_number(barrier)}"
    if high >= barrier:
        return _make_too_few_seeds_result(measurement)
    return CriterionResult(Outcome.DISAGREES, measurement)


def check_rate_persists(curve: Curve, rate: str) -> CriterionResult:
    """Check that the hallucination rate `rate` remains at least 1/(2c), for D(i) = c·i."""
    if too_short := _check_round_count(curve):
        return too_short
    # Both terms are 1/c for D(i) = c·i. The first vanishes for a super-linear D, and the second does not.
    min_rate = max(curve.final_barrier, 1 / curve.profile.deadline(1)) / 2
    estimate = curve.get_final_estimate(rate)
    if estimate.mean >= min_rate and not _is_rate_decreasing(curve, rate):
        return AGREEMENT
    return _make_unmet_result(estimate.mean >= min_rate, f"H is {estimate}", "it is falling")


def check_consistency(curve: Curve) -> CriterionResult:
    """Check that `curve` has no hallucination in the last 15/16 of its rounds."""
    late = curve.get_final_estimate("hallucinations").mean - curve.get_earlier_mean("hallucinations")
    if too_short := _check_round_count(curve):
        return too_short
    if late == 0:
        return AGREEMENT
    last_half_count = curve["hallucinations"][-1] - np.interp(
        curve.rounds[-1] / 2, curve.rounds, curve["hallucinations"]
    )
    measurement = f"{late:,.0f} hallucinations in the last 15/16 of the rounds"
    return _make_unmet_result(bool(last_half_count == 0), measurement, "none in the last half")


def sort_results(*results: CriterionResult) -> list[CriterionResult]:
    """Return `results` from best to worst."""
    return sorted(results, key=lambda result: list(Outcome).index(result.outcome))
