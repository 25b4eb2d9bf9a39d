"""A comparison's trade-off between density and hallucination, with its Pareto front."""

from __future__ import annotations

import math
from itertools import cycle
from typing import TYPE_CHECKING, Any

from timelygen.engine.common.text import sanitize_text
from timelygen.engine.comparisons.comparison import UNFINISHED_RUN_NOTE, Comparison, format_label
from timelygen.engine.comparisons.results import find_pareto_front
from timelygen.engine.sweeps.statistics import Estimate

from .figure_style import GRAY, SERIES_COLORS, apply_style, create_figure
from .fonts import render_figure

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

MARKERS = "osD^vPX"
MAX_LEGEND_COLUMNS, LEGEND_CHARACTERS = 6, 110
MARKER_STYLE: dict[str, Any] = {"mfc": "none", "mew": 1, "ms": 4.5, "ls": "", "clip_on": False, "zorder": 3}
"""Hollow markers keep coincident points visible."""
Y_LIMITS = (-0.03, 1.03)


def export_comparison_figure(comparison: Comparison, file_format: str) -> bytes:
    """Render the mean and the worst case of each generator. `file_format` is `png`, `pdf` or `svg`."""
    results = comparison.generators
    rates = [result.estimate_mean("hallucination_rate") for result in results]
    densities = [result.estimate_mean("mu") for result in results]
    means = [(rate.mean, mu.mean) for rate, mu in zip(rates, densities, strict=True)]
    worst_cases = [(result.worst_hallucination_rate, result.worst_mu) for result in results]
    min_rate = min((rate for rate, _ in means if rate), default=0.01)
    linear_limit = 10.0 ** min(-2, math.floor(math.log10(min_rate)))
    labels = [sanitize_text(format_label(result), 50) for result in results] + ["Pareto front"]
    column_count = min(MAX_LEGEND_COLUMNS, LEGEND_CHARACTERS // (max(map(len, labels)) + 5))
    with apply_style({"axes.titlesize": 9, "axes.titlelocation": "left"}):
        figure = create_figure(7, 2.6 + 0.2 * math.ceil(len(labels) / column_count))
        scenario_axes, mean_axes, worst_axes = figure.subplots(1, 3, sharey=True, width_ratios=(5, 4, 4))
        _draw_scenarios(scenario_axes, comparison)
        handles = _draw_tradeoff(mean_axes, "(b) Mean over the scenarios", means, linear_limit)
        _draw_tradeoff(worst_axes, "(c) Worst case of each measure", worst_cases, linear_limit)
        for rate, mu, color in zip(rates, densities, cycle(SERIES_COLORS)):
            _draw_intervals(mean_axes, rate.mean, mu, color, rate.margin)
        for axes in figure.axes:
            axes.grid(axis="y", color="0.9", lw=0.5)
            axes.set(ylim=Y_LIMITS, axisbelow=True)
        is_complete = all(result.is_complete for result in results)
        note = None if is_complete else UNFINISHED_RUN_NOTE
        legend = figure.legend(handles, labels, loc="outside lower center", ncols=column_count, title=note)
        for text in legend.get_texts():
            text.set_parse_math(False)
        return render_figure(figure, file_format, dpi=300)


def _draw_intervals(axes: Axes, x: float, mu: Estimate, color: str, x_margin: float = 0) -> None:
    """Draw the confidence intervals of one point. A margin of 0 or NaN has none."""
    y_error, x_error = (margin if margin > 0 else None for margin in (mu.margin, x_margin))
    axes.errorbar(x, mu.mean, y_error, x_error, color=color, lw=0.6, capsize=1.2, capthick=0.6)


def _draw_scenarios(axes: Axes, comparison: Comparison) -> None:
    """Draw the μ of each generator in each scenario, with a vertical line between scenarios."""
    spacing = 0.8 / len(comparison.generators)
    styles = zip(comparison.generators, cycle(SERIES_COLORS), cycle(MARKERS))
    for generator_index, (result, color, marker) in enumerate(styles):
        for scenario_index, pairing in enumerate(result.pairings):
            x, mu = scenario_index - 0.4 + (generator_index + 0.5) * spacing, pairing.estimate_mean("mu")
            axes.plot(x, mu.mean, marker=marker, color=color, **MARKER_STYLE)
            _draw_intervals(axes, x, mu, color)
    names = [sanitize_text(name, 24) for name in comparison.scenarios]
    axes.vlines([index + 0.5 for index in range(len(names) - 1)], *Y_LIMITS, color="0.75", lw=0.5)
    axes.set_xticks(
        range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor", parse_math=False
    )
    axes.set(title="(a) By scenario", ylabel=r"timely density $\mu$", xlim=(-0.5, len(names) - 0.5))


def _draw_tradeoff(
    axes: Axes, title: str, points: list[tuple[float, float]], linear_limit: float
) -> list[Artist]:
    """Draw the (H, μ) `points` and their front, and return the legend handles.

    The H axis is linear below `linear_limit`, so that it includes 0, and logarithmic above.
    """
    handles: list[Artist] = []
    for point, color, marker in zip(points, cycle(SERIES_COLORS), cycle(MARKERS)):
        handles += axes.plot(*point, marker=marker, color=color, **MARKER_STYLE)
    rates, densities = zip(*find_pareto_front(points), strict=True)
    x, y = [rates[0], *rates, 1], [0, *densities, densities[-1]]
    handles += axes.step(x, y, where="post", color=GRAY, ls="--", lw=0.7)
    axes.fill_between(x, y, step="post", color=GRAY, alpha=0.08, lw=0)
    axes.set_xscale("symlog", linthresh=linear_limit, linscale=1)
    exponents = range(0, round(math.log10(linear_limit)) - 1, -1 if linear_limit >= 1e-3 else -2)
    axes.set_xticks([0, *(10.0**exponent for exponent in exponents)])
    axes.set(title=title, xlim=(0, 1), xlabel="hallucination rate $H$")
    return handles
