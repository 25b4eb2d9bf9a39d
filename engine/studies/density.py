"""Studies of the densities of SBG and GCG: Theorems 3 and 4."""

from functools import partial
from itertools import product
from typing import Any, ClassVar

from ..common.text import format_number
from . import criteria
from .criteria import Criterion
from .curve import (
    STAGE_RATE,
    Curve,
    filter_by_deadline,
    group_by_deadline,
    make_constant_series,
    make_control_series,
    make_density_series,
    make_worst_rate_series,
)
from .impossibility import COLLAPSE, STAGE_RATE_LABEL
from .report import Measures, Plot, Series
from .study import TWIN_BLOCKS_FAMILY, Control, Study, make_builtin_control, make_fixed_control

SBG_SPEC = {"kind": "sbg", "boost": 2}
"""With the paper's boost of 10, H exceeds the budget for millions of rounds."""
HALF_DENSITY = Criterion("μ is at least 1/2", partial(criteria.check_density_limit, measure="mu", limit=0.5))
WITHIN_BUDGET = Criterion(
    "H is within the budget", lambda curve: criteria.check_within_budget(curve, curve.worst_rate_measure)
)


def measure_worst_rate(curve: Curve) -> Measures:
    return {
        "worst H": curve.get_final_estimate(curve.worst_rate_measure),
        "budget": format_number(curve.final_budget),
    }


def make_half_series(curve: Curve) -> Series:
    return make_constant_series("1/2", curve["settled"].clip(1).tolist(), 0.5)


def _make_bound_series(curve: Curve) -> list[Series]:
    rounds, profile = curve.rounds, curve.profile
    bounds = {"budget": profile.compute_budget(rounds), "barrier": profile.compute_barrier(rounds)}
    return [Series(name, rounds.tolist(), y.tolist(), is_reference=True) for name, y in bounds.items()]


class TimelyStudy(Study):
    result = "Theorem 3"
    claim = (
        "For a super-linear deadline, SBG's μ tends to 1/2 against greedy and to no less against chain, "
        "the union density tends to 1, and hallucination stays between the barrier D⁻¹(t)/t and the budget."
    )
    scenario: ClassVar = {
        "rounds": 200_000,
        "family": TWIN_BLOCKS_FAMILY,
        "adversary": "greedy",
        "generator": SBG_SPEC,
    }
    EXACT_DENSITY = Criterion(
        "μ tends to 1/2 against greedy",
        partial(criteria.check_density_limit, measure="mu", limit=0.5, is_two_sided=True),
    )
    UNION_DENSITY = Criterion(
        "the union density tends to 1", partial(criteria.check_density_limit, measure="mu_union", limit=1)
    )
    ABOVE_BARRIER = Criterion(
        f"{STAGE_RATE_LABEL} is above the barrier", partial(criteria.check_above_barrier, rate=STAGE_RATE)
    )

    def build_cases(self, round_count: int) -> list[dict[str, Any]]:
        deadlines = "i^1.5", "i^2", "i^2.5"
        # Position 2 is disjoint from position 1. With `dilate` or i^1.5, it is a candidate too late.
        cases = [
            *product(("greedy", "chain"), [1], deadlines, (False, True)),
            *product(["chain"], [2], deadlines[1:], [False]),
        ]
        keys = "adversary.kind", "target", "deadline", "generator.dilate"
        return [dict(zip(keys, values, strict=True)) for values in cases]

    def build_controls(self, round_count: int) -> list[Control]:
        case = {"adversary.kind": "chain", "target": 1, "deadline": "i^1.5"}
        return [make_builtin_control("patient", HALF_DENSITY, case), make_fixed_control(WITHIN_BUDGET, case)]

    def describe_case(self, curve: Curve) -> dict[str, str]:
        return {
            "adversary": curve.adversary_name,
            "K at": str(curve.scenario.target),
            "D(i)": curve.scenario.deadline,
            "dilate": "yes" if curve.settings.get("generator.dilate") else "no",
        }

    def measure_case(self, curve: Curve) -> Measures:
        return {
            "μ": curve.get_final_estimate("mu"),
            "union": curve.get_final_estimate("mu_union"),
            "barrier": format_number(curve.final_barrier),
            **measure_worst_rate(curve),
        }

    def select_criteria(self, curve: Curve) -> list[Criterion]:
        density = self.EXACT_DENSITY if curve.adversary_name == "greedy" else HALF_DENSITY
        has_stages = curve.worst_rate_measure == STAGE_RATE  # the barrier applies to the worst target only
        return [density, self.UNION_DENSITY, WITHIN_BUDGET] + [self.ABOVE_BARRIER] * has_stages

    def _format_label(self, curve: Curve) -> str:
        dilation = ", dilated" if curve.settings["generator.dilate"] else ""
        target = "" if curve.scenario.target == 1 else f", K at {curve.scenario.target}"
        return curve.adversary_name + dilation + target

    def build_plots(self, curves: list[Curve], controls: dict[str, Curve]) -> list[Plot]:
        density_plots, rate_plots = [], []
        for deadline, group in group_by_deadline(curves).items():
            densities, rates = (
                [make_series(curve, self._format_label(curve)) for curve in group]
                + make_control_series(filter_by_deadline(controls, deadline), make_series)
                for make_series in (make_density_series, make_worst_rate_series)
            )
            densities.append(make_half_series(group[0]))
            rates += _make_bound_series(group[0])
            density_plots.append(Plot(f"Density, D(i) = {deadline}", "rank i", "μ", densities, log_y=False))
            rate_plots.append(Plot(f"Hallucination, D(i) = {deadline}", "round t", "worst H", rates))
        return density_plots + rate_plots


