"""Random access to the chunks and the totals of a trace. Reading a round requires one seek and one chunk."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache

from timelygen.engine.common.arrays import IntArray
from timelygen.engine.common.errors import InputError
from timelygen.engine.records.chunk import COLUMNS, Chunk
from timelygen.engine.records.ending import Ending
from timelygen.engine.records.run_info import RunInfo
from timelygen.engine.records.totals import (
    TOTAL_NAMES,
    Totals,
    compute_totals,
    get_cumulative_column,
    make_totals,
)

from ..format import encoding, schema
from ..format.rank_index import RANKS_PER_PAGE, RankIndex
from ..format.schema import CHECKPOINT_INTERVAL, TraceError
from ..format.validation import check_range
from .checkpoints import read_checkpoints
from .chunk_reader import open_chunk
from .trace_file import TraceFile

CHUNK_CACHE_ROUNDS = 140_000
"""Four full chunks. Until the cache is full, page faults double the time to decode a chunk."""
CHECKPOINT_CACHE_SIZE = 2048


class TraceReader(TraceFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._chunk_cache: LRUCache[int, Chunk] = LRUCache(
            CHUNK_CACHE_ROUNDS, lambda chunk: min(chunk.round_count + 500, CHUNK_CACHE_ROUNDS)
        )
        self._checkpoint_cache: LRUCache[int, IntArray] = LRUCache(CHECKPOINT_CACHE_SIZE)

    # The outcome of the run

    @property
    def rounds(self) -> int:
        """The number of recorded rounds."""
        return int(self.boundary_totals[-1, 0])

    @property
    def ending(self) -> Ending | None:
        """The reason that the run stopped, or None if the trace has no index."""
        return self.index.ending if self.index else None

    @property
    def complete(self) -> bool:
        return self.index is not None and self.run_info.complete

    @property
    def status(self) -> str:
        """The reason that the trace is incomplete, or an empty string."""
        return self.run_info.status

    @property
    def strayed(self) -> int | None:
        """In a rescored trace, the first round whose reveal is outside the new target."""
        return self.index.strayed if self.index else None

    @property
    def run_info(self) -> RunInfo:
        return RunInfo(
            target=self.header.target,
            target_position=self.header.get_target_position(),
            caveat=self.header.caveat,
            ending=self.ending,
            rescored=self.header.rescored,
            strayed=self.strayed,
            file_status="" if self.index else self._describe_missing_index(),
        )

    def _describe_missing_index(self) -> str:
        if self.corruption:
            return f"damaged after round {self.rounds:,}: {self.corruption}"
        if self.is_recording:
            return "still being recorded"
        return f"incomplete: cut off after round {self.rounds:,}"

    # Validation

    def check_round(self, t: int, min_round: int = 1) -> None:
        """Raise InputError unless `t` is between `min_round` and the last recorded round."""
        if min_round <= t <= self.rounds:
            return
        if 1 <= t <= self.rounds:
            raise InputError(f"expected a round of at least {min_round:,} in {self.path.name}, got {t:,}")
        suffix = f" ({self.status})" if self.status else ""
        raise InputError(f"{self.path.name} has no round {t:,}: its round count is {self.rounds:,}{suffix}")

    def verify_checksums(self, last: int | None = None) -> None:
        """Verify the checksums of rounds 1 to `last`, or by default of all rounds and the index."""
        self.check_round(last or 0, min_round=0)
        for chunk_index in range(
            self.boundary_totals[:, 0].searchsorted(self.rounds if last is None else last)
        ):
            self.read_chunk_body(chunk_index)
        if last is None and self.corruption:
            raise TraceError(f"{self.path} is {self.status}", last_valid_round=self.rounds)

    def iter_validated_chunks(self, last: int | None = None) -> Iterator[Chunk]:
        """Yield the chunks of rounds 1 to `last`, fully decoded. Raise TraceError at a corrupt one."""
        for chunk_index, chunk in enumerate(self.iter_chunks(1, last)):
            fields: list[Mapping[Any, object]] = [chunk.columns, chunk.language_names, chunk.annotations]
            for field in (*fields, chunk.codec.table):
                for key in field:
                    field[key]  # The lookup decodes and validates the value.
            self.get_checkpoints(chunk_index)
            yield chunk

    def count_valid_rounds(self) -> int:
        """Return the number of rounds before the first corrupt chunk. This decodes all of those rounds."""
        round_count = 0
        with suppress(TraceError):
            for chunk in self.iter_validated_chunks():
                round_count = chunk.last_round
        return round_count

    # Chunks

    def find_chunk_index(self, t: int) -> int:
        """Return the index of the chunk that contains round `t`."""
        self.check_round(t)
        return int(self.boundary_totals[:, 0].searchsorted(t)) - 1

    def load_chunk(self, chunk_index: int) -> Chunk:
        """Return the chunk at `chunk_index` without caching it."""
        initial, final = map(make_totals, self.boundary_totals[chunk_index : chunk_index + 2].tolist())
        wrap_errors = partial(self.wrap_chunk_errors, chunk_index)
        record = self.read_chunk_record(chunk_index)
        return open_chunk(record, self.header.strings, initial, final, wrap_errors)

    def get_chunk(self, chunk_index: int) -> Chunk:
        with self.lock:
            if chunk_index not in self._chunk_cache:
                self._chunk_cache[chunk_index] = self.load_chunk(chunk_index)
            return self._chunk_cache[chunk_index]

    def get_chunk_at(self, t: int) -> Chunk:
        return self.get_chunk(self.find_chunk_index(t))

    def iter_chunks(self, first: int = 1, last: int | None = None) -> Iterator[Chunk]:
        """Yield the chunks that overlap rounds `first` to `last`, without caching them."""
        last = self.rounds if last is None else last
        if first <= last:
            for chunk_index in range(self.find_chunk_index(first), self.find_chunk_index(last) + 1):
                yield self.load_chunk(chunk_index)

    def get_chunk_values(self, name: str, chunk: Chunk) -> IntArray:
        """Return the column or running total `name` for each round of `chunk`."""
        if name in COLUMNS:
            return chunk[name]
        return get_cumulative_column(name, chunk, self.get_initial_totals(chunk))

    # Totals and ranks

    def get_initial_totals(self, chunk: Chunk) -> Totals:
        """Return the totals before the first round of `chunk`."""
        return make_totals(self.boundary_totals[self.find_chunk_index(chunk.first_round)].tolist())

    def get_boundary_totals(self, name: str) -> IntArray:
        """Return the total `name` before each chunk, followed by its value after the last chunk."""
        return self.boundary_totals[:, TOTAL_NAMES.index(name)]

    def get_checkpoints(self, *chunk_indices: int) -> IntArray:
        """Return one row of totals for each checkpoint of the ascending `chunk_indices`."""
        cache = self._checkpoint_cache
        with self.lock:
            checkpoints = {index: cache[index] for index in chunk_indices if index in cache}
            loaded = read_checkpoints(self, [index for index in chunk_indices if index not in cache])
            cache.update(loaded)
            checkpoints |= loaded
        return np.concatenate([checkpoints[index] for index in chunk_indices])

    def get_totals_series(self, rounds: IntArray, names: Sequence[str] = TOTAL_NAMES) -> dict[str, IntArray]:
        """Return the totals `names` after each of `rounds`, which may include 0.

        A round at a chunk boundary or a checkpoint requires no column to be unpacked: see `snap_rounds`.
        """
        boundary_totals = self.boundary_totals
        indices = boundary_totals[:, 0].searchsorted(rounds)
        rows = boundary_totals[indices]
        is_interior = rows[:, 0] != rounds
        is_checkpoint = is_interior & (rounds % CHECKPOINT_INTERVAL == 0)
        if is_checkpoint.any():
            checkpoints = self.get_checkpoints(*sorted(set((indices[is_checkpoint] - 1).tolist())))
            rows[is_checkpoint] = checkpoints[checkpoints[:, 0].searchsorted(rounds[is_checkpoint])]
        rows = rows.take([TOTAL_NAMES.index(name) for name in names], 1)
        needs_chunk = is_interior & ~is_checkpoint
        for chunk_index in set((indices[needs_chunk] - 1).tolist()):
            chunk, mask = self.get_chunk(chunk_index), needs_chunk & (indices == chunk_index + 1)
            rows[mask] = compute_totals(chunk, self.get_initial_totals(chunk), rounds[mask], names).T
        return dict(zip(names, rows.T, strict=True))

    def get_totals(self, t: int) -> Totals:
        self.check_round(t, min_round=0)
        return {name: int(values[0]) for name, values in self.get_totals_series(np.array([t])).items()}

    def snap_rounds(self, rounds: IntArray) -> IntArray:
        """Round the ascending `rounds` down to chunk boundaries or checkpoints, whose totals are stored.

        Each decreases by at most half the distance to its predecessor. The first and the last are unchanged.
        """
        tolerances = np.diff(rounds, prepend=rounds[:1]) // 2
        tolerances[-1:] = 0
        boundaries = self.get_boundary_totals("round")
        previous_boundaries = boundaries[boundaries.searchsorted(rounds, "right") - 1]
        previous_checkpoints = rounds - rounds % CHECKPOINT_INTERVAL
        fallbacks = np.where(tolerances >= CHECKPOINT_INTERVAL, previous_checkpoints, rounds)
        return np.where(rounds - previous_boundaries <= tolerances, previous_boundaries, fallbacks)

    def read_rank_index(self) -> RankIndex:
        """Return the first page of the rank index. It is empty if the trace has no index record."""
        if not (index := self.index):
            return RankIndex.create_empty()
        try:
            output_rounds = self._unpack_rounds(index.output_rounds, "index.output_rounds")
            reveal_rounds = self._unpack_rounds(index.reveal_rounds, "index.reveal_rounds")
        except TraceError as error:
            raise TraceError(f"{self.path} is damaged: {error}") from None
        return RankIndex(1, output_rounds, reveal_rounds, self.rounds)

    def _unpack_rounds(self, packed: schema.PackedIntegers, description: str) -> IntArray:
        rounds = encoding.unpack_integers(packed, RANKS_PER_PAGE, description)
        check_range(rounds, 0, self.rounds, description)
        return rounds
