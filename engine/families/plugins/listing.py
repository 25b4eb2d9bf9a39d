"""The cached, validated enumeration of a plug-in's language."""

from array import array
from collections.abc import Callable
from itertools import chain
from typing import Any

from ...common.limits import SATURATED
from ...strings import InvalidStringError, String, StringCodec
from ...strings.codec import format_value
from ...strings.scalars import unwrap_scalar
from ..language import FamilyError, Language, format_language
from .order import StringOrder

PREFIX_LENGTH = 16
_EXHAUSTED = object()


class Listing:
    """Consumes `iter(language)` on demand, and calls `on_prefix` with the first PREFIX_LENGTH strings."""

    def __init__(
        self, language: Language, codec: StringCodec, order: StringOrder, on_prefix: Callable[[String], None]
    ) -> None:
        self._language, self._codec, self._order, self._on_prefix = language, codec, order, on_prefix
        self.codes, self._max_length = array("Q"), 0
        self.restart_enumeration()

    def restart_enumeration(self) -> None:
        """Discard the enumerated strings."""
        self._max_length = max(self._max_length, len(self.codes))  # A rank once known never saturates.
        self._iterator = chain(self._language)  # Defers the call of __iter__ until a string is needed.
        self._last_key: Any = None
        self.codes = array("Q")
        self.ranks: dict[int, int] = {}

    def get_code(self, rank: int) -> int:
        codes, codec = self.codes, self._codec
        while len(codes) < rank:
            string: Any = next(self._iterator, _EXHAUSTED)
            if type(string) is not int:
                if string is _EXHAUSTED:
                    raise self._make_error(f"ends after {len(codes):,} strings; a language must be infinite")
                string = unwrap_scalar(string)
            try:
                code = codec.encode(string)
            except InvalidStringError as error:
                raise self._make_error(f"yields an invalid value: {error}") from None
            key = self._order.get_sort_key(string)
            if codes and key <= self._last_key:
                actual = f"{format_value(string)} after {format_value(codec.decode(codes[-1]))}"
                order_name = "order" if self._order is codec else "order of string_to_index"
                raise self._make_error(f"yields {actual}; expected strictly ascending {order_name}")
            if string not in self._language:
                raise self._make_error(f"yields {format_value(string)}, but __contains__ rejects it")
            if len(codes) < PREFIX_LENGTH:
                self._on_prefix(string)
            self._last_key = key
            codes.append(code)
            self.ranks[code] = len(codes)
        return codes[rank - 1]

    def find_rank(self, code: int, rank_limit: int) -> int:
        """Return the rank of the member `code`, or SATURATED if it exceeds `rank_limit`."""
        if code not in self.ranks:
            string = self._codec.decode(code)
            key, rank_limit = self._order.get_sort_key(string), max(rank_limit, self._max_length)
            while len(self.codes) < rank_limit and (not self.codes or self._last_key < key):
                self.get_code(len(self.codes) + 1)
            if code not in self.ranks:
                self.check_not_skipped(string)
        return self.ranks.get(code, SATURATED)

    def check_not_skipped(self, string: String) -> None:
        """Raise FamilyError if the enumeration has passed `string`, a member that it has not yielded."""
        if self.codes and self._order.get_sort_key(string) < self._last_key:
            raise self._make_error(f"skips {format_value(string)}, but __contains__ accepts it")

    def _make_error(self, problem: str) -> FamilyError:
        message = f"__iter__ of {format_language(self._language)} {problem}"
        return FamilyError(message, type(self._language), "__iter__")
