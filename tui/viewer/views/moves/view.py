"""The Moves view: one row for each round. Its cursor is the playhead."""

import asyncio
from typing import ClassVar

from textual.app import ComposeResult
from textual.widget import Widget

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.text import sanitize_text
from timelygen.replays.queries.moves import read_move_rows

from ...bindings import Action, KeyHint, create_bindings
from ...controllers.search import QUERY_HINT
from ...model.frame import Frame
from ...model.visibility import ADVERSARY_STATE_PREFIX, check_query_allowed, is_target_hidden
from ..base import View, ViewContext
from ..table_panel import RowClicked, RowsScrolled
from .move_list import MoveList
from .plot import StatePlotPanel, StateSamples
from .table import MoveTablePanel


class MovesView(View):
    ACTIONS: ClassVar = [
        Action("up", "↑", "move_cursor(-1)", "Previous row"),
        Action("down", "↓", "move_cursor(1)", "Next row"),
        Action("shift+up", "shift+↑", "move_page(-1)", "Previous page of moves"),
        Action("shift+down", "shift+↓", "move_page(1)", "Next page of moves"),
        Action("slash", "/", "prompt_filter", "Filter the moves, and count the matches"),
        Action("escape", "esc", "clear_filter", "Remove the filter"),
        Action("i", "i", "select_column(1)", "Next state column"),
        Action("I", "I", "select_column(-1)", "Previous state column"),
        Action("P", "P", "toggle_plot", "Plot the state column over the run, or not"),
    ]
    BINDINGS: ClassVar = create_bindings(ACTIONS)

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self.table, self.plot = MoveTablePanel(), StatePlotPanel()
        self.panels = [self.table, self.plot]
        self.plot.display = False
        self._move_list: MoveList | None = None
        self._query_text = ""
        self._state_names: list[str] = []
        self._is_seek_pending = False
        """Whether the playhead has yet to move to a match of a new filter."""

    def compose(self) -> ComposeResult:
        yield from self.panels

    def list_maximizable_panels(self) -> list[Widget]:
        return [self.table, self.plot] if self.plot.display else [self.table]

    def get_key_hints(self) -> list[KeyHint]:
        hints = [("↑↓", "row"), ("/", "filter"), *[("esc", "all rows")] * bool(self._query_text)]
        return [*hints, ("i", "state column"), ("P", "hide plot" if self.plot.display else "plot")]

    def stop_background_work(self) -> None:
        if self.open_trace.trace.list_state_names(0):  # Another view may replace a registered column.
            self._move_list = self.plot.samples = None

    # Reading

    async def update_content(self, frame: Frame) -> None:
        open_trace, table = self.open_trace, self.table
        try:
            if not (move_list := self._move_list) or move_list.trace is not open_trace.trace:
                check_query_allowed(self._query_text, self.context.state.traces)
                move_list = self._move_list = await asyncio.to_thread(MoveList, open_trace, self._query_text)
                table.column_widths = {}
            is_complete = await asyncio.to_thread(self._read_content, move_list, frame, table.row_count)
        except InputError:
            table.page = None
            if self._query_text:
                self.action_clear_filter()
            raise
        query = f" · {sanitize_text(move_list.query_text, 60)}" * bool(move_list.matches)
        table.title, table.status = f"{self.trace_label} moves{query}".strip(), self._format_count(move_list)
        table.empty_text = "No round matches." if move_list.matches else "Nothing has been played yet."
        table.empty_text *= move_list.is_complete
        if self._is_seek_pending and move_list is self._move_list:
            await self._seek_first_match(move_list)
        if not is_complete:
            self.request_update()

    def _read_content(self, move_list: MoveList, frame: Frame, row_count: int) -> bool:
        """Read the table's page and the plot's samples, and return whether both scans have finished."""
        trace, round_count = move_list.trace, move_list.open_trace.round_count
        t, names = min(frame.viewport.round, round_count), move_list.list_state_names()
        if is_target_hidden(self.context.state.traces):
            names = [name for name in names if not name.startswith(ADVERSARY_STATE_PREFIX)]
        self._state_names = names
        move_list.continue_scan()
        self.table.page = move_list.read_page(t, row_count, names)
        if not self.plot.display or (name := self.table.selected_name) is None or name not in names:
            self.plot.samples = None
            return move_list.is_complete
        key = trace, name, frame.planned_rounds, frame.viewport.is_logarithmic
        if not (samples := self.plot.samples) or samples.key != key:
            samples = self.plot.samples = StateSamples(*key)
        self.plot.current_value = read_move_rows(trace, [t], [name])[0].state[name] if t else None
        return samples.continue_sampling(round_count) and move_list.is_complete

    def _format_count(self, move_list: MoveList) -> str:
        if not (matches := move_list.matches):
            return ""
        count, round_count = matches.match_count, move_list.open_trace.round_count
        scope = "" if move_list.is_complete else f"the first {matches.scanned_round:,} of "
        return f"{count:,} {'match' if count == 1 else 'matches'} in {scope}{round_count:,} rounds"

    async def _seek_first_match(self, move_list: MoveList) -> None:
        """Seek to the first match from the playhead on, or after a complete scan to the last one."""
        t = self.context.state.playhead.round
        match = (
            await asyncio.to_thread(move_list.find_adjacent_match, t - 1, 1) if move_list.matches else None
        )
        self._is_seek_pending = not (move_list.is_complete or (match and match >= t))
        if match and not self._is_seek_pending:
            self.context.playback.seek_round(match)

    # Actions

    async def action_move_cursor(self, step: int) -> None:
        t, self._is_seek_pending = self.context.state.playhead.round, False
        if not (move_list := self._move_list) or not move_list.matches:
            self.context.playback.seek_round(max(t + step, 1))
            return
        try:
            match = await asyncio.to_thread(move_list.find_adjacent_match, t, step)
        except InputError as error:
            self.context.tasks.notify_error(error)
        else:
            if match and (match - t) * step > 0:
                self.context.playback.seek_round(match)

    async def action_move_page(self, step: int) -> None:
        await self.action_move_cursor(step * self.table.row_count)

    def action_prompt_filter(self) -> None:
        async def submit_query(text: str) -> None:
            check_query_allowed(text := text.strip(), self.context.state.traces)
            self._move_list = await asyncio.to_thread(MoveList, self.open_trace, text)
            self._query_text, self._is_seek_pending = text, True
            self.context.search.query_text = text or self.context.search.query_text
            self.context.playback.request_frame()

        tasks, title = self.context.tasks, "Filter the moves (nothing: all rows)"
        tasks.start_task(tasks.prompt_text, title, QUERY_HINT, submit_query, self._query_text)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leave esc to the screen, unless there is a filter to remove and no task to cancel."""
        return action != "clear_filter" or (bool(self._query_text) and not self.context.tasks.is_busy)

    def action_clear_filter(self) -> None:
        self._query_text, self._move_list = "", None
        self.context.playback.request_frame()

    def action_select_column(self, step: int) -> None:
        if not (names := self._state_names):
            self.context.tasks.notify_info(
                "This run has no state values. turn.state(name=value) records one."
            )
            return
        name = self.table.selected_name
        self.table.selected_name = names[
            (names.index(name) + step) % len(names) if name in names else min(step, 0)
        ]
        self.request_update()

    def action_toggle_plot(self) -> None:
        if not self.plot.display and self.table.selected_name not in self._state_names:
            self.action_select_column(1)
        if self.plot.has_class("maximized") or self.table.has_class("maximized"):
            self.screen.call_later(self.screen.run_action, "show_view('moves')")  # Restores the layout.
        self.plot.display = not self.plot.display and bool(self._state_names)
        self.context.playback.request_frame()

    async def on_rows_scrolled(self, message: RowsScrolled) -> None:
        if message.row_count:
            await self.action_move_cursor(message.row_count)
        self.request_update()

    def on_row_clicked(self, message: RowClicked) -> None:
        page, name = self.table.page, self.table.find_column(message.x)
        if page and 0 <= message.index < len(page.rows):
            self.context.playback.seek_round(page.rows[message.index].round)
        elif message.index < 0 and name in self._state_names:
            self.table.selected_name, self.plot.display = name, True
            self.context.playback.request_frame()
