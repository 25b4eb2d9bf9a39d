"""The stack of the selected line, and the chart of all calls in the round."""

from itertools import groupby
from pathlib import Path

from textual import events

from timelygen.engine.common.text import sanitize_text

from ...model.code.listing import RoundListing
from ...rendering.canvas import Canvas, truncate_to_width
from .base import CALLER, CURSOR, CodePanel, get_function_name


class StackPanel(CodePanel):
    """The innermost frame is last, as in a Python traceback."""

    def __init__(self) -> None:
        super().__init__()
        self._row_depths: list[int] = []

    def paint_listing(self, canvas: Canvas, listing: RoundListing) -> None:
        stack, is_fault = listing.lines[self.content.index].stack, self.content.index == listing.fault_index
        has_source = 2 * len(stack) <= canvas.height
        depths, self._row_depths = range(len(stack))[-canvas.height :], []
        self.set_titles("traceback" if is_fault else "stack", f"{depths[0]} more" if depths[0] else "")
        for depth in depths:
            location, y, is_last = stack[depth], len(self._row_depths), depth == depths[-1]
            x = canvas.draw_text(0, y, f"{CURSOR if is_last else CALLER} ", "error" if is_fault else "accent")
            x = canvas.draw_text(x, y, location.function, "strong" if is_last else "text")
            canvas.draw_text(x, y, f"  {sanitize_text(Path(location.file).name)}:{location.line}", "dim")
            if has_source:
                canvas.draw_text(4, y + 1, listing.execution.get_source_line(location).strip(), "dim")
            self._row_depths += [depth] * (1 + has_source)

    def on_click(self, event: events.Click) -> None:
        if (listing := self.content.listing) and 0 < event.y <= len(self._row_depths):
            self.select_line(listing.find_caller(self.content.index, self._row_depths[event.y - 1]))


class CallChartPanel(CodePanel):
    """A flame chart: the executed lines run from left to right, and each call is drawn below its caller."""

    def __init__(self) -> None:
        super().__init__()
        self._column_indices: list[int] = []

    def paint_listing(self, canvas: Canvas, listing: RoundListing) -> None:
        legend = "▽ fault" if listing.execution.fault else "▽ output"
        self.set_titles(f"calls in round {listing.round:,}", listing.execution.describe_omission() or legend)
        index, line_count = self.content.index, len(listing.lines)
        self._column_indices = [x * line_count // canvas.width for x in range(canvas.width)]
        result_x, cursor_x = (
            (2 * i + 1) * canvas.width // (2 * line_count) for i in (listing.result_index, index)
        )
        self._column_indices[result_x], self._column_indices[cursor_x] = listing.result_index, index
        canvas.draw_spans(0, 0, [("━" * cursor_x, "generator"), ("─" * (canvas.width - cursor_x), "faint")])
        canvas.draw_text(result_x, 0, "▽", "error" if listing.execution.fault else "strong")
        canvas.draw_text(cursor_x, 0, "▼", "accent")
        first_depth = max(len(listing.call_ids[index]) - (canvas.height - 1), 0)
        for y in range(1, canvas.height):
            self._draw_calls(canvas, listing, y, first_depth + y - 1)

    def _draw_calls(self, canvas: Canvas, listing: RoundListing, y: int, depth: int) -> None:
        x, running_ids = 0, listing.call_ids[self.content.index]
        for ids, group in groupby(self._column_indices, lambda i: listing.call_ids[i][depth : depth + 1]):
            indices = list(group)
            if ids:
                line, width = listing.lines[indices[0]], len(indices)
                location, role = line.stack[depth], "" if line.role in ("generator", "") else f"  {line.role}"
                name = get_function_name(location) if depth else location.function + role
                if role and not depth and len(name) >= width:  # The role identifies a black box best.
                    name = line.role
                label = truncate_to_width(f"▏{name}", width) if width > 2 else "▏"
                canvas.draw_text(x, y, label, "accent" if ids[0] in running_ids else "dim")
                canvas.highlight_cells(x, y, width)
            x += len(indices)

    def on_click(self, event: events.Click) -> None:
        if self.content.listing and 0 <= (x := event.x - self.styles.padding.left) < len(
            self._column_indices
        ):
            self.select_line(self._column_indices[x])
