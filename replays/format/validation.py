"""The invariants that a record must satisfy in addition to its checksum and its field types."""

from itertools import pairwise

import numpy as np

from timelygen.engine.common.arrays import FloatArray, IntArray
from timelygen.engine.common.errors import InputError
from timelygen.engine.common.limits import SATURATED
from timelygen.engine.records.chunk import COLUMNS, ChunkAnnotations
from timelygen.engine.records.totals import EVENT_NAMES, TOTAL_NAMES
from timelygen.engine.scenarios.schema import validate_plain_data
from timelygen.engine.strings import create_codec

from . import schema
from .schema import TraceError

MONOTONIC_TOTALS = ("round", "epoch", "settled", "timely", "prefix", "union", *EVENT_NAMES)
UPPER_BOUNDS = [
    *((name, "round") for name in ("epoch", "outside", *EVENT_NAMES)),
    ("timely", "prefix"),
    ("timely", "union"),
    ("prefix", "settled"),
    ("union", "settled"),
]
"""Pairs of totals in which the first never exceeds the second."""
_MONOTONIC_INDICES, _BOUNDED_INDICES, _BOUND_INDICES = (
    np.array([TOTAL_NAMES.index(name) for name in names])
    for names in (MONOTONIC_TOTALS, *zip(*UPPER_BOUNDS, strict=True))
)


def check_equal(actual: object, expected: object, description: str) -> None:
    if actual != expected:
        raise TraceError(f"{description} must be {expected!r}, got {actual!r}")


def check_range(values: IntArray | FloatArray, minimum: int, maximum: int, description: str) -> None:
    """Raise TraceError unless all `values` are between `minimum` and `maximum`, inclusive."""
    if values.size and not minimum <= values.min() <= values.max() <= maximum:
        actual = values[~((values >= minimum) & (values <= maximum))][0]
        raise TraceError(f"{description} must be between {minimum:,} and {maximum:,}, got {actual:,}")


def check_header(header: schema.TraceHeader) -> None:
    scenario, segments = header.scenario, header.segments
    fork_specs = [fork.adversary for fork in scenario.forks if fork.adversary is not None]
    segment_specs = [spec for segment in segments for spec in (segment.adversary, segment.generator)]
    specs = [scenario.family, scenario.adversary, scenario.generator, *fork_specs, *segment_specs]
    try:
        validate_plain_data([*specs, header.strings], "the scenario")
        create_codec(header.strings)
    except (InputError, ValueError) as error:
        raise TraceError(f"the header is malformed: {error}") from None
    if header.strings["kind"] == "numbers" and header.strings["least"] < 0:
        raise TraceError(f"header.strings.least must be non-negative, got {header.strings['least']}")
    check_equal(segments[0].first if segments else None, 1, "header.segments[0].first")
    if "\0" in scenario.folder:
        raise TraceError("header.scenario.folder contains a null character")
    for spec in specs + scenario.list_specs():
        if not isinstance(kind := spec.get("kind"), str):
            raise TraceError(f"each `kind` in the header must be a string, got {type(kind).__name__}")
        # Scripts are stored inline, so that a trace cannot cause a file to be read.
        if kind == "script" and "file" in spec:
            raise TraceError("a script in the header must have inline `strings`, but has the key `file`")


def check_totals(rows: IntArray, header: schema.TraceHeader) -> None:
    """Validate `rows`, which has one row of totals for each of some ascending rounds."""
    check_range(rows, 0, SATURATED, "each running total")
    if rows[-1, 0] > header.scenario.rounds:
        raise TraceError(f"round {rows[-1, 0]:,} exceeds header.scenario.rounds = {header.scenario.rounds:,}")
    monotonic = rows.take(_MONOTONIC_INDICES, 1)
    if (decreases := monotonic[1:] < monotonic[:-1]).any():
        row, column = np.argwhere(decreases)[0]
        previous, current = monotonic[row : row + 2, column]
        raise TraceError(f"total {MONOTONIC_TOTALS[column]!r} decreases from {previous:,} to {current:,}")
    values, bounds = rows.take(_BOUNDED_INDICES, 1), rows.take(_BOUND_INDICES, 1)
    if (violations := values > bounds).any():
        row, column = np.argwhere(violations)[0]
        name, bound_name = UPPER_BOUNDS[column]
        raise TraceError(
            f"total {name!r} = {values[row, column]:,} exceeds {bound_name!r} = {bounds[row, column]:,}"
        )


def check_spans(spans: FloatArray) -> None:
    check_range(spans, 0, 1, "each value of a chunk's span")


def check_chunk(record: schema.ChunkRecord, initial_totals: IntArray, header: schema.TraceHeader) -> None:
    """Validate `record` without unpacking its columns. `initial_totals` are the totals before the chunk."""
    check_equal(record.first, int(initial_totals[0]) + 1, "chunk.first")
    check_equal(len(record.totals), len(TOTAL_NAMES), "the length of chunk.totals")
    check_equal(record.totals[0], record.first + record.count - 1, "the round in chunk.totals")
    check_totals(np.array([initial_totals, record.totals]), header)
    check_spans(np.array([record.span.low, record.span.high]))
    timely_index = TOTAL_NAMES.index("timely")
    credited_count = record.totals[timely_index] - int(initial_totals[timely_index])
    if credited_count > record.totals[0]:  # Each output is credited at most once.
        raise TraceError(f"the chunk credits {credited_count:,} ranks after {record.totals[0]:,} outputs")
    for name, expected_count in (dict.fromkeys(COLUMNS, record.count) | {"credited": credited_count}).items():
        if (column := record.columns.get(name)) is None:
            if name != "proposal":
                raise TraceError(f"column {name!r} is missing")
        elif column.count != expected_count:
            raise TraceError(f"column {name!r} must have {expected_count:,} values, got {column.count:,}")


def check_ending(index: schema.Index, round_count: int, header: schema.TraceHeader) -> None:
    if index.ending.kind == "finished":
        check_equal(round_count, header.scenario.rounds, "the round count of a finished run")
    else:
        check_equal(index.ending.round, round_count + 1, "index.ending.round")
    if index.strayed is not None and not 1 <= index.strayed <= round_count:
        raise TraceError(f"index.strayed must be between 1 and {round_count:,}, got {index.strayed:,}")


def check_annotations(annotations: ChunkAnnotations, first_round: int, last_round: int) -> None:
    """Validate the `annotations` of one chunk. A state change in a player's `start` has round 0."""
    change_rounds, note_rounds = annotations.change_rounds, annotations.note_rounds
    check_equal(len(annotations.changes), len(change_rounds), "the length of commentary.changes")
    check_equal(len(annotations.notes), len(note_rounds), "the length of commentary.notes")
    if not all(left <= right for left, right in pairwise([0, *change_rounds, last_round])):
        raise TraceError(f"commentary.change_rounds must be sorted, and between 0 and {last_round:,}")
    if not all(left < right for left, right in pairwise([first_round - 1, *note_rounds, last_round + 1])):
        raise TraceError(
            f"commentary.note_rounds must strictly increase between {first_round:,} and {last_round:,}"
        )
