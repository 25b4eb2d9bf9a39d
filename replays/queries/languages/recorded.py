"""The facts about a plug-in family that a trace stores, so that they can be shown without its code."""

from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import UNSET, Meta, Struct

from timelygen.engine.common.arrays import BoolArray
from timelygen.engine.common.limits import MAX_NAME_LENGTH

from ...format import encoding
from ...format.schema import Count, TraceError
from ...format.validation import check_equal
from ...storage.trace import Trace
from .source import (
    FIRST_STRING_COUNT,
    GRID_STRING_COUNT,
    MAX_LANGUAGE_COUNT,
    MAX_STRING_TEXT,
    LanguageSource,
    MissLog,
    get_miss_limit,
)

MEMBERSHIP_ROUNDS = 2048
"""The membership of the reveal and of the output is stored for this many rounds."""
MAX_FAMILY_BYTES = 1 << 20
Position = Annotated[int, Meta(ge=1, le=2**63 - 1)]


class LanguageRecord(Struct):
    """The field names are keys of the trace format. Each `bytes` field is a bit array."""

    position: Position
    name: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
    grid: bytes
    revealed: bytes = b""
    output: bytes = b""
    subset_of: dict[Position, bool] = {}
    scanned_round: Count = 0
    miss_rounds: list[Count] = []
    first_strings: Annotated[
        list[Annotated[str, Meta(max_length=MAX_STRING_TEXT)]], Meta(max_length=FIRST_STRING_COUNT)
    ] = []


class FamilyRecord(Struct):
    size: Position | None
    languages: Annotated[list[LanguageRecord], Meta(max_length=MAX_LANGUAGE_COUNT)]


def pack_bits(bits: BoolArray | list[bool]) -> bytes:
    return np.packbits(bits).tobytes()


def _get_bit(data: bytes, index: int) -> bool:
    return bool(data[index >> 3] << (index & 7) & 0x80)


def _check_language(record: LanguageRecord, trace: Trace) -> None:
    description = f"index.languages at position {record.position:,}"
    check_equal(len(record.grid), GRID_STRING_COUNT // 8, f"the size of grid in {description}")
    byte_count = -(-min(trace.rounds, MEMBERSHIP_ROUNDS) // 8)
    if not {len(record.revealed), len(record.output)} <= {0, byte_count}:
        raise TraceError(f"revealed and output in {description} must have 0 or {byte_count} bytes")
    bounds = [0, *record.miss_rounds, record.scanned_round + 1, trace.rounds + 2]
    if not all(left < right for left, right in pairwise(bounds)):
        raise TraceError(
            f"miss_rounds in {description} must strictly increase to scanned_round ≤ {trace.rounds:,}"
        )


def _read_family(trace: Trace) -> FamilyRecord:
    if not trace.index or trace.index.languages is UNSET:
        return FamilyRecord(None, [])
    try:
        data = encoding.decompress_frame(trace.index.languages, "index.languages", MAX_FAMILY_BYTES)
        family = encoding.decode_msgpack(data, FamilyRecord, "index.languages")
        for record in family.languages:
            _check_language(record, trace)
    except TraceError as error:
        raise TraceError(f"{trace.path} is damaged: {error}") from None
    return family


class RecordedLanguages(LanguageSource):
    """Answers from the index of `trace`. Without a record, every fact is unknown."""

    def __init__(self, trace: Trace) -> None:
        family = _read_family(trace)
        self._trace, self._records = trace, {record.position: record for record in family.languages}
        self.size, self.target_position = family.size, trace.header.get_target_position()
        self._miss_limit = get_miss_limit(trace.header.scenario)

    def get_name(self, position: int) -> str | None:
        return record.name if (record := self._records.get(position)) else None

    def get_description(self, position: int) -> None:
        return None

    def get_first_strings(self, position: int) -> list[str]:
        return record.first_strings if (record := self._records.get(position)) else []

    def get_grid_members(self, position: int) -> list[bool] | None:
        record = self._records.get(position)
        return [_get_bit(record.grid, index) for index in range(GRID_STRING_COUNT)] if record else None

    def is_subset(self, position: int, other_position: int) -> bool | None:
        record = self._records.get(position)
        return position == other_position or (record.subset_of.get(other_position) if record else None)

    def contains_move(self, position: int, column: str, t: int) -> bool | None:
        if not (record := self._records.get(position)):
            return None
        if t <= MEMBERSHIP_ROUNDS and (bits := getattr(record, column)):
            return _get_bit(bits, t - 1)
        if column == "revealed" and t <= record.scanned_round and t <= min(record.miss_rounds, default=t):
            return t not in record.miss_rounds
        if target := self.target_position:
            rank = self._trace.get_chunk_at(t).get_value("rank" if column == "output" else "revealed_rank", t)
            if self.is_subset(target, position) if rank else self.is_subset(position, target):
                return rank > 0
        return None

    def get_miss_log(self, position: int) -> MissLog:
        if not (record := self._records.get(position)):
            return MissLog(self._miss_limit)
        return MissLog(self._miss_limit, record.scanned_round, record.miss_rounds)
