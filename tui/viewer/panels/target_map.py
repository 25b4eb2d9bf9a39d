"""The map of the target: the outcome of each rank at the playhead."""

from dataclasses import dataclass

import numpy as np
from textual import events
from textual.message import Message

from timelygen.replays.format.rank_index import RANKS_PER_PAGE
from timelygen.replays.queries.rank_outcomes import RankOutcome

from ...terminal.formatting import format_sparkline
from ..model.frame import Frame, TraceFrame
from ..rendering.canvas import Canvas
from ..rendering.symbols import FRONTIER, OUTCOME_SYMBOLS
from ..rendering.wrapping import draw_paragraph
from .base import Panel

GLYPHS, STYLE_NAMES = np.array([OUTCOME_SYMBOLS[outcome] for outcome in RankOutcome], object).T
SHORT_LEGEND = "{4}timely {3}late {2}adv. {1}missed".format(*GLYPHS)
MINIMAL_LEGEND = "{4}timely {1}missed".format(*GLYPHS)
LONG_LEGEND = "{4} timely  {3} late  {2} adversary's  {1} missed  {0} open".format(*GLYPHS)


@dataclass
class RankSelected(Message):
    rank: int
    trace_index: int


class TargetMapPanel(Panel):
    """Scrolls to `selected_rank` if it is set, and to the end of the settled prefix otherwise."""

    def __init__(self) -> None:
        super().__init__()
        self.selected_rank: int | None = None
        self._row_origins: dict[int, tuple[int, int]] = {}  # The trace index and the first rank, by y.
        self._label_width = self._ranks_per_row = 1

    def paint_frame(self, canvas: Canvas, frame: Frame) -> None:
        self._row_origins = {}
        if any(trace.is_target_hidden for trace in frame.traces):
            text = "K is hidden while you are the generator. tab lists the languages that are still possible."
            draw_paragraph(canvas, [(text, "dim")], "…")
            self.set_titles("the target")
            return
        height = max(1, canvas.height // len(frame.traces))
        max_rank = max(
            trace.rank_page.first_rank + min(trace.summary.settled + 500, RANKS_PER_PAGE)
            for trace in frame.traces
        )
        self._label_width = (
            len(f"{max(max_rank, self.selected_rank or 0):,}") + 1 + 2 * (len(frame.traces) > 1)
        )
        self._ranks_per_row = max(1, canvas.width - self._label_width - 1)
        if self._ranks_per_row > 10:
            self._ranks_per_row -= self._ranks_per_row % 5
        for index, trace in enumerate(frame.traces):
            self._paint_trace(canvas, trace, index, index * height, height)
        is_indexing = any(trace.rank_page.last_indexed_round < trace.summary.round for trace in frame.traces)
        title = ("the target, by rank" if canvas.width > 24 else "K, by rank") + (
            " · still reading" if is_indexing else ""
        )
        legends = (LONG_LEGEND, SHORT_LEGEND, MINIMAL_LEGEND)
        self.set_titles(title, next((text for text in legends if len(text) <= canvas.width - 4), ""))

    def _paint_trace(
        self, canvas: Canvas, trace: TraceFrame, trace_index: int, top: int, height: int
    ) -> None:
        page, summary, selected_rank = trace.rank_page, trace.summary, self.selected_rank
        left, row_length = self._label_width, self._ranks_per_row
        settled_in_page = min(max(summary.settled - page.first_rank + 1, 0), RANKS_PER_PAGE)
        canvas.draw_text(0, top, trace.label, trace.label or "dim")
        if settled_in_page >= row_length * height:
            self._paint_summary_row(canvas, trace, top, settled_in_page)
            top, height = top + 1, height - 1
        anchor_offset = selected_rank - page.first_rank if selected_rank else settled_in_page - 1
        rows_below_anchor = height // 2 if selected_rank else height > 3
        last_row = min(max(anchor_offset, 0), RANKS_PER_PAGE - 1) // row_length + rows_below_anchor
        first_row = max(0, min(last_row, (RANKS_PER_PAGE - 1) // row_length) - height + 1)
        offsets = slice(first_row * row_length, min((first_row + height) * row_length, RANKS_PER_PAGE))
        outcomes = page.get_outcomes(summary.round, summary.settled, offsets)
        for row, y in enumerate(range(top, top + height)):
            row_outcomes = outcomes[row * row_length :][:row_length]
            first_rank = page.first_rank + offsets.start + row * row_length
            glyphs, style_names = GLYPHS[row_outcomes].tolist(), STYLE_NAMES[row_outcomes].tolist()
            if 0 <= (frontier_index := summary.settled - first_rank + 1) < row_length:
                glyphs.insert(frontier_index, FRONTIER)
                style_names.insert(frontier_index, "strong")
            if len(row_outcomes):
                canvas.draw_text(left - len(f"{first_rank:,}") - 1, y, f"{first_rank:,}", "dim")
            canvas.set_cells(left, y, glyphs, style_names)
            self._row_origins[y] = trace_index, first_rank
            if selected_rank and 0 <= (index := selected_rank - first_rank) < len(row_outcomes):
                canvas.highlight_cells(left + index + (0 <= frontier_index <= index), y, 1)

    def _paint_summary_row(self, canvas: Canvas, trace: TraceFrame, y: int, rank_count: int) -> None:
        """Paint the page's first `rank_count` ranks in row `y`, one bin of ranks per cell.

        A cell displays the timely fraction of its bin, or the worst outcome if that fraction is 0.
        """
        summary = trace.summary
        outcomes = trace.rank_page.get_outcomes(summary.round, summary.settled, slice(0, rank_count))
        edges, timely = (
            np.linspace(0, rank_count, self._ranks_per_row + 1).astype(int),
            RankOutcome.TIMELY.value,
        )
        fractions = np.add.reduceat(outcomes == timely, edges[:-1], dtype=int) / np.diff(edges)
        bin_outcomes = np.where(fractions > 0, timely, np.minimum.reduceat(outcomes, edges[:-1]))
        glyphs = np.where(fractions > 0, list(format_sparkline(fractions.tolist())), GLYPHS[bin_outcomes])
        canvas.draw_text(
            self._label_width - 4, y, "all" if summary.settled <= RANKS_PER_PAGE else "map", "dim"
        )
        canvas.set_cells(self._label_width, y, glyphs.tolist(), STYLE_NAMES[bin_outcomes].tolist())

    def on_click(self, event: events.Click) -> None:
        if self.frame and (offset := event.get_content_offset(self)) and offset.y in self._row_origins:
            trace_index, first_rank = self._row_origins[offset.y]
            index = offset.x - self._label_width
            index -= 0 <= self.frame.traces[trace_index].summary.settled - first_rank + 1 < index
            if 0 <= index < self._ranks_per_row:
                self.post_message(RankSelected(first_rank + index, trace_index))

    def on_mouse_scroll_down(self) -> None:
        self._move_selection(1)

    def on_mouse_scroll_up(self) -> None:
        self._move_selection(-1)

    def _move_selection(self, row_count: int) -> None:
        if self.frame:
            trace = self.frame.traces[-1]
            first_rank = trace.rank_page.first_rank
            rank = (self.selected_rank or trace.summary.settled) + row_count * self._ranks_per_row
            self.selected_rank = min(max(rank, first_rank), first_rank + RANKS_PER_PAGE - 1)
            self.show_frame(self.frame)
