"""The table of moves."""

from timelygen.engine.common.text import sanitize_text
from timelygen.engine.records.chunk import Move, Verdict
from timelygen.replays.queries.moves import MoveRow
from timelygen.replays.storage.state_columns import STATE_PREFIX, StateValue

from ....terminal.formatting import format_ratio
from ...model.frame import Frame, abbreviate_string
from ...rendering.canvas import Canvas, Span, measure_spans
from ...rendering.symbols import BOOKMARK, MOVE_SYMBOLS, UNSCORED_SYMBOL, VERDICT_SYMBOLS
from ..table_panel import COLUMN_GAP, CURSOR, TablePanel, draw_column, measure_column, select_fitting_text
from .move_list import MovePage

CHANGE_MARK = "•"
NOTE_COLUMN = "note"
NUMERIC_COLUMNS = ("round", "epoch", "reveal", "output")
OPTIONAL_COLUMNS = ("H", "μ", "epoch", "source")
"""Omitted in this order, until the selected column fits."""
MAX_COLUMN_WIDTH = 28
MIN_CLIPPED_WIDTH = 7
MIN_WIDE_WIDTH = 94
"""From this width, moves and verdicts are spelled out. State columns require STATE_WIDTH more."""
STATE_WIDTH = 36
LEFT_MARGIN = 2

Column = list[list[Span]]
"""The header, and then one cell for each row."""


def format_state_value(value: StateValue) -> str:
    return "–" if value is None else f"{value:.6g}" if isinstance(value, float) else sanitize_text(value, 200)


def format_state_name(name: str) -> str:
    return sanitize_text(name.removeprefix(STATE_PREFIX), 200)


def _format_row(row: MoveRow, is_unscored: bool, is_wide: bool) -> dict[str, list[Span]]:
    move, move_style = MOVE_SYMBOLS[Move[row.move]]
    verdict, verdict_style = UNSCORED_SYMBOL if is_unscored else VERDICT_SYMBOLS[Verdict[row.verdict]]
    output_style = "hallucination" if row.verdict == "hallucination" else "generator"
    cells = {
        "round": [(f"{row.round:,}", "text")],
        "epoch": [(f"{row.epoch:,}", "dim")],
        "reveal": [(abbreviate_string(row.revealed), "adversary")],
        "output": [(abbreviate_string(row.output), output_style)],
        "source": [(sanitize_text(row.source_name or "", 200), "text")],
    }
    if is_wide:
        cells["move"] = [(move if row.move == "regular" else f"{move} {row.move}", move_style)]
        cells["verdict"] = [(f"{verdict} {'due after run' if is_unscored else row.verdict}", verdict_style)]
    else:
        cells["move"] = [(f"{move} ", move_style), (verdict, verdict_style)]
    cells["μ"] = [(format_ratio(row.mu), "text")]
    cells["H"] = [(format_ratio(row.hallucination_rate), "text")]
    for name, value in row.state.items():
        mark, style_name = (CHANGE_MARK, "accent") if name in row.changed else (" ", "dim")
        cells[name] = [(mark + format_state_value(value), style_name)]
    return cells | {NOTE_COLUMN: [(sanitize_text(row.note or "", 200), "text")]}


