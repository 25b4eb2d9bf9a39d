"""The base class of the views, which fill the replay screen below the timeline."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

from textual.widget import Widget

from timelygen.engine.common.errors import InputError

from ..bindings import Action, KeyHint
from ..controllers.playback import PlaybackController
from ..controllers.search import SearchController
from ..controllers.tasks import TaskRunner
from ..model.frame import Frame
from ..model.open_trace import OpenTrace
from ..model.replay_state import ReplayState
from ..model.session import ViewerSession
from ..panels.base import Panel

CONTENT_TIMEOUT_SECONDS = 0.03
"""After this time, the shared panels are painted without waiting for the view's content."""


@dataclass(frozen=True)
class ViewContext:
    session: ViewerSession
    state: ReplayState
    playback: PlaybackController
    tasks: TaskRunner
    search: SearchController


class View(Widget, can_focus=True):
    """The visible view has the focus, so its `BINDINGS` take precedence over those of the screen."""

    ALLOW_SELECT = False
    ACTIONS: ClassVar[list[Action]] = []
    """For the help page and the command palette. Also set `BINDINGS = create_bindings(ACTIONS)`."""

    def __init__(self, context: ViewContext) -> None:
        super().__init__()
        self.context = context
        self.frame: Frame | None = None
        self.panels: list[Panel] = []
        """These receive the palette, and the frame after each `update_content`."""
        self.is_current = False
        """Whether the screen has switched to this view."""
        self._is_stale = self._is_updating = False
        self._is_painted = asyncio.Event()
        self._pending_panels: list[Panel] = []

    @property
    def open_trace(self) -> OpenTrace:
        """The trace that the view displays. Of a pair, the user selects it."""
        state = self.context.state
        return state.traces[state.selected_trace_index]

    @property
    def trace_label(self) -> str:
        """A or B for `open_trace` if there are two traces, and empty otherwise."""
        state = self.context.state
        return "AB"[state.selected_trace_index] if len(state.traces) > 1 else ""

    @property
    def is_drawn(self) -> bool:
        """Whether the view is complete. A view with other background work extends this."""
        return not self._is_updating

    @property
    def error_message(self) -> str:
        """The error that the view displays instead of its content, or an empty string."""
        return ""

    def get_key_hints(self) -> list[KeyHint]:
        """Return the view's hints for the footer, in descending order of priority."""
        return []

    def list_maximizable_panels(self) -> list[Widget]:
        """Return the widgets that `z` maximizes in turn."""
        return [self]

    async def update_content(self, frame: Frame) -> None:
        """Read what the panels need for `frame`, with blocking calls in a thread. Calls never overlap."""

    def stop_background_work(self) -> None:
        """Stop any background work. The screen calls this when it switches to another view."""

    async def show_frame(self, frame: Frame, shared_panels: list[Panel]) -> None:
        """Paint the view and `shared_panels` together: Textual delays a second update by up to 33 ms."""
        self.frame, self._pending_panels = frame, shared_panels
        self._is_painted.clear()
        self.request_update()
        with suppress(TimeoutError):
            async with asyncio.timeout(CONTENT_TIMEOUT_SECONDS):
                await self._is_painted.wait()
        self._paint_pending_panels()

    def _paint_pending_panels(self) -> None:
        panels, self._pending_panels = self._pending_panels, []
        for panel in panels:
            panel.show_frame(self.frame)

    def request_update(self) -> None:
        """Schedule `update_content` and a repaint. Requests made meanwhile are coalesced into the next."""
        self._is_stale = True
        if not self._is_updating and self.is_attached:
            self._is_updating = True
            self.run_worker(self._run_updates(), group="updates")

    async def _run_updates(self) -> None:
        try:
            while self._is_stale and self.is_current and (frame := self.frame):
                self._is_stale = False
                try:
                    await self.update_content(frame)
                except (InputError, OSError) as error:
                    self.context.tasks.notify_error(error)
                for panel in self.panels:
                    panel.show_frame(frame)
                self._paint_pending_panels()
                self._is_painted.set()
        finally:
            self._is_updating = False
