"""The variables of the selected line, and the user's expressions."""

import re

from rich.cells import cell_len
from textual import events
from textual.message import Message

from timelygen.engine.common.text import sanitize_text

from ...model.code.expressions import ExpressionList
from ...model.code.listing import RoundListing
from ...model.open_trace import OpenTrace
from ...rendering.canvas import Canvas, Span, measure_spans, truncate_to_width
from ...rendering.wrapping import wrap_spans
from .base import CALLER, CodePanel, ValueRow

MIN_COLUMN_WIDTH = 36
MIN_REMARK_WIDTH = 14
CHANGED_MARKER, EXPRESSION_MARKER, WATCH_MARKER = ("Δ", "changed"), (">", "accent"), ("W", "accent")


def list_variable_rows(listing: RoundListing, index: int) -> list[ValueRow]:
    """In descending priority: the variables that the line uses, changed ones, locals, and opaque ones."""
    line, previous_index = listing.lines[index], listing.previous_indices[index]
    previous = {} if previous_index is None else listing.lines[previous_index].variables
    used_names = set(re.findall(r"(?:self\.)?\w+", listing.execution.get_source_line(line.location)))
    rows = []
    for name, text in line.variables.items():
        priority = 4 * (name in used_names) + 2 * (name in line.changed) + (not name.startswith("self."))
        priority -= text.startswith("<")
        row = ValueRow(
            sanitize_text(name), text, "dim" if text.startswith("<") else "text", priority=priority
        )
        if name in line.changed:
            remark = f"was {previous[name]}" if name in previous else ""
            row = row._replace(style_name="changed", marker=CHANGED_MARKER, remark=remark)
        rows.append(row)
    return rows


def list_expression_rows(expressions: ExpressionList, open_trace: OpenTrace, t: int) -> list[ValueRow]:
    rows = []
    for text in expressions.texts:
        result = expressions.results.get(text)
        value = (result.text, "error" if result.is_error else "strong") if result else ("…", "dim")
        if result and result.is_error and result.text.startswith("NameError"):  # Usual in another frame.
            value = result.text.removeprefix("NameError: "), "dim"
        rows.append(ValueRow(sanitize_text(text), *value, EXPRESSION_MARKER))
    for key, get_values in open_trace.watches.items():
        before, after = get_values(t - 1, t)
        is_changed = t > 1 and str(before) != str(after) and t <= open_trace.round_count
        row = ValueRow(sanitize_text(key), "–" if after is None else str(after), "text", WATCH_MARKER)
        rows.append(row._replace(style_name="changed", remark=f"was {before}") if is_changed else row)
    return rows


class ValueSelected(Message):
    def __init__(self, row: ValueRow) -> None:
        super().__init__()
        self.row = row