class MoveTablePanel(TablePanel):
    """The fixed columns are followed by the note and the state columns, which scroll horizontally."""

    def __init__(self) -> None:
        super().__init__()
        self.page: MovePage | None = None
        self.title = self.status = self.empty_text = ""
        self.selected_name: str | None = None
        self.column_widths: dict[str, int] = {}
        """They only grow, so that the columns do not shift during playback."""
        self._column_ranges: dict[str, range] = {}

    def find_column(self, x: int) -> str | None:
        return next((name for name, columns in self._column_ranges.items() if x in columns), None)

    def _build_columns(self, page: MovePage, is_wide: bool) -> dict[str, Column]:
        rows = [_format_row(row, row.round in page.unscored_rounds, is_wide) for row in page.rows]
        columns = {}
        for name in rows[0]:
            header = f" {format_state_name(name)}" if name.startswith(STATE_PREFIX) else name
            cells = [row[name] for row in rows]
            if (width := measure_column(cells)) or name in self.column_widths:
                columns[name] = [[(header, "strong*" if name == self.selected_name else "dim")], *cells]
                width = max(width, measure_spans(columns[name][0]), self.column_widths.get(name, 0))
                self.column_widths[name] = min(width, MAX_COLUMN_WIDTH)
        return columns

    def _select_columns(self, names: list[str], width: int) -> list[str]:
        """Return the names to draw, such that the selected column or the first scrolling one fits."""
        extra = [name for name in names if name == NOTE_COLUMN] + [
            n for n in names if n.startswith(STATE_PREFIX)
        ]
        fixed = [name for name in names if name not in extra]
        stop = extra.index(self.selected_name) + 1 if self.selected_name in extra else 1
        optional = [name for name in OPTIONAL_COLUMNS if name in fixed]
        while (
            sum(self.column_widths[name] + COLUMN_GAP for name in fixed + extra[:stop]) - COLUMN_GAP > width
        ):
            if stop > 1:
                extra, stop = extra[1:], stop - 1
            elif optional:
                fixed.remove(optional.pop(0))
            else:
                break
        return fixed + extra

    def paint_frame(self, canvas: Canvas, frame: Frame) -> None:
        self._column_ranges = {}
        if not (page := self.page) or not page.rows:
            canvas.draw_text(LEFT_MARGIN, 0, self.empty_text, "dim")
            self.set_titles(self.title, self.status)
            return
        min_wide_width = MIN_WIDE_WIDTH + STATE_WIDTH * bool(page.rows[0].state)
        columns = self._build_columns(page, canvas.width >= min_wide_width)
        played_count = sum(page.is_filtered or row.round <= page.round for row in page.rows)
        x, right, complete_names = LEFT_MARGIN, canvas.width - 2, set()
        for name in self._select_columns(list(columns), right - x):
            width = min(self.column_widths[name], right - x)
            if width == self.column_widths[name]:
                complete_names.add(name)
            elif width < MIN_CLIPPED_WIDTH:
                break
            cells = columns[name]
            future_cells = ([(text, "dim") for text, _ in cell] for cell in cells[played_count + 1 :])
            draw_column(
                canvas, x, [*cells[: played_count + 1], *future_cells], width, name in NUMERIC_COLUMNS
            )
            self._column_ranges[name] = range(x, x + width)
            x += width + COLUMN_GAP
        self._draw_margins(canvas, frame, page)
        state_names = [name for name in columns if name.startswith(STATE_PREFIX)]
        hidden_count = sum(name not in complete_names for name in state_names)
        parts = [self.status, f"{CHANGE_MARK} changed" * bool(state_names)]
        parts.append(
            f"i shows {hidden_count} more {'column' if hidden_count == 1 else 'columns'}" * (hidden_count > 0)
        )
        subtitles = ["   ".join(filter(None, parts)), self.status]
        self.set_titles(self.title, select_fitting_text(subtitles, canvas.width - 4))

    def _draw_margins(self, canvas: Canvas, frame: Frame, page: MovePage) -> None:
        """Draw the cursor and the bookmarks on the left, and the scrollbar on the right."""
        bookmarked_rounds = {bookmark.round for bookmark in frame.bookmarks}
        for y, row in enumerate(page.rows, 1):
            canvas.draw_text(1, y, BOOKMARK * (row.round in bookmarked_rounds), "strong")
            if row.round == page.round:
                canvas.draw_text(0, y, CURSOR, "accent")
                canvas.highlight_cells(0, y, canvas.width - 1)
        if (height := len(page.rows)) < page.total_count:
            thumb_height = max(height * height // page.total_count, 1)
            top = 1 + round((height - thumb_height) * page.top_index / (page.total_count - height))
            for y in range(top, top + thumb_height):
                canvas.draw_text(canvas.width - 1, y, "▐", "dim")
