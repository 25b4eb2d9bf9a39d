"""Batch play: many rounds at once, when their reveals are known in advance.

Most of a long run consists of consecutive codes, which are processed as ranges at no cost per round.
A player is batched only if its registry entry opts in.
"""

from array import array
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..common.arrays import Codes, IntArray, to_code_array, to_int_array
from ..strings import String
from .base import Adversary, Generator
from .code_set import Cursor
from .state import AdversaryState, GeneratorState
from .turn import AdversaryTurn, Turn, get_adversary_state, get_generator_state

MIN_RANGE_LENGTH = 64
"""A shorter range is cheaper to play one code at a time."""


class RevealBatch:
    """The reveals of rounds `first` to `last`, and the operations that play them for a generator."""

    def __init__(self, first: int, codes: Codes) -> None:
        self.first, self.last, self.codes = first, first + len(codes) - 1, codes

    @cached_property
    def code_array(self) -> IntArray:
        return to_int_array(self.codes)

    def truncate(self, last: int) -> "RevealBatch":
        """Return the batch without the rounds after `last`."""
        return RevealBatch(self.first, self.codes[: last + 1 - self.first])

    def get_slice(self, after: int, last: int) -> slice:
        """Return the indices of rounds `after` + 1 to `last`."""
        return slice(after + 1 - self.first, last + 1 - self.first)

    def step_rounds(self, turn: Turn, step: Callable[[Turn], object], last: int) -> None:
        """Call `step` in each round through `last`."""
        state = get_generator_state(turn)
        t, begin_round, commit_output = state.round, state.begin_round, state.commit_output
        for code in self.codes[t + 1 - self.first : last + 1 - self.first]:
            t += 1
            begin_round(t, code)
            commit_output(step(turn))

    def append_first_unused(self, state: GeneratorState, cursor: Cursor, source: int, last: int) -> None:
        """Output the first unused code of `cursor` in each round through `last`."""
        rounds, outputs = self.get_slice(state.round, last), array("Q")
        reveals, mark_used, get_first_unused = (
            self.codes[rounds],
            state.used.bitmap.add,
            cursor.find_first_unused,
        )
        try:
            if len(reveals) >= MIN_RANGE_LENGTH:
                mark_used(reveals[0])
                # The next unused codes are the outputs, up to one that is revealed before it is output.
                unused = cursor.peek_consecutive_codes(len(reveals))
                offsets = self.code_array[rounds] - unused.start
                unused = unused[: offsets[offsets >= np.arange(len(offsets))].min(initial=len(unused))]
                state.used.add_codes(reveals[: len(unused)])
                state.used.add_codes(unused)
                outputs, reveals = to_code_array(unused), reveals[len(unused) :]
            for revealed in reveals:
                mark_used(revealed)
                mark_used(code := get_first_unused())
                outputs.append(code)
        finally:  # the rounds before an exception are recorded
            state.moves.extend(outputs, source)
            state.round += len(outputs)


BatchPlayer = Callable[[Any, Turn, RevealBatch], None]
"""Plays a whole batch for a generator, with the moves and annotations that stepping it would produce."""


def step_batch(generator: Generator, turn: Turn, batch: RevealBatch) -> None:
    """The simplest BatchPlayer, for a synchronous `step` that returns a candidate without inspecting it."""
    batch.step_rounds(turn, generator.step, batch.last)


class BatchAdversary(Adversary):
    """An adversary that works on codes, and can determine the reveals of several rounds at once."""

    def start(self, turn: AdversaryTurn) -> None:
        self.state: AdversaryState = get_adversary_state(turn)

    def plan_reveals(self, max_count: int) -> Codes:
        """Return from 1 to `max_count` codes to reveal, starting in `state.round`."""
        raise NotImplementedError

    def plan_reveal(self) -> int:
        """Return the code to reveal in `state.round`."""
        return self.plan_reveals(1)[0]

    def skip_round(self) -> None:
        """Handle a round in which an insert replaces the reveal."""

    def observe_output(self, t: int, code: int) -> None:
        """Handle the output of round `t`. It is called for every round, also those before a fork."""

    def inherit_observations(self, previous: Self, round_count: int) -> int:
        """Take over what `previous` observed in `round_count` rounds. Return the number of rounds covered."""
        return 0

    def step(self, turn: AdversaryTurn) -> String:
        return self.state.decode(self.plan_reveal())
