"""Batch play for focused generators: rounds in which the chain cannot change skip `update_chain`."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial

from ...common.arrays import count_leading_true
from ...players.batch import RevealBatch
from ...players.turn import Turn
from ..focused import FocusedGenerator
from ..gcg import GCG
from ..intersecting.probing import Probing
from ..intersecting.threshold import Threshold

BACKOFF_ROUNDS = 128
"""After a stable interval shorter than this, this many rounds are stepped before the next search."""


def play_focused_batch(generator: FocusedGenerator, turn: Turn, batch: RevealBatch) -> None:
    find_last = partial(_find_last_stable_round, generator, batch)
    _play_batch(generator, turn, batch, find_last, partial(_append_first_unused, generator, batch))


def play_threshold_batch(generator: Threshold, turn: Turn, batch: RevealBatch) -> None:
    def find_last() -> int:
        t = generator.state.round
        return t + generator.chain.count_stable_reveals(batch.code_array[batch.get_slice(t, batch.last)])

    _play_batch(generator, turn, batch, find_last, partial(_append_first_unused, generator, batch))


def play_probing_batch(generator: Probing, turn: Turn, batch: RevealBatch) -> None:
    find_last = partial(_find_last_stable_round, generator, batch)
    _play_batch(generator, turn, batch, find_last, partial(batch.step_rounds, turn, generator.select_output))


def play_gcg_batch(generator: GCG, turn: Turn, batch: RevealBatch) -> None:
    def select_outputs(last: int) -> None:
        """Stop when m advances, since the next round records a state change."""
        state = generator.state
        while state.round < last and not generator.has_advanced:
            can_advance = len(generator.queue) > generator.m
            next_check = max(generator.density.next_check, state.round + 1) if can_advance else last
            batch.step_rounds(turn, generator.select_output, min(next_check, last))

    find_last = partial(_find_last_stable_round, generator, batch)
    _play_batch(generator, turn, batch, find_last, select_outputs)


def _append_first_unused(generator: FocusedGenerator, batch: RevealBatch, last: int) -> None:
    batch.append_first_unused(generator.state, generator.unused, generator.focus.source, last)


def _play_batch(
    generator: FocusedGenerator,
    turn: Turn,
    batch: RevealBatch,
    find_last_stable_round: Callable[[], int],
    play_stable_rounds: Callable[[int], None],
) -> None:
    """Alternate between stable intervals and calls of the generator's `step`."""
    state = generator.state
    while (start := state.round) < batch.last:
        if (last := find_last_stable_round()) > start:
            play_stable_rounds(last)
            generator.chain.add_consistent_reveals(batch.code_array[batch.get_slice(start, state.round)])
        step_count = 1 if state.round - start > BACKOFF_ROUNDS else BACKOFF_ROUNDS
        batch.step_rounds(turn, generator.step, state.round + step_count)


def _find_last_stable_round(generator: FocusedGenerator, batch: RevealBatch) -> int:
    """Return the last round of `batch` before one in which a link may be refuted or appended."""
    t, chain, get_scope = generator.state.round, generator.chain, generator.get_scope
    if chain.has_changed or not chain.links:
        return t
    reveals = batch.code_array[batch.get_slice(t, batch.last)]
    last = t + count_leading_true(generator.focus.language.get_ranks(reveals) > 0)
    if link := chain.find_next_link(get_scope(last)):
        return t + bisect_left(range(t + 1, last + 1), link.position, key=get_scope)
    return last
