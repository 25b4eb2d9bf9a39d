"""Reads the running totals that chunks store for every 1,024th round, without unpacking their columns."""

import numpy as np

from timelygen.engine.common.arrays import IntArray
from timelygen.engine.records.totals import TOTAL_NAMES

from ..format import encoding
from ..format.schema import CHECKPOINT_INTERVAL, CheckpointRecord, TraceError
from ..format.validation import check_totals
from .trace_file import TraceFile


def read_checkpoints(file: TraceFile, chunk_indices: list[int]) -> dict[int, IntArray]:
    """Return a matrix for each of the ascending `chunk_indices`, with one row of totals per checkpoint."""
    checkpoints = {index: _unpack_checkpoints(file, index) for index in chunk_indices}
    try:
        _validate_checkpoints(file, checkpoints)
    except TraceError:  # Validate each chunk separately, to identify the corrupt one.
        for index, rows in checkpoints.items():
            with file.wrap_chunk_errors(index):
                _validate_checkpoints(file, {index: rows})
        raise
    return checkpoints


def _unpack_checkpoints(file: TraceFile, chunk_index: int) -> IntArray:
    start, stop = (
        t - t % CHECKPOINT_INTERVAL for t in file.boundary_totals[chunk_index : chunk_index + 2, 0].tolist()
    )
    expected_rounds = list(range(start + CHECKPOINT_INTERVAL, stop + 1, CHECKPOINT_INTERVAL))
    with file.wrap_chunk_errors(chunk_index):
        body = file.read_chunk_body(chunk_index)
        packed = encoding.decode_msgpack(body, CheckpointRecord, "the chunk record").checkpoints
        values = encoding.unpack_integers(
            packed, len(TOTAL_NAMES) * len(expected_rounds), "chunk.checkpoints"
        )
        rows = values.reshape(len(TOTAL_NAMES), -1).T
        if rows[:, 0].tolist() != expected_rounds:
            raise TraceError(
                f"the rounds in chunk.checkpoints must be the chunk's multiples of {CHECKPOINT_INTERVAL:,}"
            )
    return rows


def _validate_checkpoints(file: TraceFile, checkpoints: dict[int, IntArray]) -> None:
    """Raise TraceError unless each chunk's `checkpoints` are between its initial and final totals."""
    boundary_totals = file.boundary_totals
    blocks = [
        block
        for index, rows in checkpoints.items()
        for block in (boundary_totals[index : index + 1], rows, boundary_totals[index + 1 : index + 2])
    ]
    if blocks:
        check_totals(np.concatenate(blocks), file.header)
