"""The description of the selected language, and the cause of a hallucination."""

from timelygen.engine.common.text import sanitize_text
from timelygen.replays.queries.languages.page import LanguagePage, PageRow
from timelygen.replays.queries.languages.rows import LanguageDetails, format_string

from ...model.frame import Frame
from ...panels.base import Panel
from ...rendering.canvas import Canvas, Span
from ...rendering.wrapping import draw_paragraph, wrap_spans
from .table import format_name, format_status

LABEL_WIDTH = 10


def _format_strings(details: LanguageDetails) -> str:
    return sanitize_text(", ".join([*map(format_string, details.first_strings), "…"]))


def _list_fields(page: LanguagePage, row: PageRow, details: LanguageDetails) -> dict[str, list[Span]]:
    status, viable = format_status(row, page.round), "viable" if page.is_noisy else "consistent"
    if row.language.critical:
        status.append((". Critical: it narrows the chain of the consistent languages before it.", "dim"))
    if page.is_noisy and row.is_viable is not None:
        comparison = "at most as many as" if row.is_viable else "more than"
        status.append((f": {comparison} the strings inserted so far.", "dim"))
    no_nesting = f"none known with the {viable} languages among the first positions", "dim"
    return {
        "language": [(sanitize_text(details.description), "text")],
        "strings": [(_format_strings(details), "text")],
        "status": status,
        "nesting": [(sanitize_text(details.nesting), "text") if details.nesting else no_nesting],
    }


class LanguageDetailsPanel(Panel):
    """Without top padding, it is one paragraph without a border."""

    page: LanguagePage | None = None

    def paint_frame(self, canvas: Canvas, frame: Frame) -> None:
        if not (page := self.page) or not (row := page.selected) or not (details := page.details):
            self.set_titles("")
            return
        name = format_name(row.language)
        cause = [(f"✗ {sanitize_text(page.cause.sentence)}", "hallucination")] if page.cause else []
        if not self.styles.padding.top:
            spans = [(name, "strong"), (f": {sanitize_text(details.description)}.", "text")]
            spans += [(f"  {sanitize_text(details.nesting)}", "accent")] * bool(details.nesting)
            spans += [(f"  {_format_strings(details)}", "dim")]
            if cause and page.cause and page.cause.position in (None, row.language.position):
                spans = [*cause, ("\n", "text"), *spans]
            draw_paragraph(canvas, spans, "… z twice shows it all")
            return
        lines: list[list[Span]] = []
        for label, spans in (_list_fields(page, row, details) | ({"cause": cause} if cause else {})).items():
            field_lines = [
                [(("" if index else label).ljust(LABEL_WIDTH), "dim"), *line]
                for index, line in enumerate(wrap_spans(spans, canvas.width - LABEL_WIDTH))
            ]
            lines = field_lines + lines if label == "cause" else lines + field_lines
        for y, line in enumerate(lines[: canvas.height]):
            canvas.draw_spans(0, y, line)
        title = f"{name} · position {row.language.position:,}"
        self.set_titles(title, "z twice shows it all" * (len(lines) > canvas.height))
