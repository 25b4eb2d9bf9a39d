"""The opening screen: browses the gallery, directories and sweeps, and opens their runs."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Static

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.text import sanitize_text

from ..controllers.notifications import notify_error
from ..controllers.run_opener import RunOpener
from ..dialogs import PromptDialog, format_key_hints
from ..model.browser.entries import Entry, EntryKind
from ..model.browser.listing import read_summary
from ..model.browser.state import BrowserState
from ..model.open_trace import OpenTrace
from ..model.session import ViewerSession
from .run_preview import build_preview
from .run_table import RunTable

TAGLINE = "language generation in the limit, against the clock"
MIN_WIDE_WIDTH = 120
MIN_HEIGHT_FOR_PREVIEW = 18
POLL_SECONDS = 2
MAX_POLL_LOAD = 0.05
"""The share of time spent relisting a location, which slows the polling of a large one."""


@dataclass
class TracesOpened(Message):
    traces: list[OpenTrace]


class GalleryScreen(Screen[None]):
    CSS_PATH = "gallery.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        ("enter,space", "open_entry"),
        ("backspace", "leave_location"),
        ("escape", "cancel_or_leave"),
        Binding("tab", "switch_section"),
        ("c", "mark_entry"),
        ("r", "record_scenario"),
        ("s", "cycle_order"),
        ("slash", "prompt_filter"),
        ("q", "app.quit"),
    ]

    def __init__(self, session: ViewerSession) -> None:
        super().__init__()
        self.session = session
        self.state = BrowserState(session.output_directory, session.initial_location)
        self._next_poll_time = 0.0
        self.table, self.preview, self.hints = RunTable(), Static(), Static(id="hints")

    def compose(self) -> ComposeResult:
        banner = Content.assemble(("◆ timelygen  ", "bold $text-primary"), (TAGLINE, "$foreground 70%"))
        yield Static(banner, id="banner")
        yield Container(self.table, VerticalScroll(self.preview, can_focus=False, id="preview"), id="body")
        yield self.hints

    def on_mount(self) -> None:
        self._show_entries()
        self.set_interval(POLL_SECONDS, self._poll_location)

    def on_screen_resume(self) -> None:
        self._reload_entries()

    def on_resize(self) -> None:
        self.set_class(self.size.width >= MIN_WIDE_WIDTH, "wide")
        self.set_class(
            self.size.width < MIN_WIDE_WIDTH and self.size.height < MIN_HEIGHT_FOR_PREVIEW, "short"
        )
        self._update_details()

    def _is_worker_running(self, group: str) -> bool:
        return any(worker.group == group and not worker.is_finished for worker in self.workers)

    # Listing

    def _poll_location(self) -> None:
        if monotonic() >= self._next_poll_time:
            self._reload_entries()

    def _reload_entries(self) -> None:
        if self.is_active and not self._is_worker_running("list"):
            self._load_entries()

    @work(group="list", exclusive=True)
    async def _load_entries(self, selected_path: Path | None = None) -> None:
        state, start_time = self.state, monotonic()
        listing = await asyncio.to_thread(state.read_listing)
        self._next_poll_time = start_time + (monotonic() - start_time) / MAX_POLL_LOAD
        if state.set_listing(listing):
            self._show_entries(selected_path)

    def _show_entries(self, selected_path: Path | None = None, keep_cursor: bool = True) -> None:
        """Display the listing, with the cursor on `selected_path` or else on the current entry."""
        table, entries = self.table, self.state.list_displayed_entries()
        key = table.current_entry.key if table.current_entry and keep_cursor else None
        indices = (
            index
            for index, entry in enumerate(entries)
            if (entry.path == selected_path if selected_path else entry.key == key)
        )
        table.placeholder = self.state.describe_empty_listing()
        table.set_entries(entries, next(indices, table.cursor_index if key else 0))

    def _change_location(self, location: Path) -> None:
        previous_location = self.state.location
        self.state.set_location(location)
        self._show_entries(keep_cursor=False)
        self._load_entries(previous_location if location == previous_location.parent else None)

    def on_run_table_view_changed(self) -> None:
        self._update_details()
        self._read_summaries()

    @work(group="summaries", exclusive=True)
    async def _read_summaries(self) -> None:
        """Read the missing summaries of the current entry and the visible ones."""
        table = self.table
        for entry in filter(None, [table.current_entry, *table.visible_entries]):
            if entry.kind is not EntryKind.HEADING and (entry.summary is None or entry.is_summary_stale):
                entry.summary, entry.is_summary_stale = await asyncio.to_thread(read_summary, entry), False
                table.refresh()
                if entry is table.current_entry:
                    self._update_details()

    def _update_details(self) -> None:
        table, entry = self.table, self.table.current_entry
        title = self.state.format_title()
        max_length = max(table.size.width - 6, 10)
        title = title if len(title) <= max_length else f"…{title[1 - max_length :]}"
        table.border_title = Content(sanitize_text(title))
        table.border_subtitle = Content(
            sanitize_text(self.state.format_counts(table.entries, table.cursor_index))
        )
        self.preview.update(build_preview(entry, not self.has_class("wide")) if entry else "")
        self.hints.update(self._format_hints(entry))

    def _format_hints(self, entry: Entry | None) -> Content:
        state, marked = self.state, self.table.marked_entry
        if self._is_worker_running("open"):
            return format_key_hints({"opening…": "", "esc": "cancel"})
        if marked:
            name = sanitize_text(f"row {marked.row_number}" if marked.row_number else marked.label, 30)
            return format_key_hints({"A": name, "enter": "compare with this run", "esc": "cancel"})
        hints = {"enter": "open" if entry and entry.is_location else "play"}
        hints |= {"c": "compare"} if entry and entry.is_comparable else {}
        hints |= {"r": "record again"} if entry and entry.scenario_path else {}
        hints |= {"s": "sort"} if state.is_sweep else {}
        hints |= {"tab": "files"} if state.is_home and state.entries and entry and entry.builtin_names else {}
        hints |= {"←": "up", "/": "filter"}
        hints |= {"ctrl+p": "themes"} if len(hints) < 5 or self.has_class("wide") else {}
        return format_key_hints(hints | {"q": "quit"})

    # Navigation

    def action_enter_location(self) -> None:
        if (entry := self.table.current_entry) and entry.is_location:
            self._change_location(entry.path)

    def action_leave_location(self) -> None:
        self._change_location(self.state.location.parent)

    def action_cancel_or_leave(self) -> None:
        state = self.state
        if self._is_worker_running("open"):
            self.workers.cancel_group(self, "open")
        elif state.filter_text:
            state.filter_text = ""
            self._show_entries()
        elif self.table.marked_entry:
            self._set_mark(None)
        elif not state.is_home:
            is_inside_home = state.location.is_relative_to(state.home)
            self._change_location(state.location.parent if is_inside_home else state.home)

    def action_switch_section(self) -> None:
        table = self.table
        heading_indices = (
            index for index, entry in enumerate(table.entries) if entry.kind is EntryKind.HEADING
        )
        index = next(heading_indices, 0)
        if table.cursor_index < index:
            table.scroll_to(y=index, animate=False, immediate=True)
        table.action_move_cursor((index if table.cursor_index < index else 0) - table.cursor_index)

    def action_cycle_order(self) -> None:
        if self.state.is_sweep:
            self.state.cycle_order()
            self._show_entries(keep_cursor=False)

    @work(group="filter", exclusive=True)
    async def action_prompt_filter(self) -> None:
        hint = "words that a name must contain; nothing shows all"
        text = await self.app.push_screen_wait(PromptDialog("Filter", hint, self.state.filter_text))
        if text is not None:
            self.state.filter_text = text.strip()
            self._show_entries(keep_cursor=False)

    # Opening runs

    def _set_mark(self, entry: Entry | None) -> None:
        self.table.marked_entry = entry
        self.table.refresh()
        self._update_details()

    def action_mark_entry(self) -> None:
        entry, marked = self.table.current_entry, self.table.marked_entry
        if not (entry and entry.is_comparable):
            return
        if marked and marked.key != entry.key:
            self.action_open_entry()
        else:
            self._set_mark(None if marked else entry)

    def action_open_entry(self) -> None:
        entry, marked = self.table.current_entry, self.table.marked_entry
        if entry and entry.is_location:
            self._change_location(entry.path)
        elif entry:
            is_pair = marked and entry.is_comparable and marked.key != entry.key
            self._start_opening([marked, entry] if marked and is_pair else [entry])

    def action_record_scenario(self) -> None:
        if (entry := self.table.current_entry) and (path := entry.scenario_path):
            self._start_opening([entry, Entry(EntryKind.SCENARIO, path.name, path)])

    def _start_opening(self, entries: list[Entry]) -> None:
        if not self._is_worker_running("open"):
            self._open_entries(entries)

    @work(group="open")
    async def _open_entries(self, entries: list[Entry]) -> None:
        self._update_details()
        try:
            if traces := await RunOpener(self.app, self.session).open_entries(entries):
                self._set_mark(None)
                self.post_message(TracesOpened(traces))
        except (InputError, OSError) as error:
            notify_error(self.app, error)
        finally:
            self.call_later(self._update_details)
