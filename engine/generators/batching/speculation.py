"""Batch play for SBG: between speculations, the black box's proposals are copied as ranges."""

import numpy as np

from ...common.arrays import compact_codes, expand_steps, to_int_array
from ...players.batch import RevealBatch
from ...players.state import GeneratorState
from ...players.turn import Turn, get_generator_state
from ..sbg import SBG

MIN_EPOCH_LENGTH = 16
MAX_DELTA = 0.25
"""Shorter epochs, and those with more frequent speculations, are cheaper to step."""
BACKOFF_ROUNDS = 32
"""The number of rounds that are stepped after such an epoch starts, and after a used proposal."""


class ProposalCopier:
    """Outputs the proposals of the black box. `store_moves` adds them to the move buffer all at once."""

    def __init__(self, state: GeneratorState, batch: RevealBatch) -> None:
        self._state, self._offset, self._reveals = state, batch.first - 1, batch.codes
        self._proposals = compact_codes(state.blackboxes[0].moves.get_outputs(batch.first, batch.last))
        self._are_ranges = type(self._reveals) is range and type(self._proposals) is range
        self._bounds: list[int] = []  # the start and the stop of each copied interval, as batch indices

    def copy_proposals(self, last: int) -> None:
        """Play through round `last`, or up to the first proposal that is used."""
        state, reveals, proposals = self._state, self._reveals, self._proposals
        start, stop, used = state.round - self._offset, last - self._offset, state.used
        # Slicing a range is slower than adding it to the bitmap.
        if self._are_ranges and not used.bitmap.range_cardinality(
            first := proposals[start], first + (count := stop - start)
        ):
            used.bitmap.add_range(first, first + count)
            used.bitmap.add_range(first := reveals[start], first + count)
        else:
            stop = start + used.count_leading_unused(proposals[start:stop])
            used.add_codes(reveals[start:stop])
            used.add_codes(proposals[start:stop])
        self._bounds += start, stop
        state.round = stop + self._offset

    def store_moves(self) -> None:
        if bounds := self._bounds:
            is_copied = expand_steps(np.arange(len(bounds)) & 1, to_int_array(bounds[:-1]), bounds[-1]) > 0
            self._state.moves.insert_moves(self._state.blackboxes[0].moves, self._offset + 1, is_copied)


def play_sbg_batch(generator: SBG, turn: Turn, batch: RevealBatch) -> None:
    state, step, reveals = get_generator_state(turn), generator.step, batch.codes
    coins = state.random_stream.prefetch_rounds(batch.first, len(reveals))[:, 0]
    copier = ProposalCopier(state, batch)
    try:
        while state.round < batch.last:
            batch.step_rounds(turn, step, state.round + 1)  # updates the rates
            t, last = state.round, min(generator.rates_valid_until, batch.last)
            _, delta = generator.rates(turn)
            if last - t < MIN_EPOCH_LENGTH or delta > MAX_DELTA:
                batch.step_rounds(turn, step, last if last - t >= MIN_EPOCH_LENGTH else t + BACKOFF_ROUNDS)
                continue
            speculation_rounds = t + 1 + (coins[batch.get_slice(t, last)] < delta).nonzero()[0]
            for stepped_round in [*speculation_rounds.tolist(), last]:
                while (t := state.round) < stepped_round:
                    if t + 1 < stepped_round:
                        copier.copy_proposals(stepped_round - 1)
                        if state.round == t:  # the first proposal is used, so more substitutes are likely
                            batch.step_rounds(turn, step, min(t + BACKOFF_ROUNDS, last))
                            continue
                    state.begin_round(t := state.round + 1, reveals[t - batch.first])
                    state.commit_output(step(turn))
    finally:  # the rounds before an exception are recorded
        copier.store_moves()
