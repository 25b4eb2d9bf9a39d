"""A study's plots in braille characters. A letter identifies each series, so no color is needed."""

import math
from string import ascii_lowercase

import numpy as np

from timelygen.engine.common.text import format_number, sanitize_text
from timelygen.engine.studies.report import Plot

from .braille import convert_to_glyphs, get_cell_column, get_cell_row, rasterize_line

HEIGHT = 11
LEFT_MARGIN = 10
MAX_X_LABEL_LENGTH, MAX_Y_LABEL_LENGTH = 20, LEFT_MARGIN - len(" ┤")
Y_TICK_SPACING = 5
MARKERS_PER_SERIES = 6

Point = tuple[float, float]


class _Axis:
    """Maps the range of `values` to [0, 1], on an axis of `cell_count` characters."""

    def __init__(self, values: list[float], is_log: bool, cell_count: int, from_zero: bool = False) -> None:
        self._is_log, self.cell_count = is_log, cell_count
        scaled = [math.log(value) for value in values] if is_log else values + [0] * from_zero
        self._minimum, self._span = min(scaled), max(scaled) - min(scaled) or 1

    def get_coordinate(self, value: float) -> float:
        scaled = math.log(value) if self._is_log else value
        return (scaled - self._minimum) / self._span

    def format_tick(self, fraction: float, max_length: int = MAX_X_LABEL_LENGTH) -> str:
        """Return the label at `fraction` of the axis length, in scientific notation above `max_length`."""
        value = self._minimum + fraction * self._span
        value = math.exp(value) if self._is_log else round(value, 9)
        return text if len(text := format_number(value)) <= max_length else f"{value:.2e}"


def format_plot(plot: Plot, column_count: int) -> str:
    """Render `plot` with a heading, axes and a legend, in `column_count` columns."""
    lines = [
        [point for point in zip(series.x, series.y, strict=True) if plot.is_drawable(*point)]
        for series in plot.series
    ]
    axis_names = [
        name + " (log)" * is_log for name, is_log in ((plot.y_label, plot.log_y), (plot.x_label, plot.log_x))
    ]
    heading = sanitize_text(f"{plot.title}: {' against '.join(axis_names)}")
    if not any(lines):
        return f"{heading}\n  nothing to draw"
    width = max(column_count - LEFT_MARGIN - 1, 30)
    x_axis = _Axis([x for line in lines for x, _ in line], plot.log_x, width)
    y_axis = _Axis([y for line in lines for _, y in line], plot.log_y, HEIGHT, from_zero=True)
    scaled_lines = [[(x_axis.get_coordinate(x), y_axis.get_coordinate(y)) for x, y in line] for line in lines]
    legend = [
        f"{letter} {sanitize_text(series.label, 40)}" + " (nothing above 0)" * (not line)
        for letter, series, line in zip(ascii_lowercase, plot.series, lines, strict=False)
    ]
    rows = _add_axes(_rasterize_lines(scaled_lines, width), x_axis, y_axis)
    return "\n".join([heading, *rows, *_wrap_legend(legend, width)])


def _rasterize_lines(lines: list[list[Point]], width: int) -> list[str]:
    """Draw `lines`, whose coordinates are in [0, 1], and return the rows from top to bottom."""
    bitmasks = np.zeros((HEIGHT, width), np.int64)
    for line in filter(None, lines):
        xs, ys = np.array(line).T
        bitmasks |= rasterize_line(xs, ys, width, HEIGHT)
    rows = convert_to_glyphs(bitmasks)
    for index, (letter, line) in enumerate(zip(ascii_lowercase, lines, strict=False)):
        # Each series starts at a different offset, so coincident lines show all their letters.
        stride = max(1, len(line) // MARKERS_PER_SERIES, len(lines) * (len(line) > 2 * MARKERS_PER_SERIES))
        for x, y in line[index % stride :: stride]:
            rows[get_cell_row(y, HEIGHT)][get_cell_column(x, width)] = letter
    return ["".join(row).rstrip() for row in rows]


def _add_axes(rows: list[str], x_axis: _Axis, y_axis: _Axis) -> list[str]:
    y_labels = ["│"] * HEIGHT
    for index in range(0, HEIGHT, Y_TICK_SPACING):
        y_labels[index] = f"{y_axis.format_tick(1 - index / (HEIGHT - 1), MAX_Y_LABEL_LENGTH)} ┤"
    left, middle, right = map(x_axis.format_tick, (0, 0.5, 1))
    width, side_width = x_axis.cell_count, x_axis.cell_count // 3
    return [
        *(f"{label:>{LEFT_MARGIN}}{row}" for label, row in zip(y_labels, rows, strict=True)),
        f"{'└':>{LEFT_MARGIN}}{'─' * width}",
        f"{'':{LEFT_MARGIN}}{left:<{side_width}}{middle:^{width - 2 * side_width}}{right:>{side_width}}",
    ]


def _wrap_legend(entries: list[str], width: int) -> list[str]:
    lines = [entries[0]]
    for entry in entries[1:]:
        if len(lines[-1]) + 3 + len(entry) > width:
            lines.append(entry)
        else:
            lines[-1] += f"   {entry}"
    return [" " * LEFT_MARGIN + line for line in lines]
