"""A rival to Algorithm 1, from an unreviewed note on Conjecture 1."""

import heapq
import math
from collections.abc import Iterator

from ...players.base import Guarantee
from ...players.turn import Turn
from ...profiles.schedule import has_linear_deadline
from ...records import state_keys
from ...strings import String
from .intersection import Intersection

SCOPE_EXPONENT = 2 / (1 + math.sqrt(5))
"""1/φ."""


def iter_probed_positions(family_size: int | None) -> Iterator[int]:
    """Yield the s of each pair (s, k) with s ≤ `family_size`, ordered by the product s·k and then by s."""
    heap = [(1, 1)]
    while True:
        product, s = heap[0]
        yield s
        heapq.heapreplace(heap, (product + s, s))
        if product == s != family_size:
            heapq.heappush(heap, (s + 1, s + 1))


class Probing(Intersection):
    """From an unreviewed note on Conjecture 1: it speculates with no black box and no deadline.

    The b-th pair (s, k) owns a block of 1 + ⌊log₂ b⌋ rounds. One of them, drawn uniformly, speculates on
    position s. Every other round plays as `intersection` with scope ⌊t^(1/φ)⌋.

    Claimed by the note (github.com/molinzhao27/conjectures, solutions/timely_lm_hallucination): vanishing
    hallucination and timely density 1/2, against enumerations that are fixed in advance. Ours: partial
    data, on which its regular moves have the bound of `intersection`.
    """

    guarantee: Guarantee = "vanishing"
    timely_density: float | None = 0.5

    def start(self, turn: Turn) -> None:
        super().start(turn)
        self.blocks = enumerate(iter_probed_positions(turn.family.size), 1)
        self.block_end = 0
        if has_linear_deadline(self.state.profile):  # Theorem 2
            self.timely_density = None

    def get_scope(self, t: int) -> int:
        return int(t**SCOPE_EXPONENT)

    def step(self, turn: Turn) -> String:
        self.update_focus()
        return self.select_output(turn)

    def select_output(self, turn: Turn) -> String:
        if (t := self.state.round) > self.block_end:
            self.start_block(turn)
        if t == self.probe_round:
            return turn.speculate(self.probed_position, from_rank=1 + self.count_used_prefix())
        return self.state.register_candidate(self.unused.find_first_unused(), self.focus.source)

    def count_used_prefix(self) -> int:
        """Return a number of leading strings of the probed language that are known to be used.

        In a subset of the focus, these are the strings before the first unused one of the focus.
        """
        language = self.state.family[self.probed_position]
        count = language.count_preceding_codes(self.unused.find_first_unused())
        return count if count and language.is_subset(self.focus.language) else 0

    def start_block(self, turn: Turn) -> None:
        b, self.probed_position = next(self.blocks)
        length, (_, draw) = b.bit_length(), turn.coin_and_draw()
        self.probe_round, self.block_end = turn.round + int(draw * length), self.block_end + length
        turn.state(
            **{
                state_keys.PROBED_POSITION: self.probed_position,
                state_keys.PROBE_ROUND: self.probe_round,
                state_keys.BLOCK_END: self.block_end,
            }
        )
