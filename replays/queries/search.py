"""Searches a trace for an event, a string, a note or a condition."""

import re
from collections.abc import Callable

import numpy as np

from timelygen.engine.common.arrays import BoolArray
from timelygen.engine.common.errors import InputError
from timelygen.engine.records.chunk import Chunk
from timelygen.engine.records.totals import get_event_mask

from ..storage.trace import Trace
from .conditions import parse_condition
from .fields import Query as Query
from .fields import make_string_query


def find_next_event(trace: Trace, event: str, t: int, forward: bool = True) -> int | None:
    """Return the nearest round with `event` after round `t`, or before it if `forward` is false."""
    counts = trace.get_boundary_totals(event)
    reference_round = min(t if forward else max(t - 1, 0), trace.rounds)
    ordinal = trace.get_totals(reference_round)[event] + forward
    if not 1 <= ordinal <= counts[-1]:
        return None
    chunk_index = int(counts.searchsorted(ordinal)) - 1
    chunk = trace.get_chunk(chunk_index)
    rows = np.flatnonzero(get_event_mask(event, chunk, trace.get_initial_totals(chunk)))
    return chunk.first_round + int(rows[ordinal - counts[chunk_index] - 1])


def find_next_match(
    trace: Trace,
    query: Query,
    start: int,
    stop: int,
    *,
    onset: bool = False,
    progress: Callable[[int], None] | None = None,
) -> int | None:
    """Return the first round that matches `query`, scanning from `start` (exclusive) to `stop` (inclusive).

    With `onset`, a round matches only if its predecessor in the scan does not.
    """
    step = 1 if stop >= start else -1
    first, last = max(min(start, stop), 1), min(max(start, stop), trace.rounds)
    if first > last:
        return None
    previous_matched = False
    for chunk_index in range(trace.find_chunk_index(first), trace.find_chunk_index(last) + 1)[::step]:
        chunk = trace.get_chunk(chunk_index)
        rows = chunk.get_slice(first, last)
        rounds, mask = (
            np.arange(chunk.first_round, chunk.last_round + 1)[rows][::step],
            query(chunk)[rows][::step],
        )
        if onset:
            previous_matched, mask = bool(mask[-1]), mask & ~np.r_[previous_matched, mask[:-1]]
        if len(matches := rounds[mask & (rounds != start)]):
            return int(matches[0])
        if progress:
            progress(abs(int(rounds[-1]) - start))
    return None


def parse_query(text: str, trace: Trace) -> Query:
    """Parse `text` as `note: TEXT`, an optionally quoted string, or a condition such as `mu < 0.4`."""
    text = text.strip()
    if note_match := re.fullmatch(r"(?is)note:\s*(.*)", text):
        return _make_note_query(note_match[1].casefold())
    if quote_match := re.fullmatch(r"""(?s)(["'])(.*)\1""", text):
        return make_string_query(quote_match[2], trace)
    try:
        return make_string_query(text, trace)
    except InputError:
        if not re.search(r"[<>=≤≥≠a-zA-Z]", text):
            raise
    return parse_condition(text, trace)


def _make_note_query(substring: str) -> Query:
    def match_rounds(chunk: Chunk) -> BoolArray:
        matching_rounds = [
            t
            for annotations in chunk.annotations.values()
            for t, note in zip(annotations.note_rounds, annotations.notes, strict=False)
            if substring in note.casefold()
        ]
        return np.isin(np.arange(chunk.first_round, chunk.last_round + 1), matching_rounds)

    return match_rounds
