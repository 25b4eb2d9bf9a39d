"""Minimal DFAs and their algebra. This is the only module that imports automata-lib."""

from dataclasses import dataclass

from automata.fa.dfa import DFA

from .nfa import MAX_STATES, Nfa, Transitions, check_state_count, determinize_nfa

MAX_STATE_PAIRS = 128 * MAX_STATES
"""State limit of the product of two DFAs."""


@dataclass(frozen=True)
class MinimalDfa:
    """Instances are equal if they accept the same language."""

    alphabet: str
    _dfa: DFA

    @classmethod
    def from_nfa(cls, nfa: Nfa, alphabet: str) -> "MinimalDfa":
        transitions, accepting = determinize_nfa(nfa, alphabet)  # `DFA.from_nfa` has no state limit.
        dfa = DFA(
            states=set(range(len(transitions))),
            input_symbols=set(alphabet),
            transitions=dict(enumerate(transitions)),
            initial_state=0,
            final_states={state for state, is_accepting in enumerate(accepting) if is_accepting},
        ).minify()
        check_state_count(len(dfa.states), MAX_STATES)
        return cls(alphabet, dfa)

    def is_finite(self) -> bool:
        return bool(self._dfa.isfinite())

    def is_subset(self, other: "MinimalDfa") -> bool:
        return bool(self._dfa.issubset(other._dfa))

    def compute_intersection(self, other: "MinimalDfa") -> "MinimalDfa | None":
        """Return the intersection with `other`, or None if it exceeds a state limit."""
        if len(self._dfa.states) * len(other._dfa.states) > MAX_STATE_PAIRS:
            return None
        intersection = self._dfa.intersection(other._dfa)
        return MinimalDfa(self.alphabet, intersection) if len(intersection.states) <= MAX_STATES else None

    def build_tables(self) -> tuple[Transitions, list[bool]]:
        """Return the transitions and accepting flags, with the states numbered from 0."""
        dfa = self._dfa
        states = [dfa.initial_state, *(dfa.states - {dfa.initial_state})]
        indices = {state: index for index, state in enumerate(states)}
        transitions = [
            {letter: indices[row[letter]] for letter in self.alphabet if letter in row}
            for row in map(dfa.transitions.__getitem__, states)
        ]
        return transitions, [state in dfa.final_states for state in states]
