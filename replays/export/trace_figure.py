"""A trace's figure: μ_i, H(t), and a section of the timeline in the style of the paper's Figure 1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from timelygen.engine.common.arrays import IntArray
from timelygen.engine.common.errors import InputError
from timelygen.engine.common.text import sanitize_text
from timelygen.engine.profiles.deadline import Deadline
from timelygen.engine.profiles.formula import Formula
from timelygen.engine.records.chunk import Move, Verdict
from timelygen.engine.records.totals import compute_ratio_series

from ..storage.trace import Trace
from .figure_style import BLUE, GRAY, GREEN, ORANGE, RED, apply_style, create_figure
from .fonts import render_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, FigureBase

SAMPLE_COUNT = 1200
TIMELINE_ROUND_COUNT = 160
DEFAULT_TIMELINE_CENTER = 1000
"""Under D = i², the timeline around this round contains a few complete epochs."""
MAX_DEADLINE_LABELS = 8


def export_figure(
    trace: Trace | Sequence[Trace],
    file_format: str,
    first: int = 1,
    last: int | None = None,
    at: int | None = None,
) -> bytes:
    """Render rounds `first` to `last` as `png` or `pdf`, with the timeline centered on round `at`.

    Several traces are stacked, and labeled A, B and so on.
    """
    with apply_style():
        return render_figure(build_figure(trace, first, last, at), file_format, dpi=300)


def build_figure(
    trace: Trace | Sequence[Trace], first: int = 1, last: int | None = None, at: int | None = None
) -> Figure:
    traces = [trace] if isinstance(trace, Trace) else trace
    longest_trace = max(traces, key=lambda trace: trace.rounds)
    last = longest_trace.rounds if last is None else last
    for each_trace in traces:
        each_trace.check_round(first)
    longest_trace.check_round(last, first)
    if at is not None and not first <= at <= last:
        raise InputError(f"at = {at:,} is outside the figure's range: expected {first:,} to {last:,}")
    figure = create_figure(7, 4.6 * len(traces))
    if len(traces) == 1:
        _draw_trace(figure, traces[0], "", first, last, at)
        return figure
    grid = figure.add_gridspec(len(traces))
    for index, each_trace in enumerate(traces):
        label, last_round = f"{chr(ord('A') + index)}: ", min(last, each_trace.rounds)
        _draw_trace(figure.add_subfigure(grid[index]), each_trace, label, first, last_round, at)
    return figure


def _draw_trace(figure: FigureBase, trace: Trace, label: str, first: int, last: int, at: int | None) -> None:
    axes = figure.subplot_mosaic([["density", "rate"], ["timeline", "timeline"]], height_ratios=(5, 2))
    totals = trace.get_totals_series(
        np.unique(trace.snap_rounds(np.geomspace(first, last, SAMPLE_COUNT).round().astype(np.int64)))
    )
    _plot_density(axes["density"], totals, trace.header.get_claimed_density())
    budget = trace.header.scenario.budget if trace.header.claims_budget else None
    _plot_hallucination_rate(axes["rate"], totals, budget)
    start = max(
        first,
        min((at or DEFAULT_TIMELINE_CENTER) - TIMELINE_ROUND_COUNT // 2, last - TIMELINE_ROUND_COUNT + 1),
    )
    _plot_timeline(axes["timeline"], trace, start, min(last, start + TIMELINE_ROUND_COUNT - 1))
    figure.suptitle(label + _format_title(trace), parse_math=False, fontsize=10)


def _format_title(trace: Trace) -> str:
    header, scenario = trace.header, trace.header.scenario
    adversaries = " then ".join(str(segment.adversary["kind"]) for segment in header.segments)
    parameters = [
        f"{header.generator} vs {adversaries}",
        f"K = {header.target} in {'twin ' * bool(scenario.family.get('twin'))}{scenario.family['kind']}",
        f"D(i) = {scenario.deadline}",
        f"seed {scenario.seed}",
        *["rescored"] * header.rescored,
    ]
    return "\n".join(
        sanitize_text(line, 100) for line in (scenario.title, ", ".join(parameters), trace.status) if line
    )


def _add_legend(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=6, borderaxespad=0.1, borderpad=0.1)


def _configure_x_axis(axes: Axes, values: IntArray) -> None:
    if len(values) and values[-1] >= 30 * values[0]:
        axes.set_xscale("log")
    else:
        axes.locator_params("x", integer=True, nbins=4)
        axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(x=0.01)


def _plot_density(axes: Axes, totals: dict[str, IntArray], claimed_density: float | None) -> None:
    defined = totals["settled"] > 0
    i = totals["settled"][defined]
    marker = "." if len(np.unique(i)) < 30 else ""
    axes.plot(
        i, compute_ratio_series("mu", totals)[defined], color=BLUE, marker=marker, label=r"$\mu_i$", zorder=3
    )
    if (totals["prefix"] != totals["timely"]).any():
        axes.plot(
            i,
            compute_ratio_series("mu_prefix", totals)[defined],
            color=GREEN,
            ls="--",
            lw=0.8,
            label=r"$\mu_i^\mathrm{pfx}$",
        )
    if claimed_density is not None:
        label = f"{claimed_density:.3g}, the generator's claim"
        axes.axhline(claimed_density, color=GRAY, ls=":", lw=0.8, label=label)
    axes.set(xlabel="settled prefix $i$", ylabel="timely density", ylim=(-0.02, 1.02))
    _configure_x_axis(axes, i)
    _add_legend(axes)


def _plot_hallucination_rate(axes: Axes, totals: dict[str, IntArray], budget: str | None) -> None:
    t = totals["round"]
    axes.plot(t, compute_ratio_series("hallucination_rate", totals), color=RED, label="$H(t)$", zorder=3)
    if totals["stage"].any():
        outside = compute_ratio_series("stage_hallucination_rate", totals)
        axes.plot(t, outside, color=ORANGE, ls="--", lw=0.8, label="$H$ if $K$ were $L^j$")
    if budget:
        axes.plot(t, Formula(budget, "t", "budget")(t).clip(0, 1), color=GRAY, ls=":", lw=0.8, label="budget")
    axes.set(xlabel="round $t$", ylabel="hallucination rate")
    y_values = np.concatenate([np.asarray(line.get_ydata()) for line in axes.lines])
    y_max = np.nanmax(y_values) or 1
    # A logarithmic axis cannot show H = 0, and has no major ticks in a narrow range.
    if totals["hallucinations"].any() and y_max >= 10 * y_values[y_values > 0].min():
        axes.set_yscale("log", nonpositive="mask")
    else:
        axes.set_ylim(-0.02 * y_max, 1.05 * y_max)
    _configure_x_axis(axes, t)
    _add_legend(axes)


def _plot_timeline(axes: Axes, trace: Trace, first: int, last: int) -> None:
    """Draw rounds `first` to `last`, with a short tick for each output and a long one for each deadline."""
    t = np.arange(first, last + 1)
    move, verdict, settled = (trace.column(name, first, last) for name in ("move", "verdict", "settled"))
    axes.hlines(0, first - 0.5, last + 0.5, color="black", lw=0.6)
    axes.vlines(t, -0.16, 0.16, color=GRAY, lw=0.5)
    marker_specs = [
        ("speculation", move == Move.speculation, 0.45, "D", BLUE),
        ("substitute", move == Move.substitute, 0.45, "^", GRAY),
        ("timely", verdict == Verdict.timely, -0.45, "o", GREEN),
        ("late", verdict == Verdict.late, -0.45, "s", ORANGE),
        ("hallucination", verdict == Verdict.hallucination, -0.72, "x", RED),
    ]
    for label, mask, height, marker, color in marker_specs:
        heights = np.full(mask.sum(), height)
        axes.plot(t[mask], heights, marker, color=color, ms=3 if marker == "x" else 1.7, mew=0.7, label=label)
    if Deadline(trace.header.scenario.deadline).is_finite:
        deadline_indices = np.flatnonzero(np.diff(settled, prepend=trace.get_totals(first - 1)["settled"]))
        labeled_indices = deadline_indices[:: len(deadline_indices) // MAX_DEADLINE_LABELS + 1]
        axes.vlines(t[deadline_indices], -0.28, 0.28, color="black", lw=0.7)
        axes.vlines(t[labeled_indices], -0.9, 0.8, color="black", lw=0.8, zorder=1)
        for index in labeled_indices:
            axes.text(t[index], 0.85, f"$D$({settled[index]:,})", ha="center", va="bottom", fontsize=8)
    axes.set(xlabel="round $t$", xlim=(first - 1, last + 1), ylim=(-1, 1.4), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.locator_params("x", integer=True, nbins=8)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, borderaxespad=0, markerscale=1.6)
