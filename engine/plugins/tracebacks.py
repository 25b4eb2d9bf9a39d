"""Formats exceptions and locates the user code that raised them."""

import linecache
from pathlib import Path
from traceback import walk_tb

from ..common.text import truncate_text
from .user_code import is_user_code


def format_exception(error: BaseException) -> str:
    """Return `error` as `Type: message`."""
    message = error.msg if isinstance(error, SyntaxError) else str(error)
    return truncate_text(f"{type(error).__name__}: {message}" if message else type(error).__name__, 500)


def format_source_line(filename: str, line_number: int) -> str:
    """Return line `line_number` of `filename` as `file.py:12: source`."""
    source = linecache.getline(filename, line_number).strip()
    return truncate_text(f"{Path(filename).name}:{line_number}" + (f": {source}" if source else ""), 200)


def find_user_line(error: BaseException) -> str:
    """Return the innermost user source line in the traceback of `error` or of its cause, or ""."""
    if isinstance(error, SyntaxError) and error.filename and not error.filename.startswith("<"):
        return truncate_text(f"{Path(error.filename).name}:{error.lineno}: {(error.text or '').strip()}", 200)
    for frame, line_number in reversed(list(walk_tb(error.__traceback__))):
        if is_user_code(frame.f_globals, frame.f_code.co_filename):
            return format_source_line(frame.f_code.co_filename, line_number)
    return find_user_line(error.__cause__) if error.__cause__ else ""
