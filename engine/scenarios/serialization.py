"""Encodes option values as plain data that MessagePack, JSON and TOML all store without loss.

Any other value becomes the table `{TYPE_KEY: type name, "value": payload}`. Decoding runs no user code.
"""

import math
import re
from base64 import b64decode, b64encode
from collections import Counter, OrderedDict
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PosixPath, PurePosixPath
from typing import Any, NamedTuple

from ..common.errors import InputError
from ..common.limits import MAX_NESTING_DEPTH
from ..common.text import truncate_text

TYPE_KEY = "$timelygen"
INT64_RANGE = range(-(2**63), 2**63)
SURROGATE = re.compile("[\ud800-\udfff]")
NUMPY_DTYPE = re.compile(r"[<>|][biufcmMSU][0-9]+(\[\w+\])?")
"""The dtypes whose bytes hold no pointers and no named fields."""


@dataclass(frozen=True)
class UnstoredValue:
    """The placeholder for an option whose value cannot be restored without running code."""

    description: str


class _Codec(NamedTuple):
    """Converts between instances of `value_type` and payloads, which are encoded recursively."""

    value_type: type
    to_payload: Callable[[Any], Any]
    from_payload: Callable[[Any], Any]


def _encode_base64(data: bytes) -> str:
    return b64encode(data).decode()


def _decode_base64(text: str) -> bytes:
    return b64decode(text, validate=True)


def _format_time(value: datetime | time) -> str:
    if value.fold or not isinstance(value.tzinfo, timezone | None):
        raise ValueError(f"ISO 8601 cannot represent the time zone or fold of {value!r}")
    return value.isoformat()


def _list_items(mapping: dict[Any, Any]) -> list[list[Any]]:
    return [list(item) for item in mapping.items()]


def _build_dict(pairs: list[Any]) -> dict[Any, Any]:
    return {key: value for key, value in pairs}  # noqa: C416 (`dict` would expand a range in `pairs`)


def _sort_members(members: set[Any]) -> list[Any]:
    return sorted(members, key=repr)


CODECS = {
    "none": _Codec(type(None), lambda _: "", lambda _: None),
    "int": _Codec(int, str, int),
    "float": _Codec(float, repr, float),
    "complex": _Codec(complex, lambda value: [value.real, value.imag], lambda parts: complex(*parts)),
    "fraction": _Codec(Fraction, lambda value: [*value.as_integer_ratio()], lambda p: Fraction(p[0], p[1])),
    "decimal": _Codec(Decimal, str, Decimal),
    "str": _Codec(str, lambda text: [*map(ord, text)], lambda points: "".join(map(chr, points))),
    "bytes": _Codec(bytes, _encode_base64, _decode_base64),
    "bytearray": _Codec(bytearray, _encode_base64, lambda text: bytearray(_decode_base64(text))),
    "date": _Codec(date, date.isoformat, date.fromisoformat),
    "time": _Codec(time, _format_time, time.fromisoformat),
    "datetime": _Codec(datetime, _format_time, datetime.fromisoformat),
    "timedelta": _Codec(timedelta, lambda d: [d.days, d.seconds, d.microseconds], lambda p: timedelta(*p)),
    "path": _Codec(PosixPath, str, Path),
    "pure_path": _Codec(PurePosixPath, str, PurePosixPath),
    "range": _Codec(range, lambda value: [value.start, value.stop, value.step], lambda parts: range(*parts)),
    "tuple": _Codec(tuple, list, tuple),
    "set": _Codec(set, _sort_members, set),
    "frozenset": _Codec(frozenset, _sort_members, frozenset),
    "dict": _Codec(dict, _list_items, _build_dict),
    "ordered_dict": _Codec(OrderedDict, _list_items, lambda pairs: OrderedDict(_build_dict(pairs))),
    "counter": _Codec(Counter, _list_items, lambda pairs: Counter(_build_dict(pairs))),
}
TYPE_NAMES = {codec.value_type: name for name, codec in CODECS.items()}


def is_numpy_value(value: object) -> bool:
    """Return whether `value` is a numpy scalar or a base-class array, without importing numpy."""
    return type(value).__module__ == "numpy" and hasattr(value, "dtype")


def check_depth(depth: int, key: str) -> None:
    if depth >= MAX_NESTING_DEPTH:
        raise InputError(f"{truncate_text(key)} nests more than {MAX_NESTING_DEPTH} levels deep")


def encode_option(value: Any, depth: int) -> Any:
    """Return `value`, which is nested `depth` levels deep in a scenario, as plain data.

    If any part of it has no encoding, the result decodes to an UnstoredValue. Encoding is idempotent.
    """
    try:
        value = decode_option(value, "option", depth)
        if not isinstance(value, UnstoredValue):
            return _encode_value(value, depth)
        description = value.description
    except (InputError, ValueError):
        description = _describe_value(value)
    return {TYPE_KEY: "unstored", "value": description}


