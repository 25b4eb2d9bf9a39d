"""Generators that hold each focus for a while before they widen the scope, which yields density 1/2."""

import math

from ..common.limits import SATURATED
from ..players.turn import Turn
from ..profiles.formula import Formula, floor_with_tolerance
from ..records import state_keys
from .critical_chain import IntersectingChain, Link, TolerantChain
from .focused import MAX_STABLE_ROUNDS, FocusedGenerator

DEFAULT_HOLD_TIME = "2^k"


class Patient(FocusedGenerator):
    """After Cai, Li, Shen, Wang and Zhang (arXiv:2608.01320): consistent, with lower density 1/2.

    The τ-th focus is held for `patience` rounds, a formula in k = τ. After that the scope grows by
    one per round, until the focus changes.
    """

    def __init__(self, patience: str | float = DEFAULT_HOLD_TIME) -> None:
        self.formula = Formula(patience, "k", "patience")
        self._hold_times: list[float] = []

    def get_hold_time(self, tau: int) -> int:
        if tau > len(self._hold_times):
            self._hold_times = (-floor_with_tolerance(-self.formula(range(1, 2 * tau + 64)))).tolist()
        return math.ceil(min(max(self._hold_times[tau - 1], 1), SATURATED))

    def has_superlinear_hold_time(self) -> bool:
        """Return whether the formula is recognized as one for which the density is 1/2."""
        power_law = self.formula.match_power_law()
        return self.formula.text == DEFAULT_HOLD_TIME or bool(power_law and power_law[1] > 1)

    def start(self, turn: Turn) -> None:
        super().start(turn)
        self.chain.append_link(self.focus)
        self.tau, self.base_scope, self.hold_until = 1, 1, self.get_hold_time(1)
        turn.state(**{state_keys.TAU: self.tau, state_keys.PATIENT_UNTIL: self.hold_until})

    def get_scope(self, t: int) -> int:
        return self.base_scope + (t - self.hold_until if t > self.hold_until else 0)

    def update_chain(self, t: int) -> None:
        chain = self.chain
        if self.add_reveal():
            self.set_scope(chain.links[-1].position if chain.links else self.get_scope(t - 1), t)
        elif chain.links and t > self.hold_until and (link := chain.find_next_link(self.get_scope(t))):
            chain.append_link(link)
            self.set_scope(link.position, t)
        if not chain.links and (link := chain.find_next_link(max(self.base_scope, t))):
            chain.append_link(link)
            self.set_scope(link.position, t)
        if chain.links:  # until the scope reaches a position that has not been scanned
            next_scan_round = self.hold_until + chain.next_position - self.base_scope
            self.stable_until = min(next_scan_round - 1, t + MAX_STABLE_ROUNDS)

    def set_scope(self, scope: int, t: int) -> None:
        self.base_scope, self.hold_until = scope, max(self.hold_until, t)

    def move_focus(self, link: Link, t: int) -> None:
        if link.position != self.focus.position:
            self.tau += 1
            self.hold_until = t + self.get_hold_time(self.tau) - 1
            self.pending_state |= {state_keys.TAU: self.tau, state_keys.PATIENT_UNTIL: self.hold_until}
        super().move_focus(link, t)


class PatientPartial(Patient):
    """`patient` over intersections of languages: density α/2 when only a fraction α is shown (Theorem 9)."""

    chain_type = IntersectingChain
    covers = ("total", "partial")


class PatientNoisy(Patient):
    """`patient-partial` that tolerates finitely many reveals outside each language (Theorem 11).

    Our compact form of the finite expansion of arXiv:2511.07417: checked by simulation, not proved.
    """

    chain_type = TolerantChain
    covers = ("total", "partial", "noisy")
