"""Saves bookmarks in the index of a trace."""

import os
import shutil
from collections.abc import Iterable

import msgspec

from timelygen.engine.common.errors import InputError
from timelygen.engine.scenarios.schema import Bookmark

from ..files import write_atomically
from ..format import encoding
from .trace import Trace


def save_bookmarks(trace: Trace, bookmarks: Iterable[Bookmark]) -> Trace:
    """Replace the file of `trace` atomically by a copy that has `bookmarks`, and return the copy, open."""
    if trace.index is None:
        raise InputError(f"cannot save bookmarks in {trace.path}, which has no index ({trace.status})")
    path, index_offset = trace.path.resolve(), trace.index_offset
    trace.check_unchanged()
    index = msgspec.structs.replace(trace.index, bookmarks=sorted(bookmarks))
    with write_atomically(path, force=True) as destination, path.open("rb") as source:
        shutil.copyfileobj(source, destination)
        destination.truncate(destination.seek(index_offset))
        destination.write(encoding.encode_record("index", index) + encoding.encode_trailer(index_offset))
        destination.flush()
        os.fsync(destination.fileno())
        trace.check_unchanged()
    return Trace(trace.path)
