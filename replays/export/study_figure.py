"""A study's plots as one publication figure."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from timelygen.engine.common.text import sanitize_text
from timelygen.engine.studies.report import Plot, Series

from .figure_style import GRAY, SERIES_COLORS, apply_style, create_figure
from .fonts import render_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

LineStyle = dict[str, Any]
"""Keyword arguments of `Axes.plot`."""
LINE_STYLES = ("-", (0, (4, 1.5)))
"""Series alternate between these styles, so coincident lines are both visible."""
REFERENCE_LINE_STYLES = (":", "--", "-.")
CONTROL_MARKERS = ("x", "+")
MAX_LEGEND_COLUMN_COUNT = 4
MAX_COLUMN_COUNT = 3
MAX_MARKER_COUNT = 10
"""A series with more points is drawn without markers."""


def export_study_figure(plots: list[Plot], title: str, file_format: str) -> bytes:
    """Render `plots` in a grid under `title`. `file_format` is `png`, `pdf` or `svg`."""
    with apply_style({"text.parse_math": False, "legend.labelspacing": 0.2}):
        content = render_figure(_build_figure(plots, title), file_format, dpi=160)
    return _quantize_png(content) if file_format == "png" else content


def _quantize_png(content: bytes) -> bytes:
    """Convert the PNG `content` to an indexed palette, which reduces its size to about a third."""
    from PIL import Image  # A dependency of matplotlib.

    image, buffer = Image.open(io.BytesIO(content)).convert("RGB"), io.BytesIO()
    # The octree method preserves rare colors.
    image.quantize(128, method=Image.Quantize.FASTOCTREE).save(buffer, "png", optimize=True)
    return buffer.getvalue()


def _build_figure(plots: list[Plot], title: str) -> Figure:
    column_count = min(len(plots), MAX_COLUMN_COUNT)
    row_count = math.ceil(len(plots) / column_count)
    figure = create_figure(8, 0.9 + 2.4 * row_count)
    figure.suptitle(sanitize_text(title, 120), fontsize=10)
    styles = _assign_styles([series for plot in plots for series in plot.series])
    for index, plot in enumerate(plots, 1):
        _draw_plot(figure.add_subplot(row_count, column_count, index), plot, styles)
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.get_lines()}
    legend_column_count = min(len(lines), MAX_LEGEND_COLUMN_COUNT)
    figure.legend(handles=list(lines.values()), loc="outside lower center", ncols=legend_column_count)
    return figure


def _assign_styles(all_series: list[Series]) -> dict[str, LineStyle]:
    """Return the style of each label of `all_series`, so that the plots can share one legend."""
    cases: Iterator[LineStyle] = cycle(
        {"color": c, "ls": ls} for c, ls in zip(SERIES_COLORS, cycle(LINE_STYLES))
    )
    references: Iterator[LineStyle] = cycle(
        {"color": GRAY, "ls": ls, "lw": 0.9} for ls in REFERENCE_LINE_STYLES
    )
    controls: Iterator[LineStyle] = cycle(
        {"color": "black", "lw": 0.6, "marker": m, "ms": 5} for m in CONTROL_MARKERS
    )
    return {
        label: next(references if series.is_reference else controls if series.is_control else cases)
        for label, series in {series.label: series for series in all_series}.items()
    }


def _draw_plot(axes: Axes, plot: Plot, styles: dict[str, LineStyle]) -> None:
    for series in plot.series:
        mask = np.array([plot.is_drawable(*point) for point in zip(series.x, series.y, strict=True)], bool)
        x, y, label = np.array(series.x)[mask], np.array(series.y)[mask], sanitize_text(series.label, 40)
        has_markers = len(series.x) <= MAX_MARKER_COUNT and not series.is_reference
        style: LineStyle = {"marker": "." * has_markers} | styles[series.label]
        axes.plot(x, y, label=label, markevery=max(1, len(x) // MAX_MARKER_COUNT), **style)
        if series.margin:
            margin = np.array(series.margin)[mask]
            lower_bound = np.where(y > margin, y - margin, np.nan if plot.log_y else 0)
            axes.fill_between(x, lower_bound, y + margin, color=style["color"], alpha=0.15, lw=0)
    if any(np.size(line.get_xdata()) for line in axes.get_lines()):
        axes.set(xscale="log" if plot.log_x else "linear", yscale="log" if plot.log_y else "linear")
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log":
                _format_log_ticks(axis)
    if not plot.log_y:
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
    axes.set_title(sanitize_text(plot.title, 60), fontsize=9)


def _format_log_ticks(axis: Axis) -> None:
    from matplotlib.ticker import LogLocator

    minimum, maximum = axis.get_view_interval()
    if maximum < 100 * minimum:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:,.12g}")
    axis.set_minor_formatter("")
