"""The Languages view: which languages are still possible at the playhead."""

import asyncio
from time import monotonic
from typing import ClassVar

from textual.app import ComposeResult
from textual.widget import Widget

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.integers import parse_count
from timelygen.engine.common.text import sanitize_text
from timelygen.replays.queries.languages.page import LanguagePage, PageRequest, read_page
from timelygen.replays.queries.languages.remote import RemoteLanguageTable
from timelygen.replays.queries.languages.table import FRAME_SCAN_SECONDS, MAX_EXAMINED_POSITIONS
from timelygen.replays.storage.trace import Trace

from ...bindings import Action, KeyHint, create_bindings
from ...controllers.consent import request_consent
from ...model.frame import Frame
from ...model.visibility import is_target_hidden
from ..base import View, ViewContext
from ..table_panel import RowClicked, RowsScrolled
from .details import LanguageDetailsPanel
from .table import LanguageTablePanel

CONTINUED_SCAN_SECONDS = 0.05
REMOTE_WAIT_SECONDS = 0.2
"""After this time without a page from the family's process, the view displays the stored facts."""
MAX_FILTER_DISTANCE = 8 * MAX_EXAMINED_POSITIONS


class LanguagesView(View):
    ACTIONS: ClassVar = [
        Action("up", "↑", "move_cursor(-1)", "Previous language"),
        Action("down", "↓", "move_cursor(1)", "Next language"),
        Action("shift+up", "shift+↑", "move_page(-1)", "Previous page of languages"),
        Action("shift+down", "shift+↓", "move_page(1)", "Next page of languages"),
        Action("enter", "enter", "seek_refutation", "Go to the round that refuted the language"),
        Action("i", "i", "toggle_filter", "List only the consistent languages, or all"),
        Action("j", "j", "prompt_position", "Jump to a position in the family"),
        Action("P", "P", "follow_played", "Follow the played language again"),
        Action("A", "A", "allow_code", "Allow a plug-in family to run"),
    ]
    BINDINGS: ClassVar = create_bindings(ACTIONS)

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self.table, self.details = LanguageTablePanel(), LanguageDetailsPanel()
        self.panels = [self.table, self.details]
        self.page: LanguagePage | None = None
        self._selected_position: int | None = None
        self._filter_distance = self._row_count = 0
        self._trace: Trace | None = None
        self._remote: RemoteLanguageTable | None = None
        self._error_message = ""
        self._is_scanning = False

    def compose(self) -> ComposeResult:
        yield from self.panels

    def list_maximizable_panels(self) -> list[Widget]:
        return [self.table, self.details]

    def get_key_hints(self) -> list[KeyHint]:
        hints = [("↑↓", "select"), ("i", "all" if self._filter_distance else "consistent")]
        hints.append(("enter", "your move" if self._is_move_pending() else "refutation"))
        return hints + [("P", "played")] * (self._selected_position is not None)

    def stop_background_work(self) -> None:
        if self._is_scanning:  # The family may be in an endless loop.
            self._close_remote()

    def on_unmount(self) -> None:
        self._close_remote()

    def _close_remote(self) -> None:
        if self._remote:
            self._remote.close()
        self._remote = None

    # Reading

    async def update_content(self, frame: Frame) -> None:
        open_trace, state = self.open_trace, self.context.state
        if open_trace.trace is not self._trace:
            self._close_remote()
            self._trace, self._error_message = open_trace.trace, ""
        is_resized = self._row_count != self.table.row_count
        previous = None if is_resized else self.page  # A resize centers the cursor.
        self._row_count = self.table.row_count
        request = PageRequest(
            round=min(frame.viewport.round, open_trace.round_count),
            row_count=self._row_count,
            top_position=previous.rows[0].language.position if previous and previous.rows else 1,
            selected_position=self._selected_position,
            filter_distance=self._filter_distance,
            hide_target=is_target_hidden(state.traces),
            scan_seconds=CONTINUED_SCAN_SECONDS if self._is_scanning else FRAME_SCAN_SECONDS,
        )
        try:
            page = await self._read_remote_page(request) or await asyncio.to_thread(
                lambda: read_page(open_trace.get_language_table(), request)
            )
        except InputError as error:
            page, self._error_message = None, str(error)
        self.page = self.table.page = self.details.page = page
        self._is_scanning = bool(page and (not page.is_complete or (page.requires_code and self._remote)))
        self.table.trace_index, self.table.status = state.selected_trace_index, self._format_status(page)
        kind = "languages"
        if self._filter_distance:
            kind = "viable languages" if page and page.is_noisy else "consistent languages"
        self.table.title = f"{self.trace_label} {kind}".strip()
        if self._is_scanning:
            self.request_update()

    async def _read_remote_page(self, request: PageRequest) -> LanguagePage | None:
        """Return the page from the plug-in family, or None if it may not run, has failed or is still busy."""
        open_trace = self.open_trace
        if self._error_message or not open_trace.allow_code:
            return None
        if not (await asyncio.to_thread(open_trace.get_language_table)).requires_code:
            return None
        is_original = open_trace.trace is open_trace.recording
        remote = self._remote or RemoteLanguageTable(
            open_trace.path if is_original else open_trace.trace.path
        )
        self._remote, deadline = remote, monotonic() + REMOTE_WAIT_SECONDS
        try:
            while not (page := remote.poll_page(request)) and monotonic() < deadline:
                await asyncio.sleep(0.002)
        except InputError as error:
            self._close_remote()
            self._error_message = str(error)
            self.context.tasks.notify_error(error)
            return None
        return page

    def _format_status(self, page: LanguagePage | None) -> str:
        if not page:
            return sanitize_text(self._error_message)
        if self._error_message:
            return "stored facts only: the family failed · A runs it again"
        if page.requires_code and self._remote:
            return "stored facts only: running the family…"
        if not page.is_complete:
            return f"scanning, at round {page.scanned_round:,}…"
        has_gaps = page.last_examined_position is not None or any(row.is_viable is None for row in page.rows)
        return "? is not stored in the trace · A runs the family's code" * (page.requires_code and has_gaps)

    # Actions

    def _select_position(self, position: int | None) -> None:
        self._selected_position = position
        self.context.playback.request_frame()  # The footer depends on the selection.

    def action_move_cursor(self, step: int) -> None:
        if not (page := self.page):
            return
        current = page.selected.language.position if page.selected else 1
        if not self._filter_distance:
            self._select_position(
                min(max((self._selected_position or current) + step, 1), page.last_position)
            )
            return
        positions = page.nearby_positions or [current]
        current = self._selected_position if self._selected_position in positions else current
        index = positions.index(current) + step
        if index >= len(positions) and page.last_examined_position:
            self._filter_distance = min(2 * self._filter_distance, MAX_FILTER_DISTANCE)
        self._select_position(positions[min(max(index, 0), len(positions) - 1)])

    def action_move_page(self, step: int) -> None:
        self.action_move_cursor(step * self.table.row_count)

    def action_follow_played(self) -> None:
        self._select_position(None)

    def action_toggle_filter(self) -> None:
        self._filter_distance = 0 if self._filter_distance else MAX_EXAMINED_POSITIONS
        self.context.playback.request_frame()

    def action_prompt_position(self) -> None:
        async def submit_position(text: str) -> None:
            position = parse_count(text, "position")
            last_position = self.page.last_position if self.page else 1
            if not 1 <= position <= last_position:
                raise InputError(f"position must be between 1 and {last_position:,}, got {position:,}")
            self._select_position(position)

        tasks = self.context.tasks
        tasks.start_task(tasks.prompt_text, "Jump to", "a position in the family, from 1", submit_position)

    def _is_move_pending(self) -> bool:
        ending = self.context.state.traces[-1].recording.ending
        return bool(ending and ending.kind == "waiting")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leave enter to the screen while a typed move is pending, unless the user selected a refuted row."""
        if action != "seek_refutation" or not self._is_move_pending():
            return True
        row = self.page.selected if self.page and self._selected_position else None
        return bool(row and 0 < (row.language.refuted_round or 0) < self.context.state.playhead.round)

    def action_seek_refutation(self) -> None:
        if not self.page or not self.page.selected:
            return
        language = self.page.selected.language
        if language.refuted_round:
            self._selected_position = language.position
            self.context.playback.seek_round(language.refuted_round)
        else:
            subject = language.name or f"position {language.position:,}"
            prefix = "No reveal has refuted" if language.consistent else "No reveal is known to refute"
            self.context.tasks.notify_info(f"{prefix} {subject} up to round {self.page.round:,}.")

    def action_allow_code(self) -> None:
        async def allow_family() -> None:
            open_trace, context = self.open_trace, self.context
            if not (await asyncio.to_thread(open_trace.get_language_table)).requires_code:
                raise InputError("The family is built in, so this view requires no plug-in code.")
            purpose = f"Listing the languages of {open_trace.path.name}"
            if await request_consent(self.app, context.session, open_trace, purpose):
                self._error_message = ""
                self.request_update()

        self.context.tasks.start_task(allow_family)

    def on_rows_scrolled(self, message: RowsScrolled) -> None:
        if message.row_count:
            self.action_move_cursor(message.row_count)
        self.request_update()

    def on_row_clicked(self, message: RowClicked) -> None:
        if message.is_double_click and message.index >= 0:
            self.action_seek_refutation()
        elif self.page and 0 <= message.index < len(self.page.rows):
            self._select_position(self.page.rows[message.index].language.position)
