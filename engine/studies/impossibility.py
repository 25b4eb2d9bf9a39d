"""Studies of the impossibility results: Theorems 1 and 2, and Lemma 1."""

from functools import partial
from itertools import product
from typing import Any, ClassVar

from ..common.text import format_number
from ..sweeps.statistics import Estimate
from . import criteria
from .criteria import Criterion
from .curve import (
    STAGE_RATE,
    Curve,
    filter_by_deadline,
    group_by_deadline,
    make_case_series,
    make_control_series,
    make_density_series,
    make_worst_rate_series,
)
from .report import CriterionResult, Measures, Plot, Series
from .study import BLOCKS_FAMILY, Control, Study, make_builtin_control, make_fixed_control

STAGE_RATE_LABEL = "H if K were L^j"
COLLAPSE = Criterion("the low points of μ fall towards 0", criteria.check_collapse)
LIMIT_SBG_SPEC = {"kind": "sbg", "boost": 2, "candidates": 1}
"""SBG with L^∞ as its only candidate."""


def format_density_minima(curve: Curve) -> Measures:
    early, late = criteria.get_density_extremes(curve, "mu_low")
    return {
        "i": f"{curve.settled_count:,}",
        "low μ to √i": format_number(early),
        "low μ beyond": format_number(late),
    }


def _check_collapse_or_persistent_rate(curve: Curve) -> CriterionResult:
    results = criteria.check_collapse(curve), criteria.check_rate_persists(curve, STAGE_RATE)
    return criteria.sort_results(*results)[0]


class CollapseStudy(Study):
    result = "Theorem 1"
    claim = (
        "Whatever the deadline, a generator that stops hallucinating can be starved: "
        "the low points of its timely density μ_i fall towards 0."
    )
    scenario: ClassVar = {
        "rounds": 250_000,
        "family": BLOCKS_FAMILY,
        "adversary": "starving",
        "generator": "km",
    }
    default_seed_count = 1  # these players are deterministic
    samples_per_doubling = 4

    def build_cases(self, round_count: int) -> list[dict[str, Any]]:
        generators = ("km", "accurate", "patient", "patient-partial", "patient-noisy", "gcg")
        return [
            {"deadline": deadline, "generator.kind": generator}
            for deadline, generator in product(("i", "i^1.5", "i^2"), generators)
        ]

    def build_controls(self, round_count: int) -> list[Control]:
        case = {"deadline": "i^2"}
        return [Control("sbg", LIMIT_SBG_SPEC, COLLAPSE, case), make_fixed_control(COLLAPSE, case)]

    def describe_case(self, curve: Curve) -> dict[str, str]:
        return {"D(i)": curve.scenario.deadline, "generator": curve.generator_name}

    def measure_case(self, curve: Curve) -> Measures:
        return format_density_minima(curve) | {"stage": f"{curve.get_final_estimate('stage').mean:g}"}

    def select_criteria(self, curve: Curve) -> list[Criterion]:
        return [COLLAPSE]

    def build_plots(self, curves: list[Curve], controls: dict[str, Curve]) -> list[Plot]:
        return [
            Plot(
                f"D(i) = {deadline}",
                "rank i",
                "μ",
                [make_density_series(curve, curve.generator_name) for curve in group]
                + make_control_series(filter_by_deadline(controls, deadline), make_density_series),
            )
            for deadline, group in group_by_deadline(curves).items()
        ]


