"""One case of a study: its measures over time, averaged over the seeds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..common.arrays import FloatArray, IntArray
from ..profiles.profile import Profile
from ..scenarios.loader import Overrides
from ..scenarios.registry import get_display_name
from ..scenarios.schema import Scenario
from ..sweeps.statistics import Estimate, averages
from ..sweeps.task import Row
from .report import Series

STAGE_RATE = "stage_hallucination_rate"
TREND_RATIO = 16
"""A trend compares the last round t with round t / TREND_RATIO."""


@dataclass(frozen=True)
class Curve:
    settings: Overrides
    scenario: Scenario
    rows: list[Row]

    @cached_property
    def _estimates(self) -> list[dict[str, Estimate]]:
        return list(averages(self.rows).values())

    @cached_property
    def rounds(self) -> IntArray:
        return np.unique([row["round"] for row in self.rows])

    @cached_property
    def profile(self) -> Profile:
        return Profile(self.scenario.deadline, self.scenario.budget)

    @property
    def final_budget(self) -> float:
        return float(self.profile.compute_budget(self.rounds)[-1])

    @property
    def final_barrier(self) -> float:
        return float(self.profile.compute_barrier(self.rounds)[-1])

    @property
    def generator_name(self) -> str:
        return get_display_name(self.scenario.generator["kind"])

    @property
    def adversary_name(self) -> str:
        return get_display_name(self.scenario.adversary["kind"])

    @property
    def worst_rate_measure(self) -> str:
        """The rate relative to L^j if the adversary has stages, since L^j is also a possible target."""
        return STAGE_RATE if self.get_final_estimate(STAGE_RATE).sample_count else "hallucination_rate"

    @property
    def settled_count(self) -> int:
        """The size of the last settled prefix."""
        return int(self.get_final_estimate("settled").mean)

    def __getitem__(self, measure: str) -> FloatArray:
        """Return the mean of `measure` at each of `self.rounds`, or NaN where it is undefined."""
        return np.array([estimates[measure].mean for estimates in self._estimates], float)

    def get_final_estimate(self, measure: str) -> Estimate:
        return self._estimates[-1][measure]

    def get_earlier_mean(self, measure: str) -> float:
        return float(np.interp(self.rounds[-1] / TREND_RATIO, self.rounds, self[measure]))

    @cached_property
    def recent_density(self) -> Estimate:
        """The timely density over approximately the second half of the settled ranks."""
        middle_round = self.rounds[np.abs(self["settled"] - self.settled_count / 2).argmin()]
        row_pairs = zip(
            *([row for row in self.rows if row["round"] == t] for t in (middle_round, self.rounds[-1])),
            strict=True,
        )
        return Estimate.from_samples(
            (last_row["timely"] - middle_row["timely"]) / (last_row["settled"] - middle_row["settled"])
            for middle_row, last_row in row_pairs
            if last_row["settled"] > middle_row["settled"]
        )

    def make_rank_series(self, name: str, measure: str) -> Series:
        return Series(name, self["settled"].tolist(), self[measure].tolist(), self._get_margins(measure))

    def make_round_series(self, name: str, measure: str) -> Series:
        return Series(name, self.rounds.tolist(), self[measure].tolist(), self._get_margins(measure))

    def _get_margins(self, measure: str) -> list[float]:
        return [estimates[measure].margin for estimates in self._estimates]


def make_case_series(name: str, x: Iterable[float], y: list[Estimate]) -> Series:
    """Return a series with one point for each case, from its parameter in `x` and its estimate in `y`."""
    return Series(name, list(x), [estimate.mean for estimate in y], [estimate.margin for estimate in y])


def make_control_series(
    controls: dict[str, Curve], make_series: Callable[[Curve, str], Series]
) -> list[Series]:
    """Return `make_series(curve, label)` for each of `controls`, marked as a control."""
    return [
        replace(make_series(curve, f"control: {label}"), is_control=True) for label, curve in controls.items()
    ]


def make_density_series(curve: Curve, name: str) -> Series:
    return curve.make_rank_series(name, "mu")


def make_worst_rate_series(curve: Curve, name: str) -> Series:
    return curve.make_round_series(name, curve.worst_rate_measure)


def make_constant_series(name: str, x: list[float], y: float) -> Series:
    return Series(name, [min(x), max(x)], [y, y], is_reference=True)


def group_curves(curves: Iterable[Curve], get_key: Callable[[Curve], str]) -> dict[str, list[Curve]]:
    groups: dict[str, list[Curve]] = {}
    for curve in curves:
        groups.setdefault(get_key(curve), []).append(curve)
    return groups


def group_by_deadline(curves: Iterable[Curve]) -> dict[str, list[Curve]]:
    return group_curves(curves, lambda curve: curve.scenario.deadline)


def filter_by_deadline(controls: dict[str, Curve], deadline: str) -> dict[str, Curve]:
    return {label: curve for label, curve in controls.items() if curve.scenario.deadline == deadline}
