"""A profile (D, H): a deadline and a hallucination budget."""

from fractions import Fraction

import numpy as np

from ..common.arrays import FloatArray, IntArray
from ..common.errors import InputError
from .deadline import Deadline
from .formula import Formula


class Profile:
    """A deadline D with a budget H(t) for hallucinations, by default √(D⁻¹(t)/t)."""

    def __init__(self, deadline: str, budget: str | None = None, round_count: int = 0) -> None:
        """Parse both formulas, and validate `deadline` for a run of `round_count` rounds."""
        self.deadline, self._round_count = Deadline(deadline), round_count
        self.prevalidated_block_count = self.deadline.prevalidate_blocks(round_count)
        self.budget_formula = None if budget is None else Formula(budget, "t", "budget")
        self.compute_budget(np.array([1, 2, 1000]))

    def compute_barrier(self, rounds: IntArray) -> FloatArray:
        """Return D⁻¹(t)/t at each of `rounds`. A lower hallucination rate implies collapse (Lemma 1)."""
        return self.deadline.get_epochs(rounds) / rounds

    def compute_budget(self, rounds: IntArray, barrier: FloatArray | None = None) -> FloatArray:
        """Return H at each of the ascending `rounds`. `barrier` is D⁻¹(t)/t at them, if already computed."""
        if self.budget_formula is None:
            return np.sqrt(self.compute_barrier(rounds) if barrier is None else barrier)
        values = self.budget_formula(rounds)
        if (values < 0).any():
            raise self.budget_formula.make_error(f"the value is negative at t = {rounds[values < 0][0]}")
        return values

    def get_exponents(self, allow_scaling: bool = True) -> tuple[Fraction, Fraction] | None:
        """Return (p, h) if D = i^p and H = t^−h, up to positive factors if `allow_scaling`; else None."""
        deadline = self.deadline.formula and self.deadline.formula.match_power_law()
        if not deadline or deadline[1] < 1:
            return None
        budget = (
            self.budget_formula.match_power_law() if self.budget_formula else (1.0, (1 / deadline[1] - 1) / 2)
        )
        if not budget or budget[0] <= 0 or not (allow_scaling or deadline[0] == budget[0] == 1):
            return None
        return deadline[1], -budget[1]

    def make_dilated_profile(self) -> "Profile":
        """Return Lemma 2's dilated profile (D_pfx, H_pfx)."""
        p, h = self.get_exponents(allow_scaling=False) or (Fraction(1), Fraction(0))
        if not 0 < h < 1 - 1 / p:
            budget = repr(self.budget_formula.text) if self.budget_formula else "the default"
            raise InputError(
                "dilation requires a deadline i^p and a budget t^-h with 0 < h < 1 - 1/p, "
                f"got {self.deadline.text!r} and {budget}"
            )
        q = (p + 1 / (1 - h)) / 2
        return Profile(f"i^({q})", f"t^-({h + (1 - h - 1 / q) / 2})", self._round_count)
