"""Checks of the file: checksums, layout and stored summaries."""

import numpy as np

from timelygen.engine.records.totals import INITIAL_TOTALS, TOTAL_NAMES

from ..format import encoding
from ..format.rank_index import RankIndex
from ..storage.trace_file import CorruptChunkError
from ..storage.writer import summarize_chunk
from .context import VerificationContext, VerificationError


def check_checksums(context: VerificationContext) -> None:
    """Decode every record, and set `context.readable_round_count` to the last round before any corruption."""
    trace, context.readable_round_count = context.trace, 0
    for chunk in trace.iter_validated_chunks():
        context.readable_round_count = chunk.last_round
        context.report_progress(chunk.last_round / trace.rounds)
    if trace.corruption:
        raise CorruptChunkError(trace.path, trace.rounds + 1, trace.header.scenario.rounds, trace.corruption)
    trace.read_rank_index()
    trace.check_layout()
    if not trace.ending and not trace.is_recording:
        raise VerificationError(f"the file is {trace.status}")


def check_summaries(context: VerificationContext) -> None:
    """Compare the stored totals, spans, checkpoints and rank index with those computed from the rounds."""
    trace, previous_totals, rank_index = context.trace, INITIAL_TOTALS, RankIndex.create_empty()
    for chunk_index, chunk in enumerate(context.iter_chunks()):
        stored_chunk = trace.read_chunk_record(chunk_index)
        totals, span, checkpoints = summarize_chunk(chunk, previous_totals)
        if not (
            (totals, span) == (stored_chunk.totals, stored_chunk.span)
            and trace.chunk_spans[chunk_index].tolist() == list(span.to_row())
            and np.array_equal(
                encoding.unpack_integers(checkpoints, checkpoints.count),
                trace.get_checkpoints(chunk_index).T.ravel(),
            )
        ):
            raise VerificationError(
                f"the stored summaries of rounds {chunk.first_round:,} to {chunk.last_round:,} "
                "differ from computed ones",
                chunk.first_round,
            )
        previous_totals = dict(zip(TOTAL_NAMES, totals, strict=True))
        rank_index.add_chunk(chunk)
    if trace.ending and context.is_fully_readable:
        stored_index = trace.read_rank_index()
        for column, stored_rounds, expected_rounds in (
            ("output", stored_index.output_rounds, rank_index.output_rounds),
            ("reveal", stored_index.reveal_rounds, rank_index.reveal_rounds),
        ):
            if (mismatches := stored_rounds != expected_rounds).any():
                index = mismatches.argmax()
                raise VerificationError(
                    f"the index has {column} round {stored_rounds[index]:,} for rank {index + 1:,}, "
                    f"expected {expected_rounds[index]:,}"
                )
