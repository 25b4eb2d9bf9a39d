"""The preference order of a plug-in family.

The order determines ranks but not codes, so a trace decodes without the plug-in.
"""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any, Protocol

from ...strings import InvalidStringError, String, StringCodec
from ...strings.codec import format_value
from ...strings.scalars import unwrap_scalar
from ..language import FamilyError, make_missing_method_error

ORDER_METHODS = ("index_to_string", "string_to_index")
CHECKED_STRING_COUNT = 128


class StringOrder(Protocol):
    """The part of `StringCodec` that defines the default order."""

    def iter_strings(self) -> Iterator[String]: ...

    def get_sort_key(self, string: Any) -> Any: ...


class PluginOrder:
    """The order that the ORDER_METHODS of `family` define. Each use checks that they are inverses."""

    def __init__(self, family: Any, codec: StringCodec) -> None:
        for name in ORDER_METHODS:
            if not hasattr(family, name):
                raise make_missing_method_error(family, name)
        self._family, self._codec = family, codec

    def check_prefix(self) -> None:
        """Check the first indices, and the first strings of the default order."""
        list(islice(self.iter_strings(), CHECKED_STRING_COUNT))
        for string in islice(self._codec.iter_strings(), CHECKED_STRING_COUNT):
            self.get_sort_key(string)

    def iter_strings(self) -> Iterator[String]:
        for index in count():
            if (actual := self._get_index(string := self._get_string(index))) != index:
                problem = f"string_to_index({format_value(string)}) returned {format_value(actual)}"
                raise self._make_error("index_to_string", index, string, f"but {problem}")
            yield string

    def get_sort_key(self, string: Any) -> int:
        if (actual := self._get_string(index := self._get_index(string))) != string:
            problem = f"index_to_string({format_value(index)}) returned {format_value(actual)}"
            raise self._make_error("string_to_index", string, index, f"but {problem}")
        return index

    def _get_index(self, string: String) -> int:
        index = unwrap_scalar(self._family.string_to_index(string))
        if type(index) is not int or index < 0:
            raise self._make_error("string_to_index", string, index, "expected a non-negative integer")
        return index

    def _get_string(self, index: int) -> String:
        string: String = unwrap_scalar(self._family.index_to_string(index))
        try:
            self._codec.encode(string)
        except InvalidStringError as error:
            raise self._make_error("index_to_string", index, string, f"but {error}") from None
        return string

    def _make_error(self, method_name: str, argument: object, result: object, problem: str) -> FamilyError:
        owner = type(self._family)
        call = f"{owner.__name__}.{method_name}({format_value(argument)})"
        return FamilyError(f"{call} returned {format_value(result)}, {problem}", owner, method_name)
