"""The generator of Mehrotra, Velegkas, Yu and Zhou, for noise that never ends."""

import math
from fractions import Fraction
from functools import cache

import numpy as np

from ...common.errors import InputError
from ...families import CodedFamily
from ...families.arithmetic import ArithmeticFamily
from ...families.chains import ChainFamily
from ...families.punctured import Punctured
from ...families.twin import TwinFamily
from ...players.base import DATA_MODELS
from ...players.turn import Turn
from ...profiles.formula import Formula
from ...records import state_keys
from ..focused import FocusedGenerator
from .miss_counters import MAX_SCOPE
from .threshold_chain import ThresholdChain

MAX_RATE_DENOMINATOR = 10**12
"""A formula's value is rounded to a fraction, so that 1/3 is compared exactly."""


def has_helly_property(family: CodedFamily) -> bool:
    """Return whether it is known that pairwise infinite intersections imply an infinite common one."""
    original = family.original if isinstance(family, TwinFamily) else family
    return isinstance(original, ArithmeticFamily | Punctured | ChainFamily)


class Threshold(FocusedGenerator):
    """After Mehrotra, Velegkas, Yu and Zhou (arXiv:2511.07417, Algorithm 10): tolerates unending noise.

    With n distinct reveals it walks the positions up to ⌊√n⌋, and skips a language that misses more than
    `rate`·n of them. It intersects the others in order, and stops before the result would be finite.
    `rate` is a number, or a formula in the position i.

    Proved: rates whose sum is below 1 give consistency under vanishing noise. Ours: the scope √n, the
    constant rate, and that rates below 1/2 suffice in the six built-in families of numbers. In other games
    it declares no guarantee. The definition is read from GenLimit's Lean code, not from the paper.
    """

    covers: tuple[str, ...] = DATA_MODELS
    chain: ThresholdChain

    def __init__(self, rate: str | float = 0.2) -> None:
        self.rate = rate

    def start(self, turn: Turn) -> None:
        formula = Formula(self.rate, "i", "rate")
        self.rates = rates = formula(np.arange(1, min(turn.family.size or MAX_SCOPE, MAX_SCOPE) + 1))
        if (is_invalid := (rates < 0) | (rates >= 1)).any():
            index = is_invalid.argmax()
            raise InputError(f"rate must be at least 0 and below 1, got {rates[index]:g} at i = {index + 1}")
        super().start(turn)
        if not (rates.max() < 0.5 and has_helly_property(self.state.family)) and math.fsum(rates) >= 1:
            self.guarantee = "none"
        if not rates.any():
            self.covers = ("total", "partial")
        turn.state(**{state_keys.RATE: formula.text})

    def create_chain(self, family: CodedFamily) -> ThresholdChain:
        return ThresholdChain(family, cache(self.get_rate))

    def get_rate(self, position: int) -> Fraction:
        if isinstance(self.rate, str):
            return Fraction(self.rates[position - 1]).limit_denominator(MAX_RATE_DENOMINATOR)
        return Fraction(str(self.rate))

    def update_chain(self, t: int) -> None:
        chain = self.chain
        chain.add_reveal(self.state.revealed_code)
        if chain.is_update_due():
            chain.retest_positions()
            chain.extend_to_scope(scope := min(math.isqrt(chain.reveal_count), chain.size))
            self.pending_state = {state_keys.SCOPE: scope, state_keys.STOP_POSITION: chain.stop_position}
