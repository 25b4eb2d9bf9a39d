"""The feasibility test for a profile (D, H) (Definition 2)."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ..common.arrays import FloatArray
from ..common.errors import InputError
from .formula import Formula
from .profile import Profile

MIN_GROWTH_FACTOR = 1.05
"""A sampled quantity is classified as unbounded if it grows by this factor between i = √n and i = n."""
RELATIVE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Feasibility:
    conditions: dict[str, bool]
    exact: bool
    """False if the conditions were estimated from samples."""
    basis: str

    @property
    def feasible(self) -> bool:
        return all(self.conditions.values())


def _label_conditions(
    is_superlinear: object, is_convex: object, budget_vanishes: object, exceeds_barrier: object
) -> dict[str, bool]:
    return {
        "D is super-linear": bool(is_superlinear),
        "D is convex": bool(is_convex),
        "H falls to 0": bool(budget_vanishes),
        "H(t) outgrows D⁻¹(t)/t": bool(exceeds_barrier),
    }


def check_feasibility(profile: Profile) -> Feasibility:
    deadline, budget = profile.deadline.formula, profile.budget_formula
    if deadline is None:
        return Feasibility({"D is finite": False}, True, "there is no deadline")
    if exponents := profile.get_exponents():
        return _check_power_laws(*exponents)
    return _check_samples(deadline, budget)


def _check_power_laws(p: Fraction, h: Fraction) -> Feasibility:
    basis = f"D grows as i^p and H falls as t^−h, with p = {p} and h = {h}; "
    basis += f"it takes 0 < h < 1 − 1/p = {1 - 1 / p}"
    return Feasibility(_label_conditions(p > 1, p >= 1, h > 0, h < 1 - 1 / p), True, basis)


def _check_samples(deadline: Formula, budget: Formula | None) -> Feasibility:
    n = max(filter(lambda i: _is_finite_at(deadline, i), np.geomspace(1, 1e100, 401)), default=1)
    i = np.unique(np.geomspace(np.sqrt(n), n, 32).round())
    t = deadline(i)
    rate = np.sqrt(i / t) if budget is None else budget(t)
    consecutive_ranks = np.unique(np.linspace(min(n, 2000) // 2, min(n, 2000), 1001).round())
    with np.errstate(all="ignore"):
        is_convex = all(_is_non_decreasing(np.diff(deadline(x)) / np.diff(x)) for x in (consecutive_ranks, i))
        budget_vanishes = _is_non_decreasing(-rate) and (rate[-1] == 0 or _is_unbounded(1 / rate))
        conditions = _label_conditions(
            _is_unbounded(t / i), is_convex, budget_vanishes, _is_unbounded(rate * t / i)
        )
    return Feasibility(conditions, False, f"from samples of the formulas up to i = {n:.3g}")


def _is_finite_at(formula: Formula, x: float) -> bool:
    try:
        return bool(formula(x)[0] < 1e300)
    except InputError:
        return False


def _is_non_decreasing(values: FloatArray) -> bool:
    return bool((np.diff(values) >= -RELATIVE_TOLERANCE * np.abs(values[1:])).all())


def _is_unbounded(values: FloatArray) -> bool:
    return bool(values[-1] > MIN_GROWTH_FACTOR * values[0])
