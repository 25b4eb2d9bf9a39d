"""The plug-ins that a scenario names, and those that the user has allowed to run."""

import os
from pathlib import Path
from typing import NamedTuple

from timelygen.engine.scenarios.schema import Scenario


class PluginSource(NamedTuple):
    location: Path | str
    """The path of a `file.py:Name` plug-in, or the name of an importable module."""
    class_name: str


def list_plugin_sources(scenario: Scenario) -> list[PluginSource]:
    """Return the distinct plug-ins that `scenario` names, without importing them."""
    sources = []
    for kind in scenario.list_plugins():
        location, _, class_name = kind.rpartition(":")
        path = Path(os.path.normpath(Path(scenario.folder, location).absolute()))
        sources.append(PluginSource(path if location.endswith(".py") else location, class_name))
    return list(dict.fromkeys(sources))


def _list_approval_keys(scenario: Scenario) -> list[tuple[str, PluginSource]]:
    """A module name is approved for one directory only, because the directory can affect its import."""
    return [
        ("" if isinstance(source.location, Path) else scenario.folder, source)
        for source in list_plugin_sources(scenario)
    ]


class PluginApprovals:
    def __init__(self) -> None:
        self._keys: set[tuple[str, PluginSource]] = set()

    def is_approved(self, scenario: Scenario) -> bool:
        """Return whether the user has allowed every plug-in of `scenario` to run."""
        return self._keys.issuperset(_list_approval_keys(scenario))

    def approve_plugins(self, scenario: Scenario) -> None:
        """Allow the plug-ins of `scenario` to run until the session closes."""
        self._keys.update(_list_approval_keys(scenario))
