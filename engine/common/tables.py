"""Tables of text as HTML, Markdown and LaTeX. Every title, cell and note is escaped."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .text import sanitize_text

LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # Braces prevent a ligature, and `[` or `*` from being parsed as an argument of the preceding `\\`.
    | {character: f"{{{character}}}" for character in "[]*`"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "…": r"\ldots{}", "–": "--"}
    | {"μ": r"$\mu$", "±": r"$\pm$", "−": "$-$", "∞": r"$\infty$"}
)


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def _escape_html(text: str) -> str:
    return html.escape(sanitize_text(text))


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|~$#]", r"\\\g<0>", html.escape(sanitize_text(text), quote=False))


def _escape_latex(text: str) -> str:
    return sanitize_text(text).translate(LATEX_ESCAPES)


def format_html(tables: Iterable[Table], notes: Iterable[str] = ()) -> str:
    def format_row(tag: str, cells: Sequence[str]) -> str:
        content = "".join(f'<{tag} style="text-align:left">{_escape_html(cell)}</{tag}>' for cell in cells)
        return f"<tr>{content}</tr>" if cells else ""

    parts = [
        f"<p><b>{_escape_html(table.title)}</b></p><table><thead>{format_row('th', table.header)}</thead>"
        f"<tbody>{''.join(format_row('td', row) for row in table.rows)}</tbody></table>"
        for table in tables
    ]
    parts += [f"<p>{_escape_html(note)}</p>" for note in notes]
    # The classes prevent Jupyter from typesetting the text between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def format_markdown(tables: Iterable[Table], notes: Iterable[str] = ()) -> str:
    blocks = []
    for table in tables:
        rows = (table.header, ["---"] * len(table.header), *table.rows)
        lines = (f"| {' | '.join(map(_escape_markdown, row))} |" for row in rows)
        blocks += [f"**{_escape_markdown(table.title)}**", "\n".join(lines)]
    return "\n\n".join([*blocks, *map(_escape_markdown, notes)])


def format_latex(tables: Iterable[Table], notes: Iterable[str] = ()) -> str:
    """Return one `tabular` environment for each of `tables`. The output requires no package."""
    blocks = []
    for table in tables:
        header, *rows = (" & ".join(map(_escape_latex, row)) + r" \\" for row in (table.header, *table.rows))
        begin = rf"\begin{{tabular}}{{{'l' * len(table.header)}}}"
        lines = [begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
        blocks += [rf"\textbf{{{_escape_latex(table.title)}}}", "\n".join(lines)]
    return "\n\n".join([*blocks, *map(_escape_latex, notes)])
