"""Distinguishes user code and data from timelygen, libraries and system files."""

import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_PACKAGE_ROOT = Path(__file__).resolve().parents[2]
_INSTALL_DIRECTORY_NAMES = ("site-packages", "dist-packages")
_EXCLUDED_PREFIXES = (
    *(f"{_PACKAGE_ROOT / name}/" for name in ("engine", "replays", "tui")),
    f"{Path(sysconfig.get_path('stdlib')).resolve()}/",
    *("/dev/fd/", "/etc/", "/proc/", "/sys/", "/usr/lib/", "/usr/share/zoneinfo/"),
)
_user_packages: set[str] = set()
"""Top-level packages that define a plug-in. They are user code even if installed."""


def register_user_package(module_name: str) -> None:
    """Register the top-level package of `module_name` as user code."""
    if (package := module_name.partition(".")[0]) != "timelygen":
        _user_packages.add(package)


def is_user_path(path: str | Path) -> bool:
    """Return whether `path` is outside timelygen, installed libraries and system directories."""
    path = Path(path).resolve()
    for parent_name, name in zip(path.parts, (*path.parts[1:], ""), strict=True):
        if parent_name in _INSTALL_DIRECTORY_NAMES:
            return name.removesuffix(".py") in _user_packages
    return not f"{path}/".startswith(_EXCLUDED_PREFIXES)


def is_user_code(module_globals: Mapping[str, Any], filename: str) -> bool:
    """Return whether the code with `module_globals` in `filename` is user code."""
    package = str(module_globals.get("__name__")).partition(".")[0]
    if package == "timelygen" or filename.startswith(("<frozen", "<string>")):
        return False
    return package in _user_packages or is_user_path(filename)
