"""A grid of terminal cells, each with a glyph and a style name."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import groupby

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from textual.strip import Strip

from .styles import HIGHLIGHT_SUFFIX, Palette

Span = tuple[str, str]
"""A text and its style name."""
Row = tuple[list[str], list[str]]
"""The glyph and the style name of each cell."""


@cache
def _get_highlighted_name(style_name: str) -> str:
    return style_name.rstrip(HIGHLIGHT_SUFFIX) + HIGHLIGHT_SUFFIX


@cache
def _is_single_cell(glyph: str) -> bool:
    return len(glyph) == 1 == cell_len(glyph)


def truncate_to_width(text: str, width: int) -> str:
    """Return `text` limited to `width` cells, with an ellipsis if it was truncated."""
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…" if width > 0 else ""


def measure_spans(spans: Iterable[Span]) -> int:
    width = 0
    for text, _ in spans:
        width += len(text) if text.isascii() else cell_len(text)
    return width


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self._glyphs = [[" "] * width for _ in range(height)]
        self._style_names = [["text"] * width for _ in range(height)]

    def set_cells(self, x: int, y: int, glyphs: Sequence[str], style_names: list[str]) -> None:
        """Assign `glyphs` and `style_names` to consecutive cells of row `y`, starting at column `x`."""
        if 0 <= y < self.height and 0 <= x < self.width:
            if (end := x + len(glyphs)) > self.width:
                glyphs, style_names = glyphs[: self.width - x], style_names[: self.width - x]
            self._glyphs[y][x:end], self._style_names[y][x:end] = glyphs, style_names

    def draw_text(self, x: int, y: int, text: str, style_name: str = "text") -> int:
        """Draw `text`, which must contain no control characters, and return the next column."""
        if not text:
            return x
        glyphs = split_into_cells(text)
        if x + len(glyphs) > self.width:
            glyphs = split_into_cells(truncate_to_width(text, self.width - x))
        self.set_cells(x, y, glyphs, [style_name] * len(glyphs))
        return x + len(glyphs)

    def draw_spans(self, x: int, y: int, spans: list[Span]) -> int:
        for text, style_name in spans:
            x = self.draw_text(x, y, text, style_name)
        return x

    def highlight_cells(self, x: int, y: int, width: int) -> None:
        if 0 <= y < self.height and x >= 0:
            row = self._style_names[y]
            row[x : x + width] = map(_get_highlighted_name, row[x : x + width])

    def get_padded_rows(self, padding: int, edge_glyph: str = " ") -> list[Row]:
        """Return the rows with `padding` cells on each side, of which the outermost is `edge_glyph`."""
        left_glyphs, padding_styles = list(edge_glyph.ljust(padding)[:padding]), ["border"] * padding
        return [
            ([*left_glyphs, *glyphs, *left_glyphs[::-1]], [*padding_styles, *style_names, *padding_styles])
            for glyphs, style_names in zip(self._glyphs, self._style_names, strict=True)
        ]

    def get_bordered_rows(self, padding: int, title: str, subtitle: str) -> list[Row]:
        width = self.width + 2 * padding
        borders = Canvas(width, 2)
        for y, corners in enumerate(("╭╮", "╰╯")):
            borders.set_cells(0, y, [corners[0], *"─" * (width - 2), corners[1]], ["border"] * width)
        if title := truncate_to_width(title, width - 6):
            borders.draw_text(2, 0, f" {title} ", "title")
        if subtitle := truncate_to_width(subtitle, width - 6):
            borders.draw_text(width - 4 - cell_len(subtitle), 1, f" {subtitle} ", "dim")
        top_row, bottom_row = borders.get_padded_rows(0)
        return [top_row, *self.get_padded_rows(padding, "│"), bottom_row]


class RowStrip(Strip):
    """`Strip.divide` caches an undivided strip in itself. Collecting those cycles stalls a frame for 3 ms."""

    __slots__ = ()

    def divide(self, cuts: Iterable[int]) -> Sequence[Strip]:
        return [self] if (cuts := list(cuts)) == [self.cell_length] else super().divide(cuts)


def render_row(row: Row, palette: Palette) -> Strip:
    """Return `row` as a strip with one segment for each run of equal style names."""
    glyphs, style_names = row
    segments, x = [], 0
    for style_name, run in groupby(style_names):
        end = x + len([*run])
        segments.append(Segment("".join(glyphs[x:end]), palette[style_name]))
        x = end
    if all(map(_is_single_cell, set(glyphs))):
        return RowStrip(segments, len(glyphs))  # Measuring the strip would double the rendering time.
    return Strip(segments).adjust_cell_length(len(glyphs), palette["text"])


def split_into_cells(text: str) -> Sequence[str]:
    """Return the glyph of each cell of `text`."""
    return text if text.isascii() else _split_unicode_text(text)


@lru_cache(maxsize=1024)
def _split_unicode_text(text: str) -> list[str]:
    """A wide character is followed by an empty glyph. A combining one is appended to the previous glyph."""
    glyphs: list[str] = []
    for character in text:
        if width := cell_len(character):
            glyphs += [character, ""][:width]
        elif glyphs:
            glyphs[-1] += character
    return glyphs
