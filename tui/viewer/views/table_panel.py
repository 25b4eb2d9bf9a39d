"""The base class of the panels that list rows below a header row."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from rich.cells import cell_len
from textual import events
from textual.message import Message

from ..panels.base import Panel
from ..rendering.canvas import Canvas, Row, Span, measure_spans, split_into_cells, truncate_to_width
from ..rendering.styles import HIGHLIGHT_SUFFIX

CURSOR = "▶"
COLUMN_GAP = 2

Cell = list[Span]


@dataclass
class RowClicked(Message):
    index: int
    """-1 for the header row."""
    x: int
    is_double_click: bool


@dataclass
class RowsScrolled(Message):
    row_count: int


def draw_column(canvas: Canvas, x: int, cells: Iterable[Cell], width: int, is_numeric: bool = False) -> None:
    """Draw `cells` downwards from row 0, within `width` columns from `x`, right-aligned if `is_numeric`."""
    previous_cell: Cell | None = None
    for y, cell in enumerate(cells):
        if cell != previous_cell:
            previous_cell, row = cell, _render_cell(cell, width, is_numeric)
        canvas.set_cells(x, y, *row)


def _render_cell(cell: Cell, width: int, is_numeric: bool) -> Row:
    """The padding and the column gap have the style of the text, which halves the segments of a row."""
    glyphs: list[str] = []
    style_names: list[str] = []
    for text, style_name in cell:
        if len(text_glyphs := split_into_cells(text)) > width - len(glyphs):
            text_glyphs = split_into_cells(truncate_to_width(text, width - len(glyphs)))
        glyphs += text_glyphs
        style_names += [style_name] * len(text_glyphs)
    padding_style = style_name.rstrip(HIGHLIGHT_SUFFIX) if cell else "text"
    left = width - len(glyphs) if is_numeric else 0
    right = width + COLUMN_GAP - left - len(glyphs)
    return [*" " * left, *glyphs, *" " * right], [padding_style] * left + style_names + [
        padding_style
    ] * right


def measure_column(cells: Iterable[Cell]) -> int:
    return max(measure_spans(cell) for cell, _ in groupby(cells))


def select_fitting_text(texts: list[str], width: int) -> str:
    """Return the first of `texts` that fits in `width` cells, or else the last one."""
    return next((text for text in texts if cell_len(text) <= width), texts[-1])


class TablePanel(Panel):
    @property
    def row_count(self) -> int:
        return max(self.size.height - 1, 1)

    def on_resize(self) -> None:
        self.post_message(RowsScrolled(0))  # The view must read a page of the new size.

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.post_message(RowClicked(offset.y - 1, offset.x, event.chain > 1))

    def on_mouse_scroll_down(self) -> None:
        self.post_message(RowsScrolled(1))

    def on_mouse_scroll_up(self) -> None:
        self.post_message(RowsScrolled(-1))
