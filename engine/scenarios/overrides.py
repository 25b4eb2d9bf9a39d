"""Overrides: values for dotted scenario keys, such as `generator.kind`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..common.errors import InputError
from ..common.text import truncate_text
from ..plugins.importer import isolate_plugins
from .parsing import COUNT_KEYS, decode_argument, parse_value
from .registry import ROLES, get_option_parameters, resolve_class
from .schema import is_plugin, is_plugin_file
from .serialization import decode_option
from .tables import RESERVED_SPEC_KEYS, copy_spec, copy_table, normalize_name


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Parse `KEY=VALUE` strings into overrides."""
    overrides = {}
    for setting in settings:
        key, separator, text = decode_argument(setting).partition("=")
        if not separator:
            raise InputError(f"expected a setting of the form KEY=VALUE, got {truncate_text(setting)!r}")
        overrides[key.strip()] = _parse_setting_value(key, text)
    return overrides


def _parse_setting_value(key: str, text: str) -> Any:
    if normalize_name(key) in COUNT_KEYS:  # TOML reads 1.000 as 1, which `parse_count` rejects as ambiguous.
        return text
    value = parse_value(text)
    # The whitespace in an unquoted alphabet is significant, except in the spaced form `KEY = VALUE`.
    if normalize_name(key) == "family.alphabet" and value == text.strip() and key == key.rstrip():
        return text
    return value


def apply_override(table: dict[str, Any], key: str, value: Any, base_directory: Path) -> None:
    """Set the dotted `key` in `table`. Nested tables on its path are replaced by copies, not mutated."""
    names, parent_name = key.split("."), ""
    while True:
        name = normalize_name(names[0])
        if is_plugin(table.get("kind")) and name not in RESERVED_SPEC_KEYS:
            _set_plugin_option(table, names, value, key)
            return
        names = names[1:]
        if not names and name in (*ROLES, "blackbox") and isinstance(value, str | type | os.PathLike):
            names = ["kind"]
        if not names:
            break
        table[name] = copy_spec(table.get(name) or {})
        table, parent_name = _require_table(table, name, key), name
    if name == "file":
        table.pop("strings", None)
        value = Path(str(value)).absolute()  # An override is relative to the working directory.
    if name == "kind":
        value = _normalize_kind(value, key, base_directory)
        if parent_name and table.get("kind", value) != value:
            role = parent_name if parent_name in ROLES else "generator"
            with isolate_plugins():
                _remove_unsupported_options(table, resolve_class(role, value, base_directory))
    table[name] = value


def _require_table(table: dict[str, Any], name: str, key: str) -> dict[str, Any]:
    if not isinstance(entry := table[name], dict):
        raise InputError(
            f"cannot set {truncate_text(key)}: {truncate_text(name)} is not a table, "
            f"got {type(entry).__name__}"
        )
    return entry


def _set_plugin_option(table: dict[str, Any], names: list[str], value: Any, key: str) -> None:
    """Set the entry at the path `names`, without normalizing any key or value."""
    for name in names[:-1]:
        entry = decode_option(table.get(name), key, 0)
        table[name] = {} if entry is None else copy_table(entry)
        table = _require_table(table, name, key)
    table[names[-1]] = value


def _normalize_kind(kind: object, key: str, base_directory: Path) -> str | type:
    if isinstance(kind, type):
        return kind
    if not isinstance(kind, str | os.PathLike):
        raise InputError(
            f"cannot set {truncate_text(key)}: expected a name or a class, got {type(kind).__name__}"
        )
    return os.path.relpath(kind, base_directory) if is_plugin_file(kind) else str(kind)


def _remove_unsupported_options(spec: dict[str, Any], component_class: type) -> None:
    supported_keys = {"twin", *get_option_parameters(component_class)}
    if "strings" in supported_keys:
        supported_keys.add("file")
    for key in spec.keys() - supported_keys:
        del spec[key]
