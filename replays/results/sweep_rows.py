"""Reads the rows of a sweep's CSV file, and checks their replays. Reading runs no plug-in."""

import csv
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.text import truncate_text
from timelygen.engine.plugins.file_tracking import FileDigests, find_changed_file
from timelygen.engine.scenarios.loader import make_scenario
from timelygen.engine.scenarios.schema import Scenario
from timelygen.engine.sweeps.task import NUMERIC_MEASURES, Row

from ..format.schema import TRACE_SUFFIX
from ..storage.trace import Trace

REQUIRED_COLUMNS = frozenset({"seed", *NUMERIC_MEASURES, "error", "game", "row", "scenario"})
"""The columns that every release has written."""
MAX_CELL_LENGTH = 2**31 - 1
MAX_HEADER_LENGTH = 2**20
PARSE_ERRORS = (ValueError, TypeError, RecursionError)
COMPARED_COUNTS = (
    "round",
    "timely",
    "prefix",
    "union",
    "hallucinations",
    "late",
    "speculations",
    "substitutes",
)


@dataclass(frozen=True)
class StoredRow:
    path: Path
    number: int
    scenario: Scenario
    measures: Row
    files: FileDigests | None
    """The user files of the run, or None if the CSV file has no `files` column."""

    @property
    def trace_name(self) -> str:
        return f"{self.path.stem}-row-{self.number}{TRACE_SUFFIX}"

    def check_files(self) -> str | None:
        """Raise InputError if a user file of the run has changed. Return a warning if that is unknown."""
        if not (plugins := ", ".join(self.scenario.list_plugins())):
            return None
        if self.files is None:
            return f"{self.path} has no column 'files', so row {self.number} runs the current {plugins}"
        if changed_path := find_changed_file(self.files):
            raise InputError(
                f"cannot replay row {self.number}: {changed_path} has changed since the row was played"
            )
        return None

    def find_mismatch(self, replay: Trace) -> str | None:
        """Describe the first count that differs between this row and its `replay`."""
        if self.measures["settled"] is None or not isinstance(t := self.measures["round"], int):
            return None
        summary = replay.summary(max(0, min(t, replay.rounds)))
        for name in COMPARED_COUNTS:
            if (actual := getattr(summary, name)) != (expected := self.measures[name]):
                return (
                    f"the replay differs from row {self.number}: expected {name} = {expected}, got {actual}"
                )
        return None


def iter_rows(path: Path, expected_header: list[str] | None = None) -> Iterator[dict[str, str]]:
    """Yield the rows of `path`, except a truncated last one. Raise ValueError for any other format.

    With `expected_header`, the rows are for resuming, so a last row without a line break is played again.
    """
    csv.field_size_limit(MAX_CELL_LENGTH)
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            header = next(csv.reader([file.readline(MAX_HEADER_LENGTH)]))
            if missing_columns := REQUIRED_COLUMNS.difference(header):
                raise ValueError(f"its first line lacks the comma-separated column {min(missing_columns)!r}")
            if expected_header and "files" not in header:
                raise ValueError("an earlier release wrote it, without the column 'files'")
            if expected_header and header != expected_header:
                raise ValueError("its grid columns differ")
            for line in filter(str.strip, file):  # No cell contains a line break.
                cells = next(csv.reader([line]))
                may_be_truncated = expected_header or len(cells) != len(header) or line.count('"') % 2
                if may_be_truncated and not line.endswith(("\n", "\r")):
                    return
                if len(cells) != len(header):
                    raise ValueError(f"a row has {len(cells)} cells, expected {len(header)}")
                yield dict(zip(header, cells, strict=True))
        except csv.Error as error:
            raise ValueError(str(error)) from error


def is_sweep_csv(path: Path) -> bool:
    try:
        next(iter_rows(path), None)
    except ValueError:
        return False
    return True


def _parse_number(cell: str, column: str) -> float | None:
    with suppress(*PARSE_ERRORS):
        # A spreadsheet saves `true` as `TRUE`.
        if isinstance(value := json.loads(cell.lower() or "null"), int | float | None):
            return value
    raise ValueError(f"the column {column!r} has {truncate_text(cell)!r}, expected a number")


def parse_measures(cells: dict[str, str]) -> Row:
    """Return the measures in the CSV row `cells`."""
    measures: Row = {name: _parse_number(cells[name], name) for name in NUMERIC_MEASURES}
    return measures | {"remarks": cells.get("remarks", "").removeprefix("'"), "error": cells["error"] or None}


def format_files(files: FileDigests, base_directory: Path) -> str:
    """Return the `files` cell: a JSON object from paths relative to `base_directory` to digests."""
    digests = {os.path.relpath(path, base_directory): digest for path, digest in files.items()}
    return json.dumps(digests, sort_keys=True) if digests else ""


def parse_files(cell: str, base_directory: Path) -> FileDigests:
    """Invert `format_files`."""
    digests = dict(json.loads(cell or "{}"))
    return {Path(os.path.normpath(base_directory / name)): digest for name, digest in digests.items()}


def get_base_directory(stored_scenario: Scenario, path: Path) -> Path:
    """Return the directory to which the paths of `stored_scenario` in the CSV file `path` are relative."""
    return Path(stored_scenario.resolve_stored(path.parent.resolve()).folder).resolve()


def read_row(path: str | Path, row_number: int) -> StoredRow:
    """Return the row of `path` whose `row` column is `row_number`."""
    path, scenarios_by_game, match = Path(path), {}, None
    try:
        for cells in iter_rows(path):
            if cells["scenario"]:
                scenarios_by_game[cells["game"]] = cells["scenario"]
            if cells["row"] == str(row_number):
                match = cells
        if match is None:
            raise InputError(f"{path} has no row {row_number}")
        if match["game"] not in scenarios_by_game:
            raise InputError(f"{path} lacks the row with the scenario of row {row_number}")
        table = {**json.loads(scenarios_by_game[match["game"]]), "seed": int(match["seed"])}
        scenario = make_scenario(table)
        directory = get_base_directory(scenario.replace(folder=str(table.get("folder", "."))), path)
        files = parse_files(match["files"], directory) if "files" in match else None
        return StoredRow(
            path, row_number, scenario.replace(folder=str(directory)), parse_measures(match), files
        )
    except PARSE_ERRORS as error:
        raise InputError(f"{path} is not the CSV file of a sweep or a study: {error}") from None
