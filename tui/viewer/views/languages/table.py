"""The table of languages, with a grid of the game's first strings."""

from rich.cells import cell_len

from timelygen.engine.common.text import sanitize_text
from timelygen.replays.queries.languages.page import LanguagePage, PageRow
from timelygen.replays.queries.languages.rows import LanguageRow

from ...model.frame import Frame, RoundDetails, abbreviate_string
from ...rendering.canvas import Canvas, Span
from ..table_panel import COLUMN_GAP, CURSOR, TablePanel, draw_column, measure_column

RELATION_LABELS = {
    "equal": ("= K", "accent"),
    "superset": ("⊃ K", "text"),
    "subset": ("⊂ K", "text"),
    "other": ("other", "dim"),
}
GRID_SYMBOLS = {
    "revealed": ("○", "adversary"),
    "output": ("●", "generator"),
    "unused": ("·", "dim"),
    "unknown": ("?", "faint"),
}
STATUS_STYLES = {"critical": "strong", "played": "generator"}
MOVE_HEADERS = {"reveal": "e", "output": "o"}
MIN_STATUS_WIDTH = len("consistent, critical, played")
MIN_WIDE_WIDTH = 104


def format_name(language: LanguageRow) -> str:
    return "?" if language.name is None else sanitize_text(language.name, 200)


def format_status(row: PageRow, t: int) -> list[Span]:
    """Return the status of `row` after round `t`. A refutation stands out in its own round."""
    status = sanitize_text(row.language.format_status(t))
    flags: list[Span] = []
    for flag in reversed(STATUS_STYLES):
        if getattr(row.language, flag):
            status = status.removesuffix(f", {flag}")
            flags = [(", ", "dim"), (flag, STATUS_STYLES[flag]), *flags]
    style_name = "timely" if row.is_viable else "error" if row.language.refuted_round == t else "dim"
    return [(status, style_name), *flags]


def _format_membership(is_member: bool | None, style_name: str) -> list[Span]:
    return [("?", "faint") if is_member is None else ("∈", style_name) if is_member else ("∉", "faint")]


def _format_row(row: PageRow, page: LanguagePage) -> dict[str, list[Span]]:
    language = row.language
    is_cause = page.cause is not None and page.cause.position == language.position
    relation, relation_style = RELATION_LABELS[language.relation] if language.relation else ("?", "faint")
    name_style = "hallucination" if is_cause else "strong" if row.is_viable else "dim"
    relation_style = "hallucination" if is_cause else "dim" if row.is_viable is False else relation_style
    cells = {
        "#": [(f"{language.position:,}", "dim")],
        "language": [(format_name(language), name_style)],
        "status": format_status(row, page.round),
        "vs K": [(relation, relation_style)],
    }
    if page.round:
        cells["reveal"] = _format_membership(language.contains_revealed, "adversary")
        cells["output"] = _format_membership(language.contains_output, "generator")
    return cells


def _get_moves(page: LanguagePage, current: RoundDetails | None) -> dict[str, str]:
    """Return the strings of the page's round, by the keys of MOVE_HEADERS."""
    if page.pending_reveal is not None:
        return {"reveal": abbreviate_string(page.pending_reveal)}
    return {"reveal": current.revealed, "output": current.output} if current else {}


class LanguageTablePanel(TablePanel):
    page: LanguagePage | None = None
    title = status = ""
    trace_index = -1

    def paint_frame(self, canvas: Canvas, frame: Frame) -> None:
        if not (page := self.page):
            self.set_titles(self.title, self.status)
            return
        trace = frame.traces[self.trace_index]
        is_wide = canvas.width >= MIN_WIDE_WIDTH
        moves = _get_moves(page, trace.current_round)
        title = " · ".join(
            [self.title, *(f"{key} {MOVE_HEADERS[key]} = {text}" for key, text in moves.items())]
        )
        legend = f"○ revealed  ● output  · unused  ! {'its first miss' if page.is_noisy else 'refutes it'}"
        self.set_titles(title, self.status or legend + "  ∈ contains this round's string" * is_wide)
        rows = [_format_row(row, page) for row in page.rows]
        headers = {key: key for key in ("#", "language", "status", "vs K")}
        headers |= {key: MOVE_HEADERS[key] for key in moves or MOVE_HEADERS}
        if trace.is_target_hidden:
            del headers["vs K"]
        min_widths = {"#": 2, "status": MIN_STATUS_WIDTH + 6 * is_wide, "vs K": 5}
        max_widths = {"language": canvas.width // 4, "status": max(canvas.width // 2, MIN_STATUS_WIDTH)}
        x = 1 + is_wide
        for key, header in headers.items():
            cells = [[(header, "dim")], *(row.get(key, []) for row in rows)]
            width = min(max(min_widths.get(key, 0), measure_column(cells)), max_widths.get(key, 30))
            draw_column(canvas, x, cells, width, is_numeric=key == "#")
            x += width + (COLUMN_GAP if is_wide or len(header) > 1 or key == "#" else 1)
        self._draw_grid(canvas, x, page, moves)
        for y, row in enumerate(page.rows, 1):
            if row is page.selected:
                canvas.draw_text(0, y, CURSOR, "accent")
                canvas.highlight_cells(0, y, canvas.width)
        if page.last_examined_position is not None and page.is_complete:
            text = f"  No others up to position {page.last_examined_position:,}."
            canvas.draw_text(
                0, len(rows) + 1, text + " ↓ searches further." * (not page.requires_code), "dim"
            )

    def _draw_grid(self, canvas: Canvas, x: int, page: LanguagePage, moves: dict[str, str]) -> None:
        label_styles = {
            text: "adversary*" if key == "reveal" else "generator*" for key, text in moves.items()
        }
        label_ends, right = [], canvas.draw_text(x, 0, "│", "border")
        for string in page.grid_labels:
            label = sanitize_text(string, 8) or "ε"
            if right + 1 + cell_len(label) > canvas.width:
                break
            right = canvas.draw_text(right + 1, 0, label, label_styles.get(label, "dim"))
            label_ends.append(right - 1 - x)
        for y, row in enumerate(page.rows, 1):
            # Gaps have the style of the most frequent symbol, so that a row has few segments.
            default_style = "faint" if row.is_viable is False else "dim"
            glyphs, style_names = (
                ["│", *" " * (right - x - 1)],
                ["border", *[default_style] * (right - x - 1)],
            )
            for column, string, use in zip(label_ends, page.grid_labels, row.grid_cells, strict=False):
                if use:
                    glyphs[column], style_name = GRID_SYMBOLS[use]
                    style_names[column] = default_style if row.is_viable is False else style_name
                elif string == row.language.refuted_by and not row.is_viable:
                    is_new = row.language.refuted_round == page.round
                    glyphs[column], style_names[column] = "!", "error" if is_new else "adversary"
            canvas.set_cells(x, y, glyphs, style_names)
