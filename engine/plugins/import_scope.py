"""Imports the user modules of one game separately from those of other games and of the host program.

A user module's `__builtins__` has the `__import__` of its plug-in directory's `Importer`. Its imports
therefore search that directory first, even inside functions, and library imports are unaffected.
"""

import builtins
import importlib
import linecache
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial
from importlib.machinery import EXTENSION_SUFFIXES, FrozenImporter, ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, find_spec, module_from_spec, resolve_name, spec_from_file_location
from itertools import count, takewhile
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ..common.errors import InputError
from .user_code import is_user_path, register_user_package

_RESERVED_NAMES = frozenset({"timelygen", "__main__", *sys.builtin_module_names})
CODE_CACHE_SIZE = 64
_alias_numbers = count(1)
_active_importer: ContextVar["Importer | None"] = ContextVar("active_importer", default=None)


class ImportScope:
    """The entries that one game's plug-ins add to `sys.modules` and `sys.path`."""

    current: "ImportScope"
    """The only scope whose entries are installed."""

    def __init__(self) -> None:
        self.modules: dict[str, ModuleType] = {}
        self.namespace_names: set[str] = set()
        self.path_entries: dict[str, Importer] = {}
        """Each added entry, with the importer whose plug-in added it."""
        self.importers: dict[str | None, Importer] = {}

    def __contains__(self, module_name: str) -> bool:
        return module_name in self.modules or module_name in self.namespace_names

    def get_importer(self, directory: str | None = None) -> "Importer":
        """Return the importer for plug-in files in `directory`, or by default for modules on `sys.path`."""
        if directory not in self.importers:
            importlib.invalidate_caches()
            self.importers[directory] = Importer(self, directory)
        return self.importers[directory]

    def install_entries(self) -> None:
        """Replace the entries of the current scope with those of this one."""
        previous, ImportScope.current = ImportScope.current, self
        if previous is self:
            return
        native_packages = _find_native_packages({name.partition(".")[0] for name in previous.modules})
        for name in previous.modules:
            if name.partition(".")[0] not in native_packages:
                sys.modules.pop(name, None)
        sys.modules.update(self.modules)
        remaining_entries = [entry for entry in sys.path if entry not in previous.path_entries]
        sys.path[:] = [*remaining_entries, *self.path_entries]


ImportScope.current = ImportScope()


class Importer:
    """Resolves imports as Python does for a script in `directory`.

    A module whose name already denotes another module is loaded under a unique alias.
    """

    def __init__(self, scope: ImportScope, directory: str | None) -> None:
        self.scope, self._directory = scope, directory
        self.builtins = vars(builtins) | {"__import__": self._run_import}
        self._initial_path = set(sys.path)
        self._module_names: dict[str, str] = {}
        self._file_modules: dict[Path, ModuleType] = {}
        self._import_cache: dict[tuple[object, ...], ModuleType] = {}
        self._importlib_proxy = ModuleType("importlib")
        vars(self._importlib_proxy).update(
            __getattr__=partial(getattr, importlib), import_module=self.import_module
        )

    @contextmanager
    def activate_scope(self) -> Iterator[None]:
        """Add the user modules and `sys.path` entries that the block creates to this importer's scope."""
        self.scope.install_entries()
        _UserModuleFinder.install_finder()
        token, previous_path = _active_importer.set(self), set(sys.path)
        if self._directory and self._directory not in sys.path:
            sys.path.append(self._directory)  # For imports by libraries, such as an unpickler.
        try:
            yield
        finally:
            _active_importer.reset(token)
            self.scope.modules |= {
                name: sys.modules[name] for name in self.scope.namespace_names & sys.modules.keys()
            }
            known_entries = previous_path.union(self.scope.path_entries)
            self.scope.path_entries |= {
                entry: self for entry in sys.path if entry not in known_entries and is_user_path(entry)
            }

    def load_file(self, path: Path) -> ModuleType:
        """Return the module of the plug-in file `path`, executed once per scope."""
        if path not in self._file_modules:
            with self.activate_scope():
                self._file_modules[path] = self._load_under_alias(path.stem, str(path), None)
        return self._file_modules[path]

    def import_module(self, name: str, package: str | None = None) -> ModuleType:
        """Implement `importlib.import_module` for user modules."""
        with self.activate_scope():
            is_relative = name.startswith(".")
            return importlib.import_module(
                self._resolve_alias(resolve_name(name, package) if is_relative else name)
            )

    def get_search_path(self) -> list[str]:
        """Return `sys.path` as a script in `directory` would have it, with other plug-ins' entries last."""
        if self._directory is None:
            return sys.path
        entries = [entry for entry in sys.path if self.scope.path_entries.get(entry, self) is self]
        prepended = takewhile(lambda entry: entry not in self._initial_path, entries)
        foreign = (entry for entry in sys.path if entry not in entries and entry not in self.scope.importers)
        return list(dict.fromkeys([*prepended, self._directory, *entries, *foreign]))

    def _run_import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        """Implement `__import__` for user modules."""
        key = name, tuple(fromlist or ()), level, level and (globals or {}).get("__package__")
        if key not in self._import_cache:
            with self.activate_scope():
                module = __import__(
                    name if level else self._resolve_alias(name), globals, locals, key[1], level
                )
            self._import_cache[key] = self._importlib_proxy if module is importlib else module
        return self._import_cache[key]

    def _resolve_alias(self, name: str) -> str:
        """Return the `sys.modules` key for the absolute module name `name`."""
        package, dot, submodule = name.partition(".")
        if package not in self._module_names and (spec := self._find_conflicting_spec(package)):
            self._load_under_alias(package, spec.origin, spec.submodule_search_locations, is_importable=True)
        return self._module_names.get(package, package) + dot + submodule

    def _find_conflicting_spec(self, name: str) -> ModuleSpec | None:
        """Return the spec of the user module `name` if a regular import would return another module."""
        if self._directory is None or name in _RESERVED_NAMES or FrozenImporter.find_spec(name):
            return None
        spec = PathFinder.find_spec(name, self.get_search_path())
        if not (location := _get_location(spec)) or not is_user_path(location):
            return None
        other_spec = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else find_spec(name)
        other_location = _get_location(other_spec)
        if other_location and Path(other_location).resolve() == Path(location).resolve():
            # The host program's instance of a local module may be outdated or modified.
            is_local = Path(location).parent == Path(self._directory)
            is_host_module = is_local and name in sys.modules and name not in self.scope
            return spec if is_host_module and not _find_native_packages({name}) else None
        if _is_extension(spec):
            raise InputError(f"cannot import {location}: the module name {name!r} denotes {other_location}")
        return spec

    def _load_under_alias(
        self, name: str, origin: str | None, locations: Sequence[str] | None, is_importable: bool = False
    ) -> ModuleType:
        """Execute the file `origin`, or create a namespace package if it is None, under a unique name."""
        alias = f"timelygen_plugin_{next(_alias_numbers)}_{name.replace('.', '_')}"
        register_user_package(alias)
        loader = _UserSourceLoader(alias, origin, self) if origin else None
        spec = spec_from_file_location(alias, origin, loader=loader) if loader else ModuleSpec(alias, None)
        assert spec
        spec.submodule_search_locations = None if locations is None else list(locations)
        module = sys.modules[alias] = self.scope.modules[alias] = module_from_spec(spec)
        if is_importable:
            self._module_names[name] = alias
        try:
            if loader:
                loader.exec_module(module)
        except BaseException:
            if is_importable:
                del self._module_names[name]
            raise
        return module


