"""The blocks and levels of a chain whose block starts are given by a formula."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import count

from ..common.errors import InputError, LimitReached
from ..common.limits import MAX_DIGITS, SATURATED
from ..profiles.rational_formula import RationalFormula
from ..strings import PACKED_FLAG, NumberCodec
from ..strings.codec import format_value
from ..strings.numbers import NUMBER_LIMIT
from .language import CodedLanguage

MAX_BLOCK_COUNT = 1 << 22
VALIDATED_BLOCK_COUNT = 1024
"""The number of blocks that are validated before round 1. Later ones are validated on first use."""


class FormulaBlockCodec(NumberCodec):
    """The integers from s_0 on, with the codes of a `NumberCodec`, so that decoding needs no formula.

    `encode` rejects a number past the last block, so every code has a rank.
    """

    def __init__(self, growth: str) -> None:
        self._formula = RationalFormula(growth, "m", "family.growth")
        self._starts: list[int] = []
        self._limit_message = ""
        while len(self._starts) <= VALIDATED_BLOCK_COUNT and not self._limit_message:
            self._append_start()
        if len(self._starts) < 3 or not 0 <= self._starts[0] < PACKED_FLAG:
            raise self._formula.make_error(f"expected 0 ≤ s_0 < 2^60, and s_2 below 10^{MAX_DIGITS}")
        super().__init__(self._starts[0])

    def _append_start(self) -> None:
        """Append the next start, or set `_limit_message`. Raise InputError if the start is invalid."""
        starts, m = self._starts, len(self._starts)
        try:
            start = self._formula.evaluate_integer(m)
        except OverflowError:
            start = NUMBER_LIMIT
        if start >= NUMBER_LIMIT:
            self._limit_message = f"the game reached a block with numbers of more than {MAX_DIGITS:,} digits"
        elif m > MAX_BLOCK_COUNT:
            self._limit_message = f"the game reached a string past block {MAX_BLOCK_COUNT:,} of family.growth"
        elif m and start - starts[-1] <= (previous_gap := starts[-1] - starts[-2] if m > 1 else 0):
            raise self._formula.make_error(
                f"the gaps must grow: expected s_{m} − s_{m - 1} > {format_value(previous_gap)}, "
                f"got {format_value(start - starts[-1])}"
            )
        else:
            starts.append(start)

    def _extend_until(self, is_sufficient: Callable[[], bool]) -> bool:
        """Append starts until `is_sufficient()`, and return False if a limit is reached first."""
        while not is_sufficient():
            if self._limit_message:
                return False
            try:
                self._append_start()
            except InputError as error:
                self._limit_message = str(error)
        return True

    def get_block_start(self, m: int) -> int:
        if m >= len(self._starts) and not self._extend_until(lambda: m < len(self._starts)):
            raise LimitReached(self._limit_message)
        return self._starts[m]

    def get_known_stop(self) -> int:
        """Return the exclusive end of the blocks that are validated so far."""
        return self._starts[-1]

    def get_block_size(self, m: int) -> int:
        return self.get_block_start(m + 1) - self._starts[m]

    def count_strings_before(self, m: int) -> int:
        """Return the number of strings in the first `m` blocks, with saturation."""
        if m > MAX_BLOCK_COUNT or not self._extend_until(lambda: m < len(self._starts)):
            return SATURATED
        return min(self._starts[m] - self.least, SATURATED)

    def count_small_blocks(self, max_size: int) -> int:
        """Return the number of blocks that have at most `max_size` strings."""
        starts = self._starts
        self._extend_until(lambda: starts[-1] - starts[-2] > max_size)
        return bisect_right(range(len(starts) - 1), max_size, key=self.get_block_size)

    def _require_block(self, number: int) -> None:
        if number >= self._starts[-1] and not self._extend_until(lambda: number < self._starts[-1]):
            raise LimitReached(self._limit_message)

    def encode(self, string: object) -> int:
        code = super().encode(string)
        self._require_block(string if type(string) is int else int(self.decode(code)))
        return code

    def split_code(self, code: int) -> tuple[int, int]:
        """Return (m, offset) such that `code` encodes s_m + offset."""
        if (number := code if code < PACKED_FLAG else int(self.decode(code))) >= self._starts[-1]:
            self._require_block(number)
        m = bisect_right(self._starts, number) - 1
        return m, number - self._starts[m]


class ChainLanguage(CodedLanguage):
    """L^j: the first `dense_blocks` blocks, then `width` + 1 consecutive strings of each later block."""

    def __init__(self, j: int, dense_blocks: int, width: int) -> None:
        self.j, self.dense_blocks, self.width = j, dense_blocks, width
        self.name = "L^∞" if j == SATURATED else f"L^{j}"

    def is_subset(self, other: "ChainLanguage") -> bool:
        return self.j <= other.j

    def intersection(self, other: "ChainLanguage") -> "ChainLanguage":
        return self if self.j <= other.j else other


class FormulaLevel(ChainLanguage):
    """A level whose strings in a later block m begin at s_m + `get_kept_offset(m)`."""

    codec: FormulaBlockCodec

    def __init__(
        self,
        codec: FormulaBlockCodec,
        shape: tuple[int, int, int],
        get_kept_offset: Callable[[int], int],
        get_limit: Callable[[], CodedLanguage],
    ) -> None:
        super().__init__(*shape)
        self.codec, self._get_kept_offset, self._get_limit = codec, get_kept_offset, get_limit
        self._dense_size = codec.count_strings_before(self.dense_blocks)

    def get_rank(self, code: int) -> int:
        m, offset = self.codec.split_code(code)
        if m < self.dense_blocks:
            return min(self.codec.count_strings_before(m) + offset + 1, SATURATED)
        if not 0 <= (index := offset - self._get_kept_offset(m)) <= self.width:
            return 0
        return min(self._dense_size + (m - self.dense_blocks) * (self.width + 1) + index + 1, SATURATED)

    def get_code(self, rank: int) -> int:
        if rank <= self._dense_size:
            return self.codec.encode(self.codec.least + rank - 1)
        block_count, index = divmod(rank - self._dense_size - 1, self.width + 1)
        m = self.dense_blocks + block_count
        return self.codec.encode(self.codec.get_block_start(m) + self._get_kept_offset(m) + index)

    def count_preceding_codes(self, code: int) -> int:
        m, _ = self.codec.split_code(code)
        return self._dense_size + (m - self.dense_blocks) * (self.width + 1) if m >= self.dense_blocks else 0

    def iter_runs(self, rank: int) -> Iterable[Iterable[int]]:
        # A cursor skips the used prefix of a range, which must not extend past the known blocks.
        while rank <= self._dense_size and (first := self.get_code(rank)) < PACKED_FLAG:
            stop = min(self.codec.get_known_stop(), self.codec.least + self._dense_size, PACKED_FLAG)
            yield range(first, stop)
            rank += stop - first
        while self.width and (first := self.get_code(rank)) < PACKED_FLAG - self.width:
            length = self.width + 1 - (rank - self._dense_size - 1) % (self.width + 1)
            yield range(first, first + length)
            rank += length
        yield map(self.get_code, count(rank))

    def get_proxy_prefix(self, prefix: int) -> tuple[CodedLanguage, int] | None:
        return self._get_limit(), min(self._dense_size, prefix)
