"""The source file of the selected line, annotated with what the round executed."""

from functools import cached_property
from pathlib import Path

from rich.cells import cell_len, chop_cells
from textual import events

from timelygen.engine.common.text import sanitize_text
from timelygen.engine.records.chunk import Verdict

from ...model.code.highlighting import highlight_source
from ...model.code.listing import RoundListing
from ...rendering.canvas import Canvas, Span, measure_spans
from ...rendering.symbols import UNSCORED_SYMBOL, VERDICT_SYMBOLS
from ...rendering.wrapping import wrap_spans
from .base import CALLER, CURSOR, CodeContent, CodePanel, get_function_name

MIN_TEXT_WIDTH = 24
MIN_EFFECT_WIDTH = 12
MAX_BREADCRUMBS = 3
WHEEL_LINES = 3


class AnnotatedSource:
    """Lays out the lines of the selected file as rows of `width` cells."""

    def __init__(self, content: CodeContent, listing: RoundListing, width: int) -> None:
        self._content, self._listing, self._width = content, listing, width
        self._stack = listing.lines[content.index].stack
        self.file, self.selected_number = self._stack[-1].file, self._stack[-1].line
        self._spans = highlight_source(tuple(listing.execution.sources[self.file]))
        self.line_count = max(len(self._spans), self.selected_number)
        self._effects = listing.describe_effects(content.index)
        self._number_width = len(str(self.line_count))

    @cached_property
    def _result(self) -> tuple[int, list[Span]]:
        """The number of the line that failed or chose the output, or 0 if it is elsewhere, and its label."""
        listing, details = self._listing, self._listing.details
        location = listing.lines[listing.result_index].location
        if location.file == self.file and listing.fault_index is not None:
            return location.line, [(self._content.fault_message, "error")]
        if location.file == self.file and details and listing.execution.output_line_index is not None:
            is_unscored = self._content.is_unscored and details.verdict == Verdict.timely
            symbol, style_name = UNSCORED_SYMBOL if is_unscored else VERDICT_SYMBOLS[details.verdict]
            verdict = f"{symbol} {'due after the run' if is_unscored else details.verdict.name}", style_name
            return location.line, [
                ("chose the output ", "generator"),
                (f"{details.output}  ", "strong"),
                verdict,
            ]
        return 0, []

    def _build_gutter(self, number: int) -> tuple[list[Span], Span]:
        """Return the marker and the number of a line, and the bar that shows whether it ran."""
        is_caller = any((frame.file, frame.line) == (self.file, number) for frame in self._stack)
        marker = CURSOR if number == self.selected_number else CALLER if is_caller else " "
        if (self.file, number) in self._effects:
            bar, number_style = ("┃ ", "generator"), "text"
        elif self._listing.execution_counts[self.file, number]:
            bar, number_style = ("┆ ", "generator"), "text"
        else:
            bar, number_style = ("  ", "faint"), "faint"
        return [(marker, "accent"), (f"{number:>{self._number_width}} ", number_style)], bar

    def build_rows(self, number: int) -> list[list[Span]]:
        """Return the rows of line `number`: its wrapped text, followed by the label of the round's result."""
        spans = self._spans[number - 1] if 0 < number <= len(self._spans) else []
        text = "".join(part for part, _ in spans)
        label, bar = self._build_gutter(number)
        margin = " " * measure_spans(label), "text"
        width = max(self._width - measure_spans([*label, bar]), MIN_TEXT_WIDTH)
        indent = min(len(text) - len(text.lstrip()), width // 4)
        first, *others = _wrap_code(spans, width, indent + 4) if cell_len(text) > width else [spans]
        rows = [[*label, bar, *first], *([margin, bar, *row] for row in others)]
        rows[-1] += self._build_annotation(number, self._width - measure_spans(rows[-1]))
        if number == self._result[0]:
            for y, row in enumerate(wrap_spans(self._result[1], width - indent - 3)[:4]):
                rows.append(
                    [margin, bar, (" " * indent + ("   " if y else "╰─ "), self._result[1][0][1]), *row]
                )
        return rows

    def _build_annotation(self, number: int, width: int) -> list[Span]:
        count, effect = (
            self._listing.execution_counts[self.file, number],
            self._effects.get((self.file, number)),
        )
        spans = [(f"  ×{count:,}", "dim")] if count > 1 and width >= len(f"  ×{count:,}") else []
        if effect and number != self._result[0] and width - measure_spans(spans) >= MIN_EFFECT_WIDTH:
            spans += [("  ▸ ", "faint"), (effect[:width], "dim")]
        return spans

    def count_rows(self, first: int, last: int) -> int:
        return sum(len(self.build_rows(number)) for number in range(first, min(last, self.line_count) + 1))

    def find_top_line(self, last: int, row_count: int) -> int:
        """Return the smallest line number from which the lines through `last` fit in `row_count` rows."""
        top, row_count = last, row_count - len(self.build_rows(last))
        while top > 1 and (row_count := row_count - len(self.build_rows(top - 1))) >= 0:
            top -= 1
        return top


def _wrap_code(spans: list[Span], width: int, indent: int) -> list[list[Span]]:
    """Break `spans` at spaces where possible, and indent each continuation row by `indent`."""
    rows: list[list[Span]] = []
    characters = [(character, style_name) for text, style_name in spans for character in text]
    while True:
        text = "".join(character for character, _ in characters[: width + 1])
        if len(characters) <= width and cell_len(text) <= width:
            return [*rows, characters]
        end = len(chop_cells(text, width)[0])
        if (space := text.rfind(" ", 0, end + 1)) > width // 2:
            end = space
        rows.append(characters[:end])
        characters = [(" ", "text")] * indent + characters[end + (end == space) :]


class SourcePanel(CodePanel):
    def __init__(self) -> None:
        super().__init__()
        self._file, self._top_line = "", 1
        self._selection: object = None
        self._row_numbers: list[int] = []

    def get_cache_key(self, frame: object) -> object:
        return self.content, self._top_line

    def paint_listing(self, canvas: Canvas, listing: RoundListing) -> None:
        content, self._row_numbers = self.content, []
        self._update_titles(listing)
        warning_rows = (
            wrap_spans([(f"! {content.warning}", "error")], canvas.width)[:2] if content.warning else []
        )
        source, height = AnnotatedSource(content, listing, canvas.width), canvas.height - len(warning_rows)
        self._scroll_to_selection(source, height)
        for number in range(self._top_line, min(self._top_line + height, source.line_count + 1)):
            for row in source.build_rows(number)[: height - len(self._row_numbers)]:
                canvas.draw_spans(0, y := len(self._row_numbers), row)
                if number == source.selected_number:
                    canvas.highlight_cells(0, y, canvas.width)
                self._row_numbers.append(number)
        for y, row in enumerate(warning_rows, height):
            canvas.draw_spans(0, y, row)

    def _update_titles(self, listing: RoundListing) -> None:
        content, execution = self.content, listing.execution
        line = listing.lines[content.index]
        callers = [get_function_name(location) for location in line.stack[:-1]]
        names = [*["…"] * (len(callers) > MAX_BREADCRUMBS), *callers[-MAX_BREADCRUMBS:]]
        path = " › ".join([*names, get_function_name(line.location) if callers else line.location.function])
        role = "" if line.role == "generator" else line.role
        title = [content.trace_label, sanitize_text(Path(line.location.file).name), path, role]
        total = f"{execution.line_count:,}{'' if execution.is_count_exact else '+'}"
        position = f"{line.event_index + 1:,} of {total} lines" if line.event_index >= 0 else "traceback"
        subtitle = [content.status, f"round {listing.round:,}", position]
        self.set_titles(" · ".join(filter(None, title)), " · ".join(filter(None, subtitle)))

    def _scroll_to_selection(self, source: AnnotatedSource, height: int) -> None:
        """Scroll only if the selection or the size has changed, and the selected line is near an edge."""
        number, top = source.selected_number, self._top_line
        previous, self._selection = self._selection, (self.content.listing, self.content.index, self.size)
        if previous != self._selection:
            margin = height // 6
            is_near = source.file == self._file and max(number - margin, 1) in range(top, top + height)
            if not is_near or source.count_rows(top, number + margin) > height:
                top = source.find_top_line(number, height * 2 // 3 + 1)
        self._file = source.file
        self._top_line = max(min(top, source.find_top_line(source.line_count, height)), 1)

    def scroll_lines(self, line_count: int) -> None:
        self._top_line += line_count
        self.show_frame(self.frame)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-WHEEL_LINES)

    def on_click(self, event: events.Click) -> None:
        if (listing := self.content.listing) and 0 < event.y <= len(self._row_numbers):
            source_line = self._file, self._row_numbers[event.y - 1]
            self.select_line(listing.find_next_execution(self.content.index, source_line))