@lru_cache(CODE_CACHE_SIZE)
def _compile_source(source: bytes, path: str) -> CodeType:
    """Cached, because each of the hundreds of games of a search loads its plug-ins again."""
    return compile(source, path, "exec", dont_inherit=True)


class _UserSourceLoader(SourceFileLoader):
    """Loads a user module from source, into the scope of `importer` if there is one."""

    def __init__(self, name: str, path: str, importer: Importer | None) -> None:
        super().__init__(name, path)
        self._importer = importer

    def get_code(self, fullname: str | None) -> CodeType:
        """Compile the source. Cached bytecode can miss an edit made within the same second."""
        source = self.get_data(self.path)
        code = _compile_source(source, self.path)
        # A traceback must show the line that ran, even after the file is edited.
        linecache.cache[self.path] = len(source), None, decode_source(source).splitlines(True), self.path
        return code

    def exec_module(self, module: ModuleType) -> None:
        modules = self._importer.scope.modules if self._importer else {}
        if self._importer:
            vars(module)["__builtins__"] = self._importer.builtins
        modules[self.name] = module
        try:
            super().exec_module(module)
        except BaseException:
            del modules[self.name]
            raise


class _UserModuleFinder:
    """A `sys.meta_path` entry that assigns user modules to the active importer."""

    handles_all_imports = False

    @classmethod
    def install_finder(cls) -> None:
        if cls not in sys.meta_path:
            sys.meta_path.insert(0, cls)

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        importer = _active_importer.get()
        if not (importer or cls.handles_all_imports) or name.partition(".")[0] == "timelygen":
            return None
        finders = (finder for finder in sys.meta_path if finder is not cls and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec and (location := _get_location(spec)) and is_user_path(location):
            if spec.origin and type(spec.loader) is SourceFileLoader:
                spec.loader = _UserSourceLoader(name, spec.origin, importer)
            elif importer and spec.loader is None:
                importer.scope.namespace_names.add(name)
        return spec


def disable_user_bytecode() -> None:
    """Compile every user module that this process imports from source, even outside a plug-in."""
    _UserModuleFinder.handles_all_imports = True
    _UserModuleFinder.install_finder()


def _get_location(spec: ModuleSpec | None) -> str | None:
    """Return the first directory of a package or the file of a module, or None for a built-in module."""
    if spec is None:
        return None
    return next(iter(spec.submodule_search_locations or ()), spec.origin if spec.has_location else None)


def _find_native_packages(packages: set[str]) -> set[str]:
    """Return those of `packages` that have loaded an extension module, which cannot be loaded twice."""
    return {
        package
        for name, module in (sys.modules.copy() if packages else {}).items()
        if (package := name.partition(".")[0]) in packages
        and _is_extension(getattr(module, "__spec__", None))
    }


def _is_extension(spec: ModuleSpec | None) -> bool:
    return str(getattr(spec, "origin", "")).endswith(tuple(EXTENSION_SUFFIXES))
