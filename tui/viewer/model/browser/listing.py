"""Lists the gallery and directories. A listing opens no file: `read_summary` does, for one entry."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from timelygen.engine.common.errors import InputError
from timelygen.replays import gallery
from timelygen.replays.format.schema import TRACE_SUFFIX

from ..lineage import get_root_stem
from .entries import Entry, EntryKind
from .summaries import (
    RunSummary,
    read_scenario_summary,
    read_trace_summary,
    summarize_error,
    summarize_scenario,
)
from .sweep_table import list_sweep_rows, read_grid_keys

PAIR_TITLE = "The paper in 30 seconds"
PAIR_DESCRIPTION = (
    "An adversary reveals strings of a hidden language K, and a generator must output new strings of K, "
    "each before its deadline.\n\n"
    "Two generators meet the same adversary. A never risks a string outside K, and collapses onto a "
    "sliver of it. B speculates now and then: it hallucinates ever more rarely, and covers K on time."
)
EXCLUDED_NAMES = ("pyproject.toml", "Cargo.toml", "ruff.toml", "uv.toml", "__pycache__")
KINDS_BY_SUFFIX = {TRACE_SUFFIX: EntryKind.TRACE, ".toml": EntryKind.SCENARIO, ".csv": EntryKind.SWEEP}
KIND_NOUNS = {
    EntryKind.TRACE: ("trace", "traces"),
    EntryKind.SCENARIO: ("scenario", "scenarios"),
    EntryKind.SWEEP: ("CSV file", "CSV files"),
    EntryKind.DIRECTORY: ("directory", "directories"),
}


def list_gallery() -> list[Entry]:
    return [
        Entry(EntryKind.BUILTIN, PAIR_TITLE, builtin_names=gallery.DEMO_PAIR),
        *(Entry(EntryKind.BUILTIN, name, builtin_names=(name,)) for name in gallery.list_names()),
    ]


def list_location(location: Path) -> list[Entry]:
    """Return the entries of `location`, which is a directory or a sweep's CSV file."""
    if location.suffix.lower() == ".csv" and not location.is_dir():
        return list_sweep_rows(location)
    directories: list[Entry] = []
    files: list[Entry] = []
    for item, kind in _scan_directory(location):
        group, label = (directories, f"{item.name}/") if kind is EntryKind.DIRECTORY else (files, item.name)
        with suppress(OSError):  # The file was removed after the scan.
            version = item.stat().st_mtime_ns, item.stat().st_size
            group.append(Entry(kind, label, location / item.name, file_version=version))
    return sorted(directories, key=lambda entry: entry.label.casefold()) + _group_runs(files)


def _scan_directory(directory: Path) -> Iterator[tuple[os.DirEntry[str], EntryKind]]:
    with os.scandir(directory) as items:
        for item in items:
            if item.name.startswith(".") or item.name in EXCLUDED_NAMES:
                continue
            with suppress(OSError):  # A cycle of symbolic links.
                if item.is_dir():
                    yield item, EntryKind.DIRECTORY
                elif item.is_file() and (
                    kind := KINDS_BY_SUFFIX.get(item.name[item.name.rfind(".") :].lower())
                ):
                    yield item, kind


def _group_runs(files: list[Entry]) -> list[Entry]:
    """Merge each scenario into the trace with its stem, and put each run before its variants.

    The group with the newest file is first, and the variants in a group are oldest first.
    """
    traces = {entry.path.stem: entry for entry in files if entry.kind is EntryKind.TRACE}
    groups: dict[str, list[Entry]] = defaultdict(list)
    for entry in sorted(files, key=lambda entry: (entry.file_version[0], entry.label)):
        stem = entry.path.stem
        if entry.kind is EntryKind.SCENARIO and stem in traces:
            traces[stem].scenario_path = entry.path
        elif entry.kind is not EntryKind.TRACE:
            groups[f"/{entry.label}"].append(entry)
        else:
            group = groups[root_stem := get_root_stem(stem)]
            group.insert(0 if stem == root_stem else len(group), entry)
    for group in groups.values():
        for entry in group[1:]:
            entry.tree_prefix = "└ " if entry is group[-1] else "├ "
    ordered = sorted(groups.values(), key=lambda group: -max(entry.file_version[0] for entry in group))
    return [entry for group in ordered for entry in group]


def read_summary(entry: Entry) -> RunSummary:
    try:
        match entry.kind:
            case EntryKind.BUILTIN:
                return _summarize_builtin(entry.builtin_names)
            case EntryKind.DIRECTORY:
                return _summarize_directory(entry.path)
            case EntryKind.SWEEP:
                return _summarize_sweep(entry.path)
            case EntryKind.SCENARIO:
                return read_scenario_summary(entry.path)
        return read_trace_summary(entry.path)
    except OSError as error:
        return summarize_error(error, entry.path)


def _summarize_builtin(names: tuple[str, ...]) -> RunSummary:
    summary = summarize_scenario(gallery.load_builtin(names[-1]))
    if names != gallery.DEMO_PAIR:
        return replace(summary, status=summary.title)
    fields = summary.fields | {"generator": "A: patient    B: sbg(patient)"}
    return RunSummary(PAIR_TITLE, PAIR_DESCRIPTION, status="Start here: press enter", fields=fields)


def _summarize_directory(directory: Path) -> RunSummary:
    counts = Counter(kind for _, kind in _scan_directory(directory))
    parts = [
        f"{counts[kind]:,} {nouns[counts[kind] > 1]}" for kind, nouns in KIND_NOUNS.items() if counts[kind]
    ]
    return RunSummary(status=", ".join(parts) or "no runs")


def _summarize_sweep(path: Path) -> RunSummary:
    try:
        return RunSummary(status=f"sweep over {', '.join(read_grid_keys(path)) or 'no runs yet'}")
    except InputError as error:
        return RunSummary(description=str(error).replace(str(path), path.name), status="not a sweep")
