"""Runs cancellable background tasks, with their prompts and progress display."""

import asyncio
from collections.abc import Awaitable, Callable
from threading import Event
from typing import TypeVar, TypeVarTuple

from textual.screen import Screen

from timelygen.engine.common.errors import InputError
from timelygen.replays.recording.trust import UntrustedCodeError

from ..panels.caption import CaptionPanel
from . import notifications
from .playback import PlaybackController

WORKER_GROUP = "task"
PROGRESS_BAR_WIDTH = 20

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
ProgressCallback = Callable[[int], None]


class ScanCancelledError(Exception):
    """Raised by the progress callback to terminate a scan's thread."""


def _format_error(error: Exception) -> str:
    hint = "; reopen the trace with --allow-code" if isinstance(error, UntrustedCodeError) else ""
    return f"{error}{hint}"


class TaskRunner:
    def __init__(self, screen: Screen[None], caption: CaptionPanel, playback: PlaybackController) -> None:
        self._screen, self._caption, self._playback = screen, caption, playback

    @property
    def is_busy(self) -> bool:
        return bool(self._caption.progress_text)

    def start_task(self, function: Callable[[*Arguments], Awaitable[None]], *arguments: *Arguments) -> None:
        """Cancel the current task and run `function(*arguments)`, displaying its input and I/O errors."""

        async def run_task() -> None:
            try:
                await function(*arguments)
            except (InputError, OSError) as error:
                self.notify_error(error)
            finally:
                self.show_progress("")

        self._screen.run_worker(run_task(), group=WORKER_GROUP, exclusive=True)

    def cancel_task(self) -> None:
        self._screen.workers.cancel_group(self._screen, WORKER_GROUP)

    def notify_error(self, error: Exception) -> None:
        notifications.notify_error(self._screen.app, _format_error(error))

    def notify_info(self, message: str) -> None:
        notifications.notify_info(self._screen.app, message)

    def show_progress(self, label: str, fraction: float | None = None) -> None:
        """Display `label`, and a bar for `fraction`, in the caption. An empty `label` clears them."""
        if fraction is not None:
            label += f" {'█' * int(PROGRESS_BAR_WIDTH * fraction):╌<{PROGRESS_BAR_WIDTH}} {fraction:.0%}"
        self._caption.progress_text = label
        self._caption.show_frame(self._playback.frame)

    async def run_scan(self, label: str, round_count: int, scan: Callable[[ProgressCallback], T]) -> T:
        """Run `scan` over `round_count` rounds in a thread, and return its result.

        `scan` must pass the number of completed rounds to its callback, which is its cancellation point.
        """
        completed_count, cancellation = 0, Event()

        def report_progress(count: int) -> None:
            nonlocal completed_count
            completed_count = count
            if cancellation.is_set():
                raise ScanCancelledError

        future = asyncio.ensure_future(asyncio.to_thread(scan, report_progress))
        try:
            while not (await asyncio.wait([future], timeout=0.1))[0]:
                self.show_progress(label, min(completed_count / max(round_count, 1), 1))
            return future.result()
        finally:
            cancellation.set()
            future.cancel()
            self.show_progress("")

    async def prompt_text(
        self, title: str, hint: str, submit: Callable[[str], Awaitable[object]], value: str = ""
    ) -> None:
        """Prompt for a text, initially `value`, until `submit` raises no InputError or the user cancels."""
        from ..dialogs import PromptDialog

        self._playback.set_playing(False)
        app, error_message = self._screen.app, ""
        while (
            text := await app.push_screen_wait(PromptDialog(title, hint, value, error_message))
        ) is not None:
            try:
                await submit(text)
                return
            except InputError as error:
                value, error_message = text, _format_error(error)
                self.show_progress("")

    async def prompt_choice(self, title: str, options: list[str]) -> int | None:
        """Return the index of the selected entry of `options`, or None if the user cancels."""
        from ..dialogs import ChoiceDialog

        self._playback.set_playing(False)
        return await self._screen.app.push_screen_wait(ChoiceDialog(title, options))
