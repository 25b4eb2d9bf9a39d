"""Plain-text tables."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from timelygen.engine.common.text import sanitize_text

from .transliteration import transliterate_for_stdout

MAX_CELL_LENGTH = 60


def align_columns(rows: Sequence[Sequence[object]], underline_header: bool = False) -> list[str]:
    """Return one line for each of `rows`. Cells never wrap, so that `grep` finds whole rows."""
    cells = [[transliterate_for_stdout(sanitize_text(cell, MAX_CELL_LENGTH)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    if underline_header:
        cells.insert(1, ["─" * width for width in widths])
    return ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in cells]


def format_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return "\n".join(align_columns([header, *rows], underline_header=True))
