"""Word wrapping of styled text."""

import re

from rich.cells import cell_len, chop_cells

from .canvas import Canvas, Span


def wrap_spans(spans: list[Span], width: int) -> list[list[Span]]:
    """Return the lines of `spans`. A span that consists of a newline starts a new line."""
    lines: list[list[Span]] = [[]]
    line_width = 0
    for text, style_name in spans:
        if text == "\n":
            lines.append([])
            line_width = 0
            continue
        for word in re.findall(r"\S+\s*|\s+", text):
            for fragment in chop_cells(word, max(width, 2)) if cell_len(word) > width else [word]:
                if line_width and line_width + cell_len(fragment.rstrip()) > width:
                    lines.append([])
                    line_width = 0
                line_width += cell_len(fragment)
                line, visible_text = lines[-1], fragment if line_width <= width else fragment.rstrip()
                if line and line[-1][1] == style_name:
                    visible_text = line.pop()[0] + visible_text
                line.append((visible_text, style_name))
    return lines


def draw_paragraph(canvas: Canvas, spans: list[Span], ellipsis: str) -> None:
    """Draw `spans` wrapped to the width of `canvas`, with `ellipsis` if they exceed its height."""
    lines = wrap_spans(spans, canvas.width)
    for y, line in enumerate(lines[: canvas.height]):
        canvas.draw_spans(0, y, line)
    if len(lines) > canvas.height:
        canvas.draw_text(max(canvas.width - len(ellipsis), 0), canvas.height - 1, ellipsis, "accent")
