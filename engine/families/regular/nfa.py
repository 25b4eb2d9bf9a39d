"""Nondeterministic automata with size limits: Thompson's construction, products and determinization."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

MAX_STATES = 512
"""State limit of a language's minimal DFA."""
MAX_INTERMEDIATE_STATES = 4 * MAX_STATES
"""State limit of each automaton that is built before minimization."""
INITIAL, FINAL = 0, 1

Label = frozenset[str]
"""The letters that an edge consumes. The empty string marks an ε-transition."""
EPSILON: Label = frozenset([""])
Transitions = list[dict[str, int]]
"""For each state of a DFA, its successor for each letter, in alphabet order. State 0 is initial."""


class PatternError(Exception):
    """A pattern is invalid, unsupported or exceeds a limit."""


def check_state_count(state_count: int, max_count: int = MAX_INTERMEDIATE_STATES) -> None:
    if state_count > max_count:
        raise PatternError(
            f"its automaton is too large (at most {MAX_STATES} states, "
            f"and {MAX_INTERMEDIATE_STATES:,} before minimization)"
        )


class Nfa:
    """An ε-NFA in which no edge enters INITIAL or leaves FINAL, so that copies can share those states."""

    def __init__(self, label: Label = frozenset()) -> None:
        """Accept the letters in `label`."""
        self.state_count = 2
        self.edges: dict[tuple[int, int], Label] = {}
        self.add_edge(INITIAL, FINAL, label)

    def add_states(self, count: int) -> range:
        self.state_count += count
        check_state_count(self.state_count)
        return range(self.state_count - count, self.state_count)

    def add_edge(self, source: int, target: int, label: Label = EPSILON) -> None:
        if label:
            existing = self.edges.get((source, target))
            self.edges[source, target] = existing | label if existing else label

    def add_copy(self, source: int, target: int, other: "Nfa", is_repeatable: bool = False) -> None:
        """Add the paths of `other` from `source` to `target`. If `is_repeatable`, `target` restarts them."""
        states = [source, target, *self.add_states(other.state_count - 2)]
        for (start, end), label in other.edges.items():
            self.add_edge(states[start], states[end], label)
            if is_repeatable and start == INITIAL:
                self.add_edge(target, states[end], label)


def build_concatenation(operands: Sequence[Nfa]) -> Nfa:
    if not operands:
        return Nfa(EPSILON)
    result = Nfa()
    states = [INITIAL, *result.add_states(len(operands) - 1), FINAL]
    for index, operand in enumerate(operands):
        result.add_copy(states[index], states[index + 1], operand)
    return result


def build_union(left: Nfa, right: Nfa) -> Nfa:
    result = Nfa()
    result.add_copy(INITIAL, FINAL, left)
    result.add_copy(INITIAL, FINAL, right)
    return result


def build_repetition(operand: Nfa, min_count: int, max_count: int | None) -> Nfa:
    """Return the NFA of `operand{min_count,max_count}`. A `max_count` of None is unbounded."""
    result = Nfa()
    copy_count = max(min_count, 1) if max_count is None else max_count
    states = [INITIAL, *result.add_states(copy_count)]
    for index in range(copy_count):
        is_repeatable = max_count is None and index == copy_count - 1
        result.add_copy(states[index], states[index + 1], operand, is_repeatable)
    for state in states[min_count:]:
        result.add_edge(state, FINAL)
    return result


def _iter_interleaved_edges(
    left: Nfa, right: Nfa
) -> Iterator[tuple[tuple[int, int], tuple[int, int], Label]]:
    """Yield the product's edges on which exactly one of `left` and `right` changes state."""
    for ((source, target), label), state in product(left.edges.items(), range(right.state_count)):
        yield (source, state), (target, state), label
    for ((source, target), label), state in product(right.edges.items(), range(left.state_count)):
        yield (state, source), (state, target), label


def _create_product(left: Nfa, right: Nfa) -> tuple[Nfa, dict[tuple[int, int], int]]:
    """Return an NFA without edges, and its state for each pair of states of `left` and `right`."""
    result = Nfa()
    result.add_states(left.state_count * right.state_count - 2)
    pairs = [(INITIAL, INITIAL), (FINAL, FINAL), *product(range(left.state_count), range(right.state_count))]
    return result, {pair: state for state, pair in enumerate(dict.fromkeys(pairs))}


def build_shuffle(left: Nfa, right: Nfa) -> Nfa:
    result, states = _create_product(left, right)
    for source, target, label in _iter_interleaved_edges(left, right):
        result.add_edge(states[source], states[target], label)
    return result


def build_intersection(left: Nfa, right: Nfa) -> Nfa:
    result, states = _create_product(left, right)
    for source, target, label in _iter_interleaved_edges(left, right):
        result.add_edge(states[source], states[target], label & EPSILON)
    for (left_source, left_target), left_label in left.edges.items():
        for (right_source, right_target), right_label in right.edges.items():
            source, target = (left_source, right_source), (left_target, right_target)
            result.add_edge(states[source], states[target], left_label & right_label)
    return result


def _compute_closures(nfa: Nfa) -> list[int]:
    """Return each state's ε-closure as a bit mask."""
    closures = [1 << state for state in range(nfa.state_count)]
    epsilon_edges = [edge for edge, label in reversed(nfa.edges.items()) if "" in label]
    previous: list[int] = []
    while closures != previous:
        previous = closures.copy()
        for source, target in epsilon_edges:
            closures[source] |= closures[target]
    return closures


def determinize_nfa(nfa: Nfa, alphabet: str) -> tuple[Transitions, list[bool]]:
    """Return the transitions and accepting flags of a complete DFA for `nfa`, by subset construction."""
    closures = _compute_closures(nfa)
    edges = [
        (1 << source, label, closures[target])
        for (source, target), label in nfa.edges.items()
        if label != EPSILON
    ]
    subsets = [closures[INITIAL]]
    states = {subsets[0]: 0}
    transitions: Transitions = []
    for subset in subsets:
        targets_by_label: defaultdict[Label, int] = defaultdict(int)
        for source_mask, label, target_mask in edges:
            if subset & source_mask:
                targets_by_label[label] |= target_mask
        successors = dict.fromkeys(alphabet, 0)
        for label, target_mask in targets_by_label.items():
            for letter in label - EPSILON:
                successors[letter] |= target_mask
        for successor in successors.values():
            if successor not in states:
                states[successor] = len(subsets)
                subsets.append(successor)
        check_state_count(len(subsets))
        transitions.append({letter: states[successor] for letter, successor in successors.items()})
    return transitions, [bool(subset >> FINAL & 1) for subset in subsets]
