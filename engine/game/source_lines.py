"""Locates the user's line for a fault whose traceback does not identify it."""

import dis
import inspect
from traceback import walk_tb

from ..families import Family, FamilyError, Language
from ..plugins.tracebacks import find_user_line, format_source_line
from ..plugins.user_code import is_user_code


def find_family_line(error: BaseException) -> str:
    """Return the line of a plug-in family that caused `error`, whichever player called it, or ""."""
    for frame, _ in walk_tb(error.__traceback__):
        is_method = isinstance(frame.f_locals.get("self"), Family | Language)
        if is_method and is_user_code(frame.f_globals, frame.f_code.co_filename):
            return find_user_line(error)
    return find_method_line(error.owner, error.method_name) if isinstance(error, FamilyError) else ""


def find_method_line(cls: type, method_name: str, prefer_return: bool = False) -> str:
    """Return the `def` line of a method, or with `prefer_return` its `return` line if it has only one."""
    method = inspect.unwrap(getattr(cls, method_name))
    if not (inspect.isfunction(method) and is_user_code(method.__globals__, method.__code__.co_filename)):
        return _find_class_line(cls)
    code = method.__code__
    return_lines = {
        instruction.positions.lineno
        for instruction in dis.get_instructions(code)
        if instruction.opname in ("RETURN_VALUE", "RETURN_CONST") and instruction.positions
    }
    line = return_lines.pop() if prefer_return and len(return_lines) == 1 else None
    return format_source_line(code.co_filename, line or code.co_firstlineno)


def _find_class_line(cls: type) -> str:
    try:
        path, line = inspect.getfile(cls), inspect.getsourcelines(cls)[1]
    except (OSError, TypeError):  # defined interactively
        return ""
    return format_source_line(path, line) if is_user_code({"__name__": cls.__module__}, path) else ""
