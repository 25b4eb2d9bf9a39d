"""Loads and unloads plug-ins."""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from ..common.errors import InputError, make_unknown_name_error
from .import_scope import ImportScope
from .tracebacks import find_user_line, format_exception
from .user_code import register_user_package


def load_plugin(kind: str, directory: Path) -> Any:
    """Return the object that `kind` names: `file.py:Name`, relative to `directory`, or `module:Name`."""
    location, _, name = kind.rpartition(":")
    try:
        module = _load_file(directory / location) if location.endswith(".py") else _import_module(location)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        line = find_user_line(error)
        message = f"cannot load {location}: {format_exception(error)}" + (f" ({line})" if line else "")
        raise InputError(message) from error
    if not hasattr(module, name):
        class_names = [
            key
            for key, value in vars(module).items()
            if isinstance(value, type) and not value.__module__.startswith("timelygen.")
        ]
        raise make_unknown_name_error(f"class in {location}", name, class_names)
    return getattr(module, name)


def unload_plugins() -> None:
    """Make the next `load_plugin` execute every user module again. Running games retain their modules."""
    ImportScope().install_entries()


@contextmanager
def isolate_plugins() -> Iterator[None]:
    """Undo the block's plug-in imports and its changes to the working directory and `os.environ`."""
    previous_scope, environment = ImportScope.current, dict(os.environ)
    unload_plugins()
    try:
        with chdir("."):
            yield
    finally:
        previous_scope.install_entries()
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment.items() - os.environ.items())


def _import_module(name: str) -> ModuleType:
    register_user_package(name)
    return ImportScope.current.get_importer().import_module(name)


def _load_file(path: Path) -> ModuleType:
    path = path.resolve()
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return ImportScope.current.get_importer(str(path.parent)).load_file(path)
