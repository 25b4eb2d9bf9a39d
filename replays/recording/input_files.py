"""The files that a run reads, which its output must not overwrite."""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from timelygen.engine.scenarios.parsing import read_toml
from timelygen.engine.scenarios.schema import Scenario, is_plugin

from .. import gallery


def _iter_string_entries(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield each string nested in `value` with its innermost key."""
    if isinstance(value, str | Path):
        yield key, str(value)
    elif isinstance(value, Mapping):
        for entry_key, entry in value.items():
            yield from _iter_string_entries(entry, str(entry_key))
    elif isinstance(value, list | tuple):
        for entry in value:
            yield from _iter_string_entries(entry, key)


def iter_plugin_files(scenario: Scenario) -> Iterator[Path]:
    """Yield the paths that the plug-ins of `scenario` may read: modules, and files that options name."""
    plugin_specs = [spec for spec in scenario.list_specs() if is_plugin(spec.get("kind"))]
    for key, value in _iter_string_entries(plugin_specs):
        if key != "kind":
            yield from (Path(value), Path(scenario.folder, value))
    for plugin_path in scenario.get_plugin_paths().values():
        yield plugin_path
        yield from plugin_path.parent.glob("*.py")  # A step may import these later.
    if plugin_specs:
        for module in list(sys.modules.values()):
            if isinstance(filename := getattr(module, "__dict__", {}).get("__file__"), str):
                yield Path(filename)


def iter_input_files(name: str, overrides: Mapping[str, Any], scenario: Scenario) -> Iterator[Path]:
    """Yield the scenario, script and plug-in files of `scenario`, loaded from `name` with `overrides`."""
    tables = [overrides]
    if scenario_path := gallery.find_builtin_file(name) or (Path(name) if Path(name).is_file() else None):
        yield scenario_path
        tables.append(read_toml(scenario_path))  # A Scenario stores a script's strings, not its path.
    for key, value in _iter_string_entries(tables):
        if key.rpartition(".")[2].strip().lower() == "file":
            yield from (Path(value), Path(scenario.folder, value))
    yield from iter_plugin_files(scenario)
