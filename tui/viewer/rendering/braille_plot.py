"""Line plots with labels in a region of a canvas."""

from functools import lru_cache

import numpy as np

from timelygen.engine.common.arrays import BoolArray, FloatArray, IntArray

from ...terminal.braille import convert_to_glyphs, get_cell_column, get_cell_row, rasterize_line
from .canvas import Canvas

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def format_power_of_ten(exponent: int) -> str:
    return f"{10.0**exponent:g}" if -2 <= exponent <= 3 else "10" + str(exponent).translate(SUPERSCRIPTS)


@lru_cache(maxsize=32)  # The reference curves are identical in every frame.
def _rasterize_curve(
    x_bytes: bytes, y_bytes: bytes, width: int, height: int, dot_spacing: int
) -> tuple[BoolArray, IntArray]:
    """Return the mask of the cells that the curve intersects, and the dot bitmasks of those cells."""
    bitmasks = rasterize_line(np.frombuffer(x_bytes), np.frombuffer(y_bytes), width, height, dot_spacing)
    return bitmasks > 0, bitmasks[bitmasks > 0]


class BraillePlot:
    """Coordinates range from 0 to 1, rightwards and upwards. A later curve overwrites an earlier one."""

    def __init__(self, canvas: Canvas, left: int, top: int, width: int, height: int) -> None:
        self.canvas, self.left, self.top, self.width, self.height = canvas, left, top, width, height
        self._bitmasks = np.zeros((height, width), np.int64)
        self._style_names = np.empty((height, width), object)
        self._style_names.fill("faint")

    def get_row(self, y: float) -> int:
        return self.top + get_cell_row(y, self.height)

    def get_column(self, x: float) -> int:
        return self.left + get_cell_column(x, self.width)

    def add_curve(self, xs: FloatArray, ys: FloatArray, style_name: str, dot_spacing: int = 1) -> None:
        mask, bitmasks = _rasterize_curve(xs.tobytes(), ys.tobytes(), self.width, self.height, dot_spacing)
        self._bitmasks[mask], self._style_names[mask] = bitmasks, style_name

    def draw_curves(self) -> None:
        rows = zip(convert_to_glyphs(self._bitmasks), self._style_names.tolist(), strict=True)
        for row, (glyphs, style_names) in enumerate(rows, self.top):
            self.canvas.set_cells(self.left, row, glyphs, style_names)

    def draw_label(self, x: float, y: float, text: str, style_name: str) -> None:
        """Draw `text` to the right of the point (`x`, `y`), shifted left if it would overflow."""
        column = max(self.left, min(self.get_column(x) + 1, self.left + self.width - len(text)))
        self.canvas.draw_text(column, self.get_row(y), text, style_name)

    def draw_end_labels(self, y_by_label: dict[str, float]) -> None:
        """Draw each label of `y_by_label` right-aligned above its y. Labels in the same row are joined."""
        labels_by_row: dict[int, list[str]] = {}
        for label, y in y_by_label.items():
            labels_by_row.setdefault(max(self.top, self.get_row(y) - 1), []).append(label)
        for row, labels in labels_by_row.items():
            text = ", ".join(labels)
            self.canvas.draw_text(self.left + max(self.width - len(text), 0), row, text, "dim")
