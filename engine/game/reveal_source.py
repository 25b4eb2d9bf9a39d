"""Produces a game's reveals: those of the current adversary, with the inserts and forks applied."""

from array import array
from collections.abc import Callable, Iterator
from heapq import merge
from itertools import groupby

from ..common.arrays import Codes, to_code_array
from ..common.errors import RuleBroken
from ..common.limits import SATURATED
from ..players.base import Adversary
from ..players.batch import BatchAdversary
from ..players.random_stream import RandomStream
from ..players.state import AdversaryState
from ..players.turn import AdversaryTurn
from ..rules.inserts import iter_insert_codes, validate_inserts
from ..rules.rules import Rules
from ..scenarios.registry import get_entry, is_interactive
from ..scenarios.schema import ComponentSpec, Scenario, is_plugin
from .generator_group import GeneratorGroup, create_player, get_seeds_by_round

MAX_SINGLE_REVEALS = 128
"""Rounds between two attempts to plan a batch."""
HISTORY_BLOCK_SIZE = 1024
"""An adversary that starts at a fork observes the history in blocks, between which it can be cancelled."""


def get_adversaries_by_round(scenario: Scenario) -> dict[int, ComponentSpec]:
    """Return the adversary from each round on."""
    return {1: scenario.adversary} | {fork.round: fork.adversary for fork in scenario.forks if fork.adversary}


