"""Codecs for non-negative integers."""

import math
import operator
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import count
from typing import Any

import numpy as np

from ..common.arrays import IntArray
from ..common.errors import InputError, LimitReached
from ..common.integers import parse_count
from ..common.limits import MAX_DIGITS, SATURATED
from .codec import PACKED_FLAG, SECOND_COPY_FLAG, TABLE_FLAG, InvalidStringError, StringCodec, decompress_text
from .far import Far

Number = int | Far
NUMBER_LIMIT = 10**MAX_DIGITS
NUMBER_CACHE_SIZE = 64
FAR_PATTERN = re.compile(r"(?:(\d{1,9})\*)?(\d{1,9})\^(\d{1,10})([+-]\d{1,30})?")


@lru_cache(NUMBER_CACHE_SIZE)
def _parse_table_entry(entry: bytes) -> int:
    return int(decompress_text(entry))


class NumberCodec(StringCodec):
    """The integers ≥ `least`."""

    identity_limit = PACKED_FLAG
    base = 0
    """The base of the `Far` values that `decode` returns, or 0 if it returns none."""
    _last_decoded: tuple[object, int] = (object(), 0)
    """The last decoded `Far` and its code, cached because a player usually outputs that object."""

    def __init__(self, least: int = 1) -> None:
        super().__init__()
        self.least = operator.index(least)

    def get_description(self) -> dict[str, Any]:
        return {"kind": "numbers", "least": self.least}

    def iter_strings(self) -> Iterator[int]:
        return count(self.least)

    def _validate_number(self, string: Any) -> Number:
        try:
            number = string if isinstance(string, Far) else operator.index(string)
        except TypeError:
            number = None
        if number is None or isinstance(string, bool | np.bool_) or number < self.least:
            raise InvalidStringError(string, f"an integer ≥ {self.least}")
        return number

    def encode(self, string: object) -> int:
        if type(string) is int and self.least <= string < self.identity_limit:
            return string
        last_far, code = self._last_decoded
        return code if string is last_far else self._encode_large(self._validate_number(string))

    def _encode_large(self, number: Number) -> int:
        if number >= NUMBER_LIMIT:
            raise LimitReached(f"the game reached a number of more than {MAX_DIGITS:,} digits")
        return int(number) if number < self.identity_limit else self._intern_text(str(int(number)))

    def decode(self, code: int) -> Number:
        return code if code < PACKED_FLAG else _parse_table_entry(self.table[code])

    def parse_string(self, text: str) -> Number:
        normalized = re.sub(r" ?([*^+-]) ?", r"\1", " ".join(text.split())).replace("**", "^")
        if normalized.isdecimal() and len(normalized) <= MAX_DIGITS:
            return int(normalized)
        if match := FAR_PATTERN.fullmatch(normalized):
            scale, base, exponent, offset = (
                int(match[1] or 1),
                int(match[2]),
                int(match[3]),
                int(match[4] or 0),
            )
            if scale and base > 1:
                return Far(base, exponent, offset, scale)
        try:
            return int(parse_count(normalized, "string"))
        except InputError:
            raise InvalidStringError(text, "an integer, such as 12 or 2^40+1") from None


