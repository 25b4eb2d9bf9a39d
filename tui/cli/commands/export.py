"""`timelygen export`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Annotated

from timelygen.engine.common.errors import InputError, make_unknown_name_error
from timelygen.replays.export.fonts import MissingGlyphWarning
from timelygen.replays.files import reject_input_overwrite, write_atomically

from ...terminal.progress import show_percentage_bar
from ...terminal.streams import print_error, print_warnings
from ...viewer.model.views import VIEW_NAMES
from ..arguments import Parameter
from ..exporters import EXPORTERS, ExportRequest, RoundSelection
from ..inputs import open_trace
from ..options import (
    AllowCodeOption,
    DeadlineOption,
    ForceOption,
    OutputOption,
    TargetOption,
    TraceArgument,
    ViewOption,
    parse_integer_option,
    validate_view,
)


def run_command(
    trace: TraceArgument,
    other: Annotated[str | None, Parameter(help="A second trace, for a screen or a figure.")] = None,
    /,
    *,
    output: OutputOption = None,
    file_format: Annotated[
        str | None,
        Parameter(
            name="--format", help=f"One of {', '.join(EXPORTERS)}. The default is the suffix of -o, or jsonl."
        ),
    ] = None,
    first: Annotated[str | None, Parameter(name="--from", help="The first round.")] = None,
    last: Annotated[str | None, Parameter(name="--to", help="The last round.")] = None,
    at: Annotated[
        str | None, Parameter(help="The round of the screen, of a figure's timeline, or of a single row.")
    ] = None,
    state: Annotated[bool, Parameter(help="Add the players' state values to a table.")] = False,
    view: ViewOption = None,
    progress: Annotated[
        bool, Parameter(help="Print each completed percentage to stderr, instead of a progress bar.")
    ] = False,
    target: TargetOption = None,
    deadline: DeadlineOption = None,
    allow_code: AllowCodeOption = False,
    force: ForceOption = False,
) -> None:
    file_format = _resolve_format(file_format, output)
    requested_rounds = (
        parse_integer_option(first, "--from"),
        parse_integer_option(last, "--to"),
        parse_integer_option(at, "--at"),
    )
    selection = _select_rounds(file_format, *requested_rounds)
    paths = [Path(path) for path in (trace, other) if path is not None]
    _check_content_options(file_format, len(paths), state, view)
    exporter = EXPORTERS[file_format]
    if output is None and exporter.is_binary and sys.stdout.isatty():
        raise InputError(f"cannot write the binary format {file_format} to a terminal: pass -o FILE")
    with ExitStack() as stack, print_warnings(MissingGlyphWarning):
        traces = [stack.enter_context(open_trace(path, target, deadline, allow_code)) for path in paths]
        for t in requested_rounds:
            if t is not None:
                max(traces, key=lambda source: source.rounds).check_round(t, 0 if file_format == "svg" else 1)
        with _show_progress(output, progress) as report_progress:
            request = ExportRequest(
                traces, paths, selection, state, view or VIEW_NAMES[0], allow_code, report_progress
            )
            _write_blocks(exporter.generate_blocks(request), request, output, force)
        for source in traces:
            if source.status:
                print_error(f"note: {f'{source.path.name}: ' * (len(traces) > 1)}{source.status}")


def _write_blocks(blocks: Iterator[bytes], request: ExportRequest, output: Path | None, force: bool) -> None:
    if output is None:
        sys.stdout.buffer.writelines(blocks)
        return
    from timelygen.replays.recording.input_files import iter_plugin_files

    plugin_files = (path for trace in request.traces for path in iter_plugin_files(trace.scenario))
    reject_input_overwrite(output, chain(request.paths, plugin_files))
    with write_atomically(output, force) as file:
        file.writelines(blocks)


@contextmanager
def _show_progress(output: Path | None, prints_percentages: bool) -> Iterator[Callable[[float], None]]:
    """Yield a callback that takes the completed fraction. Only an export to a file has a progress bar."""
    stderr, last_percentage = sys.stderr, 0  # Textual redirects sys.stderr while it draws the frames.

    def print_percentage(fraction: float) -> None:
        nonlocal last_percentage
        if prints_percentages and (percentage := min(int(100 * fraction), 100)) > last_percentage:
            last_percentage = percentage
            print(f"{percentage}%", file=stderr, flush=True)

    if prints_percentages or output is None:
        yield print_percentage
        return
    with show_percentage_bar(output.name) as set_progress:
        yield set_progress


def _check_content_options(file_format: str, trace_count: int, include_state: bool, view: str | None) -> None:
    for option, is_used, contents in (
        ("--state", include_state, ["table"]),
        ("--view", view is not None, ["screen"]),
        ("a second trace", trace_count > 1, ["screen", "figure"]),
    ):
        *names, last_name = (name for name, exporter in EXPORTERS.items() if exporter.content in contents)
        if is_used and file_format not in (*names, last_name):
            raise InputError(
                f"{option} requires the format {', '.join(names)} or {last_name}, got {file_format}"
            )
    validate_view(view)


def _resolve_format(file_format: str | None, output: Path | None) -> str:
    if file_format is None and output and not output.suffix:
        raise InputError(f"-o {output} has no suffix that selects a format: pass --format")
    name = (file_format or (output.suffix if output else "jsonl")).lower().removeprefix(".")
    if name not in EXPORTERS:
        raise make_unknown_name_error("format", name, EXPORTERS)
    return name


def _select_rounds(file_format: str, first: int | None, last: int | None, at: int | None) -> RoundSelection:
    """Validate `first`, `last` and `at` for `file_format`."""
    selects, has_range = EXPORTERS[file_format].selects, (first, last) != (None, None)
    if selects == "round" and has_range:
        raise InputError(f"format {file_format} shows one round: expected --at, got --from or --to")
    if selects == "range" and at is not None:
        if has_range:
            raise InputError(f"format {file_format} accepts either --at or --from and --to, got both")
        first = last = at
    if first is not None and last is not None and first > last:
        raise InputError(f"--from {first:,} is greater than --to {last:,}")
    return RoundSelection(first, last, at)
