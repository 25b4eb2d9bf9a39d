"""Loads, normalizes and validates scenarios."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from ..common.errors import InputError, make_unknown_name_error
from ..common.integers import parse_count
from ..common.text import truncate_text
from .overrides import apply_override
from .parsing import COUNT_KEYS, read_script, read_toml
from .registry import ROLES, get_option_parameters, resolve_class
from .schema import FORK_SPEC_DEPTH, Bookmark, ComponentSpec, Data, Fork, Insert, Scenario, is_plugin
from .serialization import check_depth, decode_option
from .tables import (
    RESERVED_SPEC_KEYS,
    convert_to_builtins,
    copy_spec,
    copy_table,
    normalize_builtin_name,
    normalize_keys,
)

Overrides = Mapping[str, Any]


def load_scenario(path: str | Path, overrides: Overrides | None = None) -> Scenario:
    """Load the TOML file at `path`. `overrides` maps dotted keys, such as `generator.kind`, to values."""
    path = Path(path)
    if not (table := read_toml(path)):
        raise InputError(f"cannot read {path}: it is empty")
    return make_scenario(table, overrides, path.parent)


def make_scenario(
    table: Mapping[str, Any] | Scenario, overrides: Overrides | None = None, base_directory: str | Path = "."
) -> Scenario:
    """Build a scenario from `table`, which is a parsed scenario file or a scenario, and `overrides`."""
    fields = copy_table(table)
    if not isinstance(fields, dict):
        raise InputError(f"table: expected a mapping or a Scenario, got {type(table).__name__}")
    normalize_keys(fields)
    if "\0" in (relative_directory := str(fields.get("folder", "."))):
        raise InputError(f"folder: expected a path, got {truncate_text(relative_directory)!r}")
    resolved_directory = Path(base_directory, relative_directory).resolve()
    for key, value in (overrides or {}).items():
        apply_override(fields, key, value, resolved_directory)
    fields["folder"] = str(resolved_directory)
    _normalize_scenario(fields, resolved_directory)
    try:
        return msgspec.convert(fields, Scenario)
    except (msgspec.ValidationError, UnicodeError) as error:
        cause, _, key = str(error).partition(" - at `$.")
        raise InputError(f"{key.rstrip('`') or 'scenario'}: {cause}") from None


def _normalize_scenario(table: dict[str, Any], base_directory: Path) -> None:
    _normalize_fields(table, Scenario, "", spec_keys=(*ROLES, "forks"))
    for key in ("title", "description", "deadline", "budget"):
        if type(table.get(key)) in (int, float):
            table[key] = str(table[key])
    if isinstance(table.get("target"), float):
        table["target"] = parse_count(table["target"], "target")
    if isinstance(table.get("data"), dict):
        _normalize_data(table["data"])
    for bookmark in _copy_entries(table, "bookmarks"):
        _normalize_fields(bookmark, Bookmark, "bookmarks.")
    for role in ROLES:
        if role not in table:
            raise InputError(f"the scenario has no [{role}] table")
    family = table["family"] = _normalize_spec(table["family"], "family", 1)
    # A plug-in's alphabet is unknown until its code runs, so scripts keep their whitespace for the codec.
    may_have_words = "alphabet" in family or is_plugin(family["kind"])
    for role in ("adversary", "generator"):
        table[role] = _normalize_spec(table[role], role, 1)
    _inline_script(table["adversary"], base_directory, may_have_words)
    for fork in _copy_entries(table, "forks"):
        _normalize_fields(fork, Fork, "forks.", spec_keys=("adversary",))
        if "adversary" in fork:
            fork["adversary"] = _normalize_spec(fork["adversary"], "adversary", FORK_SPEC_DEPTH)
            _inline_script(fork["adversary"], base_directory, may_have_words)


def _normalize_data(data: dict[str, Any]) -> None:
    _normalize_fields(data, Data, "data.")
    if isinstance(alpha := data.get("alpha"), str):
        if not re.fullmatch(r"\d*\.?\d+", alpha.strip()):
            raise InputError(
                f"data.alpha = {truncate_text(alpha)!r}: expected a decimal with a point, such as 0.5"
            )
        data["alpha"] = float(alpha)
    for insert in _copy_entries(data, "insert"):
        _normalize_fields(insert, Insert, "insert.")


def _copy_entries(table: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """Replace the sequence `table[key]` by a list of copies, and return those that are tables."""
    entries = table.get(key)
    if entries is not None and hasattr(entries, "tolist"):
        entries = entries.tolist()
    if not isinstance(entries, list | tuple):
        return []
    table[key] = [copy_table(entry) for entry in entries]
    return [entry for entry in table[key] if isinstance(entry, dict)]


def _normalize_fields(
    table: dict[str, Any], struct_type: type[msgspec.Struct], prefix: str, spec_keys: tuple[str, ...] = ()
) -> None:
    """Normalize the keys of `table` and its values, except those under `spec_keys`, in place."""
    normalize_keys(table)
    for key, value in table.items():
        if key not in spec_keys:
            table[key] = convert_to_builtins(value, prefix + key, 1)
        if key not in struct_type.__struct_fields__:
            raise make_unknown_name_error(
                f"key in {prefix[:-1]}" if prefix else "key", key, struct_type.__struct_fields__
            )
        if key in COUNT_KEYS:
            table[key] = parse_count(table[key], prefix + key)


def _normalize_spec(value: Any, role: str, depth: int) -> ComponentSpec:
    """Return a normalized copy of the spec `value`, which is nested `depth` levels deep."""
    check_depth(depth + 1, role)
    spec = copy_spec(value)
    kind = convert_to_builtins(spec.get("kind"), role, depth + 1) if isinstance(spec, dict) else None
    if not isinstance(kind, str | type):
        raise InputError(f'[{role}] requires a kind, such as kind = "{next(iter(ROLES[role]))}"')
    for key, option in spec.items():
        if key == "blackbox" and isinstance(option, str | type | Mapping | Path) and option:
            spec[key] = _normalize_spec(option, "generator", depth + 1)
            continue
        spec[key] = decode_option(option, f"{role}.{key}", depth + 1)
        if key in RESERVED_SPEC_KEYS or not is_plugin(kind):
            spec[key] = convert_to_builtins(spec[key], f"{role}.{key}", depth + 1)
        if key == "blackbox" and spec[key]:
            raise InputError(f"{role}.blackbox: expected a kind or a table, got {type(option).__name__}")
    # A file name keeps its case for the error message that requests its class.
    if isinstance(kind, str) and not is_plugin(kind) and not kind.endswith(".py"):
        spec["kind"] = normalize_builtin_name(kind)
        _parse_count_options(spec, role)
    return dict(spec)


def _parse_count_options(spec: ComponentSpec, role: str) -> None:
    """Parse the options that a built-in class annotates as `int`. Import it only if one needs parsing."""
    for key, value in spec.items():
        is_numeric = isinstance(value, float) or (isinstance(value, str) and re.match(r"\s*[-+]?\d", value))
        if is_numeric and spec["kind"] in ROLES[role]:
            parameter = get_option_parameters(resolve_class(role, spec["kind"])).get(key)
            if parameter and parameter.annotation is int:
                spec[key] = parse_count(value, f"{role}.{key}")


def _inline_script(adversary: ComponentSpec, base_directory: Path, keep_whitespace: bool) -> None:
    """Replace a script's `file` by its `strings`, so that a trace is self-contained."""
    if adversary["kind"] == "script" and "file" in adversary:
        if "strings" in adversary:
            raise InputError("adversary: a script takes either strings or a file, got both")
        adversary["strings"] = read_script(base_directory / str(adversary.pop("file")), keep_whitespace)