POLYNOMIAL_STARTS: dict[str, tuple[Callable[[Any], Any], Callable[[int], int]]] = {
    "blocks": (lambda m: 1 + m * (m + 1) // 2, lambda x: (math.isqrt(8 * x - 7) - 1) // 2),
    "markers": (lambda m: m * m, math.isqrt),
}
OFFSET_SHIFT = 32
MAX_OFFSET = 1 << 24
MAX_BLOCK = 1 << 31


class BlockNumberCodec(NumberCodec):
    """Integers represented as s_m + offset, for the block starts s_0 < s_1 < … of a chain family.

    A large integer near a start is packed as (offset, m), so its cost is independent of its magnitude,
    and consecutive starts have consecutive codes.
    """

    identity_limit = 1 << 32

    def __init__(self, kind: str, growth: str) -> None:
        super().__init__(least=1 if kind == "blocks" else 0)
        self.kind, self.growth = kind, growth
        self.base = 0 if growth == "polynomial" else 2 if kind == "blocks" else 3

    def get_description(self) -> dict[str, Any]:
        return {"kind": self.kind, "growth": self.growth}

    def get_block_start(self, m: int) -> int:
        """Return s_m, the start of block `m`."""
        if not self.base:
            return int(POLYNOMIAL_STARTS[self.kind][0](m))
        return int(self.base**m) if m else self.least

    def find_block(self, number: int) -> int:
        """Return the greatest m with s_m ≤ `number`."""
        if not self.base:
            return POLYNOMIAL_STARTS[self.kind][1](number)
        m = int(math.log(max(number, 1), self.base)) + 1
        while self.get_block_start(m) > number:
            m -= 1
        return m

    @cached_property
    def starts(self) -> IntArray:
        """The block starts below `identity_limit`."""
        block_count = self.find_block(self.identity_limit - 1) + 1
        if self.base:
            return np.array([self.get_block_start(m) for m in range(block_count)])
        return np.asarray(POLYNOMIAL_STARTS[self.kind][0](np.arange(block_count)))

    @cached_property
    def start_list(self) -> list[int]:
        return list(self.starts.tolist())

    def get_block_starts(self, blocks: IntArray) -> IntArray:
        """Return s_m for each m in `blocks`, with saturation."""
        if not self.base:
            return np.asarray(POLYNOMIAL_STARTS[self.kind][0](np.minimum(blocks, MAX_BLOCK)))
        return self._saturated_starts.take(blocks, mode="clip")

    @cached_property
    def _saturated_starts(self) -> IntArray:
        return np.array([min(self.get_block_start(m), SATURATED) for m in range(63)])

    def split_code(self, code: int) -> tuple[int, int]:
        """Return (m, offset) such that `code` encodes s_m + offset."""
        if code < PACKED_FLAG:
            starts = self.start_list
            m = bisect_right(starts, code) - 1
            return m, code - starts[m]
        if code < TABLE_FLAG:
            return code & 0xFFFFFFFF, (code ^ PACKED_FLAG) >> OFFSET_SHIFT
        number = _parse_table_entry(self.table[code])
        m = self.find_block(number)
        return m, number - self.get_block_start(m)

    def split_codes(self, codes: IntArray) -> tuple[IntArray, IntArray]:
        """Apply `split_code` to each of `codes`. The result is undefined for a table index."""
        m, offset = codes & 0xFFFFFFFF, codes >> OFFSET_SHIFT
        offset ^= PACKED_FLAG >> OFFSET_SHIFT
        if len(rows := np.flatnonzero(codes < PACKED_FLAG)):
            numbers = codes[rows]
            m[rows] = blocks = self.starts.searchsorted(numbers, "right") - 1
            offset[rows] = numbers - self.starts[blocks]
        return m, offset

    def encode_block_offset(self, m: int, offset: int) -> int:
        """Return the code of s_m + `offset`, which must be in block `m`."""
        if m >= MAX_BLOCK:
            raise LimitReached(f"the game reached a string past block {MAX_BLOCK:,}")
        if m < len(self.starts) and (number := self.start_list[m] + offset) < self.identity_limit:
            return number
        if offset < MAX_OFFSET:
            return PACKED_FLAG | offset << OFFSET_SHIFT | m
        return super()._encode_large(
            Far(self.base, m, offset) if self.base else self.get_block_start(m) + offset
        )

    def _encode_large(self, number: Number) -> int:
        if isinstance(number, Far) and number.exponent > 24:
            if (number.scale, number.base) == (1, self.base) and 0 <= number.offset < MAX_OFFSET:
                return self.encode_block_offset(number.exponent, number.offset)
            if number.exponent > 20 * MAX_DIGITS:
                return super()._encode_large(number)
        m = self.find_block(int(number))
        if m >= MAX_BLOCK:
            return super()._encode_large(number)
        return self.encode_block_offset(m, int(number) - self.get_block_start(m))

    def decode(self, code: int) -> Number:
        if code < PACKED_FLAG:
            return code
        if code >= TABLE_FLAG:
            return super().decode(code)
        m, offset = code & 0xFFFFFFFF, (code ^ PACKED_FLAG) >> OFFSET_SHIFT
        if not self.base:
            return self.get_block_start(m) + offset
        self._last_decoded = (far := Far(self.base, m, offset)), code
        return far


class TwinNumberCodec(NumberCodec):
    """Two copies of the codec `inner`: x maps to 2x in the first and to 2x+1 in the second."""

    identity_limit = 0

    def __init__(self, inner: NumberCodec) -> None:
        super().__init__(2 * inner.least)
        self.inner, self.table = inner, inner.table

    def get_description(self) -> dict[str, Any]:
        return {**self.inner.get_description(), "twin": True}

    def encode(self, string: object) -> int:
        if type(string) is int and string >= self.least:
            return self.inner.encode(string >> 1) | (string & 1) << 62
        last_far, code = self._last_decoded
        if string is last_far:
            return code
        number = (
            string if type(string) is Far and string.dominates_number(0) else self._validate_number(string)
        )
        half: Number
        if isinstance(number, Far) and number.scale % 2 == 0:
            half = Far(number.base, number.exponent, number.offset >> 1, number.scale >> 1)
        elif isinstance(number, Far) and number.base == 2 and number.exponent:
            half = Far(2, number.exponent - 1, number.offset >> 1, number.scale)
        elif isinstance(number, Far) and number.exponent > 20 * MAX_DIGITS:
            return self._encode_large(number)
        else:
            return self.encode(int(number))
        return self.inner.encode(half) | (number.offset & 1) << 62

    def decode(self, code: int) -> Number:
        parity, inner_code, base = code >> 62, code & ~SECOND_COPY_FLAG, self.inner.base
        if not (base and PACKED_FLAG <= inner_code < TABLE_FLAG):
            return 2 * int(self.inner.decode(inner_code)) + parity
        m, offset = code & 0xFFFFFFFF, 2 * ((inner_code ^ PACKED_FLAG) >> OFFSET_SHIFT) + parity
        far = Far(2, m + 1, offset) if base == 2 else Far(base, m, offset, 2)
        self._last_decoded = far, code
        return far
