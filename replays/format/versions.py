"""Selects the lowest format version whose readers interpret a trace correctly.

The allowlists describe the released version 1 reader. Never extend them.
"""

from functools import cache

import msgspec
from msgspec import Struct

from timelygen.engine.scenarios.schema import Bookmark, Data, Fork, Insert, Scenario

from .schema import TraceHeader

VERSION_1_FIELDS: dict[type, set[str]] = {
    Scenario: {
        *("title", "description", "rounds", "seed", "deadline", "budget", "target", "timeout", "family"),
        *("adversary", "generator", "data", "forks", "bookmarks", "open_at", "folder"),
    },
    Data: {"alpha", "omit", "insert"},
    Insert: {"round", "string"},
    Fork: {"round", "adversary", "seed"},
    Bookmark: {"round", "note"},
}
"""A version 1 reader silently drops any other field. It retains every option of a family or a player."""
_get_fields = cache(msgspec.structs.fields)  # It evaluates the annotations in each call.


def _has_version_1_strings(header: TraceHeader) -> bool:
    match {key: value for key, value in header.strings.items() if key != "twin"}:
        case {"kind": "numbers", "least": _, **other} | {"kind": "words", "alphabet": _, **other}:
            return not other
        case {"kind": "blocks" | "markers", "growth": "exponential" | "polynomial", **other}:
            return not other
    return False


def _has_version_1_fields(value: object) -> bool:
    """Return whether every field in `value` is known to version 1 or has its default value."""
    if isinstance(value, tuple | list):
        return all(map(_has_version_1_fields, value))
    if not isinstance(value, Struct):
        return True
    known_fields = VERSION_1_FIELDS.get(type(value), set())
    return all(
        _has_version_1_fields(getattr(value, field.name))
        if field.name in known_fields
        else getattr(value, field.name) == field.default
        for field in _get_fields(type(value))
    )


def select_format_version(header: TraceHeader) -> int:
    return 1 if _has_version_1_strings(header) and _has_version_1_fields(header.scenario) else 2
