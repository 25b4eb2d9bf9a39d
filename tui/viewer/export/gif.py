"""The playing screen as an animated GIF. It uses only the fonts that matplotlib bundles."""

import io
import math
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rich.color import blend_rgb
from rich.color_triplet import ColorTriplet

from timelygen.engine.common.optional_dependencies import import_optional_module
from timelygen.replays.export.fonts import warn_missing_glyphs

from ..headless import ProgressCallback, ScreenSource, capture_frames
from .cells import CellStyle, Row, Run, capture_rows
from .schedule import list_bookmarks, schedule_playback
from .shapes import CELL_HEIGHT, CELL_WIDTH, get_rectangles

FRAME_SECONDS = 0.2
MAX_FRAME_MILLISECONDS = 60_000
FONT_SIZE, BASELINE = 13, 12
FONT_NAMES = ("DejaVuSansMono", "DejaVuSans", "STIXGeneral")
BOLD_FONT_NAME = "DejaVuSansMono-Bold"
OPACITY_LEVEL_COUNT = 6
MAX_COLOR_COUNT = 255
"""The encoder uses one more palette index for unchanged pixels."""

Pixels = NDArray[np.uint8]


class Rasterizer:
    """Converts rows of cells to palette indices. `colors` and `missing_characters` grow with each call."""

    def __init__(self) -> None:
        self._font_directory = Path(
            import_optional_module("matplotlib", "plots").get_data_path(), "fonts/ttf"
        )
        self.colors: list[ColorTriplet] = []
        self.missing_characters: set[str] = set()
        self._get_opacities, self._get_ramp = cache(self._draw_cell), cache(self._allocate_ramp)

    def draw_rows(self, rows: list[Row]) -> Pixels:
        return np.vstack([np.hstack([self._draw_run(run) for run in row if run.cells]) for row in rows])

    def _draw_run(self, run: Run) -> Pixels:
        tiles = [
            self._get_opacities(cell, 2 if next_cell == "" else 1, run.style.is_bold)
            for cell, next_cell in zip(run.cells, (*run.cells[1:], None), strict=True)
            if cell
        ]
        return self._get_ramp(run.style)[np.hstack(tiles)]

    def _allocate_ramp(self, style: CellStyle) -> Pixels:
        """Return the palette index for each opacity level of `style`."""
        opacities = np.linspace(0, 1, OPACITY_LEVEL_COUNT)
        colors = (blend_rgb(style.background, style.foreground, opacity) for opacity in opacities)
        return np.array([self._allocate_color(color) for color in colors], np.uint8)

    def _allocate_color(self, color: ColorTriplet) -> int:
        """Return the index of `color`, or of the nearest color if the palette is full."""
        if color not in self.colors and len(self.colors) < MAX_COLOR_COUNT:
            self.colors.append(color)
        return self.colors.index(min(self.colors, key=lambda other: math.dist(color, other)))

    def _draw_cell(self, cell: str, cell_count: int, is_bold: bool) -> Pixels:
        """Return the opacity level of each pixel of the text `cell`, which is `cell_count` cells wide."""
        from PIL import Image, ImageDraw, ImageFont

        width, rectangles = CELL_WIDTH * cell_count, get_rectangles(cell)
        if rectangles is None:
            path = self._find_font(cell, is_bold)
            font = ImageFont.truetype(path, FONT_SIZE, layout_engine=ImageFont.Layout.BASIC)
            image = Image.new("L", (max(width, round(font.getlength(cell))), CELL_HEIGHT))
            ImageDraw.Draw(image).text((image.width / 2, BASELINE), cell, 255, font, anchor="ms")
        else:
            image = Image.new("L", (width, CELL_HEIGHT))
            for x, y, rectangle_width, rectangle_height in rectangles:
                image.paste(255, (x, y, x + rectangle_width, y + rectangle_height))
        opacities = np.asarray(image.resize((width, CELL_HEIGHT))) / 255
        return np.asarray(np.rint(opacities * (OPACITY_LEVEL_COUNT - 1)), np.uint8)

    def _find_font(self, cell: str, is_bold: bool) -> Path:
        from matplotlib.font_manager import get_font

        paths = [self._font_directory / f"{name}.ttf" for name in (*[BOLD_FONT_NAME] * is_bold, *FONT_NAMES)]
        for path in paths:
            if get_font(path).get_char_index(ord(cell[0])):
                return path
        self.missing_characters.add(cell[0])
        return paths[0]


def render_gif(source: ScreenSource, first: int, last: int, report_progress: ProgressCallback) -> bytes:
    """Return a looping GIF that plays rounds `first` to `last`."""
    rasterizer = Rasterizer()
    requests = schedule_playback(first, last, list_bookmarks(source, first, last), FRAME_SECONDS)
    frames = capture_frames(
        source, requests, lambda screen: rasterizer.draw_rows(capture_rows(screen)), report_progress
    )
    warn_missing_glyphs(rasterizer.missing_characters, "gif")
    durations = [min(round(1000 * request.duration_seconds), MAX_FRAME_MILLISECONDS) for request in requests]
    return _encode_gif(frames, rasterizer.colors, durations)


def _encode_gif(frames: list[Pixels], colors: list[ColorTriplet], durations: list[int]) -> bytes:
    from PIL import Image

    images, buffer = [], io.BytesIO()
    for previous, pixels in zip([None, *frames], frames, strict=False):
        image = Image.fromarray(
            pixels if previous is None else np.where(pixels == previous, MAX_COLOR_COUNT, pixels)
        )
        image.putpalette(bytes(channel for color in colors for channel in color).ljust(3 * 256, b"\0"))
        images.append(image)
    images[0].save(
        buffer,
        "gif",
        save_all=True,
        append_images=images[1:],
        duration=durations,
        loop=0,
        transparency=MAX_COLOR_COUNT,
        disposal=1,  # Keep the previous frame under the transparent pixels.
        optimize=False,
    )
    return buffer.getvalue()