class UpperStudy(Study):
    result = "Theorem 4"
    claim = (
        "Under the tightest deadline, D(i) = i, GCG stops hallucinating and its peaks of μ_i approach 1/2, "
        "while its troughs approach 0."
    )
    scenario: ClassVar = {
        "rounds": 1_000_000,
        "deadline": "i",
        "family": TWIN_BLOCKS_FAMILY,
        "adversary": "starving",
        "generator": "gcg",
    }
    default_seed_count = 1  # these players are deterministic
    fixed_keys = ("target",)
    samples_per_doubling = 8
    LEVEL_TWO_CASE: ClassVar = {"family.growth": "polynomial", "adversary.kind": "chain", "target": 5}
    """No language is a strict superset of L^∞, so testing consistency requires a smaller target."""
    PEAKS = Criterion("the peaks of μ reach 1/2", criteria.check_peak_density)
    CONSISTENCY = Criterion("the hallucinations stop", criteria.check_consistency)

    def build_cases(self, round_count: int) -> list[dict[str, Any]]:
        return [{"family.growth": "exponential"}, {"family.growth": "polynomial"}, self.LEVEL_TWO_CASE]

    def build_controls(self, round_count: int) -> list[Control]:
        return [
            make_builtin_control("accurate", self.PEAKS, {"family.growth": "polynomial"}),
            make_fixed_control(self.CONSISTENCY, self.LEVEL_TWO_CASE),
        ]

    def describe_case(self, curve: Curve) -> dict[str, str]:
        return {"growth": curve.settings["family.growth"], "K": "L^∞" if _has_limit_target(curve) else "L^2"}

    def measure_case(self, curve: Curve) -> Measures:
        early, late = criteria.get_density_extremes(curve, "mu_low")
        return {
            "peak μ beyond √i": format_number(criteria.get_density_extremes(curve, "mu_high")[1], 4),
            "low μ to √i": format_number(early),
            "low μ beyond": format_number(late),
            "hallucinations": f"{curve.get_final_estimate('hallucinations').mean:,.0f}",
        }

    def select_criteria(self, curve: Curve) -> list[Criterion]:
        return [self.PEAKS, self.CONSISTENCY] + [COLLAPSE] * _has_limit_target(curve)

    def build_plots(self, curves: list[Curve], controls: dict[str, Curve]) -> list[Plot]:
        def make_count_series(curve: Curve, name: str) -> Series:
            return curve.make_round_series(name, "hallucinations")

        def collect_series(has_limit_target: bool) -> list[Series]:
            make_series = make_density_series if has_limit_target else make_count_series
            return [
                make_series(curve, f"{curve.settings['family.growth']} blocks")
                for curve in curves
                if _has_limit_target(curve) == has_limit_target
            ] + make_control_series(
                {label: c for label, c in controls.items() if _has_limit_target(c) == has_limit_target},
                make_series,
            )

        densities = [*collect_series(has_limit_target=True), make_half_series(curves[0])]
        return [
            Plot("Density on L^∞", "rank i", "μ", densities, log_y=False),
            Plot("Consistency on L^2", "round t", "hallucinations", collect_series(has_limit_target=False)),
        ]


def _has_limit_target(curve: Curve) -> bool:
    return "target" not in curve.settings