class LinearStudy(Study):
    result = "Theorem 2"
    claim = (
        "Under a deadline D(i) = c·i, either μ collapses on L^∞ or the rate of hallucination stays up "
        "on L^j. So a generator whose rate vanishes must collapse."
    )
    scenario: ClassVar = {
        "rounds": 100_000,
        "family": BLOCKS_FAMILY,
        "adversary": "starving",
        "generator": {"kind": "sbg", "candidates": 1},
    }
    default_seed_count = 3
    fixed_keys = ("generator.boost",)
    VANISHING_BOOSTS = ("0", "m^-0.5")
    CONSTANT_BOOSTS = ("0.5", "2")
    VANISHING = Criterion("with vanishing speculation, μ collapses", criteria.check_collapse)
    CONSTANT = Criterion(
        f"with steady speculation, μ collapses or {STAGE_RATE_LABEL} stays up",
        _check_collapse_or_persistent_rate,
    )

    def build_cases(self, round_count: int) -> list[dict[str, Any]]:
        return [
            {"deadline": deadline, "generator.boost": boost}
            for deadline, boost in product(("i", "4*i", "16*i"), self.VANISHING_BOOSTS + self.CONSTANT_BOOSTS)
        ]

    def build_controls(self, round_count: int) -> list[Control]:
        # Under a linear deadline, the theorem says that no generator fails CONSTANT.
        return [
            make_fixed_control(self.VANISHING, {"deadline": "4*i"}),
            Control("sbg at i^2", LIMIT_SBG_SPEC, self.CONSTANT, {"deadline": "i^2"}, ("deadline",)),
        ]

    def describe_case(self, curve: Curve) -> dict[str, str]:
        boost = curve.settings.get("generator.boost", curve.scenario.generator.get("boost", "–"))
        return {"D(i)": curve.scenario.deadline, "boost": str(boost)}

    def measure_case(self, curve: Curve) -> Measures:
        return format_density_minima(curve) | {STAGE_RATE_LABEL: curve.get_final_estimate(STAGE_RATE)}

    def select_criteria(self, curve: Curve) -> list[Criterion]:
        is_vanishing = curve.settings["generator.boost"] in self.VANISHING_BOOSTS
        return [self.VANISHING if is_vanishing else self.CONSTANT]

    def build_plots(self, curves: list[Curve], controls: dict[str, Curve]) -> list[Plot]:
        groups = list(group_by_deadline(curves).items())
        deadline, group = groups[len(groups) // 2]
        density, stage_rates = (
            [make_series(curve, f"boost {curve.settings['generator.boost']}") for curve in group]
            + make_control_series(controls, make_series)
            for make_series in (make_density_series, make_worst_rate_series)
        )
        return [
            Plot(f"Density on L^∞, D(i) = {deadline}", "rank i", "μ", density),
            Plot(f"Hallucination on L^j, D(i) = {deadline}", "round t", STAGE_RATE_LABEL, stage_rates),
        ]


class BarrierStudy(Study):
    result = "Lemma 1"
    claim = (
        "A generator that leaves L^j far fewer than D⁻¹(t) times by round t collapses. "
        "SBG with boost m^β crosses that barrier at β = 0, and there μ turns."
    )
    scenario: ClassVar = {
        "rounds": 400_000,
        "family": BLOCKS_FAMILY,
        "adversary": "chain",
        "generator": {"kind": "sbg", "blackbox": "km", "candidates": 1},
    }
    default_seed_count = 8
    fixed_keys = ("generator.boost",)
    BETAS = (-0.75, -0.5, -0.25, -0.125, 0, 0.125, 0.25, 0.5)
    COLLAPSE = Criterion("for β < 0, μ collapses", criteria.check_collapse)
    DENSITY = Criterion(
        "for β > 0, μ stays at 1/2 or more", partial(criteria.check_density_limit, measure="mu", limit=0.5)
    )
    RATE = Criterion(
        f"for β > 0, {STAGE_RATE_LABEL} is above D⁻¹(t)/t",
        partial(criteria.check_above_barrier, rate=STAGE_RATE),
    )

    def build_cases(self, round_count: int) -> list[dict[str, Any]]:
        return [{"generator.boost": f"m^{beta}"} for beta in self.BETAS]

    def build_controls(self, round_count: int) -> list[Control]:
        return [make_builtin_control("km", self.DENSITY, {}), make_fixed_control(self.COLLAPSE, {})]

    def describe_case(self, curve: Curve) -> dict[str, str]:
        return {"β": curve.settings.get("generator.boost", "–").removeprefix("m^")}

    def measure_case(self, curve: Curve) -> Measures:
        return {
            "speculations": curve.get_final_estimate("speculations"),
            "outside L^j / D⁻¹(t)": _estimate_barrier_ratio(curve),
            "μ": curve.get_final_estimate("mu"),
        }

    def select_criteria(self, curve: Curve) -> list[Criterion]:
        if (beta := float(self.describe_case(curve)["β"])) == 0:  # Lemma 1 does not cover it
            return []
        return [self.COLLAPSE] if beta < 0 else [self.DENSITY, self.RATE]

    def build_plots(self, curves: list[Curve], controls: dict[str, Curve]) -> list[Plot]:
        def make_beta_independent_series(curve: Curve, name: str) -> Series:
            return make_case_series(name, self.BETAS, [curve.get_final_estimate("mu")] * len(self.BETAS))

        def make_ratio_series(group: list[Curve], name: str) -> Series:
            ratios = (_estimate_barrier_ratio(curve).mean for curve in group)
            return make_case_series(name, ratios, [curve.get_final_estimate("mu") for curve in group])

        by_beta = [
            make_case_series("measured", self.BETAS, [curve.get_final_estimate("mu") for curve in curves]),
            *make_control_series(controls, make_beta_independent_series),
        ]
        by_ratio = [
            make_ratio_series(curves, "measured"),
            *make_control_series(controls, lambda curve, name: make_ratio_series([curve], name)),
            Series("the barrier", [1, 1], [0, 1], is_reference=True),
        ]
        return [
            Plot("Density against the boost m^β", "β", "μ", by_beta, log_x=False, log_y=False),
            Plot("Density against its price", "outputs outside L^j / D⁻¹(t)", "μ", by_ratio, log_y=False),
        ]


def _estimate_barrier_ratio(curve: Curve) -> Estimate:
    rate, barrier = curve.get_final_estimate(STAGE_RATE), curve.final_barrier
    return Estimate(rate.mean / barrier, rate.margin / barrier, rate.sample_count)
