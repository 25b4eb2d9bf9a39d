"""Codecs for signed integers, in the order 0, −1, 1, −2, 2, …"""

import operator
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from ..common.errors import LimitReached
from ..common.limits import MAX_DIGITS
from .codec import PACKED_FLAG, SECOND_COPY_FLAG, InvalidStringError, decompress_text
from .far import Far
from .numbers import NUMBER_LIMIT, NumberCodec, TwinNumberCodec


def integer_to_index(number: int) -> int:
    """Return the 0-based index of `number` in the order 0, −1, 1, −2, 2, …"""
    return 2 * number if number >= 0 else -2 * number - 1


def index_to_integer(index: int) -> int:
    return ~(index >> 1) if index & 1 else index >> 1


def _validate_integer(string: Any) -> int:
    if isinstance(string, bool | np.bool_):
        raise InvalidStringError(string, "an integer")
    if isinstance(string, Far) and string.dominates_number(NUMBER_LIMIT):
        string = NUMBER_LIMIT  # Refused below, without expanding the power.
    try:
        number = operator.index(string)
    except TypeError:
        raise InvalidStringError(string, "an integer") from None
    if abs(number) >= NUMBER_LIMIT:
        raise LimitReached(f"the game reached a number of more than {MAX_DIGITS:,} digits")
    return number


class IntegerCodec(NumberCodec):
    """All integers. A code is the integer's index, or refers to its signed decimal in the table."""

    identity_limit = 0

    def __init__(self) -> None:
        super().__init__(least=0)  # The least code.

    def get_description(self) -> dict[str, Any]:
        return {"kind": "integers"}

    def iter_strings(self) -> Iterator[int]:
        return map(index_to_integer, count())

    def get_sort_key(self, string: Any) -> int:
        return integer_to_index(int(string))

    def encode(self, string: object) -> int:
        if type(string) is int and (index := integer_to_index(string)) < PACKED_FLAG:
            return index
        index = integer_to_index(number := _validate_integer(string))
        return index if index < PACKED_FLAG else self._intern_text(str(number))

    def decode(self, code: int) -> int:
        return index_to_integer(code) if code < PACKED_FLAG else int(decompress_text(self.table[code]))

    def parse_string(self, text: str) -> int:
        normalized = text.strip().replace("−", "-")
        is_negative = normalized.startswith("-")
        try:
            magnitude = super().parse_string(normalized.removeprefix("-"))
        except InvalidStringError:
            magnitude = -1
        if is_negative and isinstance(magnitude, Far):  # The sign applies to the power, not to the offset.
            return 2 * magnitude.offset - _validate_integer(magnitude)
        if not isinstance(magnitude, Far) and magnitude < 0:
            raise InvalidStringError(text, "an integer, such as -12 or 2^40+1")
        return -_validate_integer(magnitude) if is_negative else _validate_integer(magnitude)


class TwinIntegerCodec(TwinNumberCodec):
    """Two copies of the integers. Each copy retains the order of `inner`."""

    def iter_strings(self) -> Iterator[int]:
        return (2 * number + parity for number in self.inner.iter_strings() for parity in (0, 1))

    def get_sort_key(self, string: Any) -> int:
        return 2 * integer_to_index(int(string) >> 1) + int(string) % 2

    def encode(self, string: object) -> int:
        number = _validate_integer(string)
        return self.inner.encode(number >> 1) | (number & 1) * SECOND_COPY_FLAG

    def parse_string(self, text: str) -> int:
        return int(self.inner.parse_string(text))


def create_twin_codec(inner: NumberCodec) -> TwinNumberCodec:
    return TwinIntegerCodec(inner) if isinstance(inner, IntegerCodec) else TwinNumberCodec(inner)
