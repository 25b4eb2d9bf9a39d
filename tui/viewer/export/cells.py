"""The screen as a grid of styled cells, which the GIF and the page both display."""

from functools import cache, lru_cache
from typing import NamedTuple

from rich.cells import cell_len
from rich.color import Color
from rich.color_triplet import ColorTriplet
from rich.style import Style

from ..headless import get_screen_lines
from ..screens.replay import ReplayScreen


class CellStyle(NamedTuple):
    foreground: ColorTriplet
    background: ColorTriplet
    is_bold: bool


class Run(NamedTuple):
    """Adjacent cells of one style. The cell after a double-width character is an empty string."""

    cells: tuple[str, ...]
    style: CellStyle


Row = tuple[Run, ...]


def capture_rows(screen: ReplayScreen) -> list[Row]:
    """Return the rows of `screen` except the footer, whose keys require the viewer."""
    return [
        tuple(Run(split_cells(text), _convert_style(style or Style.null())) for text, style, _ in strip)
        for strip in get_screen_lines(screen)[:-1]
    ]


@lru_cache(4096)
def split_cells(text: str) -> tuple[str, ...]:
    """Return the text of each terminal cell. A combining mark or an emoji sequence stays with its base."""
    clusters: list[str] = []
    for character in text:
        if clusters and (
            not cell_len(character) or cell_len(clusters[-1] + character) == cell_len(clusters[-1])
        ):
            clusters[-1] += character
        else:
            clusters.append(character)
    return tuple(cell for cluster in clusters for cell in (cluster, "")[: cell_len(cluster)])


@cache
def _convert_style(style: Style) -> CellStyle:
    foreground = (style.color or Color.default()).get_truecolor()
    background = (style.bgcolor or Color.default()).get_truecolor(foreground=False)
    if style.reverse:
        foreground, background = background, foreground
    return CellStyle(foreground, background, bool(style.bold))