class RevealSource:
    """`buffer` holds the codes revealed since the last chunk. It may extend past the last output."""

    def __init__(self, rules: Rules, generators: GeneratorGroup, use_batching: bool) -> None:
        self._rules, self._generators, self._use_batching = rules, generators, use_batching
        self._moves, self._history, self.buffer = (
            generators.main.state.moves,
            array("Q"),
            generators.reveal_log.buffer,
        )
        validate_inserts(rules.data, rules.target)
        self._insert_codes = iter_insert_codes(rules.data, rules.target)
        self._observer: BatchAdversary | None = None
        self._observed_count = 0
        self._retired_observers: dict[type, tuple[BatchAdversary, int]] = {}  # with their observed counts
        self._schedule_changes(1)
        self.state = self._create_state(1)
        self.turn = AdversaryTurn(self.state)
        self._activate_adversary(1)

    def _schedule_changes(self, first: int) -> None:
        """Schedule the adversaries, seeds and inserts of the rounds from `first` on."""
        rules, scenario = self._rules, self._rules.scenario
        self._seeds = get_seeds_by_round(scenario)
        specs = {t: spec for t, spec in get_adversaries_by_round(scenario).items() if t >= first}
        self._scheduled = {t: (spec, create_player("adversary", spec, scenario)) for t, spec in specs.items()}
        for t, spec in specs.items():
            if t > 1 and not is_plugin(spec["kind"]):  # reject it now, not in round t
                create_player("adversary", spec, scenario).start(AdversaryTurn(self._create_state(t)))
        change_rounds = merge(sorted({*specs, *self._seeds, scenario.rounds + 1}), rules.data.insert_rounds)
        self._change_rounds = (t for t, _ in groupby(change_rounds) if t >= first)
        self._next_change_round = next(self._change_rounds, SATURATED)
        self._history_length = max(specs, default=1) - 1

    def switch_scenario(self, read_outputs: Callable[[], "array[int]"]) -> None:
        """Adopt the later forks and the later human moves of `rules.scenario`, which has been replaced."""
        played_count, specs = self._moves.round_count, get_adversaries_by_round(self._rules.scenario)
        self._schedule_changes(played_count + 1)
        if self._scheduled:
            self._history = read_outputs()
        first = max(t for t in specs if t <= played_count)
        if is_interactive(specs[first]["kind"]):
            self.adversary.strings = specs[first].get("strings") or []  # type: ignore[attr-defined]
            self.state.round = first
            self.adversary.start(self.turn)

    def _create_state(self, t: int) -> AdversaryState:
        rules, random_stream = self._rules, RandomStream(self._seeds[1], 0)
        state = AdversaryState(self._generators.main.state, random_stream, rules.target, rules.data)
        state.round = t
        return state

    def _activate_adversary(self, t: int) -> None:
        if self._observer:
            self._retired_observers[type(self._observer)] = self._observer, self._observed_count
        spec, adversary = self._scheduled.pop(t)
        self.adversary: Adversary = adversary
        is_batched = self._use_batching and get_entry("adversary", spec["kind"]).plans_reveals
        self._planner: BatchAdversary | None = adversary if is_batched else None
        is_observer = (
            isinstance(adversary, BatchAdversary)
            and type(adversary).observe_output is not BatchAdversary.observe_output
        )
        self._observer = adversary if is_observer else None
        self._observed_count = 0 if is_observer else t - 1
        self.needs_outputs = is_observer or not is_batched
        """Whether `observe_output` must be called after each round."""
        self.state.last_output_code = self._history[t - 2] if t > 1 else None
        self.state.annotations.reset_state(t)
        adversary.start(self.turn)
        if retired := self._retired_observers.pop(type(adversary), None):
            self._observed_count = adversary.inherit_observations(*retired)

    def observe_output(self, t: int, code: int) -> None:
        self.state.last_output_code, self._observed_count = code, t
        if self._observer:
            self._observer.observe_output(t, code)

    def observe_outputs(self, first: int, codes: Codes) -> None:
        for t, code in enumerate(codes, first):
            self.observe_output(t, code)

    def save_history(self) -> None:
        """Copy the uncollected outputs that precede the last change of adversary."""
        if len(self._history) < self._history_length:
            self._history += self._moves.get_outputs(len(self._history) + 1, self._history_length)

    def plan_reveals(self, t: int, max_count: int) -> Codes | None:
        """Return up to `max_count` codes from round `t` on, or None if the adversary's `step` must be called.

        The result is empty while a new adversary is still observing the history.
        """
        self.state.round = t
        if t == self._next_change_round:
            return self._apply_scheduled_change(t, max_count)
        if self._planner is None:
            return None
        codes = self._planner.plan_reveals(min(max_count, self._next_change_round - t))
        self.state.revealed.add_codes(codes)
        if len(codes) == 1:
            self.buffer.append(codes[0])
        else:
            self.buffer += to_code_array(codes)
        return codes

    def iter_single_reveals(self, code: int, last: int) -> Iterator[int]:
        """Yield the planned `code`, then reveals through round `last`, each planned in its round."""
        yield code
        if self._planner:
            state, plan_reveal = self.state, self._planner.plan_reveal
            mark_revealed, append = state.revealed.bitmap.add, self.buffer.append
            stop = min(state.round + MAX_SINGLE_REVEALS, self._next_change_round, last + 1)
            for t in range(state.round + 1, stop):
                state.round = t
                mark_revealed(code := plan_reveal())
                append(code)
                yield code

    def commit_reveal(self, string: object) -> list[int]:
        """Record `string`, which the adversary's `step` returned. Raise RuleBroken if it is illegal."""
        code = self.state.encode(string)
        if reason := self._rules.data.get_rejection_reason(self._rules.target, code):
            raise RuleBroken(f"the reveal {reason}")
        return self._append_reveal(code)

    def _append_reveal(self, code: int) -> list[int]:
        self.state.revealed.bitmap.add(code)
        self.buffer.append(code)
        return [code]

    def _apply_scheduled_change(self, t: int, max_count: int) -> Codes | None:
        """Apply the seed, the adversary and the insert of round `t`, and return as `plan_reveals` does."""
        if t in self._seeds:
            for state in (self.state, *(member.state for member in self._generators.members)):
                state.set_seed(self._seeds[t], state.random_stream.player_index)
        if t in self._scheduled:
            self.save_history()
            self._activate_adversary(t)
        if self._observer and (count := self._observed_count) < t - 1:
            self.observe_outputs(count + 1, self._history[count : min(count + HISTORY_BLOCK_SIZE, t - 1)])
            return []
        self._next_change_round = next(self._change_rounds, SATURATED)
        if t not in self._rules.data.insert_rounds:
            return self.plan_reveals(t, max_count)
        if isinstance(self.adversary, BatchAdversary):
            self.adversary.skip_round()
        return self._append_reveal(next(self._insert_codes))
