"""A virtual table of runs, which renders only its visible rows."""

import re
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from timelygen.engine.common.text import sanitize_text

from ...terminal.formatting import format_ratio
from ..model.browser.entries import Entry, EntryKind

MARKER_WIDTH = 2
RATIO_WIDTHS = (8, 8)
MIN_WIDTH_FOR_PLAYERS = 100


class Cell(NamedTuple):
    text: str
    width: int
    style_name: str


def _fit_text(text: str, width: int) -> str:
    text = sanitize_text(text, 400)
    return (
        set_cell_size(text, width - 1) + "…"
        if 0 < width < cell_len(text)
        else set_cell_size(text, max(width, 0))
    )


class RunTable(ScrollView, can_focus=True):
    """Line 0 is a fixed header. The cursor skips headings."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {
        f"run-table--{name}" for name in ("text", "normal", "accent", "rule", "warning", "error", "cursor")
    }
    BINDINGS: ClassVar[list[BindingType]] = [
        ("up,k", "move_cursor(-1)"),
        ("down,j", "move_cursor(1)"),
        ("pageup", "move_page(-1)"),
        ("pagedown", "move_page(1)"),
        ("home", "move_to_edge(-1)"),
        ("end", "move_to_edge(1)"),
        ("left", "screen.leave_location"),
        ("right", "screen.enter_location"),
    ]

    @dataclass
    class ViewChanged(Message):
        """The cursor or the visible rows have changed."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self.cursor_index = 0
        self.marked_entry: Entry | None = None
        self.placeholder = ""
        self._label_width = 0
        self._has_players = False

    @property
    def current_entry(self) -> Entry | None:
        return self.entries[self.cursor_index] if self.entries else None

    @property
    def page_size(self) -> int:
        return max(self.size.height - 1, 1)

    @property
    def visible_entries(self) -> list[Entry]:
        return self.entries[self.scroll_offset.y : self.scroll_offset.y + self.page_size]

    def set_entries(self, entries: list[Entry], cursor_index: int) -> None:
        is_unmoved = (len(entries), cursor_index) == (len(self.entries), self.cursor_index)
        self.entries, self.cursor_index = entries, max(0, min(cursor_index, len(entries) - 1))
        self._label_width = max((len(entry.tree_prefix) + len(entry.label) for entry in entries), default=0)
        self._label_width = max(self._label_width, len(entries[0].label_header) if entries else 0)
        self._has_players = any(entry.kind is EntryKind.TRACE for entry in entries)
        self.virtual_size = Size(0, len(entries) + 1)
        if is_unmoved and entries and entries[cursor_index].kind is not EntryKind.HEADING:
            self.refresh()  # A reload preserves the scroll position.
            self.post_message(self.ViewChanged())
            return
        self.action_move_cursor(0)
        self.call_after_refresh(self.action_move_cursor, 0)  # The scroll range is known after the layout.

    def action_move_cursor(self, offset: int) -> None:
        index = max(0, min(self.cursor_index + offset, len(self.entries) - 1))
        if self.entries and self.entries[index].kind is EntryKind.HEADING:
            index += -1 if offset < 0 else 1
        self.cursor_index = index
        top = min(max(self.scroll_offset.y, index + 1 - self.page_size), index)
        self.scroll_to(y=top, animate=False, immediate=True)
        self.refresh()
        self.post_message(self.ViewChanged())

    def action_move_page(self, direction: int) -> None:
        self.action_move_cursor(direction * self.page_size)

    def action_move_to_edge(self, direction: int) -> None:
        self.action_move_cursor(direction * len(self.entries))

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.post_message(self.ViewChanged())

    def on_resize(self) -> None:
        self.action_move_cursor(0)

    async def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y and (index := self.scroll_offset.y + offset.y - 1) < len(self.entries):
            if index == self.cursor_index:
                await self.screen.run_action("open_entry")
            else:
                self.action_move_cursor(index - self.cursor_index)

    def render_line(self, y: int) -> Strip:
        index, width = self.scroll_offset.y + y - 1, self.scrollable_content_region.width
        if y == 0:
            cells = self._build_header(width)
        elif index < len(self.entries):
            cells = self._build_row(index, width)
        else:
            cells = [Cell(f"  {self.placeholder}" if index == 0 else "", width, "normal")]
        cursor_style = Style()
        if y and self.entries and index == self.cursor_index:
            style = self.get_component_rich_style("run-table--cursor")
            cursor_style = Style(bgcolor=style.bgcolor, reverse=style.reverse)
        segments = [
            Segment(_fit_text(text, size), self.get_component_rich_style(f"run-table--{name}") + cursor_style)
            for text, size, name in cells
        ]
        return Strip(segments).adjust_cell_length(width, self.rich_style + cursor_style)

    def _layout_cells(self, width: int, texts: list[str], style_names: list[str]) -> list[Cell]:
        """Return the cells of a marker, a label, and either a status or players, 3 gauges and a status."""
        label_width = min(max(self._label_width, 12), width * 2 // 5)
        widths = [MARKER_WIDTH, label_width, 2]
        if len(texts) > 4:
            counts = (entry.summary.round_count or 0 for entry in self.visible_entries if entry.summary)
            gauge_widths = [max(len(f"{max(counts, default=0):,}"), 6), *RATIO_WIDTHS]
            free_width = width - sum(widths) - sum(gauge_widths)
            has_players = self._has_players and width >= MIN_WIDTH_FOR_PLAYERS
            widths += [free_width * 9 // 20 if has_players else 0, *gauge_widths, 2]
            texts = [*texts[:4], *map(str.rjust, texts[4:7], widths[4:7]), *texts[7:]]
        widths.append(width - sum(widths))
        return list(map(Cell, texts, widths, style_names))

    def _build_titles(self, width: int, label: str, has_runs: bool) -> list[Cell]:
        """Return `label`, followed by the titles of the gauges if `has_runs` and a visible entry has any."""
        summaries = (entry.summary for entry in self.visible_entries)
        has_gauges = has_runs and any(summary and summary.round_count is not None for summary in summaries)
        titles = ["players", "rounds", "μ", "H", "", "outcome"] if has_gauges else [""]
        return self._layout_cells(width, ["", label, "", *titles], ["normal"] * 9)

    def _build_header(self, width: int) -> list[Cell]:
        has_heading = any(entry.kind is EntryKind.HEADING for entry in self.visible_entries)
        return self._build_titles(
            width, self.entries[0].label_header if self.entries else "", not has_heading
        )

    def _build_heading(self, label: str, width: int) -> list[Cell]:
        """Return the row above the files, which has their column titles. A rule fills its gaps."""
        margin, *cells = self._build_titles(width, label, has_runs=True)
        row = "".join(_fit_text(cell.text, cell.width) for cell in cells)
        parts = re.split(r"(?<= )( {2,}$| {2,}(?= ))", row)
        return [margin] + [
            Cell("─" * len(part), len(part), "rule") if index % 2 else Cell(part, cell_len(part), "normal")
            for index, part in enumerate(parts)
        ]

    def _build_row(self, index: int, width: int) -> list[Cell]:
        entry, is_current = self.entries[index], index == self.cursor_index
        if entry.kind is EntryKind.HEADING:
            return self._build_heading(entry.label, width)
        is_marked = self.marked_entry is not None and entry.key == self.marked_entry.key
        texts = ["A" if is_marked else "▶" if is_current else "", entry.tree_prefix + entry.label, ""]
        style_names = ["accent", "accent" if entry.is_location or is_marked else "text", "text"]
        if not (summary := entry.summary):
            return self._layout_cells(width, [*texts, "…"], [*style_names, "normal"])
        if summary.round_count is not None:
            gauges = map(format_ratio, (summary.mu, summary.hallucination_rate))
            texts += [summary.players, f"{summary.round_count:,}", *gauges, ""]
            style_names += ["normal", "normal", "text", "text", "text"]
        return self._layout_cells(width, [*texts, summary.short_status], [*style_names, summary.severity])
