"""Studies of SBG on partial and noisy data: Theorems 9 and 11."""

from collections.abc import Callable
from typing import Any, ClassVar

from ..common.text import format_number
from ..sweeps.statistics import Estimate
from . import criteria
from .criteria import Criterion
from .curve import (
    STAGE_RATE,
    Curve,
    group_curves,
    make_case_series,
    make_constant_series,
    make_control_series,
)
from .density import SBG_SPEC, WITHIN_BUDGET, measure_worst_rate
from .report import CriterionResult, Measures, Plot, Series
from .study import TWIN_BLOCKS_FAMILY, Control, Study, make_builtin_control, make_fixed_control

RECENT_DENSITY_LABEL = "μ, later half"
POLYNOMIAL_TWIN_FAMILY = TWIN_BLOCKS_FAMILY | {"growth": "polynomial"}
GREEDY_GAME = {"family": {"kind": "multiples"}, "target": 2, "adversary.kind": "greedy"}
"""The game in which the bound on μ is tight. The black box alone also meets it."""


class RobustnessStudy(Study):
    """SBG against one parameter of the data: in GREEDY_GAME, and under the chain attack of `scenario`."""

    parameter_label: ClassVar[str]
    bound_label: ClassVar[str]
    blackbox: ClassVar[str]
    greedy_parameters: ClassVar[tuple[float, ...]]
    attack_parameters: ClassVar[tuple[float, ...]]
    control_parameter: ClassVar[float]

    def build_data_settings(self, parameter: float) -> dict[str, Any]:
        raise NotImplementedError

    def get_parameter(self, curve: Curve) -> float:
        raise NotImplementedError

    def get_density_bound(self, curve: Curve) -> float:
        """Return the theorem's lower bound on the density for `curve`."""
        raise NotImplementedError

    def build_cases(self, round_count: int) -> list[dict[str, Any]]:
        return [
            *(GREEDY_GAME | self.build_data_settings(parameter) for parameter in self.greedy_parameters),
            *map(self.build_data_settings, self.attack_parameters),
        ]

    def build_controls(self, round_count: int) -> list[Control]:
        case = self.build_data_settings(self.control_parameter)
        return [
            make_builtin_control(self.blackbox, self._make_density_criterion(), case),
            make_fixed_control(WITHIN_BUDGET, case),
        ]

    def describe_case(self, curve: Curve) -> dict[str, str]:
        return {"adversary": curve.adversary_name, self.parameter_label: f"{self.get_parameter(curve):g}"}

    def measure_case(self, curve: Curve) -> Measures:
        return {
            "μ": curve.get_final_estimate("mu"),
            RECENT_DENSITY_LABEL: curve.recent_density,
            "promised": format_number(self.get_density_bound(curve)),
            **measure_worst_rate(curve),
        }

    def select_criteria(self, curve: Curve) -> list[Criterion]:
        return [self._make_density_criterion(), WITHIN_BUDGET]

    def _make_density_criterion(self) -> Criterion:
        return Criterion(f"μ tends to at least {self.bound_label}", self._check_density)

    def _check_density(self, curve: Curve) -> CriterionResult:
        bound = self.get_density_bound(curve)
        recent = criteria.check_density_limit(curve, "mu", bound, use_recent_ranks=True)
        if curve.worst_rate_measure != STAGE_RATE:
            return recent
        # A starved generator can recover for a while after each stage, so its troughs count too.
        return criteria.sort_results(recent, criteria.check_density_limit(curve, "mu_low", bound))[-1]

    def build_plots(self, curves: list[Curve], controls: dict[str, Curve]) -> list[Plot]:
        def collect_series(get_estimate: Callable[[Curve], Estimate]) -> list[Series]:
            def make_series(group: list[Curve], name: str) -> Series:
                return make_case_series(name, map(self.get_parameter, group), list(map(get_estimate, group)))

            return [
                *(make_series(group, name) for name, group in groups.items()),
                *make_control_series(controls, lambda curve, name: make_series([curve], name)),
            ]

        groups = group_curves(curves, lambda curve: curve.adversary_name)
        bounds = dict(sorted((self.get_parameter(curve), self.get_density_bound(curve)) for curve in curves))
        bound = Series(self.bound_label, list(bounds), list(bounds.values()), is_reference=True)
        densities = [*collect_series(lambda curve: curve.recent_density), bound]
        rates = collect_series(lambda curve: curve.get_final_estimate(curve.worst_rate_measure))
        rates.append(make_constant_series("budget", list(bounds), curves[0].final_budget))
        return [
            Plot("Density", self.parameter_label, RECENT_DENSITY_LABEL, densities, log_x=False, log_y=False),
            Plot("Hallucination", self.parameter_label, "worst H", rates, log_x=False),
        ]


class PartialStudy(RobustnessStudy):
    result = "Theorem 9"
    claim = (
        "If the adversary shows only a share α of K, "
        "SBG's μ still tends to at least α/2, with H within the budget."
    )
    scenario: ClassVar = {
        "rounds": 100_000,
        "family": POLYNOMIAL_TWIN_FAMILY,
        "adversary": "chain",
        "generator": SBG_SPEC,
    }
    parameter_label, bound_label, blackbox = "α", "α/2", "patient-partial"
    greedy_parameters = (0.1, 0.25, 0.5, 0.75, 0.9, 1)
    attack_parameters = (0.25, 0.5, 0.75)
    control_parameter = 0.25  # at α = 0.5, `chain` does not starve the black box within the horizon

    def build_data_settings(self, parameter: float) -> dict[str, Any]:
        return {"data.alpha": parameter}

    def get_parameter(self, curve: Curve) -> float:
        return curve.scenario.data.alpha

    def get_density_bound(self, curve: Curve) -> float:
        return self.get_parameter(curve) / 2


class ContaminationStudy(RobustnessStudy):
    result = "Theorem 11"
    claim = (
        "If the adversary inserts n strings from outside K and withholds n of K's, "
        "SBG's μ still tends to at least 1/2, with H within the budget."
    )
    scenario: ClassVar = {
        "rounds": 160_000,
        "family": POLYNOMIAL_TWIN_FAMILY,
        "adversary": "starving",  # the stages of `chain` are too short to starve `patient-noisy`
        "generator": SBG_SPEC,
    }
    fixed_keys = ("data", "data.insert", "data.omit", "target")
    parameter_label, bound_label, blackbox = "noise n", "1/2", "patient-noisy"
    greedy_parameters = (0, 1, 2, 4, 8, 16)
    attack_parameters = (1, 4, 16)
    control_parameter = 1

    def build_data_settings(self, parameter: float) -> dict[str, Any]:
        # In both games K is the even numbers. 3, 5, … are inserted, and 20, 40, … are omitted.
        indices = range(int(parameter))
        return {
            "data.insert": [{"round": 3 * k + 1, "string": 2 * k + 3} for k in indices],
            "data.omit": [20 * (k + 1) for k in indices],
        }

    def get_parameter(self, curve: Curve) -> float:
        return len(curve.scenario.data.insert)

    def get_density_bound(self, curve: Curve) -> float:
        return 0.5
