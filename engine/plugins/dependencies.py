"""Finds the user modules that source files can import, without executing them."""

import ast
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from .user_code import is_user_path


def find_source_dependencies(paths: Iterable[Path], search_path: Sequence[str]) -> set[Path]:
    """Return `paths` and the user files that their import statements reach through `search_path`."""
    pending, found = list(paths), set[Path]()
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            for name, level in _iter_imports(path):
                directories = [str(path.parents[level - 1])] if level else search_path
                pending += filter(is_user_path, _iter_module_files(name, directories))
    return found


def is_importable(module: ModuleType) -> bool:
    """Return whether a new process with this `sys.path` would find `module` under its name."""
    package = module.__name__.partition(".")[0]
    if PathFinder.find_spec(package):
        return Path(module.__file__ or "") in _iter_module_files(module.__name__, sys.path)
    return any(finder.find_spec(package, None) for finder in sys.meta_path)


def _iter_imports(path: Path) -> Iterator[tuple[str, int]]:
    """Yield the dotted name and the relative level of each import in `path`, including those in functions."""
    try:
        tree = ast.parse(path.read_bytes() if path.suffix == ".py" else b"")
    except (OSError, SyntaxError, ValueError):  # The game reports the error if it imports the file.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, 0) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(path.parents):
            prefix = f"{node.module}." if node.module else ""
            yield from ((prefix + alias.name, node.level) for alias in node.names)


def _iter_module_files(name: str, directories: Sequence[str]) -> Iterator[Path]:
    """Yield the file of each component of the dotted `name` that is a module under `directories`."""
    for component in name.split("."):
        if not (spec := PathFinder.find_spec(component, directories)):
            return
        if spec.origin:
            yield Path(spec.origin)
        directories = list(spec.submodule_search_locations or ())
