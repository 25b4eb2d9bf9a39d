"""Converts Python values to the dicts, lists and scalars of a parsed scenario file."""

import os
import unicodedata
from collections.abc import Mapping
from typing import Any

import msgspec

from ..common.errors import InputError
from ..common.limits import MAX_FILE_LENGTH
from ..common.text import truncate_text
from .schema import is_plugin
from .serialization import check_depth, is_numpy_value

RESERVED_SPEC_KEYS = ("kind", "blackbox", "twin")
"""The keys that the engine interprets in a plug-in's spec. Its other options are never normalized."""


def normalize_name(name: object) -> str:
    return unicodedata.normalize("NFKC", str(name)).strip().lower().replace("-", "_")


def normalize_builtin_name(name: object) -> str:
    """Return the canonical spelling of a built-in kind or a gallery scenario."""
    return normalize_name(name).replace("_", "-")


def normalize_keys(table: dict[str, Any], selected_keys: tuple[str, ...] | None = None) -> None:
    """Normalize all keys of `table` in place, or only those that normalize to one of `selected_keys`."""
    for key in list(table):
        if (name := normalize_name(key)) != key and (selected_keys is None or name in selected_keys):
            if name in table:
                raise InputError(
                    f"duplicate key {truncate_text(name)}, also spelled {truncate_text(str(key))!r}"
                )
            table[name] = table.pop(key)


def copy_table(value: Any) -> Any:
    """Return a shallow dict copy of a mapping or a struct, and any other `value` unchanged."""
    if isinstance(value, msgspec.Struct):
        return {name: entry for name, entry in msgspec.structs.asdict(value).items() if entry is not None}
    if isinstance(value, Mapping):
        return {str(key) if isinstance(key, str) else key: entry for key, entry in value.items()}
    return value


def copy_spec(value: Any) -> Any:
    """Return `copy_table(value)` with normalized keys. A name or a class is short for `{"kind": value}`."""
    spec = {"kind": value} if isinstance(value, str | type | os.PathLike) else copy_table(value)
    if isinstance(spec, dict):
        normalize_keys(spec, RESERVED_SPEC_KEYS)
        if not is_plugin(spec.get("kind")):
            normalize_keys(spec)
    return spec


def convert_to_builtins(value: Any, key: str, depth: int) -> Any:
    """Return a deep copy of `value` in which numpy values, ranges, tuples and paths have built-in types."""
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = _convert_array(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, range) and value[MAX_FILE_LENGTH:]:
        raise InputError(f"{truncate_text(key)}: expected at most {MAX_FILE_LENGTH:,} items, got {value}")
    value = copy_table(value)
    if not isinstance(value, dict | list | tuple | range | set | frozenset):
        return value
    check_depth(depth, key)
    if isinstance(value, dict):
        return {name: convert_to_builtins(entry, key, depth + 1) for name, entry in value.items()}
    return [item if type(item) in (int, str) else convert_to_builtins(item, key, depth + 1) for item in value]


def _convert_array(value: Any) -> Any:
    if not is_numpy_value(value) or value.dtype.kind != "f":
        return value.tolist()
    if value.ndim:
        return list(value)
    # Use the shortest decimal form: `float(np.float32(0.1))` is 0.10000000149011612.
    return float(value) if float(value).is_integer() else float(str(value))
