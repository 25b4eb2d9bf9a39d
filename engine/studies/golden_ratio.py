"""Conjecture 1: the delays until the target is first tried and until density is sustained."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

from ..sweeps.statistics import Estimate
from ..sweeps.task import Row
from .criteria import AGREEMENT, TOLERANCE, Criterion
from .curve import Curve, group_curves, make_case_series, make_control_series, make_density_series
from .density import SBG_SPEC, make_half_series
from .report import CriterionResult, Measures, Outcome, Plot
from .study import Control, Study, make_builtin_control, make_fixed_control

POSITIONS = (2, 3, 5, 7, 11)
"""Primes, so that ℕ is the only language that contains K."""
CONTROL_POSITION = 5
SPARSITY = 16
"""The adversary reveals every SPARSITY-th string of K, so a consistent generator has μ near 1/SPARSITY."""
MIN_SUSTAINED_DENSITY = (1 - TOLERANCE) / 2
VARIANTS: tuple[dict[str, Any], ...] = (
    {"deadline": "i^1.618", "generator.candidates": "m^0.618"},
    {"deadline": "i^2", "generator.candidates": "m"},
    {"deadline": "i^2"},
    {"deadline": "i^2", "generator.kind": "probing"},
)

DelayFinder = Callable[[list[Row]], int | None]
"""Returns a round from the rows of one run, or None if the run is too short."""


def find_first_speculation_round(rows: list[Row]) -> int | None:
    first_round: int | None = rows[-1]["first_speculation_from_target"]
    return first_round


def find_sustained_density_round(rows: list[Row]) -> int | None:
    """Return the first round of `rows` from which μ stays high, if it does for at least half of the run."""
    first_round = math.inf
    for row in reversed(rows):
        if (row["mu"] or 0) < MIN_SUSTAINED_DENSITY:
            break
        first_round = row["round"]
    return int(first_round) if 2 * first_round <= rows[-1]["round"] else None


DELAYS: dict[str, DelayFinder] = {
    "K first tried": find_first_speculation_round,
    "μ sustained": find_sustained_density_round,
}


def list_delays(curve: Curve, find_delay: DelayFinder) -> list[int | None]:
    """Return the delay of each seed of `curve`."""
    length = len(curve.rounds)
    return [find_delay(curve.rows[start : start + length]) for start in range(0, len(curve.rows), length)]


def estimate_delay(delays: list[int | None]) -> Estimate:
    """Return the estimate of `delays`. It is undefined if one is None, since the others are biased low."""
    return Estimate.from_samples([] if None in delays else delays)


def format_delay(delays: list[int | None]) -> Estimate | str:
    found_count = len(delays) - delays.count(None)
    return (
        f"in {found_count} of {len(delays)} seeds"
        if 0 < found_count < len(delays)
        else estimate_delay(delays)
    )


def _check_sustained_density(curve: Curve) -> CriterionResult:
    if any(list_delays(curve, find_sustained_density_round)):
        return AGREEMENT
    return CriterionResult(Outcome.DISAGREES, f"it ends at {curve.get_final_estimate('mu')}")


def _build_game(position: int, round_count: int) -> dict[str, Any]:
    return {"target": position, "adversary.stages": [{"language": SPARSITY * position, "until": round_count}]}


class GoldenStudy(Study):
    result = "Conjecture 1"
    claim = (
        "The conjecture is open, so this is a measurement: the round in which the generator first "
        f"speculates from K, and the round from which μ stays at {MIN_SUSTAINED_DENSITY:g} or more, against "
        "K's position s. It says nothing of the best possible trade-off."
    )
    scenario: ClassVar = {
        "rounds": 100_000,
        "family": "multiples",
        "adversary": "staged",
        "generator": SBG_SPEC | {"blackbox": "km"},
    }
    fixed_keys = ("deadline", "target", "generator.candidates")
    samples_per_doubling = 4

    def build_cases(self, round_count: int) -> list[dict[str, Any]]:
        return [variant | _build_game(s, round_count) for variant in VARIANTS for s in POSITIONS]

    def build_controls(self, round_count: int) -> list[Control]:
        case = _build_game(CONTROL_POSITION, round_count)
        criterion = Criterion("μ is sustained", _check_sustained_density)
        return [make_builtin_control("km", criterion, case), make_fixed_control(criterion, case, position=3)]

    def describe_case(self, curve: Curve) -> dict[str, str]:
        candidates = curve.scenario.generator.get("candidates")
        return {
            "generator": curve.generator_name + (f", C = {candidates}" if candidates else ""),
            "D(i)": curve.scenario.deadline,
            "s": str(curve.scenario.target),
        }

    def measure_case(self, curve: Curve) -> Measures:
        return {
            **{name: format_delay(list_delays(curve, find_delay)) for name, find_delay in DELAYS.items()},
            "μ": curve.get_final_estimate("mu"),
            "H": curve.get_final_estimate("hallucination_rate"),
        }

    def select_criteria(self, curve: Curve) -> list[Criterion]:
        return []

    def build_plots(self, curves: list[Curve], controls: dict[str, Curve]) -> list[Plot]:
        groups = group_curves(curves, lambda c: "{generator}, D = {D(i)}".format_map(self.describe_case(c)))
        plots = []
        for title, find_delay in DELAYS.items():
            series = []
            for label, group in groups.items():
                delays = {int(c.scenario.target): estimate_delay(list_delays(c, find_delay)) for c in group}
                series.append(make_case_series(label, delays, list(delays.values())))
            plots.append(Plot(title, "position s", "round", series))
        index = POSITIONS.index(CONTROL_POSITION)
        densities = [
            *(make_density_series(group[index], label) for label, group in groups.items()),
            *make_control_series(controls, make_density_series),
            make_half_series(curves[0]),
        ]
        return [*plots, Plot(f"Density at s = {CONTROL_POSITION}", "rank i", "μ", densities, log_y=False)]
