"""Determines whether the target K must be hidden from the user."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from timelygen.engine.common.errors import InputError
from timelygen.engine.scenarios.schema import Bookmark
from timelygen.replays.format.schema import TraceHeader
from timelygen.replays.storage.trace import Trace

from .open_trace import OpenTrace

ADVERSARY_STATE_PREFIX = "state.adversary."
DISCLOSING_FIELDS = re.compile(r"(?i)\b(?:(?:revealed_)?rank\b|stage\w*|outside\b|adversary\b|note:)")


def is_generator_seat_open(trace: Trace) -> bool:
    """Return whether a person is the generator of `trace`, and its game can still continue."""
    is_over = trace.ending is not None and trace.ending.kind in ("finished", "fault", "limit")
    return trace.header.scenario.generator.get("kind") == "person" and not is_over


def is_target_hidden(traces: Iterable[OpenTrace]) -> bool:
    """Return whether a screen that displays `traces` must not show K. It applies to all of them."""
    return any(is_generator_seat_open(open_trace.recording) for open_trace in traces)


def select_visible_traces(traces: list[OpenTrace]) -> list[OpenTrace]:
    """Return `traces`, or only those that hide K if there are any. The others would disclose it."""
    return [open_trace for open_trace in traces if is_target_hidden([open_trace])] or traces


def require_visible_target(traces: Iterable[OpenTrace], operation: str) -> None:
    if is_target_hidden(traces):
        raise InputError(f"Cannot {operation} while K is hidden from you.")


def check_query_allowed(text: str, traces: Iterable[OpenTrace]) -> None:
    """Raise InputError if K is hidden, and the matches of the query `text` would disclose it."""
    if match := DISCLOSING_FIELDS.search(text):
        require_visible_target(traces, f"search by {match[0]!r}")


def get_visible_bookmarks(open_trace: OpenTrace) -> list[Bookmark]:
    """Return the bookmarks of `open_trace`, without those of its scenario if K is hidden."""
    hidden = open_trace.trace.header.scenario.bookmarks if is_target_hidden([open_trace]) else ()
    return [bookmark for bookmark in open_trace.bookmarks if bookmark not in hidden]


def merge_bookmarks(traces: list[OpenTrace]) -> list[Bookmark]:
    """Return the distinct visible bookmarks of `traces`, sorted by round and then by trace."""
    bookmarks = dict.fromkeys(
        bookmark for open_trace in traces for bookmark in get_visible_bookmarks(open_trace)
    )
    return sorted(bookmarks, key=lambda bookmark: bookmark.round)


def get_visible_header(open_trace: OpenTrace) -> TraceHeader:
    """Return the header of `open_trace`, without the name of K and the title if K is hidden."""
    header = open_trace.trace.header
    if not is_target_hidden([open_trace]):
        return header
    return replace(header, target="?", scenario=header.scenario.strip_metadata())
