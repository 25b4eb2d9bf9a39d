"""Relates the variants of a run by their file names: `run-fork` and `run-swap-2` derive from `run`."""

import re
from contextlib import suppress
from pathlib import Path

from timelygen.replays.format.schema import TRACE_SUFFIX

VARIANT_TAGS = re.compile(r"(?<=.)(-(again|fork|swap|continued)(-\d+)?)+$")


def get_root_stem(stem: str) -> str:
    """Return the stem of the run from which the trace named `stem` derives, or `stem` itself."""
    return VARIANT_TAGS.sub("", stem)


def list_variant_paths(directory: Path, root_stem: str) -> list[Path]:
    """Return the trace `root_stem` in `directory`, if it exists, followed by its variants, oldest first."""
    sort_keys = {}
    for path in directory.iterdir():
        if path.suffix == TRACE_SUFFIX and get_root_stem(path.stem) == root_stem:
            with suppress(OSError):
                sort_keys[path] = path.stem != root_stem, path.stat().st_mtime_ns
    return sorted(sort_keys, key=sort_keys.__getitem__)
