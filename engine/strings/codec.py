"""The codec interface, which maps each string of a game to a code: a non-negative 64-bit integer.

Codes do not preserve the order of strings. Three flag bits select the format of the low bits.
"""

from collections.abc import Iterator
from typing import Any

from ..common.compression import zstd_contexts
from ..common.errors import InputError, LimitReached, RuleBroken
from ..common.text import truncate_text
from .far import Far
from .scalars import unwrap_scalar

String = int | Far | str

SECOND_COPY_FLAG = 1 << 62
"""In a twin family, marks the odd string 2x+1."""
TABLE_FLAG = 1 << 61
"""The low bits are an index into the codec's table of long strings."""
PACKED_FLAG = 1 << 60
"""The low bits encode (offset, m) for the number s_m + offset."""


def format_value(value: object) -> str:
    """Return a short `repr` of `value` for an error message, even for an integer too long to print."""
    value = unwrap_scalar(value)
    if isinstance(value, int) and value.bit_length() > 200:
        return f"a {value.bit_length():,}-bit integer"
    return truncate_text(repr(value))


def decompress_text(entry: bytes) -> str:
    """Return the text of `entry`, a value of `StringCodec.table`."""
    return zstd_contexts.decompressor.decompress(entry).decode()


class InvalidStringError(RuleBroken):
    """A value is outside the codec's set of strings."""

    def __init__(self, value: object, expected: str) -> None:
        super().__init__(f"{format_value(value)} is not a string of this game: expected {expected}")


class StringCodec:
    """A bijection between the strings of one game and their codes."""

    identity_limit = 0
    """Every code below this limit equals its string."""

    def __init__(self) -> None:
        self.table: dict[int, bytes] = {}
        """The compressed text of each string that does not fit in a code, keyed by its code."""
        self._codes_by_entry: dict[bytes, int] = {}

    def encode(self, string: object) -> int:
        raise NotImplementedError

    def decode(self, code: int) -> String:
        raise NotImplementedError

    def parse_string(self, text: str) -> String:
        """Return the string that the user input `text` denotes."""
        raise NotImplementedError

    def get_description(self) -> dict[str, Any]:
        """Return the parameters from which `create_codec` reconstructs this codec."""
        raise NotImplementedError

    def iter_strings(self) -> Iterator[String]:
        """Iterate over all strings in ascending order."""
        raise NotImplementedError

    def get_sort_key(self, string: Any) -> Any:
        """Return a key that sorts `string` in the order of `iter_strings`."""
        return string

    def format_code(self, code: int) -> str:
        return str(self.decode(code))

    def encode_scenario_value(self, value: int | str, key: str) -> int:
        """Return the code of the scenario value `value`. An InputError names the scenario key `key`."""
        try:
            return self.encode(self.parse_string(str(value)))
        except (RuleBroken, LimitReached) as error:
            raise InputError(f"{key}: {error}") from None

    def _intern_text(self, text: str) -> int:
        # Copy, because the result of `compress` retains a buffer as large as its input.
        entry = bytes(memoryview(zstd_contexts.compressor.compress(text.encode())))
        code = self._codes_by_entry.setdefault(entry, TABLE_FLAG | len(self._codes_by_entry))
        self.table[code] = entry
        return code