def _describe_value(value: object) -> str:
    try:
        return SURROGATE.sub("\ufffd", repr(value))
    except (ValueError, RecursionError):  # An integer has too many digits, or nesting is too deep.
        return object.__repr__(value)


def _is_plain_scalar(value: Any) -> bool:
    if type(value) is str:
        return value.isascii() or not SURROGATE.search(value)
    if type(value) is int:
        return value in INT64_RANGE
    return type(value) is bool or (type(value) is float and math.isfinite(value))


def _is_toml_ordered(table: dict[str, Any]) -> bool:
    """Return whether TOML, which writes subtables last, preserves the key order of the encoded `table`."""
    has_subtable = False
    for entry in table.values():
        if has_subtable and type(entry) is not dict:
            return False
        first_item = entry[0] if type(entry) is list and entry else entry
        has_subtable = type(first_item) is dict
    return True


def _encode_value(value: Any, depth: int) -> Any:
    if _is_plain_scalar(value):
        return value
    check_depth(depth, "option")
    if type(value) is list:
        return [_encode_value(entry, depth + 1) for entry in value]
    if type(value) is dict and all(type(key) is str and _is_plain_scalar(key) for key in value):
        if TYPE_KEY in value:
            raise ValueError(f"the key {TYPE_KEY} is reserved")
        table = {key: _encode_value(entry, depth + 1) for key, entry in value.items()}
        if _is_toml_ordered(table):
            return table
        # Reuse the encoded entries: encoding them again would take time exponential in the depth.
        pairs = _list_items(table)
        check_depth(depth + _measure_depth(pairs), "option")
        return {TYPE_KEY: "dict", "value": pairs}
    if is_numpy_value(value):
        type_name, payload = _encode_numpy(value)
    elif type(value) in TYPE_NAMES:
        type_name = TYPE_NAMES[type(value)]
        payload = CODECS[type_name].to_payload(value)
    else:
        raise ValueError(f"{type(value)} has no encoding")
    return {TYPE_KEY: type_name, "value": _encode_value(payload, depth + 1)}


def _measure_depth(value: Any) -> int:
    if type(value) not in (list, dict):
        return 0
    return 1 + max(map(_measure_depth, value.values() if type(value) is dict else value), default=0)


def _encode_numpy(value: Any) -> tuple[str, list[Any]]:
    import numpy as np

    array = np.asarray(value)
    if not NUMPY_DTYPE.fullmatch(array.dtype.str):
        raise ValueError(f"dtype {array.dtype} has no encoding")
    type_name = "numpy_scalar" if isinstance(value, np.generic) else "numpy_array"
    return type_name, [array.dtype.str, list(array.shape), _encode_base64(array.tobytes())]


def _decode_numpy(dtype: str, shape: list[int], data: str) -> Any:
    import numpy as np

    if not NUMPY_DTYPE.fullmatch(dtype) or type(shape) is not list:
        raise ValueError(f"invalid dtype {dtype!r} or shape {shape!r}")
    return np.frombuffer(_decode_base64(data), dtype).reshape(shape).copy()


def decode_option(value: Any, key: str, depth: int) -> Any:
    """Return a copy of the lists and dicts in `value`, with each encoded table replaced by its value."""
    if type(value) is dict and isinstance(type_name := value.get(TYPE_KEY), str) and type_name == "unstored":
        return UnstoredValue(str(value.get("value")))
    return _decode_value(value, key, depth)


def _decode_value(value: Any, key: str, depth: int) -> Any:
    if type(value) not in (list, dict):
        return value
    check_depth(depth, key)
    if type(value) is list:
        return [_decode_value(entry, key, depth + 1) for entry in value]
    table = {name: _decode_value(entry, key, depth + 1) for name, entry in value.items()}
    if TYPE_KEY not in table:
        return table
    try:
        type_name, payload = table[TYPE_KEY], table["value"]
        if type(payload) not in (str, list):
            raise TypeError(f"expected a string or a list as payload, got {type(payload).__name__}")
        if type_name == "numpy_array":
            return _decode_numpy(*payload)
        if type_name == "numpy_scalar":
            return _decode_numpy(*payload)[()]
        return CODECS[type_name].from_payload(payload)
    except (LookupError, TypeError, ValueError, ArithmeticError):
        raise InputError(
            f"{truncate_text(key)}: expected an encoded value under the reserved key {TYPE_KEY!r}, "
            f"got {truncate_text(_describe_value(value))}"
        ) from None


def copy_plugin_option(value: Any, key: str) -> Any:
    """Return the argument for a plug-in's option `key`. Mutating it does not change the scenario."""
    if isinstance(value, UnstoredValue):
        raise InputError(
            f"{key} = {truncate_text(value.description)} was not stored, since restoring it would run code; "
            "set the option again with make_scenario"
        )
    is_container = isinstance(value, list | dict | tuple | set | bytearray) or is_numpy_value(value)
    return deepcopy(value) if is_container else value