class ValuePanel(CodePanel):
    """A table of names and values. Spare rows go to long values; without any, it uses several columns."""

    def __init__(self) -> None:
        super().__init__()
        self._rows_by_cell: dict[tuple[int, int], ValueRow] = {}
        self._column_width = 1

    def draw_rows(self, canvas: Canvas, title: str, rows: list[ValueRow]) -> None:
        column_count = max(min(canvas.width // MIN_COLUMN_WIDTH, -(-len(rows) // canvas.height)), 1)
        ranking = sorted(range(len(rows)), key=lambda index: -rows[index].priority)
        visible = [rows[index] for index in sorted(ranking[: column_count * canvas.height])]
        omitted_count = len(rows) - len(visible)
        self.set_titles(title, f"{omitted_count} more · i lists all" if omitted_count else "")
        self._rows_by_cell, self._column_width = {}, (canvas.width + 2) // column_count
        for column in range(column_count):
            self._draw_column(canvas, column, visible[column * canvas.height :][: canvas.height], 0)

    def _draw_column(self, canvas: Canvas, column: int, rows: list[ValueRow], y: int) -> int:
        """Draw `rows` from row `y` on, and return the next free row."""
        x, width, height = column * self._column_width, self._column_width - 2, canvas.height - y
        name_widths = [cell_len(row.name) for row in rows]
        long_count = sum(name_width > width // 2 for name_width in name_widths)
        has_name_rows = len(rows) + long_count <= height  # A long name gets a row of its own.
        if has_name_rows:
            name_width = max((n for n in name_widths if n <= width // 2), default=0)
        else:
            name_width = min(max(name_widths), width // 2 - 2)
        value_rows = _wrap_values(rows, max(width - name_width - 4, 2), height - long_count * has_name_rows)
        for row, lines in zip(rows, value_rows, strict=True):
            is_long = has_name_rows and cell_len(row.name) > name_width
            name = _format_name(row.name, width - 2 if is_long else name_width)
            canvas.draw_spans(x, y, [row.marker, (" ", "text"), *name])
            self._rows_by_cell[column, y], y = row, y + is_long
            for line in lines:
                canvas.draw_spans(x + name_width + 4, y, line)
                self._rows_by_cell[column, y], y = row, y + 1
        return y

    def on_click(self, event: events.Click) -> None:
        column = (event.x - self.styles.padding.left) // self._column_width
        if row := self._rows_by_cell.get((column, event.y - 1)):
            self.post_message(ValueSelected(row))


def _wrap_values(rows: list[ValueRow], width: int, height: int) -> list[list[list[Span]]]:
    """Return the lines of each value. The longest values are truncated until the total is `height`."""
    values = [wrap_spans([(row.text[: width * (height + 1)], row.style_name)], width) for row in rows]
    counts = range(height, 1, -1)
    max_count = next((n for n in counts if sum(min(len(lines), n) for lines in values) <= height), 1)
    for row, lines in zip(rows, values, strict=True):
        if len(lines) > max_count:
            rest = "".join(text for line in lines[max_count - 1 :] for text, _ in line)
            lines[max_count - 1 :] = [[(truncate_to_width(f"{rest}…", width), row.style_name)]]
        remaining = width - measure_spans(lines[-1])
        if row.remark and remaining >= min(len(row.remark) + 2, MIN_REMARK_WIDTH):
            lines[-1].append((truncate_to_width(f"  {row.remark}", remaining), "dim"))
    return values


def _format_name(name: str, width: int) -> list[Span]:
    name = truncate_to_width(name, width)
    prefix = "self." if name.startswith("self.") else ""
    return [(prefix, "dim"), (name.removeprefix(prefix), "function")]


class VariablePanel(ValuePanel):
    def paint_listing(self, canvas: Canvas, listing: RoundListing) -> None:
        line = listing.lines[self.content.index]
        moment = f"before line {line.location.line}" if line.event_index >= 0 else "after the exception"
        self.draw_rows(canvas, f"variables {moment}", self.content.variables)
        self._draw_callers(canvas, listing)

    def _draw_callers(self, canvas: Canvas, listing: RoundListing) -> None:
        """Fill the spare rows with the variables of the callers, as they were before each call."""
        index, clickable_rows = self.content.index, dict(self._rows_by_cell)
        y = max((y + 1 for _, y in clickable_rows), default=0)
        displayed = {row.name for row in self.content.variables if row.name.startswith("self.")}
        for depth in reversed(range(len(listing.lines[index].stack) - 1)):
            if (caller_index := listing.find_caller(index, depth)) is None:
                break
            rows = [row for row in list_variable_rows(listing, caller_index) if row.name not in displayed]
            if y + 2 + len(rows) > canvas.height:
                break
            if rows:
                location = listing.lines[caller_index].location
                heading = f" {location.function}, before line {location.line}"
                canvas.draw_spans(0, y + 1, [(CALLER, "accent"), (heading, "dim")])
                y = self._draw_column(canvas, 0, rows, y + 2)
        self._rows_by_cell = clickable_rows  # A value can be inspected only in the selected frame.


class ExpressionPanel(ValuePanel):
    def paint_listing(self, canvas: Canvas, listing: RoundListing) -> None:
        self.draw_rows(canvas, "expressions", self.content.expressions)
        if not self.content.expressions:
            canvas.draw_spans(0, 0, [(": ", "accent"), ("evaluate at the selected line", "dim")])
            canvas.draw_spans(0, 1, [("W ", "accent"), ("watch in every round", "dim")])
