"""Rasterizes lines as braille characters, with 2×4 dots in each terminal cell.

Coordinates range from 0 to 1, rightwards and upwards, and are clipped to that range.
"""

import numpy as np

from timelygen.engine.common.arrays import FloatArray, IntArray

DOT_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])
GLYPHS = np.array([" ", *(chr(0x2800 + bits) for bits in range(1, 256))], object)


def get_cell_column(x: float, width: int) -> int:
    return round(min(max(x, 0), 1) * (2 * width - 1)) // 2


def get_cell_row(y: float, height: int) -> int:
    """Return the index, from the top, of the row that contains `y` in a grid of `height` rows."""
    return round((1 - min(max(y, 0), 1)) * (4 * height - 1)) // 4


def rasterize_line(xs: FloatArray, ys: FloatArray, width: int, height: int, dot_spacing: int = 1) -> IntArray:
    """Return the `height`×`width` dot bitmasks of the polyline through the finite points of `xs`, `ys`.

    A `dot_spacing` above 1 produces a dotted line. Bitwise OR overlays two results.
    """
    bitmasks = np.zeros((height, width), np.int64)
    if (is_finite := np.isfinite(xs) & np.isfinite(ys)).any():
        dot_xs = xs[is_finite].clip(0, 1) * (2 * width - 1)
        dot_ys = (1 - ys[is_finite].clip(0, 1)) * (4 * height - 1)
        distances = np.zeros(len(dot_xs))
        np.maximum(abs(dot_xs[1:] - dot_xs[:-1]), abs(dot_ys[1:] - dot_ys[:-1])).cumsum(out=distances[1:])
        samples = np.arange(0, distances[-1] + dot_spacing, dot_spacing)  # `interp` clamps the last one.
        columns, rows = (np.interp(samples, distances, axis).round().astype(int) for axis in (dot_xs, dot_ys))
        np.bitwise_or.at(bitmasks, (rows // 4, columns // 2), DOT_BITS[rows % 4, columns % 2])
    return bitmasks


def convert_to_glyphs(bitmasks: IntArray) -> list[list[str]]:
    """Return the rows of braille characters for `bitmasks`. A cell without dots is a space."""
    rows: list[list[str]] = GLYPHS[bitmasks].tolist()
    return rows
