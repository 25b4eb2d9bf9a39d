"""The paper's two examples: levels L^1 ⊂ L^2 ⊂ … that have density 0 in their limit L^∞."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain, count, repeat
from typing import Any, Literal

import numpy as np

from ..common.arrays import IntArray
from ..common.errors import InputError, make_unknown_name_error
from ..common.limits import MAX_STAGE, MAX_TARGET_POSITION, SATURATED
from ..strings import PACKED_FLAG, TABLE_FLAG, BlockNumberCodec
from ..strings.numbers import MAX_BLOCK, OFFSET_SHIFT
from .family import CodedFamily
from .formula_blocks import ChainLanguage, FormulaBlockCodec, FormulaLevel
from .language import CodedLanguage, PatternRun
from .levels import ChainLevels
from .samples import Sample

MIN_RUN_WIDTH = 64
IDENTITY_LIMIT = BlockNumberCodec.identity_limit
GROWTH_NAMES = ("exponential", "polynomial")
BLOCKS_FORMULAS = {"exponential": "2^m", "polynomial": "1 + m*(m+1)/2"}


class Level(ChainLanguage):
    """Every string of the first `dense_blocks` blocks, then s_m, …, s_m + width of each later block."""

    codec: BlockNumberCodec

    def __init__(self, family: "ChainFamily", codec: BlockNumberCodec, shape: tuple[int, int, int]) -> None:
        super().__init__(*shape)
        self._family, self._starts, self.codec = family, codec.start_list, codec
        self._dense_size = self._count_strings_before(self.dense_blocks)
        self._contiguous_size = self._dense_size + self.width + 1  # strings before the first gap

    def _count_strings_before(self, m: int) -> int:
        if m < len(starts := self._starts):
            return starts[m] - starts[0]
        if m > (62 if self.codec.base else MAX_BLOCK):
            return SATURATED
        return min(self.codec.get_block_start(m) - self.codec.least, SATURATED)

    def contains_code(self, code: int) -> bool:
        if self.j == SATURATED:
            return True
        m, offset = self.codec.split_code(code)
        return offset <= self.width or m < self.dense_blocks

    def get_rank(self, code: int) -> int:
        if code < self._dense_size and code < PACKED_FLAG:
            return code - self.codec.least + 1
        m, offset = self.codec.split_code(code)
        if m < self.dense_blocks or self.j == SATURATED:
            return min(self._count_strings_before(m) + offset + 1, SATURATED)
        return min(self._get_sparse_rank(m, offset), SATURATED) if offset <= self.width else 0

    def _get_sparse_rank(self, m: Any, offset: Any) -> Any:
        return (m - self.dense_blocks) * (self.width + 1) + offset + (self._dense_size + 1)

    def get_ranks(self, codes: IntArray) -> IntArray:
        m, offset = self.codec.split_codes(codes)
        ranks = self.codec.get_block_starts(m) + offset
        ranks += 1 - self.codec.least
        if self.j < SATURATED:
            np.copyto(ranks, self._get_sparse_rank(m, offset), where=(is_sparse := m >= self.dense_blocks))
            ranks[is_sparse & (offset > self.width)] = 0
        return self._recompute_ranks(np.minimum(ranks, SATURATED, out=ranks), codes, codes >= TABLE_FLAG)

    def get_code(self, rank: int) -> int:
        if rank <= self._dense_size:
            return self.codec.encode(self.codec.least + rank - 1)
        blocks, offset = divmod(rank - self._dense_size - 1, self.width + 1)
        return self.codec.encode_block_offset(self.dense_blocks + blocks, offset)

    def iter_runs(self, rank: int) -> Iterable[Iterable[int]]:
        first, stop = self._starts[0] + rank - 1, self._starts[0] + self._contiguous_size
        m, offset = self.dense_blocks + 1, 0
        if first > stop:
            blocks, offset = divmod(first - stop, self.width + 1)
            m += blocks
        yield range(first, stop if stop < IDENTITY_LIMIT else IDENTITY_LIMIT)
        if stop > IDENTITY_LIMIT:
            yield map(self.codec.encode, range(max(first, IDENTITY_LIMIT), stop))
        yield self._iter_block_codes(m, offset)
        yield from (
            map(self._iter_block_codes, count(m + 1))
            if self.width >= MIN_RUN_WIDTH
            else self._iter_short_block_runs(m)
        )

    def _iter_short_block_runs(self, m: int) -> Iterator[Iterable[int]]:
        """Yield the codes after block `m`, merging blocks into as few runs as possible."""
        first_packed_block = max(m + 1, len(self._starts))
        if self.width:
            yield chain.from_iterable(map(self._iter_block_codes, range(m + 1, first_packed_block)))
            stops = count((PACKED_FLAG | first_packed_block) + ((self.width + 1) << OFFSET_SHIFT))
            yield chain.from_iterable(
                map(range, count(PACKED_FLAG | first_packed_block), stops, repeat(1 << OFFSET_SHIFT))
            )
        if m + 1 < first_packed_block:
            yield PatternRun("block starts", self._starts[m + 1], IDENTITY_LIMIT, self._iter_block_starts)
        yield range(PACKED_FLAG | first_packed_block, PACKED_FLAG | MAX_BLOCK)

    def _iter_block_starts(self, start: int, stop: int) -> Iterable[int]:
        starts = self._starts
        return map(starts.__getitem__, range(bisect_left(starts, start), bisect_left(starts, stop)))

    def _iter_block_codes(self, m: int, offset: int = 0) -> Iterable[int]:
        if m < len(self._starts) and (start := self._starts[m]) + self.width < IDENTITY_LIMIT:
            return range(start + offset, start + self.width + 1)
        return map(self.codec.encode_block_offset, repeat(m), range(offset, self.width + 1))

    def get_proxy_prefix(self, prefix: int) -> tuple[CodedLanguage, int] | None:
        return self._family[self._family.limit_at], min(self._contiguous_size, prefix)


class BlockLevels(ChainLevels):
    """The levels of a `ChainFamily`, in ascending order, with the limit inserted at `limit_at`."""

    def __init__(self, family: "ChainFamily") -> None:
        super().__init__(family.__getitem__)
        self.limit_at, self._codec = family.limit_at, family.codec
        self._get_offset_level = family.get_offset_level

    def get_level_number(self, position: int) -> int:
        return SATURATED if position == self.limit_at else position - (position > self.limit_at)

    def get_level_position(self, j: Any, reference_position: int = 0) -> Any:
        return j + (j >= self.limit_at)

    def get_code_level(self, code: int) -> int:
        """Return the least j such that L^j contains `code`."""
        m, offset = self._codec.split_code(code)
        level: int = self._get_offset_level(m, offset)
        return (level or 1) if level < SATURATED else SATURATED - 1

    def get_code_levels(
        self, codes: IntArray, reference_position: int = 0, max_level: int = MAX_STAGE
    ) -> IntArray:
        if isinstance(self._codec, FormulaBlockCodec):
            return np.fromiter(map(self.get_code_level, codes.tolist()), np.int64, len(codes))
        levels: IntArray = np.maximum(1, self._get_offset_level(*self._codec.split_codes(codes)))
        for index in np.flatnonzero(codes >= TABLE_FLAG):
            levels[index] = self.get_code_level(int(codes[index]))
        return levels


class ChainFamily(CodedFamily):
    kind: str
    levels: BlockLevels

    def __init__(self, growth: str = "exponential", limit_at: int = 1) -> None:
        if not 1 <= limit_at <= MAX_TARGET_POSITION:
            raise InputError(
                f"family.limit_at must be a position from 1 to {MAX_TARGET_POSITION:,}, got {limit_at}"
            )
        self.growth, self.limit_at = growth.lower(), limit_at
        if growth.isalpha() and len(growth) > 1 and self.growth not in GROWTH_NAMES:
            raise make_unknown_name_error("family.growth", growth, GROWTH_NAMES)
        self.codec: BlockNumberCodec | FormulaBlockCodec = (
            BlockNumberCodec(self.kind, self.growth)
            if self.growth in GROWTH_NAMES
            else FormulaBlockCodec(growth)
        )
        self.levels = BlockLevels(self)

    def get_level_shape(self, j: int) -> tuple[int, int]:
        """Return the `dense_blocks` and `width` of L^j."""
        raise NotImplementedError

    def get_offset_level(self, m: Any, offset: Any) -> Any:
        """Return the least level that contains s_m + `offset`, where 0 also means L^1. Accepts arrays."""
        raise NotImplementedError

    def get_kept_offset(self, m: int) -> int:
        """Return the offset of the first string of block `m` that every level contains."""
        return 0

    def language(self, position: int) -> ChainLanguage:
        j = self.levels.get_level_number(position)
        shape = (j, SATURATED, 0) if j == SATURATED else (j, *self.get_level_shape(j))
        if isinstance(self.codec, FormulaBlockCodec):
            return FormulaLevel(self.codec, shape, self.get_kept_offset, lambda: self[self.limit_at])
        return Level(self, self.codec, shape)

    def create_sample(self) -> Sample:
        return ChainSample(self.levels)


class ChainSample(Sample):
    """Stores only the least level that contains every reveal."""

    def __init__(self, levels: BlockLevels) -> None:
        self._levels = levels
        self._level = 1
        self._position: int = levels.get_level_position(1)

    def add_codes(self, codes: list[int]) -> None:
        for code in codes:
            if (level := self._levels.get_code_level(code)) > self._level:
                self._level, self._position = level, self._levels.get_level_position(level)

    def add_code_array(self, codes: IntArray) -> None:
        self.add_codes([int(codes[self._levels.get_code_levels(codes).argmax()])])

    def is_consistent(self, position: int) -> bool:
        return self._levels.get_level_number(position) >= self._level

    def find_next_candidate(self, position: int) -> int:
        limit, lowest = self._levels.limit_at, self._position
        return position if position >= lowest else limit if position <= limit < lowest else lowest

    def get_max_position(self) -> int:
        return self._position


class Blocks(ChainFamily):
    """The paper's Example 1. L^j contains every string below s_(j+1), and one of each later block."""

    kind = "blocks"

    def __init__(
        self,
        growth: str = "exponential",
        limit_at: int = 1,
        keep: Literal["first", "last", "middle"] = "first",
    ) -> None:
        self.keep = keep
        # The packed codes of `BlockNumberCodec` only represent strings near the start of a block.
        super().__init__(growth if keep == "first" else BLOCKS_FORMULAS.get(growth.lower(), growth), limit_at)

    def get_kept_offset(self, m: int) -> int:
        if self.keep == "first":
            return 0
        assert isinstance(self.codec, FormulaBlockCodec)
        size = self.codec.get_block_size(m)
        return size - 1 if self.keep == "last" else (size - 1) // 2

    def get_level_shape(self, j: int) -> tuple[int, int]:
        return j + 1, 0

    def get_offset_level(self, m: Any, offset: Any) -> Any:
        return m * (offset != self.get_kept_offset(m))


class Markers(ChainFamily):
    """The paper's Example 2. L^j contains s_m, s_m + 1, …, s_m + j for every start s_m."""

    kind = "markers"

    def get_level_shape(self, j: int) -> tuple[int, int]:
        if isinstance(self.codec, FormulaBlockCodec):
            return self.codec.count_small_blocks(j + 1), j
        # The blocks no longer than j + 1 are complete: s_(m+1) − s_m is 2m + 1, or 3 and then 2·3^m.
        if self.growth == "polynomial":
            return j // 2 + 1, j
        return (bisect_right(self.codec.start_list, (j + 1) // 2) if j >= 2 else 0), j

    def get_offset_level(self, m: Any, offset: Any) -> Any:
        return offset
