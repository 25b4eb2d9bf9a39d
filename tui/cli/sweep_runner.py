"""The options, the progress and the outputs that `sweep`, `study` and `compare` share."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.optional_dependencies import import_optional_module
from timelygen.engine.common.text import sanitize_text
from timelygen.replays.export.fonts import MissingGlyphWarning
from timelygen.replays.files import write_atomically

from ..terminal.streams import print_error, print_warnings
from .arguments import Parameter
from .options import parse_integer_option

if TYPE_CHECKING:
    from timelygen.engine.sweeps.sweep import Sweep
    from timelygen.engine.sweeps.task import Row

SeedsOption = Annotated[
    str | None, Parameter(help="The number of consecutive seeds, from the scenario's seed.")
]
JobsOption = Annotated[
    str | None, Parameter(help="The number of parallel runs. The default is one per core.")
]
SchedulerOption = Annotated[str | None, Parameter(help="Play on the Dask cluster at this address.")]
OverwriteOption = Annotated[
    bool, Parameter(help="Replace existing files instead of resuming from the CSV file.")
]
CsvOutputOption = Annotated[Path | None, Parameter(name="--output -o", help="A CSV file of the runs.")]
FigureOption = Annotated[Path | None, Parameter(help="A figure to write: .png, .pdf or .svg.")]

FIGURE_FORMATS = ("png", "pdf", "svg")
MAX_REPORTED_FAILURES = 5


def play_with_progress(
    sweep: Sweep, title: str, path: Path | None, force: bool, jobs: str | None, scheduler: str | None
) -> list[Row]:
    """Play `sweep` with a progress bar, through the CSV file `path` if it is set, and return all rows."""
    from timelygen.replays.results.sweep_csv import IncompatibleCsvError, fill_sheet

    from ..terminal.progress import show_progress_bar

    job_count, run_count, finished_counts = parse_integer_option(jobs, "--jobs"), len(sweep.list_runs()), []
    with show_progress_bar(title, run_count, "runs") as set_progress:
        if path is None:
            counter = count(1)
            return sweep.play(
                jobs=job_count, scheduler=scheduler, on_run=lambda *_: set_progress(next(counter))
            )

        def report_progress(finished_count: int) -> None:
            finished_counts.append(finished_count)
            set_progress(finished_count)

        try:
            rows = fill_sheet(
                sweep, path, force=force, jobs=job_count, scheduler=scheduler, progress=report_progress
            )
        except IncompatibleCsvError as error:
            raise InputError(f"{error}; choose another file with -o, or replace it with --force") from None
        except KeyboardInterrupt:
            if finished_counts:
                command = "The same command" + " without --force" * force
                print_error(f"{path} keeps {finished_counts[-1]:,} of {run_count:,} runs. {command} resumes.")
            raise
    resumed = (
        f" ({finished_counts[0]:,} of {run_count:,} runs were there already)" if finished_counts[0] else ""
    )
    trust_option = " --allow-code" if any(point.scenario.list_plugins() for point in sweep.points) else ""
    replay_command = f"timelygen sweep {shlex.quote(str(path))} --replay 1{trust_option}"
    print(sanitize_text(f"Wrote {path}{resumed}. To watch a row: {replay_command}"), file=sys.stderr)
    return rows


def report_failures(sweep: Sweep, rows: list[Row]) -> bool:
    """Print the failed runs among `rows`, and return whether there are any."""
    points = {point.game: point for point in sweep.points}
    failures = {
        (row["game"], row["seed"]): (row_number, row["error"])
        for row_number, row in enumerate(rows, 1)
        if row["error"]
    }
    for (game, seed), (row_number, error) in list(failures.items())[:MAX_REPORTED_FAILURES]:
        settings = ", ".join(filter(None, [str(points[game]), f"seed {seed}"]))
        print_error(f"row {row_number} ({settings}): {error}")
    if failures:
        print_error(f"{len(failures):,} of {len(sweep.list_runs()):,} runs failed")
    return bool(failures)


@contextmanager
def open_figure(
    path: Path | None, force: bool, csv_path: Path | None
) -> Iterator[Callable[[Callable[[str], bytes]], None]]:
    """Yield a function that writes `render(file_format)` to `path`, if that is set.

    Enter the block before the runs start, so that a path conflict is reported early.
    """
    if path is None:
        yield lambda render: None
        return
    if path.is_file() and not force and csv_path and csv_path.is_file():
        raise InputError(
            f"cannot write {path}: the file exists; delete it to resume from {csv_path}, "
            "or pass --force to replace both files"
        )

    def write_figure(render: Callable[[str], bytes]) -> None:
        with print_warnings(MissingGlyphWarning):
            file.write(render(_get_file_format(path)))

    with write_atomically(path, force) as file:
        yield write_figure
    print(f"Wrote {sanitize_text(path)}.", file=sys.stderr)


def _get_file_format(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


def validate_outputs(output: Path | None, figure: Path | None) -> None:
    if output and _get_file_format(output) in FIGURE_FORMATS:
        raise InputError(f"-o writes a CSV file: for a figure, use --figure {output}")
    if figure is None:
        return
    if _get_file_format(figure) not in FIGURE_FORMATS:
        raise InputError(f"--figure {figure}: expected a name that ends in .{', .'.join(FIGURE_FORMATS)}")
    if output and os.path.realpath(output) == os.path.realpath(figure):
        raise InputError(f"-o {output} and --figure {figure} are the same file")
    import_optional_module("matplotlib", "plots")
