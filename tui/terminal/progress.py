"""The progress bar of long-running commands."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from time import monotonic
from typing import Any, TextIO

from timelygen.engine.common.text import sanitize_text

FRAME_SECONDS = 0.08


class _BarClearingStream:
    """A stream proxy that calls `clear_bar` before each write, such as a debugger's prompt."""

    def __init__(self, stream: TextIO, clear_bar: Callable[[], None]) -> None:
        self._stream, self._clear_bar = stream, clear_bar
        self.has_partial_line = False

    def write(self, text: str) -> int:
        if text:
            self._clear_bar()
            self.has_partial_line = not text.endswith("\n")
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def show_progress_bar(title: str, total: int, unit: str = "rounds") -> Iterator[Callable[[int], None]]:
    """Yield a callback that takes the completed count out of `total`. Draw only if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda completed: None
        return
    from rich import progress
    from rich.console import Console

    # Without a refresh thread, the bar never draws while a player or a debugger runs.
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn(
            "{task.completed:,.0f}%" if unit == "%" else f"{{task.completed:,.0f}} / {total:,} {unit}"
        ),
        progress.TimeRemainingColumn(),
        console=Console(file=sys.stderr),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task, last_draw_time = bar.add_task(sanitize_text(title, 40), total=total), 0.0
    stdout, stderr = (_BarClearingStream(stream, bar.live.stop) for stream in (sys.stdout, sys.stderr))

    def update_progress(completed: int) -> None:
        nonlocal last_draw_time
        if monotonic() - last_draw_time < FRAME_SECONDS or stdout.has_partial_line or stderr.has_partial_line:
            return
        last_draw_time = monotonic()
        bar.update(task, completed=completed)
        bar.live.start()
        bar.refresh()

    try:
        with redirect_stdout(stdout), redirect_stderr(stderr):
            update_progress(0)
            yield update_progress
    finally:
        bar.live.stop()


@contextmanager
def show_percentage_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Yield a callback that takes the completed fraction."""
    with show_progress_bar(title, 100, "%") as set_percentage:
        yield lambda fraction: set_percentage(int(100 * fraction))
