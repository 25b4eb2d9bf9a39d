"""The formats of `timelygen export`. `export --help` imports this module."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from timelygen import replays

if TYPE_CHECKING:
    from timelygen.replays import Trace

    from ..viewer.headless import ScreenSource


class RoundSelection(NamedTuple):
    first: int | None
    last: int | None
    at: int | None


class ExportRequest(NamedTuple):
    traces: list[Trace]
    paths: list[Path]
    """The input files. They differ from those of `traces` after rescoring."""
    rounds: RoundSelection
    include_state: bool
    view: str
    allow_code: bool
    report_progress: Callable[[float], None]
    """Takes the completed fraction."""

    @property
    def first(self) -> int:
        return self.rounds.first or 1

    @property
    def last(self) -> int:
        return self.rounds.last or max(trace.rounds for trace in self.traces)

    def report_round_count(self, round_count: int) -> None:
        self.report_progress(round_count / max(self.last - self.first + 1, 1))


class Exporter(NamedTuple):
    generate_blocks: Callable[[ExportRequest], Iterator[bytes]]
    content: Literal["table", "screen", "figure"]
    selects: Literal["range", "round", "both"]
    """For `range`, `--at` is a range of one round. For `both`, it is a round within the range."""
    is_binary: bool = False


def _export_lines(file_format: str, request: ExportRequest) -> Iterator[bytes]:
    [trace] = request.traces
    export = replays.export_csv if file_format == "csv" else replays.export_jsonl
    yield from export(
        trace, request.first, request.last, state=request.include_state, progress=request.report_round_count
    )
    _check_truncation(trace, request.rounds)


def _export_workbook(request: ExportRequest) -> Iterator[bytes]:
    [trace] = request.traces
    _check_truncation(trace, request.rounds)
    yield replays.export_xlsx(
        trace, request.first, request.last, state=request.include_state, progress=request.report_round_count
    )


def _check_truncation(trace: Trace, rounds: RoundSelection) -> None:
    """Raise if `rounds` has no upper bound and corruption hides the end of `trace`."""
    if rounds.last is None and trace.corruption:
        trace.verify_checksums()


def _verify_checksums(traces: list[Trace], last: int | None) -> None:
    for trace in traces:
        trace.verify_checksums(None if last is None or last > trace.rounds else last)


def _create_screen_source(request: ExportRequest, first: int, last: int | None) -> ScreenSource:
    """Validate rounds `first` to `last` of the traces, and return their screen."""
    from ..viewer.headless import ScreenSource

    _verify_checksums(request.traces, last)
    max(request.traces, key=lambda trace: trace.rounds).check_round(first, min_round=0)
    return ScreenSource(request.traces, request.view, request.allow_code)


def _export_screenshot(request: ExportRequest) -> Iterator[bytes]:
    from ..viewer.headless import render_svg

    at = request.rounds.at
    yield render_svg(_create_screen_source(request, 0, at), request.last if at is None else at).encode()


def _export_cast(request: ExportRequest) -> Iterator[bytes]:
    from ..viewer.export.asciicast import render_asciicast

    source = _create_screen_source(request, request.first, request.rounds.last)
    for line in render_asciicast(source, request.first, request.last, request.report_progress):
        yield f"{line}\n".encode()


def _export_gif(request: ExportRequest) -> Iterator[bytes]:
    from ..viewer.export.gif import render_gif

    source = _create_screen_source(request, request.first, request.rounds.last)
    yield render_gif(source, request.first, request.last, request.report_progress)


def _export_page(request: ExportRequest) -> Iterator[bytes]:
    from ..viewer.export.page import render_page

    first = request.rounds.first or 0  # A scenario's opening caption is in round 0.
    source = _create_screen_source(request, first, request.rounds.last)
    yield render_page(source, first, request.last, request.paths, request.report_progress).encode()


def _export_figure(file_format: str, request: ExportRequest) -> Iterator[bytes]:
    _verify_checksums(request.traces, request.rounds.last)
    yield replays.export_figure(request.traces, file_format, request.first, request.last, request.rounds.at)


EXPORTERS = {
    "jsonl": Exporter(partial(_export_lines, "jsonl"), "table", "range"),
    "csv": Exporter(partial(_export_lines, "csv"), "table", "range"),
    "xlsx": Exporter(_export_workbook, "table", "range", is_binary=True),
    "html": Exporter(_export_page, "screen", "range"),
    "gif": Exporter(_export_gif, "screen", "range", is_binary=True),
    "svg": Exporter(_export_screenshot, "screen", "round"),
    "cast": Exporter(_export_cast, "screen", "range"),
    "png": Exporter(partial(_export_figure, "png"), "figure", "both", is_binary=True),
    "pdf": Exporter(partial(_export_figure, "pdf"), "figure", "both", is_binary=True),
}
