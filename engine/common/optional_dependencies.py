"""Imports of the dependencies that only the package's extras install."""

from importlib import import_module
from types import ModuleType

from .errors import InputError


def import_optional_module(module_name: str, extra: str) -> ModuleType:
    """Import `module_name`, or raise InputError with the command that installs `extra`."""
    try:
        return import_module(module_name)
    except ModuleNotFoundError:
        raise InputError(
            f"the optional dependency {module_name.partition('.')[0]} is not installed: "
            f'run pip install ".[{extra}]" in the timelygen source directory'
        ) from None
