"""Writes a sweep to a CSV file, run by run, and resumes from the rows that the file has."""

import json
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from pathlib import Path
from typing import Any, SupportsIndex

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.text import sanitize_text
from timelygen.engine.plugins.file_tracking import FileDigests, find_changed_file
from timelygen.engine.sweeps.grid import format_setting
from timelygen.engine.sweeps.sweep import Sweep, resolve_job_count
from timelygen.engine.sweeps.task import Row, Run, RunKey, RunResult

from ..export.csv_cells import encode_csv_rows, escape_csv_cell
from ..files import lock_file, reject_input_overwrite, wrap_write_errors, write_atomically
from .sweep_rows import (
    PARSE_ERRORS,
    format_files,
    get_base_directory,
    is_sweep_csv,
    iter_rows,
    parse_files,
    parse_measures,
)


class IncompatibleCsvError(InputError):
    """The CSV file exists and cannot be resumed. `force` replaces it."""


def fill_sheet(
    sweep: Sweep,
    path: str | Path,
    *,
    force: bool = False,
    jobs: SupportsIndex | None = None,
    scheduler: str | None = None,
    progress: Callable[[int], None] = lambda run_count: None,
) -> list[Row]:
    """Play the runs of `sweep` that `path` lacks, or with `force` all runs, and return all rows.

    Call `progress` with the number of finished runs, at the start and after each run.
    """
    resolve_job_count(jobs, scheduler)
    path = Path(path)
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    reject_input_overwrite(path, sweep.files)
    csv_file = _SweepCsv(sweep, path)
    results = csv_file.read_results() if path.exists() and not force else {}
    if force and path.exists() and sweep.files and not is_sweep_csv(path):
        results = _play_first_seed(sweep, jobs, scheduler)  # A plug-in may read `path` during a step.
        reject_input_overwrite(path, {file for result in results.values() for file in result.files})
    csv_file.rewrite_file(results)
    progress(len(results))
    with lock_file(path), path.open("ab") as file:

        def append_run(run: Run, result: RunResult) -> None:
            with wrap_write_errors(path):
                file.write(encode_csv_rows(csv_file.format_rows({run.key: result})))
                file.flush()
            results[run.key] = result
            progress(len(results))

        rows = sweep.play(jobs=jobs, scheduler=scheduler, finished=results, on_run=append_run)
    csv_file.rewrite_file(results)  # Sorts the rows, so that the file does not depend on completion order.
    return rows


def _play_first_seed(
    sweep: Sweep, jobs: SupportsIndex | None, scheduler: str | None
) -> dict[RunKey, RunResult]:
    results: dict[RunKey, RunResult] = {}
    single_seed_sweep = copy(sweep)
    single_seed_sweep.seeds = sweep.seeds[:1]
    single_seed_sweep.play(
        jobs=jobs, scheduler=scheduler, on_run=lambda run, result: results.update({run.key: result})
    )
    return results


class _SweepCsv:
    def __init__(self, sweep: Sweep, path: Path) -> None:
        self._sweep, self._path = sweep, path
        self._header = [*map(escape_csv_cell, sweep.columns), "row", "scenario", "files"]
        self._written_games: set[str] = set()
        self._point_indices: dict[str, list[int]] = {}
        for index, point in enumerate(sweep.points):
            self._point_indices.setdefault(point.game, []).append(index)
        self._stored_scenarios = {point.game: point.scenario.to_stored(path.parent) for point in sweep.points}
        self._base_directories = {
            game: get_base_directory(scenario, path) for game, scenario in self._stored_scenarios.items()
        }

    def rewrite_file(self, results: Mapping[RunKey, RunResult]) -> None:
        self._written_games.clear()
        with write_atomically(self._path, force=True) as file:
            file.write(encode_csv_rows([self._header]))
            file.write(encode_csv_rows(self.format_rows(results)))

    def format_rows(self, results: Mapping[RunKey, RunResult]) -> Iterator[list[Any]]:
        sweep = self._sweep
        for index, seed in sorted(
            (index, seed) for game, seed in results for index in self._point_indices[game]
        ):
            point = sweep.points[index]
            result = results[point.game, seed]
            files = format_files(result.files, self._base_directories[point.game])
            run_index = index * len(sweep.seeds) + sweep.seeds.index(seed)
            for row_number, measures in enumerate(result.rows, 1 + run_index * len(result.rows)):
                row = sweep.build_row(point, seed, measures)
                cells = (_format_cell(row[column]) for column in sweep.columns)
                yield [*cells, row_number, self._format_scenario_once(point.game), files]

    def _format_scenario_once(self, game: str) -> str | None:
        """Return the scenario of `game` as JSON for its first row only, since a script can make it long."""
        if game in self._written_games:
            return None
        self._written_games.add(game)
        return json.dumps(self._stored_scenarios[game].strip_metadata().to_table())

    def read_results(self) -> dict[RunKey, RunResult]:
        """Return the complete runs in the file. Omit failed runs, so that they are retried."""
        sample_rounds = {run.key: run.sample_rounds for run in self._sweep.list_runs()}
        rows_by_run: dict[RunKey, dict[int, Row]] = {}
        files_by_run: dict[RunKey, FileDigests] = {}
        files_by_cell: dict[tuple[str, str], FileDigests] = {}
        try:
            for cells in iter_rows(self._path, self._header):
                if cells["error"]:
                    continue
                key, measures = (game := cells["game"], int(cells["seed"])), parse_measures(cells)
                if measures["round"] not in sample_rounds.get(key, ()):
                    raise ValueError("it has rows of another scenario, plug-in, seed or round")
                if (cell_key := (game, cells["files"])) not in files_by_cell:
                    files_by_cell[cell_key] = self._parse_unchanged_files(*cell_key)
                rows_by_run.setdefault(key, {})[measures["round"]] = measures
                files_by_run[key] = files_by_cell[cell_key]
        except PARSE_ERRORS as error:
            raise IncompatibleCsvError(f"cannot resume the sweep from {self._path}: {error}") from None
        return {
            key: RunResult([rows[t] for t in sample_rounds[key]], files_by_run[key])
            for key, rows in rows_by_run.items()
            if len(rows) == len(sample_rounds[key])
        }

    def _parse_unchanged_files(self, game: str, cell: str) -> FileDigests:
        """Parse the `files` cell of a row of `game`. Raise ValueError if one of the files has changed."""
        files = parse_files(cell, self._base_directories[game])
        if changed_path := find_changed_file(files):
            raise ValueError(f"{changed_path} has changed since its rows were played")
        return files


def _format_cell(value: Any) -> Any:
    if value is None or type(value) in (int, float):
        return value
    return escape_csv_cell(sanitize_text(format_setting(value)))
